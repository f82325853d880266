// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "compat.h"
#include "deadline.h"
#include "request.h"

static struct emstar_request *request_of(const struct rb_node *node)
{
	return rb_entry_safe(node, struct emstar_request, by_deadline);
}

static bool is_sooner(struct rb_node *a, const struct rb_node *b)
{
	return request_of(a)->deadline < request_of(b)->deadline;
}

static void ring_by(struct emstar_deadlines *deadlines, ktime_t time)
{
	if (time < deadlines->alarm) {
		deadlines->alarm = time;
		hrtimer_start(&deadlines->timer, time, HRTIMER_MODE_ABS);
	}
}

void emstar_deadline_add(struct emstar_deadlines *deadlines, struct emstar_request *req)
{
	rb_add_cached(&req->by_deadline, &deadlines->requests, is_sooner);
	ring_by(deadlines, req->deadline);
}

void emstar_deadline_remove(struct emstar_deadlines *deadlines, struct emstar_request *req)
{
	rb_erase_cached(&req->by_deadline, &deadlines->requests);
}

static void expire(struct work_struct *work)
{
	struct emstar_device *dev = container_of(work, struct emstar_device, deadlines.work);
	struct emstar_deadlines *deadlines = &dev->deadlines;
	ktime_t now = ktime_get();
	struct emstar_request *req;

	emstar_device_lock(dev);
	while ((req = request_of(rb_first_cached(&deadlines->requests))) && req->deadline <= now) {
		emstar_request_abort(req, ETIME, ETIMEDOUT);
		emstar_device_relax(dev);
	}
	deadlines->alarm = KTIME_MAX;
	if (req)
		ring_by(deadlines, req->deadline);
	emstar_device_unlock(dev);
}

static enum hrtimer_restart ring(struct hrtimer *timer)
{
	queue_work(system_highpri_wq, &container_of(timer, struct emstar_deadlines, timer)->work);
	return HRTIMER_NORESTART;
}

void emstar_deadlines_init(struct emstar_deadlines *deadlines)
{
	deadlines->requests = RB_ROOT_CACHED;
	deadlines->alarm = KTIME_MAX;
	hrtimer_setup(&deadlines->timer, ring, CLOCK_MONOTONIC, HRTIMER_MODE_ABS);
	INIT_WORK(&deadlines->work, expire);
}

/* Called unlocked, when no request is left and none can come, so the timer is not set again. */
void emstar_deadlines_stop(struct emstar_deadlines *deadlines)
{
	hrtimer_cancel(&deadlines->timer);
	cancel_work_sync(&deadlines->work);
}
