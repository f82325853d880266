// SPDX-License-Identifier: GPL-2.0 OR MIT
/* A device's taps, and the entries that requests add to them. Reading one is in tap_file.c. */
#include <linux/cred.h>

#include "request.h"
#include "tap.h"

int emstar_tap_start(struct emstar_tap *tap)
{
	struct emstar_device *dev = tap->dev;

	lockdep_assert_held(&dev->lock);

	if (dev->ended)
		return -ENODEV;
	/* Each tap costs a copy of every request, under the lock. */
	if (dev->nr_taps == EMSTAR_TAPS_MAX)
		return -EBUSY;

	tap->untapped = dev->requests;
	list_add_tail(&tap->in_device, &dev->taps);
	dev->nr_taps++;
	return 0;
}

/* The tap gets no more entries, but keeps those that it has. This may be repeated. */
void emstar_tap_end(struct emstar_tap *tap)
{
	lockdep_assert_held(&tap->dev->lock);

	if (emstar_tap_has_ended(tap))
		return;
	list_del_init(&tap->in_device);
	tap->dev->nr_taps--;
	wake_up_interruptible_all(&tap->wait);
}

void emstar_taps_end(struct emstar_device *dev)
{
	struct emstar_tap *tap, *next;

	list_for_each_entry_safe(tap, next, &dev->taps, in_device)
		emstar_tap_end(tap);
}

static void add_entry(struct emstar_tap *tap, struct emstar_request *req, ktime_t now)
{
	bool finished = req->state == EMSTAR_FINISHED;
	struct emstar_payload *payload = finished ? &req->reply : &req->payload;
	const struct emstar_ioc_tap_entry entry = {
		.request = req->number,
		.connection = req->conn->id,
		.type = finished ? EMSTAR_ENTRY_OUTCOME : EMSTAR_ENTRY_REQUEST,
		.error = req->error,
		.outcome = req->outcome,
		.uid = from_kuid_munged(tap->user_ns, req->conn->cred->euid),
		.pid = pid_nr_ns(req->sender, tap->pid_ns),
	};
	const struct kvec parts[] = {
		{ (void *)&entry, sizeof(entry) },
		{ emstar_payload_data(payload), payload->len },
	};

	if (!emstar_ring_append(&tap->ring, parts, ARRAY_SIZE(parts), now))
		emstar_ring_add_gap(&tap->ring, 1);
	/* See emstar_device_wait(). */
	else if (waitqueue_active(&tap->wait))
		wake_up_interruptible_poll(&tap->wait, EMSTAR_POLLIN);
}

/* Gives the device's taps a request that has just been sent, or has just finished. */
void emstar_taps_record(struct emstar_request *req)
{
	struct emstar_device *dev = req->conn->dev;
	ktime_t now = ktime_get();
	struct emstar_tap *tap;

	lockdep_assert_held(&dev->lock);

	list_for_each_entry(tap, &dev->taps, in_device) {
		if (req->number > tap->untapped)
			add_entry(tap, req, now);
	}
}
