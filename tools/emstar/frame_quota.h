/* SPDX-License-Identifier: MIT */
/* Works out a user's share of the mount's frame_quota=, which statfs(2) does not show. */
#ifndef FRAME_QUOTA_H
#define FRAME_QUOTA_H

#include <stdint.h>
#include <sys/types.h>

/**
 * struct frame_usage - what a user pays for the buffers of the devices below the root, in bytes
 * @quota: the mount's limit for each user
 * @used: the buffers of the user's servers and readers
 * @largest: the largest buffer of any device; 0 if there is no frame device
 * @largest_name: that device, or NULL. The caller frees it.
 */
struct frame_usage {
	uint64_t quota;
	uint64_t used;
	uint64_t largest;
	char *largest_name;
};

/* All is zero if the lists cannot be read. */
struct frame_usage frame_usage_of(uid_t uid);

#endif
