/* SPDX-License-Identifier: MIT */
/* Allocations that are all freed together. A pool starts as a NULL pointer. */
#ifndef EMSTAR_SCHEMA_POOL_H
#define EMSTAR_SCHEMA_POOL_H

#include <stdlib.h>

#include "base/text.h"

struct emstar_pool {
	struct emstar_pool *next;
	uint64_t data[];
};

/* These return NULL if memory has run out. The memory is zeroed. */
static inline void *emstar_pool_alloc(struct emstar_pool **pool, size_t size)
{
	struct emstar_pool *block = calloc(1, sizeof(*block) + size);

	if (!block)
		return NULL;
	block->next = *pool;
	*pool = block;
	return block->data;
}

static inline char *emstar_pool_text(struct emstar_pool **pool, struct emstar_text text)
{
	char *copy = emstar_pool_alloc(pool, text.len + 1);

	return copy ? memcpy(copy, text.data, text.len) : NULL;
}

static inline void emstar_pool_free(struct emstar_pool *pool)
{
	while (pool) {
		struct emstar_pool *next = pool->next;

		free(pool);
		pool = next;
	}
}

#endif
