// SPDX-License-Identifier: MIT
#include <errno.h>
#include <stdlib.h>

#include "service/record_batch.h"

static int grow_data(struct emstar_record_batch *batch, size_t room)
{
	void *data = realloc((void *)batch->records.data, room);

	if (!data)
		return -ENOMEM;
	batch->records.data = data;
	batch->room = room;
	return 0;
}

static int grow_arrays(struct emstar_record_batch *batch, size_t capacity)
{
	struct emstar_records *records = &batch->records;
	uint32_t *lengths = reallocarray((void *)records->lengths, capacity, sizeof(*lengths));
	int64_t *times = reallocarray((void *)records->times, capacity, sizeof(*times));

	records->lengths = lengths ?: records->lengths;
	records->times = times ?: records->times;
	if (!lengths || !times)
		return -ENOMEM;
	batch->capacity = capacity;
	return 0;
}

int emstar_record_batch_grow(struct emstar_record_batch *batch, size_t len)
{
	size_t needed = batch->records.len + len;
	int err = needed > batch->room ? grow_data(batch, 2 * needed) : 0;

	if (!err && batch->records.count == batch->capacity)
		err = grow_arrays(batch, 2 * batch->capacity + 16);
	return err;
}

int emstar_record_batch_reserve(struct emstar_record_batch *batch, size_t count, size_t len)
{
	int err = len > batch->room ? grow_data(batch, len) : 0;

	return !err && count > batch->capacity ? grow_arrays(batch, count) : err;
}

void emstar_record_batch_release(struct emstar_record_batch *batch)
{
	free((void *)batch->records.data);
	free((void *)batch->records.lengths);
	free((void *)batch->records.times);
}
