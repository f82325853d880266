/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Ends a device's requests when their time is up. The device's lock guards all of it. */
#ifndef _EMSTAR_DEADLINE_H
#define _EMSTAR_DEADLINE_H

#include <linux/hrtimer.h>
#include <linux/kthread.h>
#include <linux/rbtree.h>
#include <linux/sched.h>

struct emstar_device;
struct emstar_request;

/*
 * A kernel thread ends the requests of each class of sender. That of real-time senders runs at the
 * highest priority, so that no spinning thread delays it. Other senders have an ordinary thread, so
 * that a user with no privilege cannot take time from real-time work.
 */
enum emstar_sender_class {
	EMSTAR_SENDER_ORDINARY,
	EMSTAR_SENDER_REAL_TIME,
	EMSTAR_NR_SENDER_CLASSES,
};

/*
 * The timer is only ever moved forward, and is left to ring in vain when a request is answered. So
 * a stream of calls with equal timeouts sets it once in each timeout, rather than twice a call.
 */
struct emstar_deadlines {
	/* Every unfinished request of one class of sender, soonest first */
	struct rb_root_cached requests;
	/* When the timer rings; KTIME_MAX if it is not set */
	ktime_t expires;
	struct hrtimer timer;
	struct kthread_work work;
	/* Fixed */
	struct kthread_worker *worker;
	struct emstar_device *dev;
};

int emstar_deadline_threads_start(void);
void emstar_deadline_threads_stop(void);

void emstar_deadlines_init(struct emstar_device *dev);
void emstar_deadlines_stop(struct emstar_device *dev);
void emstar_deadline_add(struct emstar_device *dev, struct emstar_request *req);
void emstar_deadline_remove(struct emstar_request *req);

#endif /* _EMSTAR_DEADLINE_H */
