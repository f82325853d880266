// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <linux/uio.h>

#include "request.h"
#include "write.h"

bool emstar_write_has_unread_reply(const struct emstar_connection *conn)
{
	return conn->last_write.unread && !emstar_write_is_pending(conn);
}

/* Gives the errno of a finished exchange, once. A failure with no text leaves nothing to read. */
static int report_error(struct emstar_connection *conn)
{
	struct emstar_last_write *last = &conn->last_write;

	if (!emstar_write_has_unreported_error(conn))
		return 0;

	last->error_unreported = false;
	if (!last->req->reply.len) {
		last->unread = false;
		last->before_eof = false;
		if (conn->ended)
			emstar_connection_wake(conn, EPOLLHUP);
	}
	return emstar_request_errno(last->req);
}

static int report_earlier_error(struct emstar_connection *conn)
{
	int err = conn->last_write.earlier_error;

	conn->last_write.earlier_error = 0;
	return err;
}

/*
 * A write has no way to resume, so once its request may have run only death interrupts it. The
 * deadline bounds that wait, and the freezer may stop it where it is.
 */
static int await_answer(struct emstar_request *req)
{
	struct emstar_connection *conn = req->conn;
	unsigned int state;
	int err = 0;

	while (req->state != EMSTAR_FINISHED) {
		state = req->state == EMSTAR_QUEUED ? TASK_INTERRUPTIBLE :
						      TASK_KILLABLE | TASK_FREEZABLE;
		err = emstar_device_wait(conn->dev, &req->wait, state, KTIME_MAX);
		if (err)
			emstar_request_abort(req, EINTR, ECANCELED);
	}
	if (conn->last_write.req == req)
		report_error(conn);
	return err ?: emstar_request_errno(req);
}

static bool is_line_end(const u8 *text, u32 len)
{
	return (len == 1 || (len == 2 && text[0] == '\r')) && text[len - 1] == '\n';
}

static int send_write(struct emstar_request *req, bool nonblock)
{
	const u8 *text = emstar_payload_data(&req->payload);
	struct emstar_connection *conn = req->conn;
	struct emstar_last_write *last = &conn->last_write;
	u32 len = req->payload.len;
	int err;

	if (last->mid_line && conn->dev->takes_lines && !conn->ended && is_line_end(text, len)) {
		last->mid_line = false;
		return 0;
	}

	err = emstar_request_send(req, nonblock);
	if (err)
		return err;
	last->mid_line = len && text[len - 1] != '\n';
	last->async = nonblock;
	return nonblock ? 0 : await_answer(req);
}

/* If the start of a line has failed, its end must not go as an empty line. */
static void note_failed_write(struct emstar_connection *conn, const struct iov_iter *unsent)
{
	struct iov_iter from = *unsent;
	size_t len = iov_iter_count(&from);
	u8 tail[sizeof("\r\n") - 1];
	size_t count = min(len, sizeof(tail));

	iov_iter_advance(&from, len - count);
	if (!len || !copy_from_iter_full(tail, count, &from) || is_line_end(tail, len))
		return;

	emstar_device_lock(conn->dev);
	conn->last_write.mid_line = tail[count - 1] != '\n';
	emstar_device_unlock(conn->dev);
}

ssize_t emstar_write(struct kiocb *iocb, struct iov_iter *from)
{
	struct emstar_connection *conn = iocb->ki_filp->private_data;
	bool nonblock = iocb->ki_filp->f_flags & O_NONBLOCK;
	size_t len = iov_iter_count(from);
	struct emstar_request *req;
	int err = -EFAULT;

	/* The write would have to wait for its answer, and whoever retries it must not repeat it. */
	if (iocb->ki_flags & IOCB_NOWAIT && !nonblock)
		return -EAGAIN;

	req = emstar_request_alloc(conn, EMSTAR_WRITTEN, len, 0);
	if (IS_ERR(req)) {
		note_failed_write(conn, from);
		return PTR_ERR(req);
	}

	if (copy_from_iter_full(emstar_payload_data(&req->payload), len, from)) {
		emstar_device_lock(conn->dev);
		err = send_write(req, nonblock);
		if (!err && conn->dev->kind == EMSTAR_KIND_STREAM)
			emstar_stream_count_write(conn, len);
		emstar_device_unlock(conn->dev);
		if (err) {
			iov_iter_revert(from, len);
			note_failed_write(conn, from);
		}
	}
	emstar_request_put(req);

	/* The VFS stores this offset, and another thread may have read on while we waited. */
	iocb->ki_pos = READ_ONCE(iocb->ki_filp->f_pos);
	return err ?: (ssize_t)len;
}

