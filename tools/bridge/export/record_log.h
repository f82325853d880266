/* SPDX-License-Identifier: MIT */
/*
 * A copy of a stream's ring. Each importer reads it at its own pace and can go back, also after the
 * stream has ended, when the kernel's ring no longer allows that.
 */
#ifndef EXPORT_RECORD_LOG_H
#define EXPORT_RECORD_LOG_H

#include <emstar/client.h>

struct record {
	uint64_t number;
	int64_t time;
	size_t len;
	char data[];
};

/* A zeroed log is empty. */
struct record_log {
	struct record **records; /* circular, with numbers that rise */
	size_t capacity, oldest, count;
	size_t bytes, max_bytes; /* as they would count in a ring */
};

/* Drops the oldest records to make room. */
void record_log_append(struct record_log *log, uint64_t number, const struct emstar_record *record);

/* Returns the oldest record whose number is at least @from and below @end, or NULL. */
const struct record *record_log_find(const struct record_log *log, uint64_t from, uint64_t end);

void record_log_free(struct record_log *log);

#endif
