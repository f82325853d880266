// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Opening, ending and closing a connection; its poll mask; and waking those who wait on it. */
#include <linux/cred.h>
#include <linux/memcontrol.h>
#include <linux/slab.h>

#include "connection.h"
#include "inherit.h"
#include "list_change.h"
#include "refusal.h"
#include "request.h"

/* Connections have their own cache, because kmalloc() would round their size up by a quarter. */
static struct kmem_cache *cache;

/* @size includes the state that a kind of device keeps after the connection. */
int __init emstar_connections_init(size_t size)
{
	cache = kmem_cache_create("emstar_connection", size, __alignof__(struct emstar_connection),
				  SLAB_ACCOUNT, NULL);
	return cache ? 0 : -ENOMEM;
}

void emstar_connections_exit(void)
{
	kmem_cache_destroy(cache);
}

/* Never sleeps, and never touches the device. */
void emstar_connection_put(struct emstar_connection *conn)
{
	if (!refcount_dec_and_test(&conn->refs))
		return;
	emstar_process_put(conn->opener);
	mem_cgroup_put(conn->memcg);
	put_cred(conn->cred);
	kmem_cache_free(cache, conn);
}

static struct emstar_connection *connection_alloc(struct emstar_device *dev, struct file *file)
{
	struct emstar_connection *conn = kmem_cache_zalloc(cache, GFP_KERNEL);

	if (!conn)
		return NULL;

	refcount_set(&conn->refs, 1);
	conn->readable = file->f_mode & FMODE_READ;
	conn->writable = file->f_mode & FMODE_WRITE;
	conn->dev = dev;
	conn->cred = get_cred(file->f_cred);
	conn->memcg = get_mem_cgroup_from_mm(current->mm);
	conn->connect_notice.type = EMSTAR_MESSAGE_CONNECT;
	conn->connect_notice.priority = emstar_task_priority(current);
	conn->disconnect_notice.type = EMSTAR_MESSAGE_DISCONNECT;
	init_waitqueue_head(&conn->wait);
	INIT_LIST_HEAD(&conn->in_watchers);
	INIT_LIST_HEAD(&conn->requests);
	INIT_LIST_HEAD(&conn->completions);
	emstar_subqueue_init(&conn->subqueue);

	conn->opener = emstar_process_get_current();
	conn->account = emstar_account_current(dev->mount);
	if (!conn->opener || !conn->account) {
		emstar_connection_put(conn);
		return NULL;
	}
	return conn;
}

static void notify_server(struct emstar_connection *conn, struct emstar_item *notice)
{
	emstar_connection_get(conn);
	emstar_queue_add(&conn->dev->queue, &conn->subqueue, notice);
	emstar_device_wake_server(conn->dev, false);
}

/* Makes sure that the next owner of a vacant device is told of the connection. */
void emstar_connection_announce_again(struct emstar_connection *conn)
{
	if (conn->connect_notice.subqueue)
		return;
	conn->taken_over = true;
	emstar_connection_get(conn);
	emstar_queue_add_first(&conn->dev->queue, &conn->subqueue, &conn->connect_notice);
}

static void touch_lists(struct emstar_device *dev)
{
	emstar_list_touch(dev, EMSTAR_LIST_DEVICES);
	emstar_list_touch(dev, EMSTAR_LIST_CONNECTIONS);
}

static int attach(struct emstar_connection *conn)
{
	struct emstar_device *dev = conn->dev;

	lockdep_assert_held(&dev->lock);

	if (dev->ended)
		return -ENODEV;

	conn->id = ++dev->last_connection;
	list_add_tail(&conn->in_device, &dev->connections);
	dev->nr_connections++;
	if (dev->kind->attach)
		dev->kind->attach(conn);
	if (dev->flags & EMSTAR_DEVICE_CONNECTIONS)
		notify_server(conn, &conn->connect_notice);
	touch_lists(dev);
	return 0;
}

/*
 * A reader asks to be passive with a flag of open(), and not with an ioctl that opens the device
 * for it. So the VFS has made every check that it makes for any open.
 */
static bool is_passive(const struct emstar_device *dev, const struct file *file)
{
	if (file->f_mode & FMODE_WRITE)
		return false;
	return dev->flags & EMSTAR_DEVICE_PASSIVE ||
	       (file->f_flags & (O_ACCMODE | O_SYNC)) == EMSTAR_O_PASSIVE;
}

struct emstar_connection *emstar_connection_open(struct emstar_device *dev, struct file *file)
{
	struct emstar_connection *conn;
	int err = 0;

	if (file->f_mode & FMODE_WRITE && !(dev->flags & EMSTAR_DEVICE_WRITABLE))
		return ERR_PTR(-EACCES);

	conn = connection_alloc(dev, file);
	if (!conn)
		return ERR_PTR(-ENOMEM);

