// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Creating and ending a device, and waiting under its lock. */
#include <linux/random.h>
#include <linux/seq_file.h>
#include <linux/slab.h>

#include "connection.h"
#include "device.h"
#include "inherit.h"
#include "list_change.h"
#include "registry.h"
#include "request.h"
#include "schema.h"
#include "tap.h"

static atomic64_t last_instance;

/*
 * Starts the ids at the time since boot, in microseconds. Devices are made less often than once a
 * microsecond, so no id is repeated even after the module is reloaded.
 */
void emstar_device_seed_instances(void)
{
	atomic64_set(&last_instance, ktime_to_us(ktime_get_boottime()));
}

bool emstar_type_is_valid(const char type[EMSTAR_TYPE_SIZE])
{
	size_t len = 0;

	while (len < EMSTAR_TYPE_SIZE - 1 && type[len] > ' ' && type[len] <= '~')
		len++;
	return !memchr_inv(type + len, 0, EMSTAR_TYPE_SIZE - len);
}

struct emstar_device *emstar_device_alloc(const struct emstar_kind *kind,
					  struct emstar_mount *mount, const char *path,
					  const struct emstar_ioc_create *arg)
{
	struct emstar_device *dev = kzalloc(kind->device_size, GFP_KERNEL_ACCOUNT);

	if (!dev)
		return NULL;
	dev->path = kstrdup(path, GFP_KERNEL_ACCOUNT);
	if (!dev->path) {
		kfree(dev);
		return NULL;
	}

	dev->kind = kind;
	dev->mount = mount;
	dev->instance = atomic64_inc_return(&last_instance);
	dev->timeout = arg->timeout;
	dev->flags = arg->flags;
	dev->max_size = arg->max_size;
	memcpy(dev->type, arg->type, sizeof(dev->type));
	atomic64_set(&dev->last_label, get_random_u64());

	spin_lock_init(&dev->lock);
	refcount_set(&dev->pins, 1);
	INIT_LIST_HEAD(&dev->connections);
	INIT_LIST_HEAD(&dev->watchers);
	INIT_LIST_HEAD(&dev->taps);
	init_llist_head(&dev->to_free);
	init_waitqueue_head(&dev->wait);
	emstar_queue_init(&dev->queue);
	emstar_deadlines_init(dev->deadlines, emstar_request_expire, dev);
	return dev;
}

/*
 * Makes the current process the owner of a new device, and charges its user. Call
 * emstar_device_release_owner() even if this fails.
 */
int emstar_device_init_owner(struct emstar_device *dev)
{
	dev->owner = emstar_process_get_current();
	dev->account = emstar_account_current(dev->mount);
	if (!dev->owner || !dev->account)
		return -ENOMEM;
	return emstar_device_charge(dev, dev->kind->device_size + strlen(dev->path));
}

/*
 * Called just before the node appears. No edge leads to the device yet, so its edge to its owner
 * cannot close a cycle.
 */
void emstar_device_start(struct emstar_device *dev)
{
	emstar_graph_lock();
	emstar_edge_link(&dev->to_owner, &dev->vertex, &dev->owner->vertex);
	emstar_graph_unlock();

	emstar_device_count_waiting(dev, 1);
	emstar_registry_add(dev);
	emstar_list_touch(dev, EMSTAR_LIST_DEVICES);
}

/* All connections have ended, so the server's queue has only notices left. */
static void discard_notices(struct emstar_device *dev) __must_hold(&dev->lock)
{
	struct emstar_item *item;

	while ((item = emstar_queue_peek(&dev->queue))) {
		emstar_notice_discard(item);
		emstar_device_cond_resched(dev);
	}
}

/*
 * Once @ended is set, nothing is received, answered or published, so the lock can be dropped
 * between one connection and the next. Several threads may call this at once. Each returns only
 * when all connections have ended.
 */
void emstar_device_end(struct emstar_device *dev)
{
	emstar_registry_remove(dev);

	emstar_device_lock(dev);
	if (!dev->ended) {
		dev->ended = true;
		emstar_edge_cut(&dev->to_owner);
		emstar_device_count_waiting(dev, -1);
		if (dev->kind->end)
			dev->kind->end(dev);
		__wake_up(&dev->wait, TASK_NORMAL, 0, poll_to_key(EPOLLHUP));
	}
	while (!list_empty(&dev->connections)) {
		emstar_connection_end_with_device(
			list_first_entry(&dev->connections, struct emstar_connection, in_device));
		emstar_device_cond_resched(dev);
	}
	/* Only now do the taps have the outcome of every request. */
	emstar_taps_end(dev);
	discard_notices(dev);
	emstar_device_unlock(dev);

	emstar_deadlines_stop(dev->deadlines);
	emstar_list_touch(dev, EMSTAR_LIST_DEVICES);
}

/*
 * The last pin frees the storage. That must not wait for the inode, because an O_PATH fd can keep
 * the inode for ever and is charged nothing.
 */
