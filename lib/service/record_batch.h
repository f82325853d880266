/* SPDX-License-Identifier: MIT */
/* Gathers consecutive records for a follow event's batch handler. All zeros is an empty batch. */
#ifndef EMSTAR_SERVICE_RECORD_BATCH_H
#define EMSTAR_SERVICE_RECORD_BATCH_H

#include <string.h>

#include <emstar/follow.h>

struct emstar_record_batch {
	struct emstar_records records;
	size_t room; /* for bytes */
	size_t capacity; /* for records */
};

/* Makes room for one more record of @len bytes. Returns 0 or -ENOMEM. */
int emstar_record_batch_grow(struct emstar_record_batch *batch, size_t len);
/* Makes room for @count records of @len bytes in all. Returns 0 or -ENOMEM. */
int emstar_record_batch_reserve(struct emstar_record_batch *batch, size_t count, size_t len);
void emstar_record_batch_release(struct emstar_record_batch *batch);

static inline int emstar_record_batch_add(struct emstar_record_batch *batch,
					  const struct emstar_record *record)
{
	struct emstar_records *records = &batch->records;
	bool fits = records->count < batch->capacity && record->len <= batch->room - records->len;
	int err = fits ? 0 : emstar_record_batch_grow(batch, record->len);

	if (err)
		return err;
	memcpy((char *)records->data + records->len, record->data, record->len);
	records->len += record->len;
	((uint32_t *)records->lengths)[records->count] = record->len;
	((int64_t *)records->times)[records->count++] = record->time;
	return 0;
}

#endif
