// SPDX-License-Identifier: MIT
#include <sys/mman.h>

#include "base/memory.h"
#include "dev/client_mapped.h"
#include "dev/features.h"

void emstar_client_unmap(struct emstar_client *client)
{
	if (client->mapping)
		munmap(client->mapping, sizeof(struct emstar_ioc_mapped));
	client->mapping = NULL;
	client->latch = NULL;
}

int emstar_client_map(struct emstar_client *client)
{
	void *mapping;

	emstar_client_unmap(client);
	if (emstar_feature_check(client->fd, EMSTAR_FEATURE_MAPPED))
		return 0;
	mapping = mmap(NULL, sizeof(struct emstar_ioc_mapped), PROT_READ, MAP_SHARED, client->fd,
		       0);
	/* EAGAIN: RLIMIT_MEMLOCK has run out. */
	if (mapping == MAP_FAILED && errno == EAGAIN)
		return emstar_check_lock_limit(-ENOMEM);
	/* ENODEV: it is one of the lists, or it has ended, which the next read reports. */
	if (mapping == MAP_FAILED)
		return errno == ENODEV ? 0 : -errno;
	client->mapping = mapping;
	client->latch = mapping;
	return 0;
}