/* Returns with the lock held, and on success with no request outstanding. */
static int lock_answered(struct emstar_connection *conn, bool nowait,
			 struct emstar_dependency *waiter_edge) __acquires(&conn->dev->lock)
{
	int err = 0;

	emstar_device_lock(conn->dev);
	while (!err && emstar_write_is_pending(conn))
		err = nowait ? -EAGAIN : emstar_connection_await(conn, waiter_edge);
	return err;
}

int emstar_write_fsync(struct file *file, loff_t start, loff_t end, int datasync)
{
	struct emstar_connection *conn = file->private_data;
	struct emstar_dependency waiter_edge = {};
	int err;

	/* AIO would wait in a worker of the kernel's, which has no place in the graph. */
	if (current->flags & PF_KTHREAD)
		return -EINVAL;

	err = lock_answered(conn, false, &waiter_edge) ?:
		      report_error(conn)	       ?:
							 report_earlier_error(conn);
	emstar_device_unlock(conn->dev);
	emstar_dependency_remove(&waiter_edge);

	/* io_uring translates this for reads and writes, but would hand it out here. */
	return err == -ERESTARTSYS && current->flags & PF_IO_WORKER ? -EINTR : err;
}

/*
 * For close(). Only the sender waits: it has an edge for the request, and a child that closes what
 * it has inherited is neither held up nor told. close() cannot be restarted, so only death ends the
 * wait before the deadline. The error stays untold, since dup2() comes here too and discards it.
 */
int emstar_write_flush(struct emstar_connection *conn)
{
	struct emstar_last_write *last = &conn->last_write;
	struct emstar_request *req;
	int err = 0;

	/* A process that has written sees its own store, so readers need not take the lock. */
	if (!data_race(last->req))
		return 0;

	emstar_device_lock(conn->dev);
	if (last->async && emstar_write_is_own(conn)) {
		req = emstar_request_get(last->req);
		while (!err && req->state != EMSTAR_FINISHED)
			err = emstar_device_wait(conn->dev, &req->wait,
						 TASK_KILLABLE | TASK_FREEZABLE, KTIME_MAX);
		emstar_request_put_locked(req);
	}
	if (!err && (emstar_write_is_own(conn) || emstar_process_is_current(conn->opener)))
		err = last->async && emstar_write_has_unreported_error(conn) ?
			      emstar_request_errno(last->req) :
			      last->earlier_error;
	emstar_device_unlock(conn->dev);
	return err == -ERESTARTSYS ? -EINTR : err;
}

/* What reads give now. It does not change, and lives as long as the request or the snapshot. */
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

ssize_t emstar_write_read_reply(struct kiocb *iocb, struct iov_iter *to)
{
	struct emstar_connection *conn = iocb->ki_filp->private_data;
	struct emstar_dependency waiter_edge = {};
	ssize_t ret;

	if (!iov_iter_count(to))
		return 0;

	ret = lock_answered(conn, emstar_iocb_nowait(iocb), &waiter_edge) ?: report_error(conn);
	if (!ret)
		ret = read_text(conn, to);
	emstar_device_unlock(conn->dev);
	emstar_dependency_remove(&waiter_edge);
	return ret;
}

long emstar_write_reply_available(struct emstar_connection *conn)
{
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
loff_t emstar_write_seek_reply(struct file *file, loff_t offset, int whence)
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
