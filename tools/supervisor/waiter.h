/* SPDX-License-Identifier: MIT */
/* The commands of run/control whose callers wait: each is answered when its outcome is known. */
#ifndef SUPERVISOR_WAITER_H
#define SUPERVISOR_WAITER_H

#include <emstar/command.h>

#include "supervisor.h"

/* What an outcome_fn returns while the outcome is not yet known */
#define PENDING 1

/* Returns 0, PENDING, or a negative errno with the cause in @reply. */
typedef int (*outcome_fn)(struct supervisor *supervisor, struct waiter *waiter,
			  struct emstar_buf *reply);

/**
 * struct waiter - a command whose caller is waiting for the outcome
 * @next: the next in the supervisor's list
 * @label: identifies the request to answer
 * @get_outcome: finds the outcome
 * @since: when the command was given
 * @blocking_events: the supervisor's count when the unit's needs were last searched for a blocker
 * @name: the module, or empty for a reload
 * @caller: the module that gave the command, or empty
 *
 * Units are held by name, because a reload may free them.
 */
struct waiter {
	struct waiter *next;
	struct emstar_label label;
	outcome_fn get_outcome;
	int64_t since;
	uint64_t blocking_events;
	char name[SYSTEM_NAME_MAX + 1];
	char caller[SYSTEM_NAME_MAX + 1];
};

/* The outcome_fn of each command */
int start_outcome(struct supervisor *supervisor, struct waiter *waiter, struct emstar_buf *reply);
int stop_outcome(struct supervisor *supervisor, struct waiter *waiter, struct emstar_buf *reply);
int reload_outcome(struct supervisor *supervisor, struct waiter *waiter, struct emstar_buf *reply);

/* These put the cause in @reply, and return the errno. */
int fail_stopping(struct emstar_buf *reply);
int fail_unknown(struct emstar_buf *reply, const char *name);

/* Call this before the command begins, so that the waiter has the time and counts from then. */
struct waiter waiter_new(const struct supervisor *supervisor, outcome_fn get_outcome);

/*
 * Call this once a command has begun. It defers the answer until the outcome is known, or answers
 * at once if the caller cannot or need not wait. Returns the verdict for the command's handler.
 */
int waiter_start(struct supervisor *supervisor, const struct emstar_args *args,
		 struct emstar_buf *reply, struct waiter initial);

/* Answers the commands whose outcome is known. */
void waiters_answer(struct supervisor *supervisor);

/* Forgets the waiter of a request that was cancelled. */
int waiters_on_notice(struct emstar_event *event, const struct emstar_msg *msg, void *data);

void waiters_free(struct supervisor *supervisor);

#endif
