// SPDX-License-Identifier: MIT
/* A buffer can be more than 2 GiB into the file, also for a 32-bit program. */
#define _FILE_OFFSET_BITS 64

#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "dev/mappings.h"

void emstar_mappings_init(struct emstar_mappings *mappings, int fd, int protection, size_t max_size,
			  bool (*is_in_use)(const struct emstar_mappings *, const void *))
{
	*mappings = (struct emstar_mappings){
		.fd = fd,
		.protection = protection,
		.size = roundup(max_size, (size_t)getpagesize()),
		.is_in_use = is_in_use,
	};
}

static void unmap(struct emstar_mappings *mappings, bool all)
{
	for (uint32_t i = 0; i < mappings->count; i++) {
		void *address = mappings->addresses[i];

		if (!address || (!all && mappings->is_in_use(mappings, address)))
			continue;
		munmap(address, mappings->size);
		mappings->addresses[i] = NULL;
	}
}

void emstar_mappings_release(struct emstar_mappings *mappings)
{
	unmap(mappings, true);
	free(mappings->addresses);
}

static bool make_room(struct emstar_mappings *mappings, uint32_t count)
{
	void **addresses;

	if (count <= mappings->count)
		return true;
	addresses = reallocarray(mappings->addresses, count, sizeof(*addresses));
	if (!addresses)
		return false;
	mappings->addresses = addresses;
	while (mappings->count < count)
		addresses[mappings->count++] = NULL;
	return true;
}

static void *map(struct emstar_mappings *mappings, uint32_t number)
{
	void *address;

	if (!make_room(mappings, number + 1))
		return NULL;
	address = mmap(NULL, mappings->size, mappings->protection, MAP_SHARED, mappings->fd,
		       (off_t)number * mappings->size);
	mappings->addresses[number] = address == MAP_FAILED ? NULL : address;
	return mappings->addresses[number];
}

/* Other processes decide how many buffers there are, and must not use up this one's addresses. */
void *emstar_mappings_add(struct emstar_mappings *mappings, uint32_t number)
{
	void *address = map(mappings, number);

	if (address)
		return address;
	unmap(mappings, false);
	return map(mappings, number);
}
