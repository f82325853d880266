/* SPDX-License-Identifier: MIT */
#ifndef TOP_ACTIVITY_H
#define TOP_ACTIVITY_H

#include "../refusals.h"
#include "priorities.h"
#include "stalls.h"

struct counters {
	uint64_t updates;
	uint64_t requests;
	uint64_t failures;
	uint64_t lost;
};

/* Rates per second; NAN until there have been two samples */
struct rates {
	double updates;
	double requests;
	double failures;
	double lost;
};

/**
 * struct update_history - the updates of a device that top has seen, which give its mean period
 * @since: the time of the update at which counting started
 * @updates: the device's count of updates at that time
 * @changes: how many samples have found a new update
 */
struct update_history {
	int64_t since;
	uint64_t updates;
	uint64_t changes;
};

/* One device. @row is borrowed until the next sample; the rest is kept to compare with that. */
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
 * struct activity - what goes on in a mount; the caller zeroes it and sets @max_age
 * @max_age: the age past which a value is stale, or 0 to judge each device by its own period
 * @devices: the kernel's list of devices
 * @connections: its list of connections
 * @requests: its list of requests
 * @refusals: its current refusals
 * @time: when the last sample was taken
 * @entries: the devices: those in trouble first, and otherwise by name
 * @nr_entries: how many
 * @stalls: the waiting requests, longest wait first
 * @nr_stalls: how many
 * @real_time: the servers that have to do with real time, the highest priority first
 * @nr_real_time: how many
 * @lossy: the connections that have lost records or frames, worst first
 * @nr_lossy: how many
 * @nr_frame_devices: how many of @entries are frame devices
 * @nr_frame_readers: how many of @connections pay for buffers
 */
struct activity {
	int64_t max_age;
	struct emstar_listing *devices;
	struct emstar_listing *connections;
	struct emstar_listing *requests;
	struct refusals refusals;
	int64_t time;
	struct device_activity *entries;
	size_t nr_entries;
	struct stall *stalls;
	size_t nr_stalls;
	struct server_priority *real_time;
	size_t nr_real_time;
	struct emstar_connection_row *lossy;
	size_t nr_lossy;
	size_t nr_frame_devices;
	size_t nr_frame_readers;
};

/* Returns 0 or an error of emstar_listing_open(), after which @activity can only be released. */
int activity_sample(struct activity *activity);
void activity_release(struct activity *activity);

#endif
