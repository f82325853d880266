// SPDX-License-Identifier: MIT
/*
 * A client that comes while a batch is being handled waits for all of it, and a message cannot be
 * given back. So the limit starts at 1, doubles after each full batch that was quick, and falls at
 * once to what would have been handled in the time allowed.
 */
#include <limits.h>
#include <sys/param.h>

#include "dev/batch.h"

#define TIME_ALLOWED EMSTAR_MS(1)

/* A lone message is timed only to let the limit leave 1, so a quick call reads no clock. */
static void set_limit(struct emstar_batch *batch, unsigned int limit)
{
	batch->limit = limit;
	batch->timed_from = MIN(limit, 2);
	batch->timed = 0;
}

void emstar_batch_init(struct emstar_batch *batch)
{
	set_limit(batch, 1);
}

void emstar_batch_fix(struct emstar_batch *batch, unsigned int limit)
{
	*batch = (struct emstar_batch){ .limit = limit, .timed_from = UINT_MAX };
}

void emstar_batch_adjust(struct emstar_batch *batch)
{
	unsigned int wanted = batch->timed == batch->limit ? 2 * batch->limit : batch->limit;
	int64_t elapsed = emstar_now() - batch->start;
	int64_t fits = TIME_ALLOWED * batch->timed / MAX(elapsed, 1);

	wanted = MIN(wanted, EMSTAR_BATCH_GROWN);
	set_limit(batch, fits < wanted ? MAX(fits, 1) : wanted);
}
