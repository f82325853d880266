/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Ends a device's requests when their time is up. The device's lock guards all of it. */
#ifndef _EMSTAR_DEADLINE_H
#define _EMSTAR_DEADLINE_H

#include <linux/hrtimer.h>
#include <linux/rbtree.h>
#include <linux/workqueue.h>

struct emstar_request;

/*
 * The timer is only ever moved forward, and is left to ring in vain when a request is answered. So
 * a stream of calls with equal timeouts sets it once in each timeout, rather than twice a call.
 */
struct emstar_deadlines {
	/* Every unfinished request, soonest first */
	struct rb_root_cached requests;
	/* When the timer rings; KTIME_MAX if it is not set */
	ktime_t alarm;
	struct hrtimer timer;
	struct work_struct work;
};

void emstar_deadlines_init(struct emstar_deadlines *deadlines);
void emstar_deadlines_stop(struct emstar_deadlines *deadlines);
void emstar_deadline_add(struct emstar_deadlines *deadlines, struct emstar_request *req);
void emstar_deadline_remove(struct emstar_deadlines *deadlines, struct emstar_request *req);

#endif /* _EMSTAR_DEADLINE_H */
