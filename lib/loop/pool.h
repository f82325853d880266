/* SPDX-License-Identifier: MIT */
/* The allocator that lets a loop reuse the memory of its events. */
#ifndef EMSTAR_LOOP_POOL_H
#define EMSTAR_LOOP_POOL_H

#include <stddef.h>

struct emstar_pool_link;

/* Memory for objects of one size, a multiple of 8. It grows to the peak number in use. */
struct emstar_pool {
	size_t size;
	struct emstar_pool_link *free;
	struct emstar_pool_link *chunks;
};

void *emstar_pool_get(struct emstar_pool *pool);
void emstar_pool_put(struct emstar_pool *pool, void *object);
void emstar_pool_clear(struct emstar_pool *pool);

#endif
