/* SPDX-License-Identifier: MIT */
#ifndef TOP_PRIORITIES_H
#define TOP_PRIORITIES_H

#include <emstar/listing.h>

/**
 * struct server_priority - the real-time priorities of a process that serves devices
 * @device: one of its devices, borrowed from the listing
 * @own: the highest own priority of the threads that serve them
 * @boost: the highest priority that one of those has inherited, or -1 if none inherits
 * @urgent: the most urgent real-time request that waits for it, borrowed; or NULL
 */
struct server_priority {
	const struct emstar_device_row *device;
	int64_t own;
	int64_t boost;
	const struct emstar_request_row *urgent;
};

/*
 * Returns the servers that are real-time, inherit, or keep a real-time caller waiting, in an array
 * that the caller frees. Those that run at the highest priority come first.
 */
struct server_priority *priorities_find(const struct emstar_listing *devices,
					const struct emstar_listing *requests, size_t *count);

#endif
