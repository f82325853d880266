/* SPDX-License-Identifier: MIT */
/* The file of a saved option. Its name and contents are described in docs/patterns.md. */
#ifndef EMSTAR_BASE_STORE_H
#define EMSTAR_BASE_STORE_H

#include <sys/types.h>

#include <emstar/buf.h>

/* One thread at a time may use it. */
struct emstar_store {
	char *directory; /* absolute; NULL if nothing is saved */
	char *file;
	mode_t mode;
	bool rejected; /* the file could not be used, so a save must not destroy it */
};

/*
 * Finds the file of @device in @directory, or else in $STATE_DIRECTORY, without touching the disk.
 * Gives -ENOENT if there is neither, -ENAMETOOLONG or -ENOMEM. @store starts zeroed.
 */
int emstar_store_init(struct emstar_store *store, const char *directory, const char *device,
		      mode_t mode);
void emstar_store_release(struct emstar_store *store);

/* Adds the file's contents to @buf. Gives -ENOENT if there is none, and -EFBIG past the limit. */
int emstar_store_load(const struct emstar_store *store, struct emstar_buf *buf);

/* Replaces the file with @text and a newline, in one step, and waits for the disk. */
int emstar_store_save(struct emstar_store *store, const char *text);

#endif
