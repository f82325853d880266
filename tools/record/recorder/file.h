/* SPDX-License-Identifier: MIT */
/* One file that is recorded to: making it, who may read it, and bringing it to the disk. */
#ifndef RECORD_RECORDER_FILE_H
#define RECORD_RECORDER_FILE_H

#include <aio.h>

#include "../mcap/writer.h"

/**
 * struct output_file - an open file
 * @fd: the file
 * @writer: writes it; NULL while no file is open
 * @is_private: only its owner can read it
 * @is_dirty: it has been written since the last request to bring it to the disk
 * @sync: that request
 * @is_syncing: that request's result has not been taken
 * @sync_due: when to make the next
 */
struct output_file {
	int fd;
	struct mcap_writer *writer;
	bool is_private;
	bool is_dirty;
	struct aiocb sync;
	bool is_syncing;
	int64_t sync_due;
};

/* Whether a recorder has the file open */
bool file_is_in_use(const char *path);

/* Those that return an int return 0 or a negative errno. */

/* A file that exists is an error, unless @replace is set. */
int file_open(struct output_file *file, const char *path, bool replace, bool is_private,
	      struct mcap_definition *const *channels);

void file_make_private(struct output_file *file);

int file_write(struct output_file *file, const struct mcap_packed *chunk);

/* Starts to bring what has been written to the disk, at most once a second. It does not wait. */
int file_sync(struct output_file *file);

/* Finishes and closes the file, even if it fails. Sets *@size to its size. */
int file_close(struct output_file *file, uint64_t *size);

#endif
