// SPDX-License-Identifier: MIT
#include <emstar/timer.h>

#include "base/opts.h"
#include "loop/timer.h"

#define to_timer(ptr) emstar_container_of(ptr, struct emstar_timer, event)

static bool in_heap(const struct emstar_timer *timer)
{
	return timer->event.position != EMSTAR_NOT_IN_HEAP;
}

/* When the next tick is due, or EMSTAR_FOREVER if there is none or this is not a live timer. */
static int64_t next_due(const struct emstar_event *event)
{
	if (emstar_event_check(event, EMSTAR_TYPE_TIMER))
		return EMSTAR_FOREVER;
	if (in_heap(to_timer(event)))
		return event->loop->timers.entries[event->position].due;
	return event->running ? EMSTAR_FOREVER : to_timer(event)->due;
}

static void set(struct emstar_timer *timer, int64_t due)
{
	emstar_list_remove(&timer->event.ready);
	emstar_heap_set(&timer->event.loop->timers, timer, due);
	emstar_loop_changed(timer->event.loop);
}

/* The clock is read anew: the round may be old, and a timer set by its time would be early. */
static int64_t from_now(const struct emstar_loop *loop, int64_t interval)
{
	if (interval == EMSTAR_FOREVER)
		return EMSTAR_FOREVER;
	return emstar_time_add(emstar_loop_now(loop), interval);
}

/* The first tick after the one just served that is not in the past. */
static int64_t following_tick(const struct emstar_timer *timer)
{
	int64_t due = emstar_time_add(timer->due, timer->interval);
	int64_t now = emstar_loop_now(timer->event.loop);

	if (due >= now)
		return due;
	if (!timer->interval)
		return now;
	return now + (timer->interval - 1 - (now - due - 1) % timer->interval);
}

static int timer_fire(struct emstar_event *event)
{
	struct emstar_timer *timer = to_timer(event);
	int verdict = timer->handler ? timer->handler(event, event->data) : EMSTAR_DONE;

	if (verdict == EMSTAR_RENEW && !event->dead && !in_heap(timer))
		emstar_heap_set(&event->loop->timers, timer, following_tick(timer));
	return verdict;
}

static void timer_stop(struct emstar_event *event)
{
	if (in_heap(to_timer(event)))
		emstar_heap_remove(&event->loop->timers, to_timer(event));
	emstar_heap_unreserve(&event->loop->timers);
}

const struct emstar_event_ops emstar_timer_ops = {
	.name = "timer",
	.fire = timer_fire,
	.stop = timer_stop,
	.release = emstar_event_free,
};

void emstar_timer_collect(struct emstar_loop *loop)
{
	struct emstar_heap *heap = &loop->timers;
	int64_t now;

	if (emstar_heap_first_due(heap) == EMSTAR_FOREVER)
		return;
	now = emstar_loop_now(loop);
	while (emstar_heap_first_due(heap) <= now) {
		struct emstar_heap_entry first = heap->entries[0];

		emstar_heap_remove(heap, first.timer);
		first.timer->due = first.due;
		emstar_event_make_ready(&first.timer->event);
	}
}

static bool is_lapsed_flag(const struct emstar_event *event)
{
	int64_t due = next_due(event);

	return due != EMSTAR_FOREVER && !to_timer(event)->handler &&
	       due <= emstar_loop_now(event->loop);
}

int emstar_timer_add(struct emstar_loop *loop, const struct emstar_timer_opts *given,
		     struct emstar_event **ref)
{
	struct emstar_timer_opts opts;
	struct emstar_event *event;
	struct emstar_timer *timer;
	int err;

	err = emstar_opts_read(&opts, given);
	if (err)
		return err;
	if (!loop || !given || opts.interval < 0 || opts.at < 0)
		return -EINVAL;
	/* Its owner has been told that it is not set, though the loop has yet to end it. */
	if (ref && is_lapsed_flag(*ref))
		emstar_event_destroy(*ref);

	err = emstar_heap_reserve(&loop->timers);
	if (err)
		return err;
	err = emstar_event_new(loop, EMSTAR_TYPE_TIMER, &opts.event, ref, &event);
	if (err) {
		emstar_heap_unreserve(&loop->timers);
		return err;
	}
	event->data = opts.data;
	event->position = EMSTAR_NOT_IN_HEAP;
	timer = to_timer(event);
	timer->handler = opts.handler;
	timer->interval = opts.interval;
	set(timer, opts.at ? opts.at : from_now(loop, opts.interval));
	return 0;
}

static int check_time(const struct emstar_event *event, int64_t time)
{
	int err = emstar_event_check(event, EMSTAR_TYPE_TIMER);

	return !err && time < 0 ? -EINVAL : err;
}

int emstar_timer_renew(struct emstar_event *timer, int64_t interval)
{
	int err = check_time(timer, interval);

	if (err)
		return err;
	to_timer(timer)->interval = interval;
	return EMSTAR_RENEW;
}

int emstar_timer_reset(struct emstar_event *timer, int64_t interval)
{
	int err = check_time(timer, interval);

	if (err)
		return err;
	to_timer(timer)->interval = interval;
	set(to_timer(timer), from_now(timer->loop, interval));
	return 0;
}

int emstar_timer_reset_at(struct emstar_event *timer, int64_t at)
{
	int err = check_time(timer, at);

	if (!err)
		set(to_timer(timer), at);
	return err;
}

bool emstar_timer_is_set(const struct emstar_event *timer)
{
	return next_due(timer) != EMSTAR_FOREVER && !is_lapsed_flag(timer);
}

int64_t emstar_timer_get_remaining(const struct emstar_event *timer)
{
	int64_t due = next_due(timer);
	int64_t left = due == EMSTAR_FOREVER ? 0 : due - emstar_loop_now(timer->loop);

	return left > 0 ? left : 0;
}
