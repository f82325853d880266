/* SPDX-License-Identifier: MIT */
#ifndef TOPOLOGY_H
#define TOPOLOGY_H

#include "refusals.h"

/* Of a process's connections to one device, the last of these counts. A refusal is kept apart. */
enum need_kind {
	NEED_PASSIVE, /* no dependency */
	NEED_FOR_CHILD, /* a connection of a descendant for which the process waits */
	NEED_DIRECT,
	NEED_REFUSED,
};

/**
 * struct need - the connections of one process to one device
 * @client: the process
 * @owner: the device's owner
 * @device: its name
 * @connections: how many
 * @kind: whether and why @client depends on @owner
 * @buffers: how many buffers for frames they pay for
 * @held: the frames that they hold, as in &struct emstar_connection_row; NULL for none
 */
struct need {
	struct process *client;
	struct process *owner;
	const char *device;
	size_t connections;
	enum need_kind kind;
	uint64_t buffers;
	char *held;
};

struct served_device {
	struct process *owner;
	const char *device;
};

/* All processes outside this pid namespace count as one, with the pid 0 and no name. */
struct process {
	pid_t pid;
	const char *comm;
	const char *module;
	struct served_device *served;
	size_t nr_served;
	struct need *needs;
	size_t nr_needs;
	bool needed;
};

/*
 * The processes of a mount, sorted by pid. The devices that each serves and needs are sorted by
 * name.
 */
struct topology {
	struct emstar_listing *devices;
	struct emstar_listing *connections;
	struct refusals refusals;
	struct process *processes;
	size_t nr_processes;
	struct served_device *served;
	struct need *needs;
	size_t nr_needs;
};

static inline bool need_is_dependency(const struct need *need)
{
	return need->kind == NEED_FOR_CHILD || need->kind == NEED_DIRECT;
}

/* Returns 0 or an error of emstar_listing_open(). Release @topology in either case. */
int topology_read(struct topology *topology);
void topology_release(struct topology *topology);

#endif
