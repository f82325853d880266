/* SPDX-License-Identifier: MIT */
/* The file of a saved option. Its name and contents are described in docs/patterns.md. */
#ifndef EMSTAR_PATTERN_OPTION_FILE_H
#define EMSTAR_PATTERN_OPTION_FILE_H

#include <sys/types.h>

#include <emstar/buf.h>

/* One thread at a time may use it. */
struct emstar_option_file {
	char *directory; /* absolute; NULL if nothing is saved */
	char *file;
	mode_t mode;
	bool is_default; /* no directory was given, so the user's state directory is used */
	bool rejected; /* the file could not be used, so a save must not destroy it */
	bool replaced; /* the last commit renamed its draft, even if it then failed */
};

/*
 * Finds the file of @device, without touching the disk: in @directory, or else in
 * $STATE_DIRECTORY, or else in the user's state directory for the devices below @root. Gives
 * -ENOENT if there is none of these, -ENAMETOOLONG or -ENOMEM. @store starts zeroed.
 */
int emstar_option_file_init(struct emstar_option_file *store, const char *directory,
			    const char *root, const char *device, mode_t mode);
void emstar_option_file_release(struct emstar_option_file *store);

/* Adds the file's contents to @buf. Gives -ENOENT if there is none, and -EFBIG past the limit. */
int emstar_option_file_load(const struct emstar_option_file *store, struct emstar_buf *buf);

/* The functions below block until the disk has finished. */

/* Writes @text and a newline to a draft beside the file, which is to be committed or discarded. */
int emstar_option_file_draft(const struct emstar_option_file *store, const char *text);
int emstar_option_file_discard(const struct emstar_option_file *store);

/* Replaces the file with the draft, atomically. */
int emstar_option_file_commit(struct emstar_option_file *store);

/* Undoes a commit that replaced the file: puts @text back, or removes the file if it is NULL. */
int emstar_option_file_undo(const struct emstar_option_file *store, const char *text);

#endif
