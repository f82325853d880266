// SPDX-License-Identifier: MIT
/* The records that a stream's server appends. */
#include <string.h>

#include "dev/server.h"

static int append(int fd, const struct emstar_ioc_append *entries, unsigned int count)
{
	/* The kernel reports an error only if it took no record, so repeat after a short count. */
	while (count) {
		struct emstar_ioc_batch batch = { .entries = (uintptr_t)entries,
						  .nr_entries = count };
		int taken = emstar_ioctl(fd, EMSTAR_IOC_APPEND, &batch);

		if (taken < 0)
			return taken == -ENOTTY ? -EMEDIUMTYPE : taken;
		entries += taken;
		count -= taken;
	}
	return 0;
}

int emstar_server_append(struct emstar_server *server, const void *record, size_t len, int64_t time)
{
	const struct emstar_ioc_append entry = {
		.data = (uintptr_t)record,
		.len = emstar_abi_len(len),
		.time = time,
	};

	return record ? append(server->fd, &entry, 1) : -EINVAL;
}

int emstar_server_send_records(struct emstar_server *server)
{
	struct emstar_outbox *records = &server->records;
	unsigned int count = records->count;

	emstar_outbox_clear(records);
	return append(server->fd, records->entries, count);
}

int emstar_server_queue_append(struct emstar_server *server, const void *record, size_t len,
			       int64_t time)
{
	struct emstar_outbox *records = &server->records;
	struct emstar_ioc_append *entries = records->entries;
	int err;

	/* Check now, because the kernel's error would come after the caller has moved on. */
	if (!entries)
		return -EMEDIUMTYPE;
	if (!record || !len || time < 0)
		return -EINVAL;
	if (len > server->device.info.max_size)
		return -EMSGSIZE;

	if (!emstar_outbox_has_room(records, len)) {
		err = emstar_server_send_records(server);
		if (err)
			return err;
	}
	entries[records->count++] = (struct emstar_ioc_append){
		.data = emstar_outbox_copy(records, record, len),
		.len = len,
		.time = time ?: emstar_now(),
	};
	return 0;
}
