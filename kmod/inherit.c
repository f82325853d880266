// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * An inheritor is a thread that serves one or more devices at the priority of their most urgent
 * unfinished request. It passes that priority on to the requests that it has sent itself, and so to
 * the inheritors of their devices. The graph has no cycle, so this ends, and a priority never
 * comes back round to keep itself up.
 *
 * Requests are counted under their device's lock. A priority can be changed only where sleeping is
 * allowed, so the thread that changed a count makes the update when it drops that lock. If the
 * inheritor could keep that thread from running, the real-time kernel thread makes it too.
 *
 * The order of locks is update_lock, a device's lock, an inheritor's lock.
 */
#include <linux/slab.h>

#include "boost.h"
#include "inherit.h"

#define NR_PRIORITIES (EMSTAR_PRIORITY_MAX + 1)

struct emstar_inheritor {
	/* Held by each device, each request that it has sent, and whoever is to update it */
	refcount_t refs;
	struct kthread_work lower;
	struct rcu_head rcu;

	/* Under update_lock. When it has no device left, it loses @process and @boost. */
	unsigned int nr_devices;
	struct emstar_process *process;
	struct emstar_boost boost;
	/* Also read under RCU */
	struct hlist_node in_process;
	struct list_head in_update;

	/* Guards all below */
	spinlock_t lock;
	/* The priority that it passes on. Changing it takes update_lock too. */
	u8 lent;
	/* The unfinished requests that it has sent */
	struct list_head sent;
	/* The unfinished requests of its devices, by their priority from 1 */
	unsigned int counts[NR_PRIORITIES];
	DECLARE_BITMAP(counted, NR_PRIORITIES);
};

static DEFINE_RT_MUTEX(update_lock);

void emstar_inheritor_put(struct emstar_inheritor *inheritor)
{
	if (refcount_dec_and_test(&inheritor->refs))
		kfree_rcu(inheritor, rcu);
}

/* Returns NULL if the current thread, which belongs to @process, inherits from no device. */
struct emstar_inheritor *emstar_inheritor_get_current(struct emstar_process *process)
{
	struct emstar_inheritor *inheritor;

	rcu_read_lock();
	hlist_for_each_entry_rcu(inheritor, &process->inheritors, in_process) {
		if (inheritor->boost.task == current && refcount_inc_not_zero(&inheritor->refs))
			break;
	}
	rcu_read_unlock();
	return inheritor;
}

static u8 highest_counted(struct emstar_inheritor *inheritor)
{
	/* With no bit set, the result is the size. */
	return find_last_bit(inheritor->counted, NR_PRIORITIES) % NR_PRIORITIES;
}

static void lower_soon(struct emstar_inheritor *inheritor)
{
	refcount_inc(&inheritor->refs);
	if (!kthread_queue_work(emstar_real_time_worker(), &inheritor->lower))
		refcount_dec(&inheritor->refs);
}

/* Counts a request of @priority into or out of those that the device's inheritor serves. */
static void count(struct emstar_device *dev, u8 priority, int change)
{
	struct emstar_inheritor *server = dev->inheritor;

	lockdep_assert_held(&dev->lock);

	if (!server || !priority)
		return;
	spin_lock(&server->lock);
	server->counts[priority] += change;
	__assign_bit(priority, server->counted, server->counts[priority]);
	if (change < 0 && server->boost.task != current && highest_counted(server) < server->lent &&
	    emstar_task_priority(current) <= server->lent)
		lower_soon(server);
	spin_unlock(&server->lock);
	dev->boost_changed = true;
}

static void set_priority(struct emstar_request *req, u8 priority)
{
	struct emstar_device *dev = req->conn->dev;

	if (priority == req->item.priority)
		return;
	/* Whoever is urgent needs the thread that no other can delay to end the request in time. */
	if (priority && req->deadline.set != &dev->deadlines[EMSTAR_SENDER_REAL_TIME]) {
		emstar_deadline_remove(&req->deadline);
		emstar_deadline_add(dev->deadlines, &req->deadline, true);
	}
	count(dev, priority, 1);
	count(dev, req->item.priority, -1);
	emstar_queue_set_priority(&dev->queue, &req->item, priority);
}

