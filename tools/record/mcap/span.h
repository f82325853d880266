/* SPDX-License-Identifier: MIT */
/* Loads the records of a chunk, or of a run of records, into memory. */
#ifndef RECORD_MCAP_SPAN_H
#define RECORD_MCAP_SPAN_H

#include "file.h"

/**
 * struct mcap_loaded - the messages of a span
 * @records: its records, unpacked
 * @size: the memory that they take
 * @messages: those that are messages, in the order of the file
 * @count: how many
 * @is_checked: it has a checksum, which is right
 */
struct mcap_loaded {
	char *records;
	size_t size;
	const struct mcap_message_head **messages;
	size_t count;
	bool is_checked;
};

/*
 * Checks the span and its records, and adds its schemas and channels to @file. After damage it
 * returns false, and @loaded has the messages before the damage. Release it in either case.
 */
bool mcap_span_load(struct mcap_file *file, const struct mcap_span *span,
		    struct mcap_loaded *loaded);

/* No checksum covers the times in a chunk's head. Returns false after noting that they are wrong. */
bool mcap_span_check_times(struct mcap_file *file, const struct mcap_span *span,
			   const struct mcap_loaded *loaded);

/* Gives @span the times of its messages. */
void mcap_span_set_times(struct mcap_span *span, const struct mcap_loaded *loaded);

void mcap_loaded_release(struct mcap_loaded *loaded);

#endif
