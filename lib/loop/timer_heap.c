// SPDX-License-Identifier: MIT
/*
 * Each node has four children. The heap is then half as deep as a binary one, and touches no more
 * cache lines.
 *
 * Most timers are stopped before they fire, and many are then set again. So a stopped timer keeps
 * its entry until the entry reaches the top, or until more than half of the entries are stopped,
 * when they are all removed in one pass.
 *
 * A hierarchical timing wheel is faster on average, but it moves a whole slot at once. With 100,000
 * timeouts that delays the other timers by a millisecond.
 */
#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"
#include "loop/events/timer.h"

#define ARITY 4

static bool before(const struct emstar_heap_entry *a, const struct emstar_heap_entry *b)
{
	if (__builtin_expect(a->due == b->due, 0))
		return a->timer->order < b->timer->order;
	return a->due < b->due;
}

static void place(struct emstar_heap *heap, size_t at, struct emstar_heap_entry entry)
{
	heap->entries[at] = entry;
	entry.timer->event.position = at;
}

static size_t parent_of(size_t at)
{
	return (at - 1) / ARITY;
}

/*
 * The CPU cannot predict which child is least, so four children with no ties are compared without
 * branches.
 */
static inline size_t least_child(const struct emstar_heap *heap, size_t first)
{
	const struct emstar_heap_entry *child = heap->entries + first;
	size_t count = heap->len - first, least = 0;

	if (count >= ARITY) {
		int64_t c0 = child[0].due, c1 = child[1].due, c2 = child[2].due, c3 = child[3].due;
		int64_t a = MIN(c0, c1), b = MIN(c2, c3);
		size_t left = c1 < c0, right = 2 + (c3 < c2);

		if (__builtin_expect((c0 != c1) & (c2 != c3) & (a != b), 1))
			return first + (left ^ ((left ^ right) & -(size_t)(b < a)));
		count = ARITY;
	}
	for (size_t i = 1; i < count; i++)
		least = before(&child[i], &child[least]) ? i : least;
	return first + least;
}

static inline void sift_up(struct emstar_heap *heap, size_t at, struct emstar_heap_entry entry)
{
	for (; at && before(&entry, &heap->entries[parent_of(at)]); at = parent_of(at))
		place(heap, at, heap->entries[parent_of(at)]);
	place(heap, at, entry);
}

/* Most entries belong near the bottom. So move the hole all the way down, and then sift up. */
static void fill_hole(struct emstar_heap *heap, size_t hole, struct emstar_heap_entry entry)
{
	for (size_t first; (first = hole * ARITY + 1) < heap->len;) {
		size_t least;

		if ((first + ARITY) * ARITY < heap->len)
			for (size_t i = 0; i < ARITY; i++)
				__builtin_prefetch(&heap->entries[(first + i) * ARITY + 2]);
		least = least_child(heap, first);
		place(heap, hole, heap->entries[least]);
		hole = least;
	}
	sift_up(heap, hole, entry);
}

static void clear_stopped(struct emstar_heap *heap, struct emstar_timer *timer)
{
	if (timer->event.stopped) {
		timer->event.stopped = false;
		heap->nr_stopped--;
	}
}

static void mark_removed(struct emstar_heap *heap, struct emstar_timer *timer)
{
	clear_stopped(heap, timer);
	timer->event.position = EMSTAR_NOT_IN_HEAP;
	timer->due = EMSTAR_FOREVER;
}

void emstar_heap_set(struct emstar_heap *heap, struct emstar_timer *timer, int64_t due)
{
	struct emstar_heap_entry entry = { due, timer };
	uint32_t at = timer->event.position;

	clear_stopped(heap, timer);
	timer->order = heap->next_order++;
	if (at == EMSTAR_NOT_IN_HEAP) {
		at = heap->len++;
	} else if (due >= heap->entries[at].due) {
		fill_hole(heap, at, entry);
		return;
	}
	/* This timer was set last, so it comes after any other with the same due time. */
	for (; at && due < heap->entries[parent_of(at)].due; at = parent_of(at))
		place(heap, at, heap->entries[parent_of(at)]);
	place(heap, at, entry);
}

void emstar_heap_remove(struct emstar_heap *heap, struct emstar_timer *timer)
{
	uint32_t at = timer->event.position;

	mark_removed(heap, timer);
	if (at != --heap->len)
		fill_hole(heap, at, heap->entries[heap->len]);
}

void emstar_heap_purge_stopped(struct emstar_heap *heap)
{
	uint32_t len = heap->len;

	if (heap->nr_stopped <= len / 2) {
		while (heap->nr_stopped && heap->entries[0].timer->event.stopped)
			emstar_heap_remove(heap, heap->entries[0].timer);
		return;
	}
	heap->len = 0;
	for (uint32_t i = 0; i < len; i++) {
		struct emstar_heap_entry entry = heap->entries[i];

		__builtin_prefetch(&heap->entries[MIN(i + 8, len - 1)].timer->event.position, 1);
		if (entry.timer->event.stopped)
			mark_removed(heap, entry.timer);
		else
			sift_up(heap, heap->len++, entry);
	}
}

int emstar_heap_reserve(struct emstar_heap *heap)
{
	if (heap->reserved == heap->room) {
		/* Growing by only a quarter keeps the memory for each timer within its budget. */
		uint32_t room = heap->room + heap->room / 4 + 64;
		struct emstar_heap_entry *entries;

		if (room < heap->room)
			return -ENOMEM;
		entries = reallocarray(heap->entries, room, sizeof(*entries));
		if (!entries)
			return emstar_check_lock_limit(-ENOMEM);
		heap->entries = entries;
		heap->room = room;
	}
	heap->reserved++;
	return 0;
}

void emstar_heap_unreserve(struct emstar_heap *heap)
{
	heap->reserved--;
}

void emstar_heap_clear(struct emstar_heap *heap)
{
	free(heap->entries);
	*heap = (struct emstar_heap){ 0 };
}
