// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <linux/uio.h>

#include "copy.h"
#include "kind_status.h"
#include "listing.h"
#include "modification.h"
#include "trace.h"
#include "watchers.h"

#define SHARED_BYTES_MAX 32768L
#define SHARED_VALUES_MAX 8

static_assert(BIT(EMSTAR_VIEW_TEXT) == EMSTAR_VALUE_TEXT);
static_assert(BIT(EMSTAR_VIEW_BINARY) == EMSTAR_VALUE_BINARY);

static u32 all_views(const struct emstar_device *dev)
{
	return EMSTAR_VALUE_TEXT | (dev->type[0] ? EMSTAR_VALUE_BINARY : 0);
}

static int check_value(const struct emstar_device *dev, const struct emstar_ioc_value *value)
{
	if (value->views & ~all_views(dev) || value->reserved)
		return -EINVAL;
	if (!(value->views & EMSTAR_VALUE_TEXT) && (value->text || value->text_len))
		return -EINVAL;
	if (!(value->views & EMSTAR_VALUE_BINARY) && (value->binary || value->binary_len))
		return -EINVAL;
	return max(value->text_len, value->binary_len) > dev->max_size ? -EMSGSIZE : 0;
}

/* Exchanges @snaps for those that they replace. Only the current value is the server's to pay. */
static int install(struct emstar_device *dev, struct emstar_snapshot **snaps, u32 views)
{
	long cost = 0;
	int view;

	lockdep_assert_held(&dev->lock);

	if (dev->ended)
		return -ENODEV;
	for (view = 0; view < EMSTAR_NR_VIEWS; view++) {
		if (snaps[view])
			cost += emstar_snapshot_cost(snaps[view]) -
				emstar_snapshot_cost(dev->views[view].snap);
	}
	if (cost && emstar_account_serve(dev->account, cost))
		return -EDQUOT;
	dev->charged += cost;

	dev->updates++;
	dev->updated = ktime_get();
	for (view = 0; view < EMSTAR_NR_VIEWS; view++) {
		struct emstar_value *value = &dev->views[view];

		if (!snaps[view])
			continue;
		swap(value->snap, snaps[view]);
		value->sequence = dev->updates;
		value->time = dev->updated;
		value->snap->sequence = dev->updates;
		value->snap->time = dev->updated;
		trace_emstar_publish(dev, view, value->snap->len);
	}
	if (!list_empty(&dev->watchers))
		emstar_watchers_wake(dev, views);
	emstar_modification_note(dev, dev->updated);
	return 0;
}

static int publish(struct emstar_device *dev, const struct emstar_ioc_value *value, u32 views)
{
	const u64 data[] = { value->text, value->binary };
	const u32 len[] = { value->text_len, value->binary_len };
	struct emstar_snapshot *snaps[EMSTAR_NR_VIEWS] = {};
	int view, err = check_value(dev, value);

	for (view = 0; view < EMSTAR_NR_VIEWS && !err; view++) {
		if (views & BIT(view))
			snaps[view] = emstar_snapshot_from_user(data[view], len[view]);
		err = PTR_ERR_OR_ZERO(snaps[view]);
	}
	if (!err) {
		emstar_device_lock(dev);
		err = install(dev, snaps, views);
		emstar_device_unlock(dev);
	}
	for (view = 0; view < EMSTAR_NR_VIEWS; view++) {
		if (!IS_ERR(snaps[view]))
			emstar_snapshot_put(snaps[view]);
	}
	return err;
}

/* Sets the first value, or a request device's usage text. */
int emstar_status_init(struct emstar_device *dev, const struct emstar_ioc_value *value)
{
	return publish(dev, value, all_views(dev));
}

int emstar_status_publish(struct emstar_device *dev, const struct emstar_ioc_value __user *uarg)
{
	struct emstar_ioc_value value;

	if (copy_from_user(&value, uarg, sizeof(value)))
		return -EFAULT;
	return value.views ? publish(dev, &value, value.views) : -EINVAL;
}

static noinline int charge_reader(struct emstar_connection *conn, long bytes)
{
	if (conn->dev->listing)
		return emstar_account_hold_list(conn->account, bytes);
	return emstar_account_hold(conn->account, bytes);
}

/*
 * Makes the file hold @snap, or nothing. On success @old has the reference on what the file held
 * before, to be dropped outside the lock.
 */
static int hold(struct emstar_connection *conn, struct emstar_snapshot *snap,
		struct emstar_snapshot **old)
{
	struct emstar_snapshot *held = conn->cursor.held;
	long cost = emstar_snapshot_cost(snap) - emstar_snapshot_cost(held);

	if (cost && charge_reader(conn, cost))
		return -EDQUOT;

	*old = held;
	conn->cursor.held = snap ? emstar_snapshot_get(snap) : NULL;
	conn->cursor.at_eof = false;
	return 0;
}

