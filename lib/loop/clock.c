// SPDX-License-Identifier: MIT
/* A loop's clocks, real or virtual, and when they should next wake it. */
#include <time.h>

#include "loop/core.h"

static const clockid_t ids[EMSTAR_NR_CLOCKS] = {
	[EMSTAR_CLOCK_MONOTONIC] = CLOCK_MONOTONIC,
	[EMSTAR_CLOCK_BOOT] = CLOCK_BOOTTIME,
	[EMSTAR_CLOCK_WALL] = CLOCK_REALTIME,
};

static int64_t real_time(enum emstar_clock clock)
{
	struct timespec now;

	clock_gettime(ids[clock], &now);
	return EMSTAR_SEC(now.tv_sec) + now.tv_nsec;
}

void emstar_clocks_init(struct emstar_clocks *clocks, bool is_virtual)
{
	for (int clock = 0; clock < EMSTAR_NR_CLOCKS; clock++)
		clocks->timelines[clock].alarm.fd = -1;
	clocks->is_virtual = is_virtual;
	clocks->virtual_epoch = is_virtual ? real_time(EMSTAR_CLOCK_WALL) : 0;
}

void emstar_clocks_close(struct emstar_clocks *clocks)
{
	for (int clock = 0; clock < EMSTAR_NR_CLOCKS; clock++) {
		emstar_alarm_close(&clocks->timelines[clock].alarm);
		emstar_heap_clear(&clocks->timelines[clock].timers);
	}
}

int emstar_clock_use(struct emstar_loop *loop, enum emstar_clock clock)
{
	struct emstar_clocks *clocks = &loop->clocks;
	struct emstar_alarm *alarm = &clocks->timelines[clock].alarm;

	if (clocks->nr_timelines <= (int)clock)
		clocks->nr_timelines = (int)clock + 1;
	return clocks->is_virtual || alarm->fd >= 0 ? 0 :
						      emstar_alarm_open(alarm, loop, ids[clock]);
}

/*
 * Returns when @clock next has work. @limit is a time on the monotonic clock, and a limit of 0 has
 * always passed.
 */
static int64_t first_due(struct emstar_loop *loop, enum emstar_clock clock, int64_t limit)
{
	int64_t due = emstar_heap_first_due(&loop->clocks.timelines[clock].timers);

	return clock == EMSTAR_CLOCK_MONOTONIC && limit < due ? limit : due;
}

/*
 * Sets the alarms for a sleep. Returns false if the loop must not sleep: either something is due,
 * or the loop waits for a virtual time, which would not advance during a sleep.
 */
bool emstar_clocks_arm(struct emstar_loop *loop, int64_t limit)
{
	struct emstar_clocks *clocks = &loop->clocks;

	for (int clock = 0; clock < clocks->nr_timelines; clock++) {
		int64_t due = first_due(loop, clock, limit);

		if (due != EMSTAR_FOREVER &&
		    (clocks->is_virtual || !due || due <= emstar_loop_get_time(loop, clock)))
			return false;
		if (clocks->timelines[clock].alarm.fd >= 0)
			emstar_alarm_set(&clocks->timelines[clock].alarm, due);
	}
	return true;
}

/*
 * Call this when the loop does not sleep. An expired alarm stays readable, and would otherwise be
 * served in every round until the next sleep.
 */
void emstar_clocks_clear_expired(struct emstar_clocks *clocks)
{
	for (int clock = 0; clock < clocks->nr_timelines; clock++)
		if (clocks->timelines[clock].alarm.expired)
			emstar_alarm_set(&clocks->timelines[clock].alarm, EMSTAR_FOREVER);
}

/* Move virtual time on to the next timer, or to @limit. */
void emstar_clocks_jump(struct emstar_loop *loop, int64_t limit)
{
	int64_t step = EMSTAR_FOREVER;

	for (int clock = 0; clock < loop->clocks.nr_timelines; clock++) {
		int64_t due = first_due(loop, clock, limit);

		if (due != EMSTAR_FOREVER && due - emstar_loop_get_time(loop, clock) < step)
			step = due - emstar_loop_get_time(loop, clock);
	}
	if (step > 0 && step != EMSTAR_FOREVER)
		emstar_loop_spend(loop, step);
}

int64_t emstar_loop_get_time(const struct emstar_loop *loop, uint32_t clock)
{
	const struct emstar_clocks *clocks = &loop->clocks;

	if (clock >= EMSTAR_NR_CLOCKS)
		return -EINVAL;
	if (!clocks->is_virtual)
		return real_time(clock);
	return emstar_time_add(clocks->virtual_now,
			       clock == EMSTAR_CLOCK_WALL ? clocks->virtual_epoch : 0);
}

int64_t emstar_loop_now(const struct emstar_loop *loop)
{
	return loop->clocks.is_virtual ? loop->clocks.virtual_now : emstar_now();
}

int emstar_loop_spend(struct emstar_loop *loop, int64_t duration)
{
	int64_t until;

	if (!loop || duration < 0)
		return -EINVAL;
	until = emstar_time_add(emstar_loop_now(loop), duration);
	if (until == EMSTAR_FOREVER)
		return -EINVAL;

	if (loop->clocks.is_virtual)
		loop->clocks.virtual_now = until;
	while (emstar_loop_now(loop) < until)
		;
	return 0;
}
