/* SPDX-License-Identifier: MIT */
/* Chooses the $STATE_DIRECTORY in which modules save their options. */
#ifndef SUPERVISOR_STATE_H
#define SUPERVISOR_STATE_H

#include <sys/types.h>

/* Holds the state of users who have no home, and of modules that run as another user */
#define SHARED_BASE "/var/lib/emstar-run"

/**
 * struct state - where the modules of a system save their options
 * @directory: the value of $STATE_DIRECTORY, as it was set or as it has been chosen
 * @for_users: the parent of the directories for modules that run as another user; empty if the
 *             supervisor was given a $STATE_DIRECTORY
 */
struct state {
	char *directory;
	char *for_users;
};

/* Chooses the directories for the system file at @path. Returns 0 or -ENOMEM. */
int state_init(struct state *state, const char *path);
void state_release(struct state *state);

/*
 * Points $STATE_DIRECTORY at a directory that belongs to @uid, unless the supervisor was given that
 * variable. Call it after setgid() and before setuid(). Returns 0, or -1 with errno set.
 */
int state_give_to_user(const struct state *state, uid_t uid);

#endif