/*
 * A value stays in the server's cgroup for as long as a file or a read holds it. So that readers
 * cannot fill that cgroup with old values, a device lends only so much, and others make copies.
 */
static bool try_share(struct emstar_device *dev, struct emstar_snapshot *snap)
{
	long cost = emstar_snapshot_cost(snap);

	if (snap->shared_bytes)
		return true;
	if (atomic_long_read(&dev->shared_bytes) > max(SHARED_BYTES_MAX, SHARED_VALUES_MAX * cost))
		return false;

	snap->shared_bytes = &dev->shared_bytes;
	atomic_long_add(cost, snap->shared_bytes);
	return true;
}

static bool holds_newest(const struct emstar_connection *conn)
{
	const struct emstar_snapshot *snap = conn->dev->views[conn->view].snap;

	return snap && conn->cursor.held && conn->cursor.held->sequence == snap->sequence;
}

/* The lock is dropped if the reader has to make a value of its own. */
static int hold_newest(struct emstar_connection *conn, struct emstar_snapshot **old)
	__must_hold(&conn->dev->lock)
{
	struct emstar_device *dev = conn->dev;
	struct emstar_snapshot *own, *snap = dev->views[conn->view].snap;
	u8 view = conn->view;
	int err;

	if (snap && try_share(dev, snap))
		return hold(conn, snap, old);

	if (dev->listing) {
		own = emstar_listing_render(conn);
	} else {
		emstar_snapshot_get(snap);
		emstar_device_unlock(dev);
		own = emstar_snapshot_copy(snap);
		emstar_snapshot_put(snap);
		emstar_device_lock(dev);
	}
	if (IS_ERR(own))
		return PTR_ERR(own);

	/* Another thread may have chosen another view meanwhile. */
	err = view == conn->view ? hold(conn, own, old) : -EBUSY;
	if (err)
		*old = own;
	else
		refcount_dec(&own->refs);
	return err;
}

static __always_inline enum emstar_step next_step(const struct emstar_connection *conn,
						  struct emstar_read *read)
{
	if (conn->disconnected)
		return EMSTAR_STEP_GONE;
	return emstar_cursor_step(&conn->cursor, read, conn->dev->views[conn->view].sequence,
				  conn->ended);
}

/* Makes the file hold the value from which to serve @read. @old is as for hold(). */
static int step_to_value(struct emstar_connection *conn, struct emstar_read *read,
			 struct emstar_snapshot **old) __must_hold(&conn->dev->lock)
{
	enum emstar_step step = next_step(conn, read);

	if (step == EMSTAR_STEP_GONE)
		return -ENODEV;
	return step == EMSTAR_STEP_NEWEST && !holds_newest(conn) ? hold_newest(conn, old) : 0;
}

/* Returns, with a reference, the snapshot from which to serve @read. */
static __always_inline struct emstar_snapshot *begin_read(struct emstar_connection *conn,
							  struct emstar_read *read)
{
	struct emstar_snapshot *snap, *old = NULL;
	struct emstar_device *dev = conn->dev;
	int err;

	emstar_device_lock(dev);
	if (likely(!read->pos && !conn->ended && holds_newest(conn))) {
		snap = emstar_snapshot_get(conn->cursor.held);
		read->is_repeat = conn->cursor.finished == snap->sequence && !conn->cursor.at_eof;
		spin_unlock(&dev->lock);
		return snap;
	}
	err = step_to_value(conn, read, &old);
	snap = err ? ERR_PTR(err) : emstar_snapshot_get(conn->cursor.held);
	spin_unlock(&dev->lock);

	emstar_snapshot_put(old);
	return snap;
}

static __always_inline void end_read(struct emstar_connection *conn, struct emstar_snapshot *snap,
				     const struct emstar_read *read, size_t copied)
{
	if (read->is_repeat && copied)
		return;

	emstar_device_lock(conn->dev);
	emstar_cursor_advance(&conn->cursor, snap, read, copied);

	/* An edge-triggered reader stops here, and has used up the wake-up for what comes next. */
	if (conn->ended ||
	    (!copied &&
	     emstar_cursor_has_unread(&conn->cursor, conn->dev->views[conn->view].sequence)))
		emstar_connection_wake(conn, EMSTAR_POLLIN | EPOLLHUP);
	spin_unlock(&conn->dev->lock);
}

