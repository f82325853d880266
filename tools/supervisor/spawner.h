/* SPDX-License-Identifier: MIT */
#ifndef SUPERVISOR_SPAWNER_H
#define SUPERVISOR_SPAWNER_H

#include "keeper.h"

/**
 * struct spawner - the process that forks keepers
 * @pid: its pid, or 0 if there is none
 * @socket: leads to it, if there is one
 */
struct spawner {
	pid_t pid;
	int socket;
};

/* Call it while the process is small. Returns 0 or a negative errno. */
int spawner_open(struct spawner *spawner);
void spawner_close(struct spawner *spawner);

/*
 * Returns the pid of a new keeper, which is a child of the caller; or a negative errno. A spawner
 * that is missing or dead is replaced. The caller still has the launch's fds to close.
 */
pid_t spawner_start_keeper(struct spawner *spawner, const struct launch *launch);

#endif
