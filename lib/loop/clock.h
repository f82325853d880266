/* SPDX-License-Identifier: MIT */
#ifndef EMSTAR_LOOP_CLOCK_H
#define EMSTAR_LOOP_CLOCK_H

#include "loop/alarm.h"
#include "loop/timer_heap.h"

#define EMSTAR_NR_CLOCKS (EMSTAR_CLOCK_WALL + 1)

/* The timers of one clock. The alarm is opened for the first timer, unless time is virtual. */
struct emstar_timeline {
	struct emstar_heap timers;
	struct emstar_alarm alarm;
	int64_t collected_at; /* the time at which this round collected its timers */
};

struct emstar_clocks {
	struct emstar_timeline timelines[EMSTAR_NR_CLOCKS];
	int nr_timelines; /* the timelines from this index on have never been used */
	bool is_virtual;
	int64_t virtual_now;
	int64_t virtual_epoch; /* the wall clock's time when ->virtual_now was 0 */
};

void emstar_clocks_init(struct emstar_clocks *clocks, bool is_virtual);
void emstar_clocks_close(struct emstar_clocks *clocks);
int emstar_clock_use(struct emstar_loop *loop, enum emstar_clock clock);
bool emstar_clocks_arm(struct emstar_loop *loop, int64_t limit);
void emstar_clocks_clear_expired(struct emstar_clocks *clocks);
void emstar_clocks_jump(struct emstar_loop *loop, int64_t limit);

#endif