ssize_t emstar_status_read(struct kiocb *iocb, struct iov_iter *to)
{
	struct emstar_connection *conn = iocb->ki_filp->private_data;
	struct emstar_read read = { iocb->ki_pos, iocb->ki_pos == READ_ONCE(iocb->ki_filp->f_pos) };
	struct emstar_snapshot *snap;
	ssize_t copied = 0;

	if (!iov_iter_count(to))
		return 0;
	if (read.pos < 0)
		return -EINVAL;

	snap = begin_read(conn, &read);
	if (IS_ERR(snap))
		return PTR_ERR(snap);

	if (read.pos < snap->len)
		copied = copy_to_iter(snap->data + read.pos, snap->len - read.pos, to) ?: -EFAULT;
	if (copied >= 0) {
		end_read(conn, snap, &read, copied);
		iocb->ki_pos = read.pos + copied;
	} else if (read.pos != iocb->ki_pos) {
		/* The VFS keeps the old offset after an error, but it was in the last value. */
		WRITE_ONCE(iocb->ki_filp->f_pos, 0);
	}
	emstar_snapshot_put(snap);
	return copied;
}

int emstar_status_fetch(struct file *file, struct emstar_ioc_fetch __user *uarg)
{
	const size_t out = offsetof(struct emstar_ioc_fetch, sequence);
	struct emstar_connection *conn = file->private_data;
	struct emstar_read read = {};
	struct emstar_ioc_fetch arg;
	struct emstar_snapshot *snap;
	int err;

	if (emstar_copy_in(&arg, uarg, sizeof(arg)))
		return -EFAULT;
	if (!conn->readable)
		return -EBADF;
	if (arg.flags || arg.reserved)
		return -EINVAL;

	snap = begin_read(conn, &read);
	if (IS_ERR(snap))
		return PTR_ERR(snap);

	arg.sequence = snap->sequence;
	arg.time = emstar_time_to_user(snap->time);
	arg.len = snap->len;
	if (snap->len > arg.size)
		err = -EMSGSIZE;
	else
		err = emstar_copy_out(u64_to_user_ptr(arg.data), snap->data, snap->len);
	if (emstar_copy_out((u8 __user *)uarg + out, (u8 *)&arg + out, sizeof(arg) - out))
		err = -EFAULT;
	if (!err)
		end_read(conn, snap, &read, snap->len);
	emstar_snapshot_put(snap);
	return err;
}

loff_t emstar_status_llseek(struct file *file, loff_t offset, int whence)
{
	struct emstar_connection *conn = file->private_data;
	/* Not at offset 0, so it takes a value only if the file holds none. */
	struct emstar_read read = { .pos = 1 };
	struct emstar_snapshot *snap;
	u32 len = 0;

	if (whence > SEEK_END)
		return -EINVAL;
	if (whence == SEEK_END && conn->readable) {
		snap = begin_read(conn, &read);
		if (IS_ERR(snap))
			return PTR_ERR(snap);
		len = snap->len;
		emstar_snapshot_put(snap);
	}
	return generic_file_llseek_size(file, offset, whence, INT_MAX, len);
}

/* The length of the value that a read at offset 0 would take. A list has to be made for that. */
static long newest_length(struct emstar_connection *conn, struct emstar_snapshot **made)
	__must_hold(&conn->dev->lock)
{
	struct emstar_snapshot *snap = conn->dev->views[conn->view].snap;

	if (snap)
		return snap->len;
	snap = emstar_listing_render(conn);
	if (IS_ERR(snap))
		return PTR_ERR(snap);
	*made = snap;
	return snap->len;
}

/* What read() would give before its next end of file. The file does not move. */
long emstar_status_available(struct file *file)
{
	struct emstar_connection *conn = file->private_data;
	struct emstar_read read = { READ_ONCE(file->f_pos), true };
	struct emstar_snapshot *made = NULL;
	enum emstar_step step;
	long len = 0;

	emstar_device_lock(conn->dev);
	step = next_step(conn, &read);
	if (step == EMSTAR_STEP_HELD)
		len = conn->cursor.held->len;
	else if (step == EMSTAR_STEP_NEWEST)
		len = newest_length(conn, &made);
	emstar_device_unlock(conn->dev);

	emstar_snapshot_put(made);
	return len < 0 ? len : max_t(loff_t, len - read.pos, 0);
}

int emstar_status_select(struct file *file, u32 view)
{
	struct emstar_connection *conn = file->private_data;
	struct emstar_snapshot *old = NULL;
	int err;

	emstar_device_lock(conn->dev);
	err = conn->ended ? -ENODEV : hold(conn, NULL, &old);
	if (!err) {
		conn->cursor.finished = 0;
		conn->view = view;
		WRITE_ONCE(file->f_pos, 0);
		emstar_connection_wake(conn, EMSTAR_POLLIN);
	}
	emstar_device_unlock(conn->dev);
	emstar_snapshot_put(old);
	return err;
}

void emstar_status_close(struct emstar_connection *conn)
{
	struct emstar_snapshot *old = NULL;

	emstar_device_lock(conn->dev);
	hold(conn, NULL, &old);
	emstar_device_unlock(conn->dev);
	emstar_snapshot_put(old);
}
