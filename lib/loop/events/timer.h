/* SPDX-License-Identifier: MIT */
/* The private state of a timer, shared with the timer heap and with flows. */
#ifndef EMSTAR_LOOP_EVENTS_TIMER_H
#define EMSTAR_LOOP_EVENTS_TIMER_H

#include "loop/core.h"

/* A timer that is set is in the heap, except while its tick is being served. */
struct emstar_timer {
	struct emstar_event event;
	emstar_event_fn handler;
	int64_t interval;
	union {
		uint64_t order; /* in the heap: breaks ties */
		int64_t due; /* otherwise: when the tick was due; EMSTAR_FOREVER if stopped */
	};
};

_Static_assert(sizeof(struct emstar_timer) <= EMSTAR_EVENT_SIZE, "a timer fits in the pool");
_Static_assert(EMSTAR_EVENT_SIZE + sizeof(struct emstar_heap_entry) <= 128, "a timer is small");

#endif
