/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * A tap is an open file that gets a copy of each request on a device, and of its outcome. It is not
 * a connection: it has no edge, and neither the server nor the lists know of it.
 *
 * The copies go to a ring that the tapper paid for at open. So making one allocates nothing, and a
 * tap keeps nothing alive that a caller pays for. Unlike a stream, a full tap drops the new entry
 * and not the oldest. So unread entries never change, and are read without the device's lock.
 */
#ifndef _EMSTAR_TAP_H
#define _EMSTAR_TAP_H

#include <linux/mutex.h>

#include "device.h"
#include "ring.h"

struct emstar_request;

struct emstar_tap {
	/* Fixed at open. The file keeps the device, through its inode. */
	struct emstar_device *dev;
	struct emstar_account *account;
	/* The opener's, for the ids in entries. The tap holds a reference on each. */
	struct pid_namespace *pid_ns;
	struct user_namespace *user_ns;
	/* The number of the last request before the tap began */
	u64 untapped;

	wait_queue_head_t wait;
	/* Serializes the threads that read. It is not held while waiting for an entry. */
	struct mutex read_lock;

	/* Under the device's lock. @in_device is empty once the tap has ended. */
	struct list_head in_device;
	/* Each lost entry is a gap. */
	struct emstar_ring ring;
};

extern const struct file_operations emstar_tap_fops;

/* These need the device's lock. */
int emstar_tap_start(struct emstar_tap *tap);
void emstar_tap_end(struct emstar_tap *tap);
void emstar_taps_end(struct emstar_device *dev);
void emstar_taps_record(struct emstar_request *req);

static inline bool emstar_tap_has_ended(const struct emstar_tap *tap)
{
	return list_empty(&tap->in_device);
}

static inline bool emstar_tap_is_asked_for(const struct file *file)
{
	return (file->f_flags & (O_ACCMODE | O_SYNC | O_NOATIME)) == EMSTAR_O_TAP;
}

#endif /* _EMSTAR_TAP_H */
