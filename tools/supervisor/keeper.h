/* SPDX-License-Identifier: MIT */
/* What the supervisor, a keeper and the keeper's child exchange: launches, signals and reports. */
#ifndef SUPERVISOR_KEEPER_H
#define SUPERVISOR_KEEPER_H

#include <signal.h>
#include <stdnoreturn.h>
#include <sys/resource.h>

#include "state.h"
#include "supervisor/config/system.h"

/* Fits '@' and the five digits that the kernel chooses, with room to spare */
#define NOTIFY_NAME_SIZE 16

#define CAUSE_SIZE 1008

/* The size of an fd store. Its names always fit $LISTEN_FDNAMES, which Linux limits to 128 KiB. */
#define STORE_MAX 500
#define STORE_NAME_MAX 255

/* Where the child of a keeper finds the socket @stored of its launch */
#define STORED_FD 4

/* The signals that control a keeper. It ignores them unless the supervisor sent them. */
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
 * struct keeper_report - a message about a module, small enough for an atomic write to a pipe
 * @type: what has happened
 * @pid: the main process, for KEEPER_STARTED
 * @uid: the user of the main process, for KEEPER_STARTED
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
 * @module: its definition
 * @files: its limit on fds
 * @state: where it saves its options
 * @notify: its $NOTIFY_SOCKET
 * @output: the terminal or the pipe for its output
 * @reports: the pipe for its keeper's reports, which is closed when all its processes have ended
 * @stored: a socket in which the fds of its store wait, or -1 if there are none. Only the module's
 *          process receives them, so the spawner and the keeper never have copies.
 * @stored_count: how many fds wait there
 * @stored_names: their names, separated by colons; or NULL
 */
struct launch {
	const struct module *module;
	struct rlimit files;
	struct state state;
	char notify[NOTIFY_NAME_SIZE];
	int output;
	int reports;
	int stored;
	int stored_count;
	char *stored_names;
};

/* Writes @launch to a memfd for launch_unpack(). Returns the fd, or a negative errno. */
int launch_pack(const struct launch *launch);

/*
 * Fills in @module, and all of @launch except the fds. They point into memory that is never freed.
 * Returns 0, or -1 with errno set.
 */
int launch_unpack(int fd, struct launch *launch, struct module *module);

/*
 * Runs the calling process as a keeper. It must be a child of @supervisor, and must have all
 * signals blocked.
 */
noreturn void keeper_run(const struct launch *launch, pid_t supervisor);

/* Returns whether it was sent. */
bool keeper_send_report(int fd, const struct keeper_report *report);

/* Sends a KEEPER_ERROR, and exits. */
noreturn void keeper_fail_with(int fd, const char *format, ...) EMSTAR_PRINTF(2, 3);

/*
 * Like keeper_fail_with(), with the cause "cannot ACTION: ERROR". @format gives the action, and
 * errno the error. An errno of 0 stands for "no such user".
 */
noreturn void keeper_fail(int fd, const char *format, ...) EMSTAR_PRINTF(2, 3);

/* Applies @groups and @process of @module to the caller. On failure, reports to @fd and exits. */
void resources_apply(const struct module *module, int fd);

/*
 * Sets up a keeper's child and executes the module's program. It writes its reports to @fd, which
 * is closed on exec. Only the last report counts, since an error can follow KEEPER_STARTED.
 */
noreturn void exec_module(const struct launch *launch, int fd);

#endif