/* Gives a tracked request its priority, once it is queued. */
void emstar_inherit_add(struct emstar_request *req)
{
	struct emstar_inheritor *sender = req->inheritor;
	u8 priority = req->own_priority;

	if (sender) {
		spin_lock(&sender->lock);
		list_add_tail(&req->in_inheritor, &sender->sent);
		priority = max(priority, sender->lent);
		spin_unlock(&sender->lock);
	}
	set_priority(req, priority);
}

/* Stops tracking a request. Its cancel notice, if it gets one, still has its priority. */
void emstar_inherit_remove(struct emstar_request *req)
{
	struct emstar_inheritor *sender = req->inheritor;

	req->tracked = false;
	count(req->conn->dev, req->item.priority, -1);
	if (sender) {
		spin_lock(&sender->lock);
		list_del(&req->in_inheritor);
		spin_unlock(&sender->lock);
	}
}

/* Makes an unfinished request an ordinary one, for good. */
void emstar_inherit_withdraw(struct emstar_request *req)
{
	if (!req->tracked)
		return;
	set_priority(req, 0);
	emstar_inherit_remove(req);
}

/* The device of the first request in @list, which is guarded by @sender's lock; or NULL */
static struct emstar_device *first_device(struct emstar_inheritor *sender, struct list_head *list)
{
	struct emstar_request *req;
	struct emstar_device *dev;

	spin_lock(&sender->lock);
	req = list_first_entry_or_null(list, struct emstar_request, in_inheritor);
	dev = req ? req->conn->dev : NULL;
	spin_unlock(&sender->lock);
	return dev;
}

/*
 * Gives @sender's priority to the first of its @stale requests, and adds the inheritor that serves
 * it to @due. Returns false if none was left.
 *
 * The request may end before we have its device's lock. RCU keeps the device in memory meanwhile.
 */
static bool pass_on_one(struct emstar_inheritor *sender, struct list_head *stale,
			struct list_head *due)
{
	struct emstar_request *req;
	struct emstar_device *dev;

	rcu_read_lock();
	dev = first_device(sender, stale);
	if (!dev)
		goto out;

	spin_lock(&dev->lock);
	spin_lock(&sender->lock);
	req = list_first_entry_or_null(stale, struct emstar_request, in_inheritor);
	if (req && req->conn->dev == dev)
		list_move_tail(&req->in_inheritor, &sender->sent);
	else
		req = NULL;
	spin_unlock(&sender->lock);

	if (req)
		set_priority(req, max(req->own_priority, sender->lent));
	if (dev->boost_changed)
		list_move_tail(&dev->inheritor->in_update, due);
	dev->boost_changed = false;
	spin_unlock(&dev->lock);
out:
	rcu_read_unlock();
	return dev;
}

/* Sets ->lent from the counts, and passes a change on. */
static void recount(struct emstar_inheritor *inheritor, struct list_head *due)
{
	LIST_HEAD(stale);
	u8 highest;

	spin_lock(&inheritor->lock);
	highest = highest_counted(inheritor);
	if (highest != inheritor->lent)
		list_splice_init(&inheritor->sent, &stale);
	WRITE_ONCE(inheritor->lent, highest);
	spin_unlock(&inheritor->lock);

	while (pass_on_one(inheritor, &stale, due))
		cond_resched();
}

/*
 * Updates @first, and every inheritor that it waits for. Those stay in memory because leaving one
 * takes update_lock. @first may be the current thread, so it comes last: once it is lowered, it may
 * not run for a long time.
 */
static void update(struct emstar_inheritor *first)
{
	struct emstar_inheritor *next;
	LIST_HEAD(due);

	recount(first, &due);
	while ((next = list_first_entry_or_null(&due, struct emstar_inheritor, in_update))) {
		list_del_init(&next->in_update);
		recount(next, &due);
		emstar_boost_set(&next->boost, next->lent);
	}
	emstar_boost_set(&first->boost, first->lent);
}

static void update_and_put(struct emstar_inheritor *inheritor)
{
	rt_mutex_lock(&update_lock);
	if (inheritor->nr_devices)
		update(inheritor);
	rt_mutex_unlock(&update_lock);
	emstar_inheritor_put(inheritor);
}

static void lower(struct kthread_work *work)
{
	update_and_put(container_of(work, struct emstar_inheritor, lower));
}

