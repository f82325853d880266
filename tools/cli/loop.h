/* SPDX-License-Identifier: MIT */
#ifndef CLI_LOOP_H
#define CLI_LOOP_H

#include <emstar/link.h>

#define TIMED_OUT (-1)

/* Says what went wrong, and returns NULL. */
struct emstar_loop *new_loop(void);

/* Returns the exit status with which a handler quit, EXIT_FAILURE, or TIMED_OUT. */
int run_loop(struct emstar_loop *loop, int64_t timeout);

/* Quits the loop of @event, and returns EMSTAR_DONE. */
int quit(struct emstar_event *event, int status);

/* Ends the process when no one reads its output any more. Returns an exit status. */
int exit_on_broken_pipe(struct emstar_loop *loop);

/* Returns the exit status for what the constructor of a client of @name returned. */
int check_client(const char *name, int err);

/*
 * Tells the user why nothing is happening, and when that is over. A refusal quits the loop. *@down
 * starts as false and is this function's. Returns a verdict.
 */
int print_link_report(struct emstar_event *event, const struct emstar_report *report, bool *down);

#endif
