/* SPDX-License-Identifier: MIT */
/* How many messages a server takes from the kernel at once. */
#ifndef EMSTAR_DEV_BATCH_H
#define EMSTAR_DEV_BATCH_H

#include <emstar/base.h>

/* The most that a batch grows to by itself */
#define EMSTAR_BATCH_GROWN 64

struct emstar_batch {
	unsigned int limit;
	unsigned int timed_from; /* a batch of fewer messages is not timed */
	unsigned int timed; /* the messages of the batch that is being timed, or 0 */
	int64_t start;
};

/* The limit follows the speed at which messages are handled, until it is fixed. */
void emstar_batch_init(struct emstar_batch *batch);
void emstar_batch_fix(struct emstar_batch *batch, unsigned int limit);
void emstar_batch_adjust(struct emstar_batch *batch);

/* @count messages have been taken. */
static inline void emstar_batch_begin(struct emstar_batch *batch, unsigned int count)
{
	if (count >= batch->timed_from) {
		batch->timed = count;
		batch->start = emstar_now();
	}
}

/* They have all been handled. It may be repeated. */
static inline void emstar_batch_end(struct emstar_batch *batch)
{
	if (batch->timed)
		emstar_batch_adjust(batch);
}

#endif
