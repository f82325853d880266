/* SPDX-License-Identifier: MIT */
#ifndef EMSTAR_TIMER_H
#define EMSTAR_TIMER_H

#include <emstar/event.h>

EMSTAR_BEGIN_DECLS

/**
 * enum emstar_timer_flags - what a timer does after a stall
 * @EMSTAR_TIMER_CATCH_UP: call the handler for every tick, one in each round. By default the
 *                         handler is called only for the latest tick that is due, and
 *                         emstar_timer_get_missed() counts the rest.
 */
enum emstar_timer_flags {
	EMSTAR_TIMER_CATCH_UP = 1 << 0,
};

/**
 * struct emstar_timer_opts - options for emstar_timer_add()
 * @size: the size of this structure, which EMSTAR_OPTS() sets
 * @event: the options that all events share
 * @interval: the time to the first tick, and between ticks. 0 means every round. EMSTAR_FOREVER
 *            makes a stopped timer, which emstar_timer_reset() can start.
 * @at: if not 0, the time of the first tick, on @clock
 * @handler: returns EMSTAR_DONE to end the timer, EMSTAR_RENEW for another tick, or the result of
 *           emstar_timer_renew(). With no handler the timer is a flag: emstar_timer_is_set() is
 *           true until the first tick, and the timer then ends. A flag must not have a free_data.
 * @data: passed to @handler
 * @clock: an &enum emstar_clock
 * @flags: a set of &enum emstar_timer_flags
 *
 * A timer never fires early. Each tick is due one interval after the last was due, so it does
 * not drift. Timers of one clock and priority fire in the order of their times, and then in the
 * order in which they were set.
 */
struct emstar_timer_opts {
	size_t size;
	struct emstar_event_opts event;
	int64_t interval;
	int64_t at;
	emstar_event_fn handler;
	void *data;
	uint32_t clock;
	uint32_t flags;
};

/**
 * emstar_timer_add() - add a timer
 * @loop: the loop
 * @opts: options
 * @ref: the address of the owner's reference, or NULL. If the reference holds a timer with no
 *       handler whose time has passed, that timer is destroyed first, so the call does not fail
 *       with -EBUSY.
 *
 * Return: 0, -EINVAL for a negative time, -EMFILE or -ENFILE for the first timer on a clock, or an
 * error common to all constructors.
 */
EMSTAR_EXPORT int emstar_timer_add(struct emstar_loop *loop, const struct emstar_timer_opts *opts,
				   struct emstar_event **ref);

/**
 * emstar_timer_renew() - renew a timer with another interval, from its handler
 * @timer: the timer, or NULL
 * @interval: the new interval, counted from when the present tick was due
 *
 * A handler ends with "return emstar_timer_renew(timer, EMSTAR_SEC(5));". Called outside the
 * handler, this function leaves the next tick as it is and sets the interval of the ticks that
 * follow.
 *
 * Return: EMSTAR_RENEW, -ENOENT, or -EINVAL (also for a negative interval).
 */
EMSTAR_EXPORT int emstar_timer_renew(struct emstar_event *timer, int64_t interval);

/**
 * emstar_timer_reset() - start a timer again from now
 * @timer: the timer, or NULL
 * @interval: its new interval; EMSTAR_FOREVER stops the timer and keeps the event
 *
 * A tick that is due and has not run is dropped. A handler that resets its own timer returns
 * EMSTAR_RENEW to keep it. This never allocates.
 *
 * Return: 0, -ENOENT, or -EINVAL (also for a negative interval).
 */
EMSTAR_EXPORT int emstar_timer_reset(struct emstar_event *timer, int64_t interval);

/**
 * emstar_timer_reset_at() - move a timer's next tick to a given time, keeping its interval
 * @timer: the timer, or NULL
 * @at: a time on the timer's clock, or EMSTAR_FOREVER
 *
 * Return: As emstar_timer_reset().
 */
EMSTAR_EXPORT int emstar_timer_reset_at(struct emstar_event *timer, int64_t at);

/**
 * emstar_timer_is_set() - ask whether a timer has a tick to come
 * @timer: the timer, or NULL
 *
 * A timer with no handler is set until its time has passed, whether or not the loop has run since.
 *
 * Return: True if a tick is to come. False for NULL, for a stopped timer, and for a timer whose
 * handler is running and has not reset it.
 */
EMSTAR_EXPORT bool emstar_timer_is_set(const struct emstar_event *timer);

/**
 * emstar_timer_get_remaining() - ask how long it is until a timer's next tick
 * @timer: the timer, or NULL
 *
 * Return: Nanoseconds; 0 if the tick is due or the timer is not set.
 */
EMSTAR_EXPORT int64_t emstar_timer_get_remaining(const struct emstar_event *timer);

/**
 * emstar_timer_get_due() - ask when a timer's tick is due
 * @timer: the timer, or NULL
 *
 * Return: A time on the timer's clock: in the timer's handler, when the current tick was due;
 * elsewhere, when the next tick is due, or EMSTAR_FOREVER if the timer is not set.
 */
EMSTAR_EXPORT int64_t emstar_timer_get_due(const struct emstar_event *timer);

/**
 * emstar_timer_get_missed() - ask, in a timer's handler, how many ticks were just skipped
 * @timer: the timer, or NULL
 *
 * Return: The number of ticks skipped before this one; 0 outside the handler, and for a timer with
 * EMSTAR_TIMER_CATCH_UP.
 */
EMSTAR_EXPORT uint64_t emstar_timer_get_missed(const struct emstar_event *timer);

EMSTAR_END_DECLS

#endif
