/* SPDX-License-Identifier: MIT */
#ifndef RUN_STATE_H
#define RUN_STATE_H

#include <limits.h>
#include <sys/types.h>

/**
 * struct state - where the modules of a system save their options
 * @directory: the value of $STATE_DIRECTORY, as it was set or as it has been chosen
 * @for_users: takes the place of that for a module whose user cannot enter it
 */
struct state {
	char *directory;
	char *for_users;
};

/* Chooses the directories for the system file at @path. Returns 0 or -ENOMEM. */
int state_init(struct state *state, const char *path);
void state_release(struct state *state);

/*
 * Sets $STATE_DIRECTORY to a directory that @uid can write. The caller has that user's groups, but
 * has yet to give up its own user. Returns 0, or -1 with errno set.
 */
int state_give_to_user(const struct state *state, uid_t uid);

#endif
