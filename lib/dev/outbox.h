/* SPDX-License-Identifier: MIT */
/* A batch of entries that waits for the next system call, with copies of their bytes. */
#ifndef EMSTAR_DEV_OUTBOX_H
#define EMSTAR_DEV_OUTBOX_H

#include <stdlib.h>
#include <string.h>

#include "dev/abi.h"

struct emstar_outbox {
	void *entries; /* EMSTAR_BATCH_MAX of them; NULL if the device needs no such outbox */
	unsigned int count;
	char *data;
	size_t size;
	size_t used;
};

static inline int emstar_outbox_init(struct emstar_outbox *outbox, size_t entry_size, size_t size)
{
	outbox->entries = malloc(EMSTAR_BATCH_MAX * entry_size + size);
	if (!outbox->entries)
		return -ENOMEM;
	outbox->data = (char *)outbox->entries + EMSTAR_BATCH_MAX * entry_size;
	outbox->size = size;
	return 0;
}

static inline void emstar_outbox_clear(struct emstar_outbox *outbox)
{
	outbox->count = 0;
	outbox->used = 0;
}

static inline bool emstar_outbox_has_room(const struct emstar_outbox *outbox, size_t len)
{
	return outbox->count < EMSTAR_BATCH_MAX && len <= outbox->size - outbox->used;
}

/* Returns room for the bytes of an entry. */
static inline void *emstar_outbox_take(struct emstar_outbox *outbox, size_t len)
{
	outbox->used += len;
	return outbox->data + outbox->used - len;
}

/* Returns the copy's address, for an entry. */
static inline uintptr_t emstar_outbox_copy(struct emstar_outbox *outbox, const void *data,
					   size_t len)
{
	return len ? (uintptr_t)memcpy(emstar_outbox_take(outbox, len), data, len) : 0;
}

#endif
