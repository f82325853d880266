// SPDX-License-Identifier: MIT
#include <time.h>

#include "task/history.h"

static int64_t cpu_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return EMSTAR_SEC(now.tv_sec) + now.tv_nsec;
}

static void charge(struct emstar_meter *meter)
{
	struct emstar_tally *tally = meter->current;
	int64_t now = emstar_now();

	/* Time must pass, even on a coarse clock. */
	if (now <= meter->since)
		now = meter->since + 1;
	if (!tally->took) {
		tally->next = meter->charged;
		meter->charged = tally;
	}
	tally->took += now - meter->since;
	meter->since = now;
}

void emstar_meter_change(struct emstar_meter *meter, struct emstar_tally *tally)
{
	if (meter->current) {
		charge(meter);
	} else {
		meter->cpu_began = cpu_now();
		meter->began = emstar_now();
		meter->since = meter->began;
	}
	meter->current = tally;
}

int64_t emstar_meter_stop(struct emstar_meter *meter)
{
	int64_t took;
	double load;

	if (!meter->current)
		return 0;
	charge(meter);
	took = meter->since - meter->began;
	load = (double)(cpu_now() - meter->cpu_began) / (double)took;
	for (struct emstar_tally *tally = meter->charged; tally; tally = tally->next) {
		emstar_tally_add(&tally->cpu_time, (uint64_t)((double)tally->took * load));
		tally->took = 0;
	}
	meter->current = NULL;
	meter->charged = NULL;
	return took;
}
