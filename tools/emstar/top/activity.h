/* SPDX-License-Identifier: MIT */
#ifndef TOP_ACTIVITY_H
#define TOP_ACTIVITY_H

#include "stalls.h"

struct counters {
	uint64_t updates;
	uint64_t requests;
	uint64_t failures;
	uint64_t lost;
};

/* For each second; NAN until there have been two samples */
struct rates {
	double updates;
	double requests;
	double failures;
	double lost;
};

/**
 * struct update_history - how often a device has been updated while we looked
 * @since: the time of the update from which we count
 * @updates: its number
 * @changes: how many samples have found a later one
 */
struct update_history {
	int64_t since;
	uint64_t updates;
	uint64_t changes;
};

/* A device. Its row is borrowed until the next sample; the rest is kept for comparison. */
struct device_activity {
	const struct emstar_device_row *row;
	uint64_t instance;
	struct counters counters;
	struct update_history history;
	struct rates rates;
	enum proc_state owner_state;
	bool stale;
};

/**
 * struct activity - what goes on in a mount; it starts as zero, but for @max_age
 * @max_age: the age past which a value is stale, or 0 to judge each device by its own pace
 * @devices: the listing
 * @connections: the listing
 * @requests: the listing
 * @time: when the last sample was taken
 * @entries: the devices: those in trouble first, and otherwise by name
 * @nr_entries: how many
 * @stalls: who waits, longest first
 * @nr_stalls: how many
 * @lossy: the connections that have lost records, worst first
 * @nr_lossy: how many
 */
struct activity {
	int64_t max_age;
	struct emstar_listing *devices;
	struct emstar_listing *connections;
	struct emstar_listing *requests;
	int64_t time;
	struct device_activity *entries;
	size_t nr_entries;
	struct stall *stalls;
	size_t nr_stalls;
	struct emstar_connection_row *lossy;
	size_t nr_lossy;
};

/* Returns 0 or an error of emstar_listing_open(), after which @activity can only be released. */
int activity_sample(struct activity *activity);
void activity_release(struct activity *activity);

#endif
