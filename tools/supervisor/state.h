/* SPDX-License-Identifier: MIT */
#ifndef SUPERVISOR_STATE_H
#define SUPERVISOR_STATE_H

#include <limits.h>
#include <sys/types.h>

/* Holds the state of users who have no home, and of modules that run as another user */
#define SHARED_BASE "/var/lib/emstar-run"

/**
 * struct state - where the modules of a system save their options
 * @directory: the value of $STATE_DIRECTORY, as it was set or as it has been chosen
 * @for_users: takes the place of a chosen one for the modules of other users; empty if it was set
 */
struct state {
	char *directory;
	char *for_users;
};

/* Chooses the directories for the system file at @path. Returns 0 or -ENOMEM. */
int state_init(struct state *state, const char *path);
void state_release(struct state *state);

/*
 * Unless the supervisor was given a $STATE_DIRECTORY, sets that to one which belongs to @uid. The
 * caller has that user's group, but has yet to give up its own user. Returns 0, or -1 with errno set.
 */
int state_give_to_user(const struct state *state, uid_t uid);

#endif
