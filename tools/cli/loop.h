/* SPDX-License-Identifier: MIT */
/* Helpers for the verbs that run an event loop. */
#ifndef CLI_LOOP_H
#define CLI_LOOP_H

#include <emstar/link.h>

#define TIMED_OUT (-1)

/* Returns a new loop. On failure, prints the cause and returns NULL. */
struct emstar_loop *new_loop(void);

/* Allows as many fds as it may. Each device takes one or more, and there can be thousands. */
void raise_fd_limit(void);

/*
 * Makes the signals that ask a process to end quit @loop with EXIT_SUCCESS, and ignores SIGPIPE.
 * Call it again with NULL before freeing the loop.
 */
void quit_on_signals(struct emstar_loop *loop);

/* Returns the exit status with which a handler quit, EXIT_FAILURE, or TIMED_OUT. */
int run_loop(struct emstar_loop *loop, int64_t timeout);

/* Quits the loop of @event, and returns EMSTAR_DONE. */
int quit(struct emstar_event *event, int status);

/*
 * Makes @loop end the process once standard output is a pipe that has no reader. Returns an exit
 * status.
 */
int exit_on_broken_pipe(struct emstar_loop *loop);

/*
 * Turns @err, the result of adding a client of the device @name, into an exit status. An error is
 * explained on standard error.
 */
int check_client(const char *name, int err);

/*
 * Prints a link's report, so that the user learns why a device is unavailable and when it is back.
 * A refused connection quits the loop. *@down holds the state between calls and must start as
 * false. Returns the verdict for the report handler to return.
 */
int print_link_report(struct emstar_event *event, const struct emstar_report *report, bool *down);

#endif
