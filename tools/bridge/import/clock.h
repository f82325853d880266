/* SPDX-License-Identifier: MIT */
/*
 * Converts the exporter's times to the importer's. The offset between the two clocks is unknown,
 * but no message arrives before it was sent. So a message from the exporter gives an upper bound,
 * and one to the exporter gives a lower bound.
 */
#ifndef IMPORT_CLOCK_H
#define IMPORT_CLOCK_H

#include <emstar/base.h>

/* The two clocks are taken to drift apart by no more than one part in this many. */
#define CLOCK_DRIFT 10000

/* A zeroed clock knows nothing. */
struct remote_clock {
	int64_t least, most; /* the bounds of the local time less the remote time */
	int64_t updated_at;
};

#define NO_LOWER_BOUND INT64_MIN

/* Narrows the bounds. */
void remote_clock_update(struct remote_clock *clock, int64_t least, int64_t most);

/* The result is never in the future, and never 0. */
int64_t remote_clock_to_local(const struct remote_clock *clock, int64_t time);

#endif
