/* SPDX-License-Identifier: MIT */
/* Finding and making the directories in which programs keep their state. */
#ifndef CLI_STATE_DIR_H
#define CLI_STATE_DIR_H

#include <sys/types.h>

/*
 * Returns the path of @name in the user's XDG state directory, which the caller frees. Returns NULL
 * if the user has no home or there is no memory.
 */
char *user_state_path(const char *name);

/*
 * Makes the directory and its missing parents with exactly @mode, and syncs each so that it
 * survives a power cut. A failure shows when the directory is used.
 */
void make_directory(const char *path, mode_t mode);

#endif
