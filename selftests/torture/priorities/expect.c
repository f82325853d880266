// SPDX-License-Identifier: MIT
/* The priorities that follow from the model, and the check that the scheduler has them. */
#include <sched.h>
#include <sys/param.h>

#include "priorities.h"

/* SCHED_DEADLINE comes before every real-time priority. */
#define RESERVED 100

int own_priority(const struct thread *thread)
{
	return thread->own.policy == SCHED_DEADLINE ? RESERVED : (int)thread->own.priority;
}

bool inherits(const struct thread *thread)
{
	for_each(device, devices) if (device->inheritor == thread) return true;
	return false;
}

/* NOLINTNEXTLINE(misc-no-recursion): each call is for a lower level. */
int lent_priority(const struct thread *thread)
{
	int lent = 0;

	for_each(request, requests)
	{
		if (request->device && request->device->inheritor == thread) {
			int passed_on = request->follows_sender ? lent_priority(request->sender) :
								  0;

			lent = MAX(lent, MAX(request->own_priority, passed_on));
		}
	}
	return MIN(lent, EMSTAR_PRIORITY_MAX);
}

static int expected_priority(const struct thread *thread)
{
	int lent = lent_priority(thread);

	return MAX(lent, own_priority(thread));
}

static int as_in_stat(const struct thread *thread, int priority)
{
	return priority ? -1 - priority : 20 + thread->own.nice;
}

static void check_own_scheduling(const struct thread *thread, const char *step)
{
	struct scheduling has = reported_scheduling(thread), own = thread->own;

	check(has.policy == own.policy && has.priority == own.priority &&
		      (own_priority(thread) || has.nice == own.nice),
	      "after '%s' a thread has policy %u, priority %u and nice %d, but set %u, %u and %d",
	      step, has.policy, has.priority, has.nice, own.policy, own.priority, own.nice);
}

static int nr_unfinished(void)
{
	int count = 0;

	for_each(request, requests) count += !!request->device;
	return count;
}

/*
 * Returns a thread that differs from the model, or NULL. A rise may take a moment, since it can need
 * another thread to run. And the kernel's own locks lend priorities too. But no thread may ever drop
 * below a priority that it had and still needs.
 */
static const struct thread *find_difference(const char *step)
{
	const struct thread *differs = NULL;

	for_each(thread, threads)
	{
		int expected, least, has;

		if (!thread->is_watched)
			continue;
		expected = expected_priority(thread);
		least = MIN(expected, thread->checked);
		has = scheduler_priority(thread->peer.pid);
		check(!least || has <= as_in_stat(thread, least),
		      "after '%s' a thread of level %d has %d in its stat, and needs %d", step,
		      thread->process->level, has, as_in_stat(thread, least));
		if (has != as_in_stat(thread, expected))
			differs = thread;
	}
	return differs;
}

static bool remember(const char *step)
{
	bool has_lowered = false;

	for_each(thread, threads)
	{
		int priority = expected_priority(thread);

		if (thread->is_watched)
			check_own_scheduling(thread, step);
		has_lowered |= thread->is_watched && priority < thread->checked;
		thread->checked = priority;
	}
	return has_lowered;
}

bool check_priorities(const char *step)
{
	int64_t end = now() + FOREVER;
	const struct thread *thread;

	for_each(request, requests)
		request->follows_sender &= request->sender && inherits(request->sender);
	while (list_length(".requests") != nr_unfinished()) {
		check(now() < end, "after '%s' there are not %d requests", step, nr_unfinished());
		usleep(500);
	}
	while ((thread = find_difference(step))) {
		check(now() < end, "after '%s' a thread of level %d keeps %d in its stat, not %d",
		      step, thread->process->level, scheduler_priority(thread->peer.pid),
		      as_in_stat(thread, expected_priority(thread)));
		usleep(500);
	}
	return remember(step);
}

bool check_priorities_before(int64_t deadline)
{
	while (now() < deadline) {
		if (!find_difference("a request with a deadline")) {
			remember("a request with a deadline");
			return true;
		}
		usleep(500);
	}
	return false;
}
