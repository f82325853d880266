/* SPDX-License-Identifier: MIT */
/* The file, or the ring of files, that is recorded to. Only one thread at a time may write. */
#ifndef RECORD_RECORDER_OUTPUT_H
#define RECORD_RECORDER_OUTPUT_H

#include "channels.h"

/* A ring has about this many files. */
#define RING_FILES 8

/**
 * struct output_opts - where to record
 * @path: the file, or the name of the ring
 * @max_size: the most that a ring's files may take together, or 0 for a single file
 * @force: replace an earlier recording
 * @resume: add to an earlier ring
 */
struct output_opts {
	const char *path;
	uint64_t max_size;
	bool force;
	bool resume;
};

struct output;

/* Both arguments are borrowed. */
struct output *output_new(const struct output_opts *opts, const struct channels *channels);
void output_free(struct output *output);

/* Makes the first file. This and output_close() print any error, and return an exit status. */
int output_open(struct output *output);

/* Writes message records as a chunk. After a failure it writes no more. */
void output_write(struct output *output, struct bytes records);

/* Sees to it that the file reaches the disk. Call it often. Returns false after any failure. */
bool output_sync(struct output *output);

/* Finishes the file, after a failure too. */
int output_close(struct output *output);

/* Any thread may call these. */

/* Keeps other users from reading what is written from now on. */
void output_make_private(struct output *output);

/* Returns the size of the files. */
uint64_t output_get_size(const struct output *output);

#endif
