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
 */
struct mcap_loaded {
	char *records;
	size_t size;
	const struct mcap_message_head **messages;
	size_t count;
};

/*
 * Checks the span and its records, and adds its schemas and channels to @file. After damage it
 * returns false, and @loaded has the messages before the damage. Release it in either case.
 */
bool mcap_span_load(struct mcap_file *file, const struct mcap_span *span,
		    struct mcap_loaded *loaded);

void mcap_loaded_release(struct mcap_loaded *loaded);

#endif
