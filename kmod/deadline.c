// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <uapi/linux/sched/types.h>

#include "compat.h"
#include "deadline.h"
#include "request.h"

static struct kthread_worker *workers[EMSTAR_NR_SENDER_CLASSES] __ro_after_init;

static struct kthread_worker *__init start_worker(const char *name, const struct sched_attr *attr)
{
	struct kthread_worker *worker = kthread_create_worker(0, "%s", name);
	int err;

	if (IS_ERR(worker))
		return worker;
	err = sched_setattr_nocheck(worker->task, attr);
	/* Only older kernels have woken it already. */
	wake_up_process(worker->task);
	if (err)
		kthread_destroy_worker(worker);
	return err ? ERR_PTR(err) : worker;
}

int __init emstar_deadline_threads_start(void)
{
	const struct sched_attr nice = { .sched_policy = SCHED_NORMAL, .sched_nice = MIN_NICE };
	const struct sched_attr fifo = { .sched_policy = SCHED_FIFO,
					 .sched_priority = MAX_RT_PRIO - 1 };
	struct kthread_worker *ordinary, *real_time;

	ordinary = start_worker("emstar", &nice);
	if (IS_ERR(ordinary))
		return PTR_ERR(ordinary);
	real_time = start_worker("emstar-rt", &fifo);
	if (IS_ERR(real_time)) {
		kthread_destroy_worker(ordinary);
		return PTR_ERR(real_time);
	}

	workers[EMSTAR_SENDER_ORDINARY] = ordinary;
	workers[EMSTAR_SENDER_REAL_TIME] = real_time;
	return 0;
}

void emstar_deadline_threads_stop(void)
{
	int i;

	for (i = 0; i < EMSTAR_NR_SENDER_CLASSES; i++)
		kthread_destroy_worker(workers[i]);
}

static struct emstar_request *request_of(const struct rb_node *node)
{
	return rb_entry_safe(node, struct emstar_request, by_deadline);
}

static bool is_sooner(struct rb_node *a, const struct rb_node *b)
{
	return request_of(a)->deadline < request_of(b)->deadline;
}

static void arm_timer(struct emstar_deadlines *deadlines, ktime_t time)
{
	if (time < deadlines->expires) {
		deadlines->expires = time;
		hrtimer_start(&deadlines->timer, time, HRTIMER_MODE_ABS_HARD);
	}
}

/* Called by the sender. The priority counts also if it is inherited, or that of SCHED_DEADLINE. */
void emstar_deadline_add(struct emstar_device *dev, struct emstar_request *req)
{
	bool real_time = READ_ONCE(current->prio) < MAX_RT_PRIO;

	req->deadlines =
		&dev->deadlines[real_time ? EMSTAR_SENDER_REAL_TIME : EMSTAR_SENDER_ORDINARY];
	rb_add_cached(&req->by_deadline, &req->deadlines->requests, is_sooner);
	arm_timer(req->deadlines, req->deadline);
}

void emstar_deadline_remove(struct emstar_request *req)
{
	rb_erase_cached(&req->by_deadline, &req->deadlines->requests);
}

/* All devices share the thread. If more than a burst is due, the timer rings again at once. */
static void expire(struct kthread_work *work)
{
	struct emstar_deadlines *deadlines = container_of(work, struct emstar_deadlines, work);
	struct emstar_device *dev = deadlines->dev;
	unsigned int left = EMSTAR_BURST;
	ktime_t now = ktime_get();
	struct emstar_request *req;

	emstar_device_lock(dev);
	while ((req = request_of(rb_first_cached(&deadlines->requests))) && req->deadline <= now &&
	       left--) {
		emstar_request_abort(req, ETIME, ETIMEDOUT);
		emstar_device_cond_resched(dev);
	}
	deadlines->expires = KTIME_MAX;
	if (req)
		arm_timer(deadlines, req->deadline);
	emstar_device_unlock(dev);
}

/* In the interrupt even on PREEMPT_RT, whose thread for timers has the lowest real-time priority */
static enum hrtimer_restart timer_fired(struct hrtimer *timer)
{
	struct emstar_deadlines *deadlines = container_of(timer, struct emstar_deadlines, timer);

	kthread_queue_work(deadlines->worker, &deadlines->work);
	return HRTIMER_NORESTART;
}

void emstar_deadlines_init(struct emstar_device *dev)
{
	int i;

	for (i = 0; i < EMSTAR_NR_SENDER_CLASSES; i++) {
		struct emstar_deadlines *deadlines = &dev->deadlines[i];

		deadlines->requests = RB_ROOT_CACHED;
		deadlines->expires = KTIME_MAX;
		hrtimer_setup(&deadlines->timer, timer_fired, CLOCK_MONOTONIC,
			      HRTIMER_MODE_ABS_HARD);
		kthread_init_work(&deadlines->work, expire);
		deadlines->worker = workers[i];
		deadlines->dev = dev;
	}
}

/* Called unlocked, when no request is left and none can come, so no timer is set again. */
void emstar_deadlines_stop(struct emstar_device *dev)
{
	int i;

	for (i = 0; i < EMSTAR_NR_SENDER_CLASSES; i++) {
		hrtimer_cancel(&dev->deadlines[i].timer);
		kthread_cancel_work_sync(&dev->deadlines[i].work);
	}
}
