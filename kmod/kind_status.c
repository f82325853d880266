// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Status devices: the server publishes whole values, and clients read the newest. This file has the
 * reading side. Publishing is in value.c.
 */
#include <linux/uio.h>

#include "client.h"
#include "copy.h"
#include "latch.h"
#include "listing.h"
#include "server.h"
#include "value.h"

#define SHARED_BYTES_MAX 32768L
#define SHARED_VALUES_MAX 8
#define SHORT_VALUE_MAX 128

struct status_device {
	struct emstar_device dev;
	/* The total size of the values that were shared with readers, and still exist */
	atomic_long_t shared_bytes;
};

struct status_reader {
	struct emstar_connection conn;
	/* Under the device's lock */
	struct emstar_cursor cursor;
	/* A bit for each view that the file has mapped */
	u8 mapped;
};

static_assert(!offsetof(struct status_device, dev) && !offsetof(struct status_reader, conn));

static struct status_reader *reader_of(struct emstar_connection *conn)
{
	return container_of(conn, struct status_reader, conn);
}

static struct emstar_cursor *cursor_of(struct emstar_connection *conn)
{
	return &reader_of(conn)->cursor;
}

static bool status_has_unread(struct emstar_connection *conn)
{
	return !conn->disconnected &&
	       emstar_cursor_has_unread(cursor_of(conn), conn->dev->views[conn->view].sequence);
}

static noinline int charge_reader(struct emstar_connection *conn, long bytes)
{
	if (conn->dev->listing)
		return emstar_account_hold_list(conn->account, bytes);
	return emstar_account_hold(conn->account, bytes);
}

/*
 * Makes the file hold @snap, or nothing if that is NULL. On success, @old gets the reference to the
 * snapshot that the file held before. The caller drops it outside the lock.
 */
static __always_inline int hold(struct emstar_connection *conn, struct emstar_snapshot *snap,
				struct emstar_snapshot **old)
{
	struct emstar_snapshot *held = cursor_of(conn)->held;
	long cost = emstar_snapshot_cost(snap) - emstar_snapshot_cost(held);

	if (cost && charge_reader(conn, cost))
		return -EDQUOT;

	*old = held;
	cursor_of(conn)->held = snap ? emstar_snapshot_get(snap) : NULL;
	cursor_of(conn)->at_eof = false;
	return 0;
}

/*
 * Returns true if a reader may hold the server's own snapshot, and false if it must make a copy. A
 * snapshot is charged to the server's cgroup for as long as a file or a read holds it. Sharing is
 * limited so that readers cannot fill that cgroup with old values.
 */
static bool try_share(struct emstar_device *dev, struct emstar_snapshot *snap)
{
	struct status_device *status = container_of(dev, struct status_device, dev);
	long cost = emstar_snapshot_cost(snap);

	if (snap->shared_bytes)
		return true;
	if (atomic_long_read(&status->shared_bytes) >
	    max(SHARED_BYTES_MAX, SHARED_VALUES_MAX * cost))
		return false;

	snap->shared_bytes = &status->shared_bytes;
	atomic_long_add(cost, snap->shared_bytes);
	return true;
}

static bool holds_newest(struct emstar_connection *conn)
{
	const struct emstar_snapshot *snap = conn->dev->views[conn->view].snap;

	return snap && cursor_of(conn)->held && cursor_of(conn)->held->sequence == snap->sequence;
}

static struct emstar_snapshot *render_list(struct emstar_connection *conn)
	__must_hold(&conn->dev->lock)
{
	struct emstar_snapshot *held = cursor_of(conn)->held;

	return emstar_listing_render(conn, held ? held->len : 0);
}

/* Makes the file hold the newest value. Drops the lock to copy a value or render a list. */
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
		own = render_list(conn);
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

static __always_inline enum emstar_step next_step(struct emstar_connection *conn,
						  struct emstar_read *read)
{
	if (conn->disconnected)
		return EMSTAR_STEP_GONE;
	return emstar_cursor_step(cursor_of(conn), read, conn->dev->views[conn->view].sequence,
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
		snap = emstar_snapshot_get(cursor_of(conn)->held);
		read->is_repeat = cursor_of(conn)->finished == snap->sequence &&
				  !cursor_of(conn)->at_eof;
		spin_unlock(&dev->lock);
		return snap;
	}
	err = step_to_value(conn, read, &old);
	snap = err ? ERR_PTR(err) : emstar_snapshot_get(cursor_of(conn)->held);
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
	emstar_cursor_advance(cursor_of(conn), snap, read, copied);

