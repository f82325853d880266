// SPDX-License-Identifier: MIT
#include <linux/emstar.h>
#include <string.h>

#include "cli/alloc.h"
#include "record_log.h"

static struct record **slot(const struct record_log *log, size_t index)
{
	return &log->records[(log->oldest + index) & (log->capacity - 1)];
}

static size_t cost(size_t len)
{
	return EMSTAR_PACKED_SIZE(struct emstar_ioc_record, len);
}

static void drop_oldest(struct record_log *log)
{
	struct record *record = *slot(log, 0);

	log->bytes -= cost(record->len);
	log->oldest++;
	log->count--;
	free(record);
}

static void grow(struct record_log *log)
{
	size_t capacity = 2 * log->capacity ?: 16;
	struct record **records = new_array(capacity, sizeof(struct record *));

	for (size_t i = 0; i < log->count; i++)
		records[i] = *slot(log, i);
	free(log->records);
	log->records = records;
	log->capacity = capacity;
	log->oldest = 0;
}

void record_log_append(struct record_log *log, uint64_t number, const struct emstar_record *record)
{
	struct record *copy = must(malloc(sizeof(*copy) + record->len));

	*copy = (struct record){ number, record->time, record->len };
	memcpy(copy->data, record->data, record->len);
	while (log->count && log->bytes + cost(record->len) > log->max_bytes)
		drop_oldest(log);
	if (log->count == log->capacity)
		grow(log);
	*slot(log, log->count++) = copy;
	log->bytes += cost(record->len);
}

const struct record *record_log_find(const struct record_log *log, uint64_t from, uint64_t end)
{
	size_t low = 0, high = log->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if ((*slot(log, middle))->number < from)
			low = middle + 1;
		else
			high = middle;
	}
	return low < log->count && (*slot(log, low))->number < end ? *slot(log, low) : NULL;
}

void record_log_free(struct record_log *log)
{
	while (log->count)
		drop_oldest(log);
	free(log->records);
	*log = (struct record_log){};
}
