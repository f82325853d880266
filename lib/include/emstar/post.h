/* SPDX-License-Identifier: MIT */
#ifndef EMSTAR_POST_H
#define EMSTAR_POST_H

#include <emstar/event.h>

EMSTAR_BEGIN_DECLS

/**
 * typedef emstar_post_fn - a posted task
 * @loop: the loop
 * @data: from the task's options
 *
 * The task's event has already ended, so its reference can be reused to post the next task.
 */
typedef void (*emstar_post_fn)(struct emstar_loop *loop, void *data);

/**
 * struct emstar_post_opts - options for emstar_post_add() and emstar_loop_post()
 * @size: the size of this structure, which EMSTAR_OPTS() sets
 * @event: the options that all events share
 * @handler: runs once; required
 * @discard: if not NULL, runs in place of @handler if the task or its loop ends first. It is not
 *           called if posting fails.
 * @data: passed to either
 *
 * Tasks of one priority run in the order posted, one in each round. So between two tasks the loop
 * reads the clock again, and serves the timers that are due and the fds that are ready.
 */
struct emstar_post_opts {
	size_t size;
	struct emstar_event_opts event;
	emstar_post_fn handler;
	void (*discard)(void *data);
	void *data;
};

/**
 * emstar_post_add() - post a task, as an event that can be destroyed or paused until it runs
 * @loop: the loop
 * @opts: options
 * @ref: the address of the owner's reference, or NULL
 *
 * Return: 0, or an error common to all constructors.
 */
EMSTAR_EXPORT int emstar_post_add(struct emstar_loop *loop, const struct emstar_post_opts *opts,
				  struct emstar_event **ref);

/**
 * emstar_loop_post() - post a task from any thread
 * @loop: the loop, which must not be freed before the task has been posted
 * @opts: options, with no parent
 *
 * Each call allocates, and there is no limit on the number of waiting tasks. A thread that posts
 * often should use emstar_queue_add() instead.
 *
 * Context: Any thread, but not a signal handler.
 * Return: 0, or an error common to all constructors.
 */
EMSTAR_EXPORT int emstar_loop_post(struct emstar_loop *loop, const struct emstar_post_opts *opts);

EMSTAR_END_DECLS

#endif
