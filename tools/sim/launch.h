/* SPDX-License-Identifier: MIT */
#ifndef LAUNCH_H
#define LAUNCH_H

#include "plan.h"

/**
 * struct machine - what the kernel is told
 * @folder: has the kernel, its init and the module
 * @memory: in bytes
 * @has_virtual_time: the clock jumps whenever all processes wait
 * @seed: counts if the plan says so
 */
struct machine {
	char *folder;
	uint64_t memory;
	bool has_virtual_time;
	uint64_t seed;
};

/* locate.c: returns the folder, after building what a checkout lacks. It exits if there is none. */
char *locate_simulator(void);

/* locate.c: appends the folders of this program and of the examples to PATH. */
void extend_path(const char *folder);

/* inherit.c: notes what a command would inherit from this process. It exits if it cannot. */
void inherit_process(struct plan *plan);

/* cpu.c: to be called at the start, and then after each sleep */
void move_to_our_cpu(pid_t kernel);

/* launch.c: runs the plan, and returns the exit status or dies as the command did. */
int launch(const struct machine *machine, const struct plan *plan);

#endif
