/* SPDX-License-Identifier: MIT */
#ifndef EMSTAR_PREPARE_H
#define EMSTAR_PREPARE_H

#include <emstar/event.h>

EMSTAR_BEGIN_DECLS

/**
 * struct emstar_prepare_opts - options for emstar_prepare_add()
 * @size: the size of this structure, which EMSTAR_OPTS() sets
 * @event: the options that all events share; the priority orders only events of this kind
 * @handler: called before the loop waits; required
 * @data: passed to @handler; stays the caller's
 */
struct emstar_prepare_opts {
	size_t size;
	struct emstar_event_opts event;
	emstar_event_fn handler;
	void *data;
};

/**
 * emstar_prepare_add() - add an event whose handler runs before every wait
 * @loop: the loop
 * @opts: options
 * @ref: the address of the owner's reference, or NULL
 *
 * This is for a library that any handler may call, and that must then be asked what to wait for.
 * The handler runs before each round looks for work, and before control goes back to a loop that
 * drives this one. The wait takes in the timers, fds and notifications that it has changed. It
 * does not keep the loop awake, and is not counted among the events served.
 *
 * Return: 0, or an error common to all constructors.
 */
EMSTAR_EXPORT int emstar_prepare_add(struct emstar_loop *loop,
				     const struct emstar_prepare_opts *opts,
				     struct emstar_event **ref);

EMSTAR_END_DECLS

#endif
