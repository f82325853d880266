// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Requests that are sent with write(), and how write(), fsync() and close() report their errors.
 * Reading a reply is in kind_request.c.
 */
#include <linux/uio.h>

#include "request.h"
#include "write.h"

/*
 * Returns the errno of the last write, but only once. After a failure with no reply text, nothing
 * is left to read.
 */
int emstar_write_report_error(struct emstar_connection *conn)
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
 * A write cannot be resumed. So once its request is delivered and may have run, only a fatal signal
 * interrupts the wait. The deadline bounds that wait, and the freezer can freeze the thread in it.
 */
static int await_answer(struct emstar_request *req)
{
	struct emstar_connection *conn = req->conn;
	unsigned int state;
	int err = 0;

	while (req->state != EMSTAR_FINISHED) {
		state = req->state == EMSTAR_QUEUED ? TASK_INTERRUPTIBLE :
						      TASK_KILLABLE | TASK_FREEZABLE;
		err = emstar_request_wait(req, state);
		if (err)
			emstar_request_abort(req, EINTR, ECANCELED);
	}
	if (conn->last_write.req == req)
		emstar_write_report_error(conn);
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

/*
 * Remembers whether a failed write ended in the middle of a line. If it did, a line end that
 * follows must not be sent as an empty line.
 */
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

	/*
	 * A blocking write has to wait for its answer. Send nothing, or the caller's retry would
	 * send the request twice.
	 */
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
		if (!err && conn->dev->kind->note_write)
			conn->dev->kind->note_write(conn, len);
		emstar_device_unlock(conn->dev);
		if (err) {
			iov_iter_revert(from, len);
			note_failed_write(conn, from);
		}
	}
	emstar_request_put(req);

	/* The VFS stores this offset, and another thread may have read further during the wait. */
	iocb->ki_pos = READ_ONCE(iocb->ki_filp->f_pos);
	return err ?: (ssize_t)len;
}

/* Waits until the last write is finished. Returns with the lock held, even after an error. */
int emstar_write_lock_answered(struct emstar_connection *conn, bool nowait,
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

	/* AIO would wait in a kernel worker, which cannot have an edge in the graph. */
	if (current->flags & PF_KTHREAD)
		return -EINVAL;

	err = emstar_write_lock_answered(conn, false, &waiter_edge);
	if (!err)
		err = emstar_write_report_error(conn) ?: report_earlier_error(conn);
	emstar_device_unlock(conn->dev);
	emstar_dependency_remove(&waiter_edge);

	/* io_uring turns ERESTARTSYS into EINTR for reads and writes, but not for fsync. */
	return err == -ERESTARTSYS && current->flags & PF_IO_WORKER ? -EINTR : err;
}

/*
 * close() waits here for an unanswered non-blocking write. Only the sender waits, because it has an
 * edge for the request. A child that closes an inherited fd neither waits nor gets the error.
 * close() cannot be restarted, so only a fatal signal ends the wait before the deadline. The error
 * is not marked as reported, because dup2() also comes here and discards the result.
 */
int emstar_write_flush(struct emstar_connection *conn)
{
	struct emstar_last_write *last = &conn->last_write;
	struct emstar_request *req;
	int err = 0;

	/* A process that has written sees its own store, so one that only reads skips the lock. */
	if (!data_race(last->req))
		return 0;

	emstar_device_lock(conn->dev);
	if (last->async && emstar_write_is_own(conn)) {
		req = emstar_request_get(last->req);
		while (!err && req->state != EMSTAR_FINISHED)
			err = emstar_request_wait(req, TASK_KILLABLE | TASK_FREEZABLE);
		emstar_request_put_locked(req);
	}
	if (!err && (emstar_write_is_own(conn) || emstar_process_is_current(conn->opener)))
		err = last->async && emstar_write_has_unreported_error(conn) ?
			      emstar_request_errno(last->req) :
			      last->earlier_error;
	emstar_device_unlock(conn->dev);
	return err == -ERESTARTSYS ? -EINTR : err;
}
