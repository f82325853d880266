// SPDX-License-Identifier: MIT
/*
 * A guard made with mprotect() costs two of a process's 65,530 mappings, so not every stack can
 * have one. But a suspended task cannot overflow. So guards are leased, and once there are too
 * many, a stack that is about to run takes the oldest. Since Linux 6.13 a guard can be a mark in
 * the page tables instead, which costs no mapping and stays for good.
 */
#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "task/stack.h"

#if __has_include(<valgrind/memcheck.h>)
#include <valgrind/memcheck.h>
#else
#define VALGRIND_STACK_REGISTER(start, end) 0
#define VALGRIND_STACK_DEREGISTER(id) ((void)0)
#define VALGRIND_MAKE_MEM_UNDEFINED(address, size) 0
#endif

#ifndef MADV_GUARD_INSTALL
#define MADV_GUARD_INSTALL 102
#endif

#define SLAB_STACKS 32
#define MAX_WARM 1024
#define MAX_LEASES 8192 /* in the process */
#define MIN_LEASES 16 /* that each pool may have beyond that */

struct emstar_slab {
	struct emstar_slab *next;
	char *memory;
	unsigned int used;
	struct emstar_stack stacks[SLAB_STACKS];
};

static atomic_size_t nr_leases;

static size_t stride(const struct emstar_stacks *stacks)
{
	return EMSTAR_GUARD_SIZE + stacks->size;
}

void emstar_stacks_init(struct emstar_stacks *stacks, size_t size)
{
	size_t page = sysconf(_SC_PAGESIZE);

	*stacks = (struct emstar_stacks){ .size = (size + page - 1) / page * page };
	emstar_list_init(&stacks->warm);
	emstar_list_init(&stacks->cold);
	emstar_list_init(&stacks->leases);
}

void emstar_stacks_clear(struct emstar_stacks *stacks)
{
	while (stacks->slabs) {
		struct emstar_slab *slab = stacks->slabs;

		stacks->slabs = slab->next;
		while (slab->used--)
			VALGRIND_STACK_DEREGISTER(slab->stacks[slab->used].valgrind_id);
		munmap(slab->memory, SLAB_STACKS * stride(stacks));
		free(slab);
	}
	nr_leases -= stacks->nr_leases;
	stacks->nr_leases = 0;
}

static int add_slab(struct emstar_stacks *stacks)
{
	struct emstar_slab *slab;
	size_t size;

	if (__builtin_mul_overflow(stride(stacks), SLAB_STACKS, &size))
		return -ENOMEM;
	slab = malloc(sizeof(*slab));
	if (!slab)
		return -ENOMEM;
	slab->memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
	if (slab->memory == MAP_FAILED) {
		free(slab);
		return -ENOMEM;
	}
	madvise(slab->memory, size, MADV_NOHUGEPAGE);
	/* Pieces that are split off after a first write share its anon_vma, and so can merge again. */
	slab->memory[stride(stacks) - 1] = 0;
	slab->used = 0;
	slab->next = stacks->slabs;
	stacks->slabs = slab;
	return 0;
}

/* qemu-user takes the advice and does nothing, so a pool has the kernel write to its first mark. */
static bool mark_guard(struct emstar_stacks *stacks, void *guard)
{
	if (stacks->marks_are_fake || madvise(guard, EMSTAR_GUARD_SIZE, MADV_GUARD_INSTALL))
		return false;
	if (!stacks->slabs->next && guard == stacks->slabs->memory)
		stacks->marks_are_fake = !sigpending(guard);
	return !stacks->marks_are_fake;
}

static struct emstar_stack *make_stack(struct emstar_stacks *stacks)
{
	struct emstar_stack *stack;
	char *guard;

	if ((!stacks->slabs || stacks->slabs->used == SLAB_STACKS) && add_slab(stacks))
		return NULL;
	guard = stacks->slabs->memory + stacks->slabs->used * stride(stacks);
	stack = &stacks->slabs->stacks[stacks->slabs->used++];
	stack->base = guard + EMSTAR_GUARD_SIZE;
	stack->guarded = mark_guard(stacks, guard);
	emstar_list_init(&stack->lease);
	stack->valgrind_id = VALGRIND_STACK_REGISTER(stack->base, stack->base + stacks->size - 1);
	return stack;
}

static struct emstar_stack *take_first(struct emstar_list *list)
{
	struct emstar_list *link = list->next;

	emstar_list_remove(link);
	return emstar_container_of(link, struct emstar_stack, link);
}

struct emstar_stack *emstar_stack_get(struct emstar_stacks *stacks)
{
	struct emstar_stack *stack;

	if (stacks->nr_warm) {
		stacks->nr_warm--;
		stack = take_first(&stacks->warm);
	} else {
		stack = emstar_list_empty(&stacks->cold) ? make_stack(stacks) :
							   take_first(&stacks->cold);
	}
	if (!stack)
		return NULL;
	if (!stack->guarded && emstar_stack_guard(stacks, stack)) {
		emstar_stack_put(stacks, stack);
		return NULL;
	}
	(void)VALGRIND_MAKE_MEM_UNDEFINED(stack->base, stacks->size);
	return stack;
}

static int protect(struct emstar_stack *stack, int protection)
{
	return mprotect(stack->base - EMSTAR_GUARD_SIZE, EMSTAR_GUARD_SIZE, protection);
}

static bool end_lease(struct emstar_stacks *stacks, struct emstar_stack *stack)
{
	if (emstar_list_empty(&stack->lease) || protect(stack, PROT_READ | PROT_WRITE))
		return false;
	stack->guarded = false;
	emstar_list_remove(&stack->lease);
	stacks->nr_leases--;
	nr_leases--;
	return true;
}

static bool end_oldest_lease(struct emstar_stacks *stacks)
{
	return stacks->nr_leases &&
	       end_lease(stacks,
			 emstar_container_of(stacks->leases.next, struct emstar_stack, lease));
}

/* No other pool can take the lease of a free stack, so those are left only half of them. */
void emstar_stack_put(struct emstar_stacks *stacks, struct emstar_stack *stack)
{
	bool warm = stacks->nr_warm < MAX_WARM;

	if (!warm || (stacks->nr_warm >= MIN_LEASES && nr_leases > MAX_LEASES / 2))
		end_lease(stacks, stack);
	if (!warm)
		madvise(stack->base, stacks->size, MADV_DONTNEED);
	emstar_list_prepend(warm ? &stacks->warm : &stacks->cold, &stack->link);
	stacks->nr_warm += warm;
}

int emstar_stack_guard(struct emstar_stacks *stacks, struct emstar_stack *stack)
{
	if (nr_leases >= MAX_LEASES && stacks->nr_leases >= MIN_LEASES)
		end_oldest_lease(stacks);
	/* The rest of the program may have used up the mappings. */
	while (protect(stack, PROT_NONE))
		if (!end_oldest_lease(stacks))
			return -ENOMEM;
	stack->guarded = true;
	emstar_list_append(&stacks->leases, &stack->lease);
	stacks->nr_leases++;
	nr_leases++;
	return 0;
}
