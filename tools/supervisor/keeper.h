/* SPDX-License-Identifier: MIT */
#ifndef SUPERVISOR_KEEPER_H
#define SUPERVISOR_KEEPER_H

#include <signal.h>
#include <stdnoreturn.h>
#include <sys/resource.h>

#include "state.h"
#include "supervisor/config/system.h"

/* '@', the five digits that the kernel chooses, and room to spare */
#define NOTIFY_NAME_SIZE 16

#define CAUSE_SIZE 1008

/* The signals by which the supervisor, and no one else, commands a keeper */
enum keeper_signal {
	KEEPER_TERMINATE = SIGUSR1,
	KEEPER_ABORT = SIGABRT,
	KEEPER_KILL = SIGUSR2,
};

enum keeper_report_type {
	KEEPER_STARTED = 1,
	KEEPER_ERROR,
	KEEPER_EXITED,
};

/**
 * struct keeper_report - what has happened to a module; small enough to pass through a pipe in one piece
 * @type: what has happened
 * @pid: the main process, for KEEPER_STARTED
 * @uid: its user, likewise
 * @status: as from wait(2), for KEEPER_EXITED
 * @cause: why it could not be started, for KEEPER_ERROR
 */
struct keeper_report {
	enum keeper_report_type type;
	pid_t pid;
	uid_t uid;
	int status;
	char cause[CAUSE_SIZE];
};

/**
 * struct launch - all that it takes to start a module
 * @module: its section
 * @files: its limit on fds
 * @state: where it saves its options
 * @notify: its $NOTIFY_SOCKET
 * @output: the terminal or the pipe for its output
 * @reports: the pipe for its keeper's reports, which is closed when the whole tree has gone
 */
struct launch {
	const struct module *module;
	struct rlimit files;
	struct state state;
	char notify[NOTIFY_NAME_SIZE];
	int output;
	int reports;
};

/* Returns a new fd for launch_unpack(), or a negative errno. */
int launch_pack(const struct launch *launch);

/* Fills in all but the fds, from memory that is never freed. Returns 0, or -1 with errno set. */
int launch_unpack(int fd, struct launch *launch, struct module *module);

/* Turns a child of @supervisor, which has all signals blocked, into a keeper. */
noreturn void keeper_run(const struct launch *launch, pid_t supervisor);

/* Returns whether it was sent. */
bool keeper_send_report(int fd, const struct keeper_report *report);

/* Sends a KEEPER_ERROR, and exits. */
noreturn void keeper_fail_with(int fd, const char *format, ...) EMSTAR_PRINTF(2, 3);

/* Likewise, for "cannot ", an action and the text for errno */
noreturn void keeper_fail(int fd, const char *format, ...) EMSTAR_PRINTF(2, 3);

/*
 * Turns a keeper's child into the module. Of the reports that it writes to @fd, which is closed on
 * exec, the last one holds.
 */
noreturn void exec_module(const struct launch *launch, int fd);

#endif
