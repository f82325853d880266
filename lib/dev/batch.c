// SPDX-License-Identifier: MIT
/*
 * An ordinary request that arrives while a batch is being handled waits for the whole batch, since a
 * message cannot be given back to the kernel. So the limit starts at 1, and doubles after each full
 * batch that was quick. After a slow batch it falls at once to the number of messages that would
 * have fitted in the time allowed.
 *
 * The time allowed is a millisecond, or the time for which the thread's other work kept messages
 * waiting, if that is longer. Clients wait for that work in any case, and a busy loop would
 * otherwise starve its server.
 */
#include <limits.h>
#include <poll.h>
#include <sys/param.h>

#include "dev/batch.h"

#define LEAST_ALLOWED EMSTAR_MS(1)

/*
 * Time in batches does not count as other work. If it did, the servers of one loop would make each
 * other's batches grow.
 */
static _Thread_local int64_t time_in_batches;

static _Thread_local bool disabled;

/*
 * A batch of one message is timed only while the limit is 1, so that the limit can grow. After
 * that, a single quick call does not read the clock.
 */
static void set_limit(struct emstar_batch *batch, unsigned int limit)
{
	batch->limit = limit;
	batch->timed_from = MIN(limit, 2);
	batch->timed = 0;
}

void emstar_batch_init(struct emstar_batch *batch, int fd)
{
	*batch = (struct emstar_batch){ .fd = fd };
	set_limit(batch, 1);
}

void emstar_batch_set_fixed(struct emstar_batch *batch, unsigned int limit)
{
	*batch = (struct emstar_batch){ .limit = limit, .timed_from = UINT_MAX };
}

void emstar_batch_disable_for_thread(void)
{
	disabled = true;
}

void emstar_batch_time(struct emstar_batch *batch, unsigned int count)
{
	int64_t now = emstar_now();
	int64_t other_work = batch->left_waiting ? now - time_in_batches - batch->left_waiting : 0;

	batch->timed = count;
	batch->start = now;
	batch->allowed = MAX(other_work, LEAST_ALLOWED);
}

static bool has_waiting(const struct emstar_batch *batch)
{
	return poll(&(struct pollfd){ .fd = batch->fd, .events = POLLIN }, 1, 0) > 0;
}

void emstar_batch_adjust(struct emstar_batch *batch)
{
	bool full = batch->timed == batch->limit;
	unsigned int wanted = MIN(full ? 2 * batch->limit : batch->limit, EMSTAR_BATCH_AUTO_MAX);
	int64_t now = emstar_now(), elapsed = MAX(now - batch->start, 1);
	int64_t fits = batch->allowed * batch->timed / elapsed;
	bool slow = LEAST_ALLOWED * batch->timed / elapsed < wanted;

	time_in_batches += elapsed;
	/* The poll() distinguishes other work from idle time. Only a slow server pays for it. */
	if (full && slow && has_waiting(batch))
		batch->left_waiting = now - time_in_batches;
	if (disabled)
		emstar_batch_set_fixed(batch, 1);
	else
		set_limit(batch, fits < wanted ? MAX(fits, 1) : wanted);
}
