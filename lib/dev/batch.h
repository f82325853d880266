/* SPDX-License-Identifier: MIT */
/* How many messages a server takes from the kernel at once. */
#ifndef EMSTAR_DEV_BATCH_H
#define EMSTAR_DEV_BATCH_H

#include <emstar/base.h>

/* The largest limit that automatic sizing chooses */
#define EMSTAR_BATCH_AUTO_MAX 64

struct emstar_batch {
	unsigned int limit;
	unsigned int timed_from; /* a batch of fewer messages is not timed */
	unsigned int timed; /* the size of the batch that is being timed, or 0 */
	int64_t start;
	int64_t allowed; /* the time that the timed batch may take */
	/* The end of the last batch, less time_in_batches, if it left messages waiting; or 0 */
	int64_t left_waiting;
	int fd; /* the server's */
};

/* The limit adapts to the speed of the handler, unless emstar_batch_set_fixed() is called. */
void emstar_batch_init(struct emstar_batch *batch, int fd);
void emstar_batch_set_fixed(struct emstar_batch *batch, unsigned int limit);
/*
 * Makes every adaptive limit of this thread 1. An urgent request passes only the batch of its own
 * device, so a thread that inherits priorities must hold no other.
 */
void emstar_batch_disable_for_thread(void);
void emstar_batch_time(struct emstar_batch *batch, unsigned int count);
void emstar_batch_adjust(struct emstar_batch *batch);

/* Call this after receiving @count messages. @count may be 0. */
static inline void emstar_batch_begin(struct emstar_batch *batch, unsigned int count)
{
	if (count >= batch->timed_from)
		emstar_batch_time(batch, count);
	batch->left_waiting = 0;
}

/* Call this when all the messages have been handled. Calling it again does nothing. */
static inline void emstar_batch_end(struct emstar_batch *batch)
{
	if (batch->timed)
		emstar_batch_adjust(batch);
}

#endif