	if (!is_passive(dev, file))
		err = emstar_dependency_add(&conn->dependency, dev, conn->writable);
	if (!err) {
		emstar_device_lock(dev);
		err = attach(conn);
		emstar_device_unlock(dev);
	}
	if (err) {
		emstar_dependency_remove(&conn->dependency);
		emstar_connection_put(conn);
		return ERR_PTR(err);
	}
	if (conn->readable)
		emstar_refusals_resolve(dev, EMSTAR_TO_READ);
	return conn;
}

static void stop_reading(struct emstar_connection *conn)
{
	list_del_init(&conn->in_watchers);
	if (conn->readable && conn->dev->kind->detach)
		conn->dev->kind->detach(conn);
}

/*
 * Ends the connection's requests, and takes it off its device. The edge is cut first, so that a
 * process that is woken here can at once connect in the opposite direction.
 */
void emstar_connection_end(struct emstar_connection *conn)
{
	struct emstar_device *dev = conn->dev;
	struct emstar_request *req, *next;

	lockdep_assert_held(&dev->lock);

	if (!conn->lingering)
		emstar_dependency_cut(&conn->dependency);
	conn->ended = true;
	conn->lingering = false;
	list_for_each_entry_safe(req, next, &conn->requests, node) {
		if (req->state != EMSTAR_FINISHED)
			emstar_request_abort(req, ENODEV, ECONNRESET);
	}

	list_del(&conn->in_device);
	dev->nr_connections--;
	stop_reading(conn);

	/*
	 * If the connect notice is still queued, the server gets neither notice. So many opens and
	 * closes leave nothing in the queue of a stopped server.
	 */
	if (conn->connect_notice.subqueue) {
		emstar_queue_remove(&dev->queue, &conn->connect_notice);
		refcount_dec(&conn->refs);
	} else if (dev->flags & EMSTAR_DEVICE_CONNECTIONS && !dev->ended) {
		notify_server(conn, &conn->disconnect_notice);
	}

	touch_lists(dev);
	emstar_connection_wake(conn, 0);
}

/*
 * The errno to keep for a failed write when another write begins. It is reported after the later
 * write, so it must not be one that says "safe to send again".
 */
static int earlier_errno(const struct emstar_request *req)
{
	return req->outcome & EMSTAR_OUTCOME_DELIVERED ? emstar_request_errno(req) : -EIO;
}

/* Drops the file's last write, and makes @req the new one. @req may be NULL. */
void emstar_connection_set_last_write(struct emstar_connection *conn, struct emstar_request *req)
{
	struct emstar_last_write *last = &conn->last_write;

	if (last->async && !last->earlier_error && emstar_write_has_unreported_error(conn))
		last->earlier_error = earlier_errno(last->req);
	if (last->req)
		emstar_request_put_locked(last->req);

	last->req = req ? emstar_request_get(req) : NULL;
	last->pos = 0;
	last->error_unreported = req;
	last->unread = req;
	last->before_eof = req;
	last->async = false;
}

void emstar_connection_disconnect(struct emstar_connection *conn)
{
	emstar_device_lock(conn->dev);
	/* A writer that disconnects gives up its unanswered write, so close() reports nothing. */
	if (emstar_write_is_pending(conn) && emstar_write_is_own(conn))
		conn->last_write.async = false;
	if (!conn->ended)
		emstar_connection_end(conn);
	conn->disconnected = true;
	emstar_connection_wake(conn, 0);
	emstar_device_unlock(conn->dev);
}

/*
 * Handles the close of a file whose non-blocking write is unanswered. That write has returned
 * success, so it must still reach the server. The connection stays attached, kept by the request's
 * reference, until emstar_request_finish() ends it. No one waits for the answer, so the edges are
 * cut now, and the request loses its priority.
 *
 * Returns the write's own edge, or NULL. The caller frees it, because the deadline thread may be
 * the one that frees the request, and that thread must not wait for the graph lock.
 */
static struct emstar_dependency *linger(struct emstar_connection *conn)
{
	struct emstar_request *req, *next, *write = conn->last_write.req;
	struct emstar_dependency *sender_edge = write->sender_edge;

	emstar_dependency_cut(&conn->dependency);
	emstar_dependency_cut(sender_edge);
	write->sender_edge = NULL;
	emstar_inherit_withdraw(write);
	list_for_each_entry_safe(req, next, &conn->requests, node) {
		if (req != write && req->state != EMSTAR_FINISHED)
			emstar_request_abort(req, ENODEV, ECONNRESET);
	}

	stop_reading(conn);
	conn->readable = false;
	conn->lingering = true;
	touch_lists(conn->dev);
	return sender_edge;
}

/*
 * Frees everything that needs the device or may sleep, and then drops the file's reference. So
 * emstar_connection_put() has to do neither.
 */
