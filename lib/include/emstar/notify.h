/* SPDX-License-Identifier: MIT */
#ifndef EMSTAR_NOTIFY_H
#define EMSTAR_NOTIFY_H

#include <emstar/event.h>

EMSTAR_BEGIN_DECLS

/**
 * struct emstar_notify_opts - options for emstar_notify_add()
 * @size: the size of this structure, which EMSTAR_OPTS() sets
 * @event: the options that all events share
 * @handler: called in the loop after the notification is raised; required
 * @data: passed to @handler
 */
struct emstar_notify_opts {
	size_t size;
	struct emstar_event_opts event;
	emstar_event_fn handler;
	void *data;
};

/**
 * emstar_notify_add() - add a notification, which uses no fd
 * @loop: the loop
 * @opts: options
 * @ref: the address of the owner's reference, or NULL
 *
 * Return: 0, or an error common to all constructors.
 */
EMSTAR_EXPORT int emstar_notify_add(struct emstar_loop *loop, const struct emstar_notify_opts *opts,
				    struct emstar_event **ref);

/**
 * emstar_notify_raise() - have a notification's handler called
 * @notify: the notification, or NULL
 *
 * All raises before the handler starts are coalesced into one call, and that call sees everything
 * that the raising threads wrote to memory beforehand. A notification raised from a handler runs at
 * the end of this round. If that handler is itself a notification running at the end of the round,
 * the new notification runs in the next round. This never allocates, and makes a system call only
 * to wake a sleeping loop.
 *
 * Before a notification ends, its owner must make sure that no other thread or signal handler is
 * raising it or will raise it. Once the handler has been called for a raise, that raise counts as
 * finished, even if this function has not yet returned.
 *
 * Context: Any thread, or a signal handler. It leaves errno as it was.
 * Return: 0, -ENOENT or -EINVAL.
 */
EMSTAR_EXPORT int emstar_notify_raise(struct emstar_event *notify);

EMSTAR_END_DECLS

#endif
