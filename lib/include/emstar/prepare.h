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
 * @data: passed to @handler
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
 * Use this to integrate a library that has its own timers and fds: any handler may change them by
 * calling the library, so the library must be asked what to wait for before each wait. The handler
 * runs before each round looks for work, and before control goes back to a loop that drives this
 * one. Changes that the handler makes to timers, fds and notifications apply to the wait that
 * follows. The event does not keep the loop awake, and is not counted among the events served.
 *
 * Return: 0, or an error common to all constructors.
 */
EMSTAR_EXPORT int emstar_prepare_add(struct emstar_loop *loop,
				     const struct emstar_prepare_opts *opts,
				     struct emstar_event **ref);

EMSTAR_END_DECLS

#endif
