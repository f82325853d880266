/* SPDX-License-Identifier: MIT */
/* The priority queue of timers. */
#ifndef EMSTAR_LOOP_TIMER_HEAP_H
#define EMSTAR_LOOP_TIMER_HEAP_H

#include <emstar/base.h>

#define EMSTAR_NOT_IN_HEAP UINT32_MAX

struct emstar_timer;

/* The time is here, not in the timer, so that sifting compares within the array. */
struct emstar_heap_entry {
	int64_t due;
	struct emstar_timer *timer;
};

/* The timers of one clock, by due time and then by the order in which they were set. */
struct emstar_heap {
	struct emstar_heap_entry *entries;
	uint32_t len;
	uint32_t nr_stopped; /* the entries whose timers are stopped */
	uint32_t reserved; /* a place for each timer, so that setting one cannot fail */
	uint32_t room;
	uint64_t next_order;
};

int emstar_heap_reserve(struct emstar_heap *heap);
void emstar_heap_unreserve(struct emstar_heap *heap);
void emstar_heap_set(struct emstar_heap *heap, struct emstar_timer *timer, int64_t due);
void emstar_heap_remove(struct emstar_heap *heap, struct emstar_timer *timer);
void emstar_heap_purge_stopped(struct emstar_heap *heap);
void emstar_heap_clear(struct emstar_heap *heap);

static inline int64_t emstar_heap_first_due(struct emstar_heap *heap)
{
	if (heap->nr_stopped)
		emstar_heap_purge_stopped(heap);
	return heap->len ? heap->entries[0].due : EMSTAR_FOREVER;
}

#endif
