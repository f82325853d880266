// SPDX-License-Identifier: MIT
/* Measures the CPU time of a batch of turns, and divides it among the functions that ran. */
#include <time.h>

#include "task/history.h"

static int64_t cpu_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return EMSTAR_SEC(now.tv_sec) + now.tv_nsec;
}

static void charge(struct emstar_cpu_time *cpu)
{
	struct emstar_counters *counters = cpu->current;
	int64_t now = emstar_now();

	/* Charge at least 1 ns even on a coarse clock, since 0 means not in ->charged. */
	if (now <= cpu->since)
		now = cpu->since + 1;
	if (!counters->took) {
		counters->next = cpu->charged;
		cpu->charged = counters;
	}
	counters->took += now - cpu->since;
	cpu->since = now;
}

void emstar_cpu_time_switch(struct emstar_cpu_time *cpu, struct emstar_counters *counters)
{
	if (cpu->current) {
		charge(cpu);
	} else {
		cpu->cpu_began = cpu_now();
		cpu->began = emstar_now();
		cpu->since = cpu->began;
	}
	cpu->current = counters;
}

int64_t emstar_cpu_time_end_batch(struct emstar_cpu_time *cpu)
{
	int64_t took;
	double load;

	if (!cpu->current)
		return 0;
	charge(cpu);
	took = cpu->since - cpu->began;
	load = (double)(cpu_now() - cpu->cpu_began) / (double)took;
	for (struct emstar_counters *counters = cpu->charged; counters; counters = counters->next) {
		emstar_counter_add(&counters->cpu_time, (uint64_t)((double)counters->took * load));
		counters->took = 0;
	}
	cpu->current = NULL;
	cpu->charged = NULL;
	return took;
}
