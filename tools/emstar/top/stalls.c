// SPDX-License-Identifier: MIT
/* Finds which process waits on which, by linking the list of requests into chains. */

#include <string.h>

#include "cli/alloc.h"
#include "stalls.h"

/* How many generations below a server a caller may be, and still count as working for it */
#define ANCESTRY_DEPTH 6

/* A caller and its ancestors, from the caller up */
struct ancestry {
	struct proc member[ANCESTRY_DEPTH];
};

static int compare_ages(const void *left, const void *right)
{
	const struct stall *a = left, *b = right;

	return (a->oldest->age < b->oldest->age) - (a->oldest->age > b->oldest->age);
}

static int compare_caller_and_device(const struct stall *a, const struct stall *b)
{
	return a->oldest->pid - b->oldest->pid ?: strcmp(a->oldest->name, b->oldest->name);
}

static int compare_requests(const void *left, const void *right)
{
	return compare_caller_and_device(left, right) ?: compare_ages(left, right);
}

/* Merges the stalls, one for each request, by caller and device. Returns how many remain. */
static size_t merge(struct stall *stalls, size_t nr_requests)
{
	size_t count = 0;

	qsort(stalls, nr_requests, sizeof(*stalls), compare_requests);
	for (size_t i = 0; i < nr_requests; i++) {
		bool delivered = stalls[i].oldest->delivered;

		if (!count || compare_caller_and_device(&stalls[count - 1], &stalls[i]))
			stalls[count++].oldest = stalls[i].oldest;
		stalls[count - 1].count++;
		stalls[count - 1].delivered += delivered;
	}
	qsort(stalls, count, sizeof(*stalls), compare_ages);
	return count;
}

static void read_ancestry(struct ancestry *ancestry, pid_t pid)
{
	for (int i = 0; i < ANCESTRY_DEPTH && pid; i++) {
		ancestry->member[i] = proc_read(pid);
		pid = ancestry->member[i].parent;
	}
}

/*
 * A server may start a program to answer a request, as "emstar serve request" does. A child that is
 * older than the request has some other job.
 */
static bool was_started_for(const struct ancestry *ancestry,
			    const struct emstar_request_row *request, int64_t read_at)
{
	for (int i = 0; i < ANCESTRY_DEPTH; i++)
		if (ancestry->member[i].parent == request->owner_pid)
			return request->delivered &&
			       ancestry->member[i].started + PROC_TICK >= read_at - request->age;
	return false;
}

static void link_stall(struct stall *stall, const struct stall *all,
		       const struct ancestry *ancestries, size_t count, int64_t read_at)
{
	const struct emstar_request_row *request = stall->oldest;

	/* A stopped or dead owner would not go on even if it got an answer, so the chain ends. */
	if (!request->owner_pid || proc_is_halted(stall->owner_state))
		return;

	/* The list is not an atomic snapshot, so it may seem to have a cycle. Never link one. */
	for (size_t i = 0; i < count && !stall->next; i++)
		if ((all[i].oldest->pid == request->owner_pid ||
		     was_started_for(&ancestries[i], request, read_at)) &&
		    stall_cause(&all[i]) != stall)
			stall->next = &all[i];
}

static bool is_vacant(const struct emstar_listing *devices,
		      const struct emstar_request_row *request)
{
	const struct emstar_device_row *row;

	for (size_t i = 0; !request->owner_pid && (row = emstar_listing_device(devices, i)); i++)
		if (row->vacant >= 0 && !strcmp(row->name, request->name))
			return true;
	return false;
}

struct stall *stalls_find(const struct emstar_listing *requests,
			  const struct emstar_listing *devices, int64_t read_at, size_t *count)
{
	size_t nr_requests = emstar_listing_count(requests);
	struct stall *stalls = new_array(nr_requests, sizeof(*stalls));
	struct ancestry *ancestries;

	for (size_t i = 0; i < nr_requests; i++)
		stalls[i].oldest = emstar_listing_request(requests, i);
	*count = merge(stalls, nr_requests);

	ancestries = new_array(*count, sizeof(*ancestries));
	for (size_t i = 0; i < *count; i++) {
		stalls[i].owner_state = proc_read(stalls[i].oldest->owner_pid).state;
		stalls[i].vacant = is_vacant(devices, stalls[i].oldest);
		read_ancestry(&ancestries[i], stalls[i].oldest->pid);
	}
	for (size_t i = 0; i < *count; i++)
		link_stall(&stalls[i], stalls, ancestries, *count, read_at);
	free(ancestries);
	return stalls;
}

const struct stall *stall_cause(const struct stall *stall)
{
	while (stall->next)
		stall = stall->next;
	return stall;
}

int64_t stall_time_left(const struct stall *stall)
{
	/* For a request with no deadline, the kernel lists the time left until EMSTAR_FOREVER. */
	return stall->oldest->left > EMSTAR_FOREVER / 2 ? -1 : stall->oldest->left;
}
