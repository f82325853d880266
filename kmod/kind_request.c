// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Request devices. read() gives the reply to the file's last write(), or the usage text before the
 * first one. Every kind of device takes requests: sending them is in write.c and call.c.
 */
#include <linux/uio.h>

#include "client.h"
#include "request.h"
#include "server.h"
#include "value.h"
#include "write.h"

/*
 * The text that read() gives now: the reply, or else the usage text. It never changes, and is valid
 * as long as its request or snapshot.
 */
static const u8 *readable_text(struct emstar_connection *conn, u32 *len)
{
	struct emstar_snapshot *usage = conn->dev->views[EMSTAR_VIEW_TEXT].snap;
	struct emstar_request *req = conn->last_write.req;

	*len = req ? req->reply.len : usage->len;
	return req ? emstar_payload_data(&req->reply) : (u8 *)usage->data;
}

static ssize_t read_text(struct emstar_connection *conn, struct iov_iter *to)
	__must_hold(&conn->dev->lock)
{
	struct emstar_last_write *last = &conn->last_write;
	struct emstar_request *req = last->req;
	struct emstar_snapshot *usage = NULL;
	loff_t pos = last->pos;
	ssize_t copied = 0;
	const u8 *text;
	u32 len;

	if (conn->ended && !last->before_eof)
		return -ENODEV;

	text = readable_text(conn, &len);
	if (req)
		emstar_request_get(req);
	if (pos < len) {
		if (!req)
			usage = emstar_snapshot_get(conn->dev->views[EMSTAR_VIEW_TEXT].snap);
		emstar_device_unlock(conn->dev);
		copied = copy_to_iter(text + pos, len - pos, to) ?: -EFAULT;
		emstar_snapshot_put(usage);
		emstar_device_lock(conn->dev);
	}

	if (copied >= 0 && last->req == req) {
		last->pos = pos + copied;
		last->before_eof &= copied > 0;
		last->unread &= last->pos < len;
		if (conn->ended)
			emstar_connection_wake(conn, EPOLLHUP);
	}
	if (req)
		emstar_request_put_locked(req);
	return copied;
}

static ssize_t request_read(struct kiocb *iocb, struct iov_iter *to)
{
	struct emstar_connection *conn = iocb->ki_filp->private_data;
	struct emstar_dependency waiter_edge = {};
	ssize_t ret;

	if (!iov_iter_count(to))
		return 0;

	ret = emstar_write_lock_answered(conn, emstar_iocb_nowait(iocb), &waiter_edge) ?:
		      emstar_write_report_error(conn);
	if (!ret)
		ret = read_text(conn, to);
	emstar_device_unlock(conn->dev);
	emstar_dependency_remove(&waiter_edge);
	return ret;
}

static long request_available(struct file *file)
{
	struct emstar_connection *conn = file->private_data;
	u32 len = 0;
	long left;

	emstar_device_lock(conn->dev);
	if (!emstar_write_is_pending(conn) && (!conn->ended || conn->last_write.before_eof))
		readable_text(conn, &len);
	left = len - conn->last_write.pos;
	emstar_device_unlock(conn->dev);
	return max(left, 0L);
}

/* Shells and buffered readers take more than they need, and seek back. */
static loff_t request_llseek(struct file *file, loff_t offset, int whence)
{
	struct emstar_connection *conn = file->private_data;
	u32 len = 0;

	if (whence > SEEK_END || offset > INT_MAX || offset < INT_MIN)
		return -EINVAL;

	emstar_device_lock(conn->dev);
	if (conn->last_write.req || !conn->ended)
		readable_text(conn, &len);
	if (whence != SEEK_SET)
		offset += whence == SEEK_CUR ? conn->last_write.pos : len;
	if (offset >= 0 && offset <= INT_MAX)
		conn->last_write.pos = offset;
	else
		offset = -EINVAL;
	emstar_device_unlock(conn->dev);
	return offset;
}

static bool request_has_unread(struct emstar_connection *conn)
{
	return conn->last_write.unread && !emstar_write_is_pending(conn);
}

static __poll_t request_poll(struct file *file, poll_table *wait)
{
	return emstar_client_poll(file, wait, request_has_unread);
}

static int request_check_args(struct emstar_ioc_create *arg)
{
	if (arg->flags & EMSTAR_DEVICE_PASSIVE || arg->type[0] || arg->ring_size || arg->time ||
	    arg->borrow)
		return -EINVAL;
	arg->flags |= EMSTAR_DEVICE_WRITABLE;
	return 0;
}

/* The usage text is stored as the text value, but .devices does not count it as an update. */
static int request_init_storage(struct emstar_device *dev, const struct emstar_ioc_create *arg)
{
	int err = emstar_value_init(dev, arg);

	dev->updates = 0;
	dev->updated = 0;
	return err;
}

static const struct file_operations server_fops = {
	EMSTAR_SERVER_FOPS,
	.unlocked_ioctl = emstar_server_ioctl,
};

static const struct file_operations client_fops = {
	EMSTAR_CLIENT_FOPS,
	/* What differs between the kinds */
	.open = emstar_client_open_no_pread,
	.read_iter = request_read,
	.llseek = request_llseek,
	.poll = request_poll,
	.unlocked_ioctl = emstar_client_ioctl,
};

const struct emstar_kind emstar_request_kind = {
	.id = EMSTAR_KIND_REQUEST,
	.name = "request",
	.device_size = sizeof(struct emstar_device),
	.connection_size = sizeof(struct emstar_connection),
	.size_limit = EMSTAR_SIZE_MAX,
	.has_replies = true,
	.server_fops = &server_fops,
	.client_fops = &client_fops,
	.check_args = request_check_args,
	.init_storage = request_init_storage,
	.free_storage = emstar_value_free,
	.available = request_available,
	.describe = emstar_value_describe,
	.has_unread = request_has_unread,
};
