/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The priorities of requests, and the threads that inherit them. 0 is the ordinary priority. */
#ifndef _EMSTAR_INHERIT_H
#define _EMSTAR_INHERIT_H

#include "request.h"

struct emstar_inheritor *emstar_inheritor_get_current(struct emstar_process *process);
void emstar_inheritor_put(struct emstar_inheritor *inheritor);

/* These may sleep. */
struct emstar_inheritor *emstar_inheritor_join(void);
void emstar_inheritor_leave(struct emstar_inheritor *inheritor);

/* These need the device's lock. */
struct emstar_inheritor *emstar_inherit_replace(struct emstar_device *dev,
						struct emstar_inheritor *new);
void emstar_inherit_add(struct emstar_request *req);
void emstar_inherit_remove(struct emstar_request *req);
void emstar_inherit_withdraw(struct emstar_request *req);
void emstar_inherit_unlock_and_update(struct emstar_device *dev) __releases(&dev->lock);
u8 emstar_inherit_own_priority(struct emstar_device *dev);
int emstar_inherit_lent_priority(struct emstar_device *dev);

/*
 * A thread's own real-time priority. What it has inherited through a lock does not count, because
 * we would not learn when that ends.
 */
static inline u8 emstar_task_priority(const struct task_struct *task)
{
	int prio = READ_ONCE(task->normal_prio);

	return likely(prio >= MAX_RT_PRIO) ? 0 : min(MAX_RT_PRIO - 1 - prio, EMSTAR_PRIORITY_MAX);
}

/* Fills in what a new request takes from the current thread, which belongs to @process. */
static inline void emstar_inherit_prepare(struct emstar_request *req,
					  struct emstar_process *process)
{
	u8 priority = emstar_task_priority(current);

	if (likely(!priority && hlist_empty(&process->inheritors)))
		return;
	req->own_priority = priority;
	req->inheritor = emstar_inheritor_get_current(process);
	req->tracked = priority || req->inheritor;
}

#endif /* _EMSTAR_INHERIT_H */