/* Drops the device's lock, under which ->boost_changed was set. */
void emstar_inherit_unlock_and_update(struct emstar_device *dev) __releases(&dev->lock)
{
	struct emstar_inheritor *inheritor = dev->inheritor;

	dev->boost_changed = false;
	refcount_inc(&inheritor->refs);
	spin_unlock(&dev->lock);
	update_and_put(inheritor);
}

/* The new inheritor takes over the caller's reference on @process. */
static struct emstar_inheritor *create(struct emstar_process *process)
{
	struct emstar_inheritor *inheritor = kzalloc(sizeof(*inheritor), GFP_KERNEL_ACCOUNT);
	int err = inheritor ? emstar_boost_start(&inheritor->boost) : -ENOMEM;

	if (err) {
		kfree(inheritor);
		emstar_process_put(process);
		return ERR_PTR(err);
	}
	refcount_set(&inheritor->refs, 1);
	kthread_init_work(&inheritor->lower, lower);
	inheritor->nr_devices = 1;
	inheritor->process = process;
	INIT_LIST_HEAD(&inheritor->in_update);
	spin_lock_init(&inheritor->lock);
	INIT_LIST_HEAD(&inheritor->sent);

	rt_mutex_lock(&update_lock);
	hlist_add_head_rcu(&inheritor->in_process, &process->inheritors);
	rt_mutex_unlock(&update_lock);
	return inheritor;
}

/* Returns the current thread's inheritor, with one more device counted. */
struct emstar_inheritor *emstar_inheritor_join(void)
{
	struct emstar_process *process = emstar_process_get_current();
	struct emstar_inheritor *inheritor;

	if (!process)
		return ERR_PTR(-ENOMEM);

	rt_mutex_lock(&update_lock);
	inheritor = emstar_inheritor_get_current(process);
	if (inheritor)
		inheritor->nr_devices++;
	rt_mutex_unlock(&update_lock);

	if (!inheritor)
		return create(process);
	emstar_process_put(process);
	return inheritor;
}

/* Counts a device out of an inheritor that it no longer has. @inheritor may be NULL. */
void emstar_inheritor_leave(struct emstar_inheritor *inheritor)
{
	bool last;

	if (!inheritor)
		return;

	rt_mutex_lock(&update_lock);
	update(inheritor);
	last = !--inheritor->nr_devices;
	if (last)
		hlist_del_rcu(&inheritor->in_process);
	rt_mutex_unlock(&update_lock);

	if (last) {
		emstar_boost_stop(&inheritor->boost);
		emstar_process_put(inheritor->process);
	}
	emstar_inheritor_put(inheritor);
}

static void count_all(struct emstar_device *dev, int change)
{
	struct emstar_connection *conn;
	struct emstar_request *req;

	list_for_each_entry(conn, &dev->connections, in_device) {
		list_for_each_entry(req, &conn->requests, node) {
			if (req->tracked)
				count(dev, req->item.priority, change);
		}
	}
}

/*
 * @new is from emstar_inheritor_join(). Returns the device's former inheritor, which the caller
 * passes to emstar_inheritor_leave(). Either may be NULL.
 */
struct emstar_inheritor *emstar_inherit_replace(struct emstar_device *dev,
						struct emstar_inheritor *new)
{
	struct emstar_inheritor *old = dev->inheritor;

	if (old) {
		count_all(dev, -1);
		dev->boost_changed = false;
	}
	dev->inheritor = new;
	if (new)
		count_all(dev, 1);
	return old;
}

/* That of the device's inheritor, or else of its owner's first thread */
u8 emstar_inherit_own_priority(struct emstar_device *dev)
{
	struct task_struct *task;
	u8 priority;

	rcu_read_lock();
	task = dev->inheritor ? dev->inheritor->boost.task :
				pid_task(dev->owner->pid, PIDTYPE_TGID);
	priority = task ? READ_ONCE(task->rt_priority) : 0;
	rcu_read_unlock();
	return priority;
}

/* Negative if the device has no inheritor */
int emstar_inherit_lent_priority(struct emstar_device *dev)
{
	return dev->inheritor ? READ_ONCE(dev->inheritor->lent) : -1;
}