	/*
	 * An edge-triggered reader stops at end of file, and has already consumed the wake-up for
	 * the next value or for the device's end. Wake it again.
	 */
	if (conn->ended || (!copied && status_has_unread(conn)))
		emstar_connection_wake(conn, EMSTAR_POLLIN | EPOLLHUP);
	spin_unlock(&conn->dev->lock);
}

static ssize_t status_read(struct kiocb *iocb, struct iov_iter *to)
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
		/* After an error the VFS keeps the old offset, which was in the previous value. */
		WRITE_ONCE(iocb->ki_filp->f_pos, 0);
	}
	emstar_snapshot_put(snap);
	return copied;
}

static __always_inline int put_value(const struct emstar_snapshot *snap, void __user *data,
				     u32 size, struct emstar_ioc_fetch __user *uarg)
{
	const size_t out = offsetof(struct emstar_ioc_fetch, sequence);
	const struct emstar_ioc_fetch result = {
		.sequence = snap->sequence,
		.time = emstar_data_time_to_user(snap->time),
		.len = snap->len,
	};

	if (emstar_copy_out((u8 __user *)uarg + out, (u8 *)&result + out, sizeof(result) - out))
		return -EFAULT;
	return result.len > size ? -EMSGSIZE : emstar_copy_out(data, snap->data, result.len);
}

/*
 * Fetches a short value under one hold of the lock. The copy may not fault, so it keeps no one
 * waiting. Returns false if the caller has to take the long way.
 */
static bool fetch_short(struct emstar_connection *conn, void __user *data, u32 size,
			struct emstar_ioc_fetch __user *uarg)
{
	struct emstar_cursor *cursor = cursor_of(conn);
	struct emstar_snapshot *snap, *old = NULL;
	struct emstar_device *dev = conn->dev;
	int err = -EAGAIN;

	emstar_device_lock(dev);
	snap = dev->views[conn->view].snap;
	/* After the end, the value may have been freed. An empty one needs an end of file. */
	if (conn->ended || !snap || !snap->len || snap->len > SHORT_VALUE_MAX)
		goto unlock;
	if (cursor->held != snap && (!try_share(dev, snap) || hold(conn, snap, &old)))
		goto unlock;

	pagefault_disable();
	err = put_value(snap, data, size, uarg);
	pagefault_enable();
	if (!err) {
		cursor->at_eof = false;
		cursor->finished = snap->sequence;
	}
unlock:
	spin_unlock(&dev->lock);
	emstar_snapshot_put(old);
	return !err;
}

static noinline int fetch_any(struct emstar_connection *conn, void __user *data, u32 size,
			      struct emstar_ioc_fetch __user *uarg)
{
	struct emstar_read read = {};
	struct emstar_snapshot *snap = begin_read(conn, &read);
	int err;

	if (IS_ERR(snap))
		return PTR_ERR(snap);
	err = put_value(snap, data, size, uarg);
	if (!err)
		end_read(conn, snap, &read, snap->len);
	emstar_snapshot_put(snap);
	return err;
}

static int status_fetch(struct file *file, struct emstar_ioc_fetch __user *uarg)
{
	struct emstar_connection *conn = file->private_data;
	struct emstar_ioc_fetch arg;

	if (emstar_copy_in(&arg, uarg, sizeof(arg)))
		return -EFAULT;
	if (!conn->readable)
		return -EBADF;
	if (arg.flags || arg.reserved)
		return -EINVAL;
	if (fetch_short(conn, u64_to_user_ptr(arg.data), arg.size, uarg))
		return 0;
	return fetch_any(conn, u64_to_user_ptr(arg.data), arg.size, uarg);
}

