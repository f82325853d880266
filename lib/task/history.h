/* SPDX-License-Identifier: MIT */
/* The counters that a board keeps for each task function, and the measuring of CPU time. */
#ifndef EMSTAR_TASK_HISTORY_H
#define EMSTAR_TASK_HISTORY_H

#include <stdatomic.h>

#include <emstar/board.h>

#define EMSTAR_CACHE_LINE 64

/* The counters of one function on one executor. Only that executor writes to them. */
struct emstar_counters {
	_Alignas(EMSTAR_CACHE_LINE) _Atomic uint64_t runs, completions, yields, waits, cpu_time;
	int64_t took; /* wall time in this batch; not 0 while it is in ->charged */
	struct emstar_counters *next;
};

struct emstar_function {
	emstar_task_fn fn;
	_Atomic(char *) name; /* set once, under the board's lock */
	struct emstar_counters counters[];
};

struct emstar_functions {
	struct emstar_function *latest; /* a cache of the last lookup */
	void *tree;
	struct emstar_function **all;
	size_t count;
};

/*
 * Divides the CPU time of a batch among its functions, in proportion to their wall time. Reading
 * the CPU clock needs a system call, so it is read only at the start and end of a batch.
 */
struct emstar_cpu_time {
	struct emstar_counters *current, *charged;
	int64_t began, since, cpu_began;
};

/* This needs the board's lock, and gives NULL if there is no memory. */
struct emstar_function *emstar_history_find_or_add(struct emstar_board *board, emstar_task_fn fn,
						   const char *name);
void emstar_history_clear(struct emstar_functions *functions);

void emstar_cpu_time_switch(struct emstar_cpu_time *cpu, struct emstar_counters *counters);
/* Returns how long the batch took. */
int64_t emstar_cpu_time_end_batch(struct emstar_cpu_time *cpu);

static inline void emstar_cpu_time_begin_turn(struct emstar_cpu_time *cpu,
					      struct emstar_counters *counters)
{
	if (counters != cpu->current)
		emstar_cpu_time_switch(cpu, counters);
}

static inline void emstar_counter_add(_Atomic uint64_t *count, uint64_t n)
{
	atomic_store_explicit(count, atomic_load_explicit(count, memory_order_relaxed) + n,
			      memory_order_release);
}

#endif
