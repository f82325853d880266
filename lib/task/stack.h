/* SPDX-License-Identifier: MIT */
/* An executor's pool of stacks for its tasks. */
#ifndef EMSTAR_TASK_STACK_H
#define EMSTAR_TASK_STACK_H

#include "base/list.h"

/*
 * The guard below each stack. The flags in emstar.pc make the compiler probe larger frames, and GCC
 * on arm64 assumes a guard of 64 KiB.
 */
#define EMSTAR_GUARD_SIZE ((size_t)64 * 1024)

struct emstar_stack {
	char *base;
	struct emstar_list link; /* in ->warm or ->cold, while it is free */
	struct emstar_list guard_link; /* in ->mapped_guards, if it has a mapped guard */
	unsigned int valgrind_id;
	bool guarded;
};

/* One thread's pool. */
struct emstar_stacks {
	size_t size;
	unsigned int per_slab;
	struct emstar_slab *slabs;
	struct emstar_list warm, cold; /* free stacks: with their pages, and without */
	struct emstar_list mapped_guards; /* oldest first */
	size_t nr_warm, nr_mapped_guards;
	bool markers_are_ignored;
};

void emstar_stacks_init(struct emstar_stacks *stacks, size_t size);
void emstar_stacks_clear(struct emstar_stacks *stacks);
struct emstar_stack *emstar_stack_get(struct emstar_stacks *stacks);
void emstar_stack_put(struct emstar_stacks *stacks, struct emstar_stack *stack);

/* Guard an unguarded stack that is about to run. This may remove another stack's guard. */
int emstar_stack_guard(struct emstar_stacks *stacks, struct emstar_stack *stack);

#endif
