/* SPDX-License-Identifier: MIT */
#ifndef CLI_PROC_H
#define CLI_PROC_H

#include <sys/types.h>

#include <emstar/base.h>

enum proc_state {
	PROC_UNKNOWN,
	PROC_RUNNING,
	PROC_SLEEPING,
	PROC_BLOCKED,
	PROC_STOPPED,
	PROC_DEAD,
};

/**
 * struct proc - what /proc says of a process; all zero if it is gone or hidden
 * @state: that of its first thread
 * @parent: its parent
 * @started: on the clock of emstar_now(), and early by up to PROC_TICK
 */
struct proc {
	enum proc_state state;
	pid_t parent;
	int64_t started;
};

/* USER_HZ is 100 or more. */
#define PROC_TICK EMSTAR_MS(10)

struct proc proc_read(pid_t pid);

/* Whether the kernel is writing its core */
bool proc_is_dumping(pid_t pid);

/* Returns NULL for PROC_UNKNOWN. */
const char *proc_state_name(enum proc_state state);

/* Whether a process in this state does nothing until someone steps in */
bool proc_is_halted(enum proc_state state);

#endif
