/* SPDX-License-Identifier: MIT */
/* Allocations that are all freed together. An arena starts as a NULL pointer. */
#ifndef EMSTAR_SCHEMA_ARENA_H
#define EMSTAR_SCHEMA_ARENA_H

#include <stdlib.h>

#include "base/text.h"

struct emstar_arena {
	struct emstar_arena *next;
	uint64_t data[];
};

/* These return NULL if memory has run out. The memory is zeroed. */
static inline void *emstar_arena_alloc(struct emstar_arena **arena, size_t size)
{
	struct emstar_arena *block = calloc(1, sizeof(*block) + size);

	if (!block)
		return NULL;
	block->next = *arena;
	*arena = block;
	return block->data;
}

static inline char *emstar_arena_text(struct emstar_arena **arena, struct emstar_text text)
{
	char *copy = emstar_arena_alloc(arena, text.len + 1);

	return copy ? memcpy(copy, text.data, text.len) : NULL;
}

static inline void emstar_arena_free(struct emstar_arena *arena)
{
	while (arena) {
		struct emstar_arena *next = arena->next;

		free(arena);
		arena = next;
	}
}

#endif
