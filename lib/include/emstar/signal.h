/* SPDX-License-Identifier: MIT */
#ifndef EMSTAR_SIGNAL_H
#define EMSTAR_SIGNAL_H

#include <signal.h>
#include <sys/signalfd.h>

#include <emstar/event.h>

EMSTAR_BEGIN_DECLS

/**
 * typedef emstar_signal_fn - the handler of a signal event, called in the loop like any other
 * @event: the event, valid until the handler returns even if it is destroyed
 * @info: the signal and its sender, as in signalfd(2); borrowed until the handler returns
 * @data: from the event's options
 *
 * Return: An &enum emstar_verdict.
 */
typedef int (*emstar_signal_fn)(struct emstar_event *event, const struct signalfd_siginfo *info,
				void *data);

/**
 * struct emstar_signal_opts - options for emstar_signal_add()
 * @size: the size of this structure, which EMSTAR_OPTS() sets
 * @event: the options that all events share
 * @signo: the signal
 * @flags: must be 0
 * @handler: required. An ordinary signal that comes twice before it runs may make one call.
 * @data: passed to @handler; stays the caller's
 */
struct emstar_signal_opts {
	size_t size;
	struct emstar_event_opts event;
	int signo;
	uint32_t flags;
	emstar_signal_fn handler;
	void *data;
};

/**
 * emstar_signal_add() - receive a signal in the loop
 * @loop: the loop
 * @opts: options
 * @ref: the address of the owner's reference, or NULL
 *
 * A signal may have several events, all in one loop, and each hears of it. The first blocks the
 * signal in the calling thread. Other threads must block it too, so add the event before starting
 * them; the library's own threads block every signal.
 *
 * A paused event keeps up to 1,024 of the real-time signals that other events read meanwhile. Past
 * that, or with no memory, a signal replaces the newest that is kept and counts it in ssi_overrun.
 *
 * If the signal was not blocked before, the last event to end discards what is pending and
 * unblocks it, in the thread that ends it. It is also unblocked in a child made by fork(), but not
 * in one made by posix_spawn(), system() or popen().
 *
 * Return: 0, -EINVAL for a signal that cannot be blocked, -EEXIST if another loop has the signal,
 * -EMFILE, -ENFILE, or an error common to all constructors.
 */
EMSTAR_EXPORT int emstar_signal_add(struct emstar_loop *loop, const struct emstar_signal_opts *opts,
				    struct emstar_event **ref);

EMSTAR_END_DECLS

#endif
