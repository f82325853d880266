/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Sets of deadlines, each with a timer that runs a work function in a kernel thread when one is
 * due. The caller provides the locking, which is the device's lock.
 */
#ifndef _EMSTAR_DEADLINE_H
#define _EMSTAR_DEADLINE_H

#include <linux/hrtimer.h>
#include <linux/kthread.h>
#include <linux/rbtree.h>
#include <linux/sched.h>

/*
 * Each class of sender has a kernel thread that ends its expired requests. The thread for real-time
 * senders runs at the highest priority, so that no spinning thread delays it. Other senders have an
 * ordinary thread, so that an unprivileged user cannot take time from real-time work.
 */
enum emstar_sender_class {
	EMSTAR_SENDER_ORDINARY,
	EMSTAR_SENDER_REAL_TIME,
	EMSTAR_NR_SENDER_CLASSES,
};

/*
 * Adding a deadline can only make the timer fire sooner, and removing one leaves the timer alone,
 * so it may fire with nothing due. A series of calls with equal timeouts therefore sets the timer
 * once per timeout period, rather than twice per call.
 */
struct emstar_deadlines {
	/*
	 * The deadlines of one class of sender. Both of these are sorted, soonest first. With equal
	 * timeouts each deadline is the latest so far, and is appended to the list. The tree has
	 * those that were sooner than the end of the list.
	 */
	struct list_head list;
	struct rb_root_cached tree;
	/* When the timer fires; KTIME_MAX if it is not set */
	ktime_t expires;
	struct hrtimer timer;
	struct kthread_work work;
	/* Fixed after initialization */
	struct kthread_worker *worker;
	/* For the work function */
	void *data;
};

/* One deadline. It is embedded in a request. */
struct emstar_deadline {
	ktime_t time;
	union {
		struct list_head in_list;
		struct rb_node in_tree;
	};
	bool is_in_tree;
	struct emstar_deadlines *set;
};

/* An inherited priority counts as real time, and so does SCHED_DEADLINE. */
static inline bool emstar_runs_real_time(void)
{
	return READ_ONCE(current->prio) < MAX_RT_PRIO;
}

int emstar_deadline_threads_start(void);
void emstar_deadline_threads_stop(void);
struct kthread_worker *emstar_real_time_worker(void);

/* @sets is an array with one element for each class of sender. */
void emstar_deadlines_init(struct emstar_deadlines *sets, kthread_work_func_t expire, void *data);
void emstar_deadlines_stop(struct emstar_deadlines *sets);
void emstar_deadline_add(struct emstar_deadlines *sets, struct emstar_deadline *deadline,
			 bool real_time);
void emstar_deadline_remove(struct emstar_deadline *deadline);

/* For the work function: it removes the deadlines that are due, and then rearms the timer. */
struct emstar_deadline *emstar_deadlines_first_due(struct emstar_deadlines *set, ktime_t now);
void emstar_deadlines_rearm(struct emstar_deadlines *set);

#endif /* _EMSTAR_DEADLINE_H */
