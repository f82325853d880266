/* SPDX-License-Identifier: MIT */
/*
 * A small file for each stream, in which one end of the bridge keeps its count. The file is mapped,
 * so a store to it costs no system call and survives any signal.
 */
#ifndef STATE_FILE_H
#define STATE_FILE_H

#include "string_map.h"

#define STATE_FILE_SIZE 128

struct state_files {
	char *directory; /* NULL if there is none */
	bool existed; /* an earlier process has made the directory */
	struct string_map in_memory; /* the states that could not have a file */
};

/* Finds or makes the directory for this @direction, mount and @node. */
void state_files_open(struct state_files *files, const char *direction, const char *node);
void state_files_close(struct state_files *files);

/* Removes the files that have not been mapped or changed for a long time. */
void state_files_remove_unused(const struct state_files *files);

/*
 * Returns the STATE_FILE_SIZE bytes that are kept for @key, which are 0 at first. If there can be
 * no file, they are kept in memory until state_files_close().
 */
void *state_file_map(struct state_files *files, const char *key);

/* @state may be NULL. */
void state_file_unmap(const struct state_files *files, const char *key, void *state);

#endif
