/* SPDX-License-Identifier: MIT */
/* Reads the state, the parent and the start time of a process from /proc. */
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
 * @state: the state of its first thread
 * @parent: its parent
 * @started: its start time on the clock of emstar_now(); may be early by up to PROC_TICK
 */
struct proc {
	enum proc_state state;
	pid_t parent;
	int64_t started;
};

/* The longest that a clock tick in /proc can be, since USER_HZ is 100 or more */
#define PROC_TICK EMSTAR_MS(10)

struct proc proc_read(pid_t pid);

/* Whether the kernel is writing a core dump of the process */
bool proc_is_dumping(pid_t pid);

/* Returns NULL for PROC_UNKNOWN. */
const char *proc_state_name(enum proc_state state);

/* Whether the process is stopped or dead, and so will make no progress by itself */
bool proc_is_halted(enum proc_state state);

#endif
