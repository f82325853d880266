// SPDX-License-Identifier: MIT
/* A heap with four children to a node: half as deep as a binary one, for as many cache lines. */
#include <stdlib.h>

#include "loop/timer.h"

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

/* These two move a hole to where @entry belongs, and return that place. */
static size_t sift_up(struct emstar_heap *heap, size_t at, const struct emstar_heap_entry *entry)
{
	while (at && before(entry, &heap->entries[(at - 1) / ARITY])) {
		place(heap, at, heap->entries[(at - 1) / ARITY]);
		at = (at - 1) / ARITY;
	}
	return at;
}

static size_t sift_down(struct emstar_heap *heap, size_t at, const struct emstar_heap_entry *entry)
{
	const size_t len = heap->len;

	for (size_t first; (first = at * ARITY + 1) < len;) {
		size_t end = first + ARITY < len ? first + ARITY : len;
		size_t least = first;

		for (size_t child = first + 1; child < end; child++)
			least = before(&heap->entries[child], &heap->entries[least]) ? child :
										       least;
		if (!before(&heap->entries[least], entry))
			break;
		place(heap, at, heap->entries[least]);
		at = least;
	}
	return at;
}

static void fill(struct emstar_heap *heap, size_t hole, struct emstar_heap_entry entry)
{
	size_t at = sift_up(heap, hole, &entry);

	place(heap, at == hole ? sift_down(heap, hole, &entry) : at, entry);
}

void emstar_heap_set(struct emstar_heap *heap, struct emstar_timer *timer, int64_t due)
{
	uint32_t at = timer->event.position;

	timer->order = heap->next_order++;
	fill(heap, at == EMSTAR_NOT_IN_HEAP ? heap->len++ : at,
	     (struct emstar_heap_entry){ due, timer });
}

void emstar_heap_remove(struct emstar_heap *heap, struct emstar_timer *timer)
{
	uint32_t at = timer->event.position;

	timer->event.position = EMSTAR_NOT_IN_HEAP;
	if (at != --heap->len)
		fill(heap, at, heap->entries[heap->len]);
}

int emstar_heap_reserve(struct emstar_heap *heap)
{
	if (heap->reserved == heap->room) {
		/* Growing by a quarter keeps the spare room within a timer's budget. */
		uint32_t room = heap->room + heap->room / 4 + 64;
		struct emstar_heap_entry *entries;

		if (room < heap->room)
			return -ENOMEM;
		entries = reallocarray(heap->entries, room, sizeof(*entries));
		if (!entries)
			return -ENOMEM;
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