static loff_t status_llseek(struct file *file, loff_t offset, int whence)
{
	struct emstar_connection *conn = file->private_data;
	/* A read that is not at offset 0 takes a new value only if the file holds none. */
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

/* The length of the value that a read at offset 0 would take. A list is rendered to measure it. */
static long newest_length(struct emstar_connection *conn, struct emstar_snapshot **made)
	__must_hold(&conn->dev->lock)
{
	struct emstar_snapshot *snap = conn->dev->views[conn->view].snap;

	if (snap)
		return snap->len;
	snap = render_list(conn);
	if (IS_ERR(snap))
		return PTR_ERR(snap);
	*made = snap;
	return snap->len;
}

/* The bytes that read() would give before its next end of file. The file is not changed. */
static long status_available(struct file *file)
{
	struct emstar_connection *conn = file->private_data;
	struct emstar_read read = { READ_ONCE(file->f_pos), true };
	struct emstar_snapshot *made = NULL;
	enum emstar_step step;
	long len = 0;

	emstar_device_lock(conn->dev);
	step = next_step(conn, &read);
	if (step == EMSTAR_STEP_HELD)
		len = cursor_of(conn)->held->len;
	else if (step == EMSTAR_STEP_NEWEST)
		len = newest_length(conn, &made);
	emstar_device_unlock(conn->dev);

	emstar_snapshot_put(made);
	return len < 0 ? len : max_t(loff_t, len - read.pos, 0);
}

static noinline int status_select(struct file *file, const struct emstar_ioc_select __user *uarg)
{
	struct emstar_connection *conn = file->private_data;
	int view = emstar_client_check_select(conn, uarg, emstar_value_views(conn->dev));
	struct emstar_snapshot *old = NULL;
	int err;

	if (view < 0)
		return view;

	emstar_device_lock(conn->dev);
	err = conn->ended ? -ENODEV : hold(conn, NULL, &old);
	if (!err) {
		cursor_of(conn)->finished = 0;
		conn->view = view;
		WRITE_ONCE(file->f_pos, 0);
		emstar_connection_wake(conn, EMSTAR_POLLIN);
	}
	emstar_device_unlock(conn->dev);
	emstar_snapshot_put(old);
	return err;
}

static int status_mmap(struct file *file, struct vm_area_struct *vma)
{
	struct emstar_connection *conn = file->private_data;
	int err = conn->dev->listing ? -ENODEV : emstar_client_check_mmap(vma);

	return err ?: emstar_latch_map(conn, &reader_of(conn)->mapped, vma);
}

static void status_close(struct emstar_connection *conn)
{
	struct emstar_snapshot *old = NULL;

	emstar_device_lock(conn->dev);
	emstar_latch_leave(conn, reader_of(conn)->mapped);
	hold(conn, NULL, &old);
	emstar_device_unlock(conn->dev);
	emstar_snapshot_put(old);
}

static void status_drop_unread(struct emstar_connection *conn)
{
	conn->disconnected = true;
}

static int status_check_args(struct emstar_ioc_create *arg)
{
	return arg->ring_size || arg->borrow ? -EINVAL : 0;
}

static __poll_t status_poll(struct file *file, poll_table *wait)
{
	return emstar_client_poll(file, wait, status_has_unread);
}

static long status_client_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	switch (cmd) {
	case EMSTAR_IOC_FETCH:
		return status_fetch(file, (void __user *)arg);
	case EMSTAR_IOC_SELECT:
		return status_select(file, (void __user *)arg);
	default:
		return emstar_client_ioctl(file, cmd, arg);
	}
}

static long status_server_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	switch (cmd) {
	case EMSTAR_IOC_PUBLISH:
		return emstar_value_publish(file->private_data, (void __user *)arg);
	case EMSTAR_IOC_PUBLISH_AT:
		return emstar_value_publish_at(file->private_data, (void __user *)arg);
	default:
		return emstar_server_ioctl(file, cmd, arg);
	}
}

static const struct file_operations server_fops = {
	EMSTAR_SERVER_FOPS,
	.unlocked_ioctl = status_server_ioctl,
};

static const struct file_operations client_fops = {
	EMSTAR_CLIENT_FOPS,
	/* What differs between the kinds */
	.open = emstar_client_open_file,
	.read_iter = status_read,
	.llseek = status_llseek,
	.poll = status_poll,
	.mmap = status_mmap,
	.unlocked_ioctl = status_client_ioctl,
};

const struct emstar_kind emstar_status_kind = {
	.id = EMSTAR_KIND_STATUS,
	.name = "status",
	.device_size = sizeof(struct status_device),
	.connection_size = sizeof(struct status_reader),
	.size_limit = EMSTAR_SIZE_MAX,
	.server_fops = &server_fops,
	.client_fops = &client_fops,
	.check_args = status_check_args,
	.init_storage = emstar_value_init,
	.free_storage = emstar_value_free,
	.available = status_available,
	.close = status_close,
	.describe = emstar_value_describe,
	.has_unread = status_has_unread,
	.drop_unread = status_drop_unread,
	.end = emstar_latch_end,
};
