// SPDX-License-Identifier: MIT
#include <stdlib.h>

#include "loop/pool.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(address, size) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(address, size) ((void)0)
#endif

#define CHUNK_OBJECTS 64

/* Starts each chunk and each free object. */
struct emstar_pool_link {
	_Alignas(8) struct emstar_pool_link *next;
};

static void grow(struct emstar_pool *pool)
{
	struct emstar_pool_link *chunk = malloc(sizeof(*chunk) + CHUNK_OBJECTS * pool->size);

	if (!chunk)
		return;
	chunk->next = pool->chunks;
	pool->chunks = chunk;
	for (size_t i = CHUNK_OBJECTS; i--;)
		emstar_pool_put(pool, (char *)(chunk + 1) + i * pool->size);
}

void *emstar_pool_get(struct emstar_pool *pool)
{
	struct emstar_pool_link *object;

	if (!pool->free)
		grow(pool);
	object = pool->free;
	if (!object)
		return NULL;
	ASAN_UNPOISON_MEMORY_REGION(object, pool->size);
	pool->free = object->next;
	return object;
}

void emstar_pool_put(struct emstar_pool *pool, void *object)
{
	struct emstar_pool_link *link = object;

	link->next = pool->free;
	pool->free = link;
	ASAN_POISON_MEMORY_REGION(object, pool->size);
}

void emstar_pool_clear(struct emstar_pool *pool)
{
	while (pool->chunks) {
		struct emstar_pool_link *chunk = pool->chunks;

		pool->chunks = chunk->next;
		free(chunk);
	}
	pool->free = NULL;
}
