/* SPDX-License-Identifier: MIT */
/* How many messages a server takes from the kernel at once. */
#ifndef EMSTAR_DEV_BATCH_H
#define EMSTAR_DEV_BATCH_H

#include <emstar/base.h>

/* The most that a batch grows to by itself */
#define EMSTAR_BATCH_AUTO_MAX 64

struct emstar_batch {
	unsigned int limit;
	unsigned int timed_from; /* a batch of fewer messages is not timed */
	unsigned int timed; /* the messages of the batch that is being timed, or 0 */
	int64_t start;
	int64_t allowed; /* the time that it may take */
	int64_t left_waiting; /* when the last batch left some waiting, not counting batches; or 0 */
	int fd; /* the server's */
};

/* The limit follows the speed at which messages are handled, until it is fixed. */
void emstar_batch_init(struct emstar_batch *batch, int fd);
void emstar_batch_set_fixed(struct emstar_batch *batch, unsigned int limit);
void emstar_batch_time(struct emstar_batch *batch, unsigned int count);
void emstar_batch_adjust(struct emstar_batch *batch);

/* @count messages have been taken, which may be none. */
static inline void emstar_batch_begin(struct emstar_batch *batch, unsigned int count)
{
	if (count >= batch->timed_from)
		emstar_batch_time(batch, count);
	batch->left_waiting = 0;
}

/* They have all been handled. It may be repeated. */
static inline void emstar_batch_end(struct emstar_batch *batch)
{
	if (batch->timed)
		emstar_batch_adjust(batch);
}

#endif