void emstar_device_unpin(struct emstar_device *dev)
{
	if (!refcount_dec_and_test(&dev->pins))
		return;
	dev->kind->free_storage(dev);
	emstar_schema_release(dev);
}

/* Drops the owner, its charge and the server's pin. The device has ended, or has never started. */
void emstar_device_release_owner(struct emstar_device *dev)
{
	if (dev->ended) {
		emstar_graph_lock();
		emstar_edge_unlink(&dev->to_owner);
		emstar_graph_unlock();
	}
	emstar_process_put(dev->owner);
	if (dev->charged)
		emstar_account_serve(dev->account, -dev->charged);
	emstar_device_unpin(dev);
}

void emstar_device_free(struct emstar_device *dev)
{
	kfree(dev->path);
	kfree_rcu(dev, rcu);
}

/* Fills in the result of EMSTAR_IOC_INFO. @conn is NULL for the server fd. */
void emstar_device_describe(struct emstar_device *dev, struct emstar_connection *conn,
			    struct emstar_ioc_info *info)
{
	lockdep_assert_held(&dev->lock);

	*info = (struct emstar_ioc_info){
		.instance = dev->instance,
		.connection = conn ? conn->id : 0,
		.lost = conn ? emstar_connection_lost(conn) : 0,
		.timeout = dev->timeout,
		.kind = dev->kind->id,
		.flags = dev->flags,
		.max_size = dev->max_size,
		.schema_len = dev->schema_len,
		.time_offset = timespec64_to_ns(emstar_time_offset()),
		.owner = dev->ended || dev->listing ? 0 : pid_vnr(dev->owner->pid),
	};
	memcpy(info->type, dev->type, sizeof(info->type));
	dev->kind->describe(dev, conn, info);
}

void emstar_device_show_fdinfo(struct emstar_device *dev, struct seq_file *seq, const char *side,
			       bool ended)
{
	seq_printf(seq, "emstar-device:\t%s\n", dev->path);
	seq_printf(seq, "emstar-kind:\t%s\n", dev->kind->name);
	seq_printf(seq, "emstar-instance:\t%llu\n", dev->instance);
	seq_printf(seq, "emstar-side:\t%s\n", side);
	seq_printf(seq, "emstar-ended:\t%d\n", ended);
}

/* Changing a priority and freeing a request can sleep, so both wait until the lock is dropped. */
void emstar_device_unlock_slow(struct emstar_device *dev) __releases(&dev->lock)
{
	struct llist_node *to_free = __llist_del_all(&dev->to_free);
	struct emstar_request *req, *next;

	if (unlikely(dev->boost_changed))
		emstar_inherit_unlock_and_update(dev);
	else
		spin_unlock(&dev->lock);

	llist_for_each_entry_safe(req, next, to_free, in_to_free)
		emstar_request_free(req);
}

/* Drops the lock for a moment, so that a long loop does not hold up other threads. */
void emstar_device_cond_resched(struct emstar_device *dev) __must_hold(&dev->lock)
{
	emstar_device_unlock(dev);
	cond_resched();
	emstar_device_lock(dev);
}

/**
 * emstar_device_wait() - sleep as on a condition variable
 * @dev: its lock is held, and is dropped during the sleep. Wakers hold it too, which is why a
 *	 plain waitqueue_active() is enough for them.
 * @wq: where to wait. On the device's own queue, a message wakes only one thread.
 * @state: the task state, which says what signals end the wait
 * @deadline: an absolute time, or KTIME_MAX
 *
 * Return: 0 if the caller should check its condition again, -ETIME, or -ERESTARTSYS. After
 * -ERESTARTSYS the lock has not been dropped, so the condition has not changed.
 */
int emstar_device_wait(struct emstar_device *dev, wait_queue_head_t *wq, unsigned int state,
		       ktime_t deadline) __must_hold(&dev->lock)
{
	DEFINE_WAIT(wait);
	int err = 0;

	if (signal_pending_state(state, current))
		return -ERESTARTSYS;
	if (emstar_device_update_boost(dev))
		return 0;

	if (wq == &dev->wait)
		prepare_to_wait_exclusive(wq, &wait, state);
	else
		prepare_to_wait(wq, &wait, state);
	spin_unlock(&dev->lock);

	if (deadline == KTIME_MAX)
		schedule();
	else if (!schedule_hrtimeout(&deadline, HRTIMER_MODE_ABS))
		err = -ETIME;

	finish_wait(wq, &wait);
	spin_lock(&dev->lock);
	return err;
}

/*
 * @sync says that the caller is about to sleep, so the server may as well run on this CPU.
 *
 * The key is 0, so that io_uring polls again before it reports, as epoll does. The message may have
 * been received or cancelled by then.
 */
void emstar_device_wake_server(struct emstar_device *dev, bool sync)
{
	lockdep_assert_held(&dev->lock);

	/* See emstar_device_wait(). */
	if (!waitqueue_active(&dev->wait))
		return;
	if (sync)
		__wake_up_sync_key(&dev->wait, TASK_INTERRUPTIBLE, NULL);
	else
		wake_up_interruptible(&dev->wait);
}
