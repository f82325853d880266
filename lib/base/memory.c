// SPDX-License-Identifier: MIT
/* Locking the process's memory, and explaining the limit on that. */
#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include <emstar/log.h>

#include "base/memory.h"

#define SMALLEST_PAGE 4096
#define USUAL_STACK_LIMIT ((rlim_t)8 << 20)

static atomic_bool is_locked, is_too_late, has_logged_limit;

/* Locks are not inherited. */
static void reset_in_child(void)
{
	is_locked = false;
	is_too_late = false;
	has_logged_limit = false;
}

__attribute__((constructor)) static void prepare_for_fork(void)
{
	pthread_atfork(NULL, NULL, reset_in_child);
}

static rlim_t get_limit(int resource)
{
	struct rlimit limit;

	return getrlimit(resource, &limit) ? RLIM_INFINITY : limit.rlim_cur;
}

static void log_limit(const char *failure)
{
	emstar_log(EMSTAR_LOG_ERROR,
		   "%s: the process needs more than its RLIMIT_MEMLOCK of %llu KiB; raise that "
		   "with 'ulimit -l', with limit-memlock in the system file, or with "
		   "LimitMEMLOCK= in a systemd unit",
		   failure, (unsigned long long)get_limit(RLIMIT_MEMLOCK) / 1024);
}

/*
 * Only the main thread's own stack grows on demand, and the others may be too small to touch. The
 * kernel puts the bytes of AT_RANDOM near the top of that stack.
 */
static bool stack_can_grow(void)
{
	uintptr_t used = getauxval(AT_RANDOM) - (uintptr_t)__builtin_frame_address(0);
	rlim_t limit = MIN(get_limit(RLIMIT_STACK), USUAL_STACK_LIMIT);

	return used < limit && limit - used > 2 * (rlim_t)EMSTAR_LOCKED_STACK;
}

__attribute__((noinline)) static void grow_stack(void)
{
	char room[EMSTAR_LOCKED_STACK];
	volatile char *bytes = room;

	for (size_t left = sizeof(room); left; left -= SMALLEST_PAGE)
		bytes[left - SMALLEST_PAGE] = 0;
}

/* Each further arena would reserve 64 MiB of addresses, which all count as locked. */
static void keep_heap(void)
{
#ifdef M_ARENA_MAX
	mallopt(M_TRIM_THRESHOLD, -1);
	mallopt(M_MMAP_MAX, 0);
	mallopt(M_ARENA_MAX, 1);
#endif
}

/* A thread's stack is locked whole, and the usual size is all of the usual limit. */
static void set_thread_stacks(void)
{
	pthread_attr_t attr;

	pthread_attr_init(&attr);
	pthread_attr_setstacksize(&attr, EMSTAR_LOCKED_STACK);
	pthread_setattr_default_np(&attr);
	pthread_attr_destroy(&attr);
}

static int refuse(int error)
{
	/* The kernel gives EPERM for a limit of 0. */
	if (error == -ENOMEM || (error == -EPERM && !get_limit(RLIMIT_MEMLOCK))) {
		log_limit("cannot lock memory");
		return -ENOMEM;
	}
	emstar_log(EMSTAR_LOG_ERROR, "cannot lock memory: %s", strerror(-error));
	return error;
}

int emstar_lock_memory(void)
{
	if (is_locked)
		return 0;
	if (is_too_late) {
		emstar_log(EMSTAR_LOG_ERROR, "cannot lock memory: %s; %s",
			   "events, clients or servers have been made with small buffers",
			   "call emstar_lock_memory() first in main()");
		return -EBUSY;
	}
	/* Before locking, because a locked stack that grows past the limit raises SIGSEGV. */
	if (stack_can_grow())
		grow_stack();
	if (mlockall(MCL_CURRENT | MCL_FUTURE))
		return refuse(-errno);
	/* While khugepaged merges pages, locked or not, an access to them faults and waits. */
	prctl(PR_SET_THP_DISABLE, 1L, 0L, 0L, 0L);
	keep_heap();
	set_thread_stacks();
	/* mlockall() leaves out the kernel's page with the time. */
	emstar_now();
	is_locked = true;
	return 0;
}

bool emstar_should_reserve(void)
{
	if (is_locked)
		return true;
	if (!is_too_late)
		is_too_late = true;
	return false;
}

void emstar_dirty_pages(void *mapping, size_t len)
{
	volatile atomic_uint *words = mapping;

	if (!emstar_should_reserve())
		return;
	/* A compiler may turn an atomic addition of 0 into a mere read. */
	for (size_t i = 0; i < len / sizeof(*words); i += SMALLEST_PAGE / sizeof(*words))
		for (unsigned int word = 0; !atomic_compare_exchange_weak(&words[i], &word, word);)
			continue;
}

/* A privileged process can map as much as its limit once more. Such a mapping takes no memory. */
static bool limit_applies(void)
{
	rlim_t limit = get_limit(RLIMIT_MEMLOCK);
	void *probe;

	if (limit > SIZE_MAX / 2)
		return false;
	probe = mmap(NULL, limit + 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (probe == MAP_FAILED)
		return errno == EAGAIN || errno == EPERM;
	munmap(probe, limit + 1);
	return false;
}

void emstar_log_lock_limit(void)
{
	if (is_locked && !has_logged_limit && limit_applies() &&
	    !atomic_exchange(&has_logged_limit, true))
		log_limit("out of locked memory");
}
