// SPDX-License-Identifier: MIT
/*
 * Allocates tasks' stacks, and the guards below them.
 *
 * A guard made with mprotect(), a "mapped guard", costs two of a process's 65,530 mappings, so not
 * every stack can have one. But a suspended task cannot overflow. So once there are too many mapped
 * guards, the oldest is removed whenever a stack that is about to run needs one. Since Linux 6.13 a
 * guard can instead be a marker in the page tables, which costs no mapping and is never removed.
 */
#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/memory.h"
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
#define MAX_MAPPED_GUARDS 8192 /* in the process */
#define MIN_MAPPED_GUARDS 16 /* that each pool may have even beyond that limit */

struct emstar_slab {
	struct emstar_slab *next;
	char *memory;
	unsigned int used;
	struct emstar_stack stacks[];
};

static atomic_size_t nr_mapped_guards;

static size_t stride(const struct emstar_stacks *stacks)
{
	return EMSTAR_GUARD_SIZE + stacks->size;
}

void emstar_stacks_init(struct emstar_stacks *stacks, size_t size)
{
	size_t page = sysconf(_SC_PAGESIZE);

	*stacks = (struct emstar_stacks){ .size = (size + page - 1) / page * page };
	/* Locked stacks take memory even while they are unused. */
	stacks->per_slab = emstar_should_reserve() ? 1 : SLAB_STACKS;
	emstar_list_init(&stacks->warm);
	emstar_list_init(&stacks->cold);
	emstar_list_init(&stacks->mapped_guards);
}

void emstar_stacks_clear(struct emstar_stacks *stacks)
{
	while (stacks->slabs) {
		struct emstar_slab *slab = stacks->slabs;

		stacks->slabs = slab->next;
		while (slab->used--)
			VALGRIND_STACK_DEREGISTER(slab->stacks[slab->used].valgrind_id);
		munmap(slab->memory, stacks->per_slab * stride(stacks));
		free(slab);
	}
	nr_mapped_guards -= stacks->nr_mapped_guards;
	stacks->nr_mapped_guards = 0;
}

static int add_slab(struct emstar_stacks *stacks)
{
	struct emstar_slab *slab;
	size_t size;

	if (__builtin_mul_overflow(stride(stacks), stacks->per_slab, &size))
		return -ENOMEM;
	slab = malloc(sizeof(*slab) + stacks->per_slab * sizeof(*slab->stacks));
	if (!slab)
		return -ENOMEM;
	slab->memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
	if (slab->memory == MAP_FAILED) {
		free(slab);
		return -ENOMEM;
	}
	madvise(slab->memory, size, MADV_NOHUGEPAGE);
	/*
	 * Write once before mprotect() splits the mapping. The pieces then share an anon_vma, which
	 * lets the kernel merge them again.
	 */
	slab->memory[stride(stacks) - 1] = 0;
	slab->used = 0;
	slab->next = stacks->slabs;
	stacks->slabs = slab;
	return 0;
}

/*
 * qemu-user accepts MADV_GUARD_INSTALL but does nothing. So each pool tests its first marker by
 * having the kernel write to it, which must fail.
 */
static bool install_marker(struct emstar_stacks *stacks, void *guard)
{
	if (stacks->markers_are_ignored || madvise(guard, EMSTAR_GUARD_SIZE, MADV_GUARD_INSTALL))
		return false;
	if (!stacks->slabs->next && guard == stacks->slabs->memory)
		stacks->markers_are_ignored = !sigpending(guard);
	return !stacks->markers_are_ignored;
}

static struct emstar_stack *make_stack(struct emstar_stacks *stacks)
{
	struct emstar_stack *stack;
	char *guard;

	if ((!stacks->slabs || stacks->slabs->used == stacks->per_slab) &&
	    emstar_check_lock_limit(add_slab(stacks)))
		return NULL;
	guard = stacks->slabs->memory + stacks->slabs->used * stride(stacks);
	stack = &stacks->slabs->stacks[stacks->slabs->used++];
	stack->base = guard + EMSTAR_GUARD_SIZE;
	stack->guarded = install_marker(stacks, guard);
	emstar_list_init(&stack->guard_link);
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

static bool remove_guard(struct emstar_stacks *stacks, struct emstar_stack *stack)
{
	if (emstar_list_empty(&stack->guard_link) || protect(stack, PROT_READ | PROT_WRITE))
		return false;
	stack->guarded = false;
	emstar_list_remove(&stack->guard_link);
	stacks->nr_mapped_guards--;
	nr_mapped_guards--;
	return true;
}

static bool remove_oldest_guard(struct emstar_stacks *stacks)
{
	return stacks->nr_mapped_guards &&
	       remove_guard(stacks, emstar_container_of(stacks->mapped_guards.next,
							struct emstar_stack, guard_link));
}

/*
 * A pool cannot remove the guard of another pool's free stack, so free stacks keep their guards
 * only while at most half of MAX_MAPPED_GUARDS are in use.
 */
void emstar_stack_put(struct emstar_stacks *stacks, struct emstar_stack *stack)
{
	bool warm = stacks->nr_warm < MAX_WARM;

	if (!warm ||
	    (stacks->nr_warm >= MIN_MAPPED_GUARDS && nr_mapped_guards > MAX_MAPPED_GUARDS / 2))
		remove_guard(stacks, stack);
	if (!warm)
		madvise(stack->base, stacks->size, MADV_DONTNEED);
	emstar_list_prepend(warm ? &stacks->warm : &stacks->cold, &stack->link);
	stacks->nr_warm += warm;
}

int emstar_stack_guard(struct emstar_stacks *stacks, struct emstar_stack *stack)
{
	if (nr_mapped_guards >= MAX_MAPPED_GUARDS && stacks->nr_mapped_guards >= MIN_MAPPED_GUARDS)
		remove_oldest_guard(stacks);
	/* The rest of the program may have used up the mappings. */
	while (protect(stack, PROT_NONE))
		if (!remove_oldest_guard(stacks))
			return -ENOMEM;
	stack->guarded = true;
	emstar_list_append(&stacks->mapped_guards, &stack->guard_link);
	stacks->nr_mapped_guards++;
	nr_mapped_guards++;
	return 0;
}
