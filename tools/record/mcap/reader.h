/* SPDX-License-Identifier: MIT */
/* Gives the messages of a file in the order of their log times, and of the file where those tie. */
#ifndef RECORD_MCAP_READER_H
#define RECORD_MCAP_READER_H

#include "file.h"

/**
 * struct mcap_reader - a position in a file
 * @file: the file, which has been scanned
 * @next_span: the first span that has not been opened
 * @open: the spans that have been opened and have messages left
 * @nr_open: how many
 * @size: the memory that their records take
 * @first: the one whose message mcap_reader_peek() gave, or NULL
 *
 * The caller sets @file, and zeroes the rest.
 */
struct mcap_reader {
	struct mcap_file *file;
	size_t next_span;
	struct open_span *open;
	size_t nr_open;
	size_t size;
	struct open_span *first;
};

/*
 * Returns the next message that its channel wants, or NULL at the end. It is borrowed until the
 * first call of this function after mcap_reader_advance().
 */
const struct mcap_message_head *mcap_reader_peek(struct mcap_reader *reader);

/* Moves past the message that mcap_reader_peek() has just returned. */
void mcap_reader_advance(struct mcap_reader *reader);

/* In place of that, notes that the message is damaged, and moves past the rest of its chunk. */
void mcap_reader_refuse(struct mcap_reader *reader, const char *fault);

/* Frees what the reader holds, and goes back to the start. */
void mcap_reader_reset(struct mcap_reader *reader);

#endif
