/* SPDX-License-Identifier: MIT */
#ifndef TOP_STALLS_H
#define TOP_STALLS_H

#include <emstar/listing.h>

#include "cli/proc.h"

/**
 * struct stall - the requests of one process that wait on one device
 * @oldest: the first of them, borrowed from the listing
 * @count: how many there are
 * @delivered: how many of them the server has received
 * @owner_state: the state of the device's owner
 * @vacant: the device is kept without an owner
 * @next: the stall that the owner itself waits in, or NULL. These links never form a cycle.
 */
struct stall {
	const struct emstar_request_row *oldest;
	size_t count;
	size_t delivered;
	enum proc_state owner_state;
	bool vacant;
	const struct stall *next;
};

/*
 * Returns the stalls in a list of requests, longest first, in an array that the caller frees.
 * @read_at is the time just before the list was read.
 */
struct stall *stalls_find(const struct emstar_listing *requests,
			  const struct emstar_listing *devices, int64_t read_at, size_t *count);

/* Returns the last stall of the chain. The owner of its device holds up all the others. */
const struct stall *stall_cause(const struct stall *stall);

/* Returns the time until the deadline of the oldest request, or -1 if it has none. */
int64_t stall_time_left(const struct stall *stall);

#endif
