// SPDX-License-Identifier: MIT
/* Timer events: adding and resetting them, collecting those that are due, and missed ticks. */
#include <emstar/timer.h>

#include "base/opts.h"
#include "loop/events/timer.h"

#define to_timer(ptr) emstar_container_of(ptr, struct emstar_timer, event)

static struct emstar_timeline *timeline_of(const struct emstar_event *event)
{
	return &event->loop->clocks.timelines[event->clock];
}

static int64_t now_of(const struct emstar_event *event)
{
	return emstar_loop_get_time(event->loop, event->clock);
}

static bool in_heap(const struct emstar_timer *timer)
{
	return timer->event.position != EMSTAR_NOT_IN_HEAP;
}

/* When the next tick is due, or EMSTAR_FOREVER if there is none or this is not a live timer. */
static int64_t next_due(const struct emstar_event *event)
{
	if (emstar_event_check(event, EMSTAR_TYPE_TIMER) || event->stopped)
		return EMSTAR_FOREVER;
	if (in_heap(to_timer(event)))
		return timeline_of(event)->timers.entries[event->position].due;
	return event->running ? EMSTAR_FOREVER : to_timer(event)->due;
}

static inline void set(struct emstar_timer *timer, int64_t due)
{
	struct emstar_heap *heap = &timeline_of(&timer->event)->timers;

	if (!emstar_list_empty(&timer->event.ready))
		emstar_list_remove(&timer->event.ready);
	if (due != EMSTAR_FOREVER) {
		emstar_heap_set(heap, timer, due);
	} else if (in_heap(timer)) {
		heap->nr_stopped += !timer->event.stopped;
		timer->event.stopped = true;
	} else {
		timer->due = EMSTAR_FOREVER;
	}
	emstar_loop_changed(timer->event.loop);
}

/* Reads the clock again, because a timer set from the round's start time could fire early. */
static int64_t from_now(const struct emstar_event *event, int64_t interval)
{
	if (interval == EMSTAR_FOREVER)
		return EMSTAR_FOREVER;
	return emstar_time_add(now_of(event), interval);
}

/* Skips all but the last of the ticks that were due when this round began. Returns how many. */
static uint64_t skip_ticks(struct emstar_timer *timer)
{
	int64_t late = timeline_of(&timer->event)->collected_at - timer->due;

	if (timer->event.catches_up || !timer->interval || late < timer->interval)
		return 0;
	timer->due += late - late % timer->interval;
	return late / timer->interval;
}

static int timer_fire(struct emstar_event *event)
{
	struct emstar_timer *timer = to_timer(event);
	int verdict;

	if (!timer->handler)
		return EMSTAR_DONE;
	event->loop->ticks_missed = skip_ticks(timer);
	event->loop->tick_due = timer->due;
	verdict = timer->handler(event, event->data);

	if (verdict == EMSTAR_RENEW && !event->dead && !in_heap(timer) &&
	    timer->due != EMSTAR_FOREVER)
		set(timer,
		    timer->interval ? emstar_time_add(timer->due, timer->interval) : now_of(event));
	return verdict;
}

int64_t emstar_timer_lateness(const struct emstar_event *event)
{
	return now_of(event) - to_timer(event)->due;
}

/* A tick that waited during a pause goes back to the heap, to be collected at the current time. */
static int timer_resume(struct emstar_event *event)
{
	if (!in_heap(to_timer(event)) && !event->running)
		set(to_timer(event), to_timer(event)->due);
	return 0;
}

static void timer_stop(struct emstar_event *event)
{
	if (in_heap(to_timer(event)))
		emstar_heap_remove(&timeline_of(event)->timers, to_timer(event));
	emstar_heap_unreserve(&timeline_of(event)->timers);
}

const struct emstar_event_ops emstar_timer_ops = {
	.name = "timer",
	.fire = timer_fire,
	.resume = timer_resume,
	.stop = timer_stop,
	.release = emstar_event_free,
};

static void collect(struct emstar_loop *loop, enum emstar_clock clock)
{
	struct emstar_timeline *timeline = &loop->clocks.timelines[clock];
	struct emstar_heap *heap = &timeline->timers;

	if (emstar_heap_first_due(heap) == EMSTAR_FOREVER)
		return;
	timeline->collected_at = emstar_loop_get_time(loop, clock);
	while (emstar_heap_first_due(heap) <= timeline->collected_at) {
		struct emstar_heap_entry first = heap->entries[0];

		emstar_heap_remove(heap, first.timer);
		first.timer->due = first.due;
		emstar_event_make_ready(&first.timer->event);
	}
}

void emstar_timer_collect(struct emstar_loop *loop)
{
	for (int clock = 0; clock < loop->clocks.nr_timelines; clock++)
		collect(loop, clock);
}

static bool is_expired_flag(const struct emstar_event *event)
{
	int64_t due = next_due(event);

	return due != EMSTAR_FOREVER && !to_timer(event)->handler && due <= now_of(event);
}

int emstar_timer_add(struct emstar_loop *loop, const struct emstar_timer_opts *given,
		     struct emstar_event **ref)
{
	struct emstar_timer_opts opts;
	struct emstar_event *event;
	struct emstar_timer *timer;
	struct emstar_heap *heap;
	int err;

	err = emstar_opts_read(&opts, given);
	if (err)
		return err;
	if (!loop || !given || opts.interval < 0 || opts.at < 0 || opts.clock >= EMSTAR_NR_CLOCKS ||
	    opts.flags & ~EMSTAR_TIMER_CATCH_UP)
		return -EINVAL;
	/* A flag may end in the call that sets it again, which must not free that call's data. */
	if (!opts.handler && opts.event.free_data)
		return -EINVAL;
	/*
	 * An expired timer with no handler already reads as not set, though the loop has not ended
	 * it yet. Its owner may therefore reuse the reference.
	 */
	if (ref && is_expired_flag(*ref))
		emstar_event_destroy(*ref);

	heap = &loop->clocks.timelines[opts.clock].timers;
	err = opts.clock ? emstar_clock_use(loop, opts.clock) : 0;
	if (!err)
		err = emstar_heap_reserve(heap);
	if (err)
		return err;
	err = emstar_event_new(loop, EMSTAR_TYPE_TIMER, &opts.event, ref, &event);
	if (err) {
		emstar_heap_unreserve(heap);
		return err;
	}
	event->data = opts.data;
	event->clock = opts.clock;
	event->catches_up = opts.flags & EMSTAR_TIMER_CATCH_UP;
	event->position = EMSTAR_NOT_IN_HEAP;
	timer = to_timer(event);
	timer->handler = opts.handler;
	timer->interval = opts.interval;
	set(timer, opts.at ? opts.at : from_now(event, opts.interval));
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
	set(to_timer(timer), from_now(timer, interval));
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
	return next_due(timer) != EMSTAR_FOREVER && !is_expired_flag(timer);
}

int64_t emstar_timer_get_remaining(const struct emstar_event *timer)
{
	int64_t due = next_due(timer);
	int64_t left = due == EMSTAR_FOREVER ? 0 : due - now_of(timer);

	return left > 0 ? left : 0;
}

static bool is_ticking(const struct emstar_event *timer)
{
	return timer && timer->type == EMSTAR_TYPE_TIMER && timer->running;
}

int64_t emstar_timer_get_due(const struct emstar_event *timer)
{
	return is_ticking(timer) ? timer->loop->tick_due : next_due(timer);
}

uint64_t emstar_timer_get_missed(const struct emstar_event *timer)
{
	return is_ticking(timer) ? timer->loop->ticks_missed : 0;
}