void emstar_connection_close(struct emstar_connection *conn)
{
	struct emstar_device *dev = conn->dev;
	struct emstar_dependency *sender_edge = NULL;
	struct emstar_request *req, *next;

	emstar_device_lock(dev);
	if (emstar_write_is_pending(conn))
		sender_edge = linger(conn);
	else if (!conn->ended)
		emstar_connection_end(conn);
	conn->disconnected = true;
	list_splice_init(&conn->completions, &conn->requests);
	list_for_each_entry_safe(req, next, &conn->requests, node) {
		if (req->state == EMSTAR_FINISHED)
			emstar_request_retire(req);
	}
	emstar_connection_set_last_write(conn, NULL);
	emstar_device_unlock(dev);

	if (dev->kind->close)
		dev->kind->close(conn);
	if (conn->pinned) {
		emstar_account_release(conn->account, conn->pinned);
		emstar_device_unpin(dev);
	}
	emstar_dependency_free(sender_edge);
	emstar_dependency_remove(&conn->dependency);
	emstar_connection_put(conn);
}

/* Whether a request of @len bytes fits in flight. If not, the file is woken when room is freed. */
bool emstar_connection_has_room(struct emstar_connection *conn, u32 len)
{
	if (conn->flight_requests < EMSTAR_FLIGHT_REQUESTS &&
	    conn->flight_bytes + len <= EMSTAR_FLIGHT_BYTES)
		return true;
	conn->room_wanted = true;
	return false;
}

/*
 * Ends a connection because its device has ended. The server stops paying for the device's storage,
 * so a reader with unread data pins the storage and pays for it. A reader that has too little quota
 * loses that data.
 */
void emstar_connection_end_with_device(struct emstar_connection *conn)
{
	struct emstar_device *dev = conn->dev;

	if (dev->kind->drop_unread && conn->readable && dev->kind->has_unread(conn)) {
		if (!emstar_account_hold(conn->account, dev->charged)) {
			conn->pinned = dev->charged;
			refcount_inc(&dev->pins);
		} else {
			dev->kind->drop_unread(conn);
		}
	}
	emstar_connection_end(conn);
}

/* The file's poll mask. @unread is the result of the kind's has_unread(). */
__poll_t emstar_connection_events(struct emstar_connection *conn, bool unread)
{
	struct emstar_device *dev = conn->dev;
	bool reads_replies = conn->readable && dev->kind->has_replies;
	__poll_t events = 0;

	lockdep_assert_held(&dev->lock);

	unread &= conn->readable;
	if (unread && !conn->full)
		events |= EMSTAR_POLLIN;
	if (!list_empty(&conn->completions))
		events |= EPOLLPRI | (reads_replies || !conn->readable ? EMSTAR_POLLIN : 0);

	if (conn->ended)
		events |= EPOLLRDHUP | (events || unread ? 0 : EPOLLHUP);
	else if (conn->writable && !emstar_write_is_pending(conn) &&
		 emstar_connection_has_room(conn, dev->max_size))
		events |= EMSTAR_POLLOUT;

	if (!reads_replies && emstar_write_has_unreported_error(conn))
		events |= EPOLLERR;
	return events;
}

/*
 * Wakes the threads that sleep on the file, and the pollers of those @events that are true now.
 * io_uring trusts the wake-up's key without polling again, so the key must be accurate.
 *
 * With a key of 0, every poller polls again. EPOLLPRI needs that, because io_uring ignores it in a
 * key. EPOLLHUP needs it so that it never comes without EPOLLRDHUP.
 */
void emstar_connection_wake(struct emstar_connection *conn, __poll_t events)
{
	bool unread;

	/* See emstar_device_wait(). */
	if (!waitqueue_active(&conn->wait))
		return;

	if (events & (EPOLLPRI | EPOLLHUP))
		events = 0;
	unread = events & EMSTAR_POLLIN && conn->dev->kind->has_unread(conn);
	events &= emstar_connection_events(conn, unread);
	__wake_up(&conn->wait, TASK_INTERRUPTIBLE, conn->ended ? 0 : 1, poll_to_key(events));
}

/**
 * emstar_connection_await() - wait for an answer, as emstar_device_wait() does
 * @conn: the connection
 * @waiter_edge: zeroed before the first call. If the current process did not open @conn, this
 *		 becomes its edge to the device. The caller removes it when it has finished waiting
 *		 and has unlocked.
 *
 * Return: 0 if the caller should check its condition again, or an error.
 */
int emstar_connection_await(struct emstar_connection *conn, struct emstar_dependency *waiter_edge)
	__must_hold(&conn->dev->lock)
{
	struct emstar_device *dev = conn->dev;
	int err;

	if (waiter_edge->process || emstar_process_is_current(conn->opener))
		return emstar_device_wait(dev, &conn->wait, TASK_INTERRUPTIBLE, KTIME_MAX);

	emstar_device_unlock(dev);
	err = emstar_dependency_add(waiter_edge, dev, true);
	emstar_device_lock(dev);
	return err;
}
