/* SPDX-License-Identifier: MIT */
/*
 * A small file for each stream, in which one end of the bridge keeps its count. The file is mapped,
 * so a store to it costs no system call and survives any signal.
 */
#ifndef STATE_FILE_H
#define STATE_FILE_H

#include <stdbool.h>
#include <stdint.h>

#define STATE_FILE_SIZE 128

/*
 * Returns the directory for this @direction, mount and @node, in new memory; or NULL if there is
 * none. It removes the files there that have not been used for a long time. *@existed tells whether
 * an earlier process has made the directory.
 */
char *state_file_directory(const char *direction, const char *node, bool *existed);

/*
 * Returns the STATE_FILE_SIZE bytes that are kept for @key, which are 0 at first. If @directory is
 * NULL, or the file cannot be used, they are only in memory.
 */
void *state_file_map(const char *directory, const char *key);

/* @state may be NULL. */
void state_file_unmap(void *state);

#endif
