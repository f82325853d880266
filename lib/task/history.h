/* SPDX-License-Identifier: MIT */
#ifndef EMSTAR_TASK_HISTORY_H
#define EMSTAR_TASK_HISTORY_H

#include <stdatomic.h>

#include <emstar/board.h>

#define EMSTAR_CACHE_LINE 64

/* One function on one executor, which alone writes here. */
struct emstar_tally {
	_Alignas(EMSTAR_CACHE_LINE) _Atomic uint64_t runs, completions, yields, waits, cpu_time;
	int64_t took; /* in this batch; not 0 while it is in the meter's list */
	struct emstar_tally *next;
};

struct emstar_function {
	emstar_task_fn fn;
	_Atomic(char *) name; /* set once, under the board's lock */
	struct emstar_tally tallies[];
};

struct emstar_functions {
	struct emstar_function *latest; /* to be looked up */
	void *tree;
	struct emstar_function **all;
	size_t count;
};

/* Shares out the CPU time of a batch of turns. That clock needs a system call, so it is read seldom. */
struct emstar_meter {
	struct emstar_tally *current, *charged;
	int64_t began, since, cpu_began;
};

/* This needs the board's lock, and gives NULL if there is no memory. */
struct emstar_function *emstar_history_enter(struct emstar_board *board, emstar_task_fn fn,
					     const char *name);
void emstar_history_clear(struct emstar_functions *functions);

void emstar_meter_change(struct emstar_meter *meter, struct emstar_tally *tally);
/* Returns how long the batch took. */
int64_t emstar_meter_stop(struct emstar_meter *meter);

static inline void emstar_meter_turn(struct emstar_meter *meter, struct emstar_tally *tally)
{
	if (tally != meter->current)
		emstar_meter_change(meter, tally);
}

static inline void emstar_tally_add(_Atomic uint64_t *count, uint64_t n)
{
	atomic_store_explicit(count, atomic_load_explicit(count, memory_order_relaxed) + n,
			      memory_order_release);
}

#endif
