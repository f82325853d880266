/* SPDX-License-Identifier: MIT */
/* The supervisor's interface to the spawner process. */
#ifndef SUPERVISOR_SPAWNER_H
#define SUPERVISOR_SPAWNER_H

#include "keeper.h"

/**
 * struct spawner - the process that forks keepers
 * @pid: its pid, or 0 if there is none
 * @socket: the connection to it, valid only if @pid is set
 */
struct spawner {
	pid_t pid;
	int socket;
};

/*
 * Forks the spawner. Call it early, while the process has little memory and few fds to copy.
 * Returns 0 or a negative errno.
 */
int spawner_open(struct spawner *spawner);
void spawner_close(struct spawner *spawner);

/*
 * Starts a keeper as a child of the caller. Returns its pid, or a negative errno. A spawner that is
 * missing or dead is replaced. The caller must still close the fds in @launch.
 */
pid_t spawner_start_keeper(struct spawner *spawner, const struct launch *launch);

#endif
