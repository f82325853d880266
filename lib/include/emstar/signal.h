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
 * @handler: required. If a signal that is not real-time arrives twice before the handler runs, the
 *           two may be coalesced into one call.
 * @data: passed to @handler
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
 * A signal may have several events, all in one loop, and the handler of each is called. Adding the
 * first event blocks the signal in the calling thread. Other threads must block it too, so add the
 * event before starting them; the library's own threads block every signal.
 *
 * While an event is paused, it queues up to 1,024 of the real-time signals that the other events
 * read. Past that limit, or if there is no memory, a new signal replaces the newest queued signal,
 * which is counted in ssi_overrun.
 *
 * If the signal was not blocked before the first event was added, ending the last event discards
 * any pending instances of the signal and unblocks it, in the thread that ends the event. The
 * signal is also unblocked in a child made by fork(), but not in one made by posix_spawn(),
 * system() or popen().
 *
 * Return: 0, -EINVAL for a signal that cannot be blocked, -EEXIST if another loop has an event for
 * the signal, -EMFILE, -ENFILE, or an error common to all constructors.
 */
EMSTAR_EXPORT int emstar_signal_add(struct emstar_loop *loop, const struct emstar_signal_opts *opts,
				    struct emstar_event **ref);

EMSTAR_END_DECLS

#endif
