// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <linux/uio.h>

#include "request.h"
#include "write.h"

/* It will be told after a later write, which must not be taken for one that is safe to repeat. */
static int missed_errno(const struct emstar_request *req)
{
	return req->outcome & EMSTAR_OUTCOME_DELIVERED ? emstar_request_errno(req) : -EIO;
}

/* Drops the last exchange, and starts one with @req unless that is NULL. */
void emstar_plain_reset(struct emstar_connection *conn, struct emstar_request *req)
{
	struct emstar_exchange *exchange = &conn->exchange;

	if (exchange->posted && !exchange->missed && emstar_plain_has_failed(conn))
		exchange->missed = missed_errno(exchange->req);
	if (exchange->req)
		emstar_request_put_locked(exchange->req);

	exchange->req = req ? emstar_request_get(req) : NULL;
	exchange->pos = 0;
	exchange->untold = req;
	exchange->unread = req;
	exchange->before_eof = req;
	exchange->posted = false;
}

static bool is_sender(const struct emstar_connection *conn)
{
	return conn->exchange.req && conn->exchange.req->sender == task_tgid(current);
}

/* A writer that disconnects knows what becomes of its unanswered write, so close() is silent. */
void emstar_plain_give_up(struct emstar_connection *conn)
{
	if (emstar_plain_is_busy(conn) && is_sender(conn))
		conn->exchange.posted = false;
}

bool emstar_plain_is_busy(const struct emstar_connection *conn)
{
	return conn->exchange.req && conn->exchange.req->state != EMSTAR_FINISHED;
}

bool emstar_plain_has_unread(const struct emstar_connection *conn)
{
	return conn->exchange.unread && !emstar_plain_is_busy(conn);
}

bool emstar_plain_has_failed(const struct emstar_connection *conn)
{
	return conn->exchange.untold && conn->exchange.req->error;
}

/* Gives the errno of a finished exchange, once. A failure with no text leaves nothing to read. */
static int tell(struct emstar_connection *conn)
{
	struct emstar_exchange *exchange = &conn->exchange;

	if (!emstar_plain_has_failed(conn))
		return 0;

	exchange->untold = false;
	if (!exchange->req->answer.len) {
		exchange->unread = false;
		exchange->before_eof = false;
		if (conn->ended)
			emstar_connection_wake(conn, EPOLLHUP);
	}
	return emstar_request_errno(exchange->req);
}

static int tell_missed(struct emstar_connection *conn)
{
	int err = conn->exchange.missed;

	conn->exchange.missed = 0;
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
	if (conn->exchange.req == req)
		tell(conn);
	return err ?: emstar_request_errno(req);
}

static bool is_line_end(const u8 *text, u32 len)
{
	return (len == 1 || (len == 2 && text[0] == '\r')) && text[len - 1] == '\n';
}

static int send_write(struct emstar_request *req, bool nonblock)
{
	const u8 *text = emstar_payload_data(&req->question);
	struct emstar_connection *conn = req->conn;
	struct emstar_exchange *exchange = &conn->exchange;
	u32 len = req->question.len;
	int err;

	if (exchange->in_line && conn->dev->takes_lines && !conn->ended && is_line_end(text, len)) {
		exchange->in_line = false;
		return 0;
	}

	err = emstar_request_send(req, nonblock);
	if (err)
		return err;
	exchange->in_line = len && text[len - 1] != '\n';
	exchange->posted = nonblock;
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
	conn->exchange.in_line = tail[count - 1] != '\n';
	emstar_device_unlock(conn->dev);
}

ssize_t emstar_plain_write(struct kiocb *iocb, struct iov_iter *from)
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

	if (copy_from_iter_full(emstar_payload_data(&req->question), len, from)) {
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
			 struct emstar_dependency *borrowed) __acquires(&conn->dev->lock)
{
	int err = 0;

	emstar_device_lock(conn->dev);
	while (!err && emstar_plain_is_busy(conn))
		err = nowait ? -EAGAIN : emstar_connection_await(conn, borrowed);
	return err;
}

int emstar_plain_fsync(struct file *file, loff_t start, loff_t end, int datasync)
{
	struct emstar_connection *conn = file->private_data;
	struct emstar_dependency borrowed = {};
	int err;

	/* AIO would wait in a worker of the kernel's, which has no place in the graph. */
	if (current->flags & PF_KTHREAD)
		return -EINVAL;

	err = lock_answered(conn, false, &borrowed) ?: tell(conn) ?: tell_missed(conn);
	emstar_device_unlock(conn->dev);
	emstar_dependency_remove(&borrowed);

	/* io_uring translates this for reads and writes, but would hand it out here. */
	return err == -ERESTARTSYS && current->flags & PF_IO_WORKER ? -EINTR : err;
}

/*
 * For close(). Only the sender waits: it has an edge for the request, and a child that closes what
 * it has inherited is neither held up nor told. close() cannot be restarted, so only death ends the
 * wait before the deadline. The error stays untold, since dup2() comes here too and discards it.
 */
int emstar_plain_flush(struct emstar_connection *conn)
{
	struct emstar_exchange *exchange = &conn->exchange;
	struct emstar_request *req;
	int err = 0;

	/* A process that has written sees its own store, so readers need not take the lock. */
	if (!data_race(exchange->req))
		return 0;

	emstar_device_lock(conn->dev);
	if (exchange->posted && is_sender(conn)) {
		req = emstar_request_get(exchange->req);
		while (!err && req->state != EMSTAR_FINISHED)
			err = emstar_device_wait(conn->dev, &req->wait,
						 TASK_KILLABLE | TASK_FREEZABLE, KTIME_MAX);
		emstar_request_put_locked(req);
	}
	if (!err && (is_sender(conn) || emstar_process_is_current(conn->opener)))
		err = exchange->posted && emstar_plain_has_failed(conn) ?
			      emstar_request_errno(exchange->req) :
			      exchange->missed;
	emstar_device_unlock(conn->dev);
	return err == -ERESTARTSYS ? -EINTR : err;
}

/* What reads give now. It does not change, and lives as long as the request or the snapshot. */
static const u8 *exchange_text(struct emstar_connection *conn, u32 *len)
{
	struct emstar_snapshot *usage = conn->dev->views[EMSTAR_VIEW_TEXT].snap;
	struct emstar_request *req = conn->exchange.req;

	*len = req ? req->answer.len : usage->len;
	return req ? emstar_payload_data(&req->answer) : (u8 *)usage->data;
}

static ssize_t read_text(struct emstar_connection *conn, struct iov_iter *to)
	__must_hold(&conn->dev->lock)
{
	struct emstar_exchange *exchange = &conn->exchange;
	struct emstar_request *req = exchange->req;
	struct emstar_snapshot *usage = NULL;
	loff_t pos = exchange->pos;
	ssize_t copied = 0;
	const u8 *text;
	u32 len;

	if (conn->ended && !exchange->before_eof)
		return -ENODEV;

	text = exchange_text(conn, &len);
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

	if (copied >= 0 && exchange->req == req) {
		exchange->pos = pos + copied;
		exchange->before_eof &= copied > 0;
		exchange->unread &= exchange->pos < len;
		if (conn->ended)
			emstar_connection_wake(conn, EPOLLHUP);
	}
	if (req)
		emstar_request_put_locked(req);
	return copied;
}

ssize_t emstar_plain_read(struct kiocb *iocb, struct iov_iter *to)
{
	struct emstar_connection *conn = iocb->ki_filp->private_data;
	struct emstar_dependency borrowed = {};
	ssize_t ret;

	if (!iov_iter_count(to))
		return 0;

	ret = lock_answered(conn, emstar_iocb_nowait(iocb), &borrowed) ?: tell(conn);
	if (!ret)
		ret = read_text(conn, to);
	emstar_device_unlock(conn->dev);
	emstar_dependency_remove(&borrowed);
	return ret;
}

long emstar_plain_available(struct emstar_connection *conn)
{
	u32 len = 0;
	long left;

	emstar_device_lock(conn->dev);
	if (!emstar_plain_is_busy(conn) && (!conn->ended || conn->exchange.before_eof))
		exchange_text(conn, &len);
	left = len - conn->exchange.pos;
	emstar_device_unlock(conn->dev);
	return max(left, 0L);
}

/* Shells and buffered readers take more than they need, and seek back. */
loff_t emstar_plain_llseek(struct file *file, loff_t offset, int whence)
{
	struct emstar_connection *conn = file->private_data;
	u32 len = 0;

	if (whence > SEEK_END || offset > INT_MAX || offset < INT_MIN)
		return -EINVAL;

	emstar_device_lock(conn->dev);
	if (conn->exchange.req || !conn->ended)
		exchange_text(conn, &len);
	if (whence != SEEK_SET)
		offset += whence == SEEK_CUR ? conn->exchange.pos : len;
	if (offset >= 0 && offset <= INT_MAX)
		conn->exchange.pos = offset;
	else
		offset = -EINVAL;
	emstar_device_unlock(conn->dev);
	return offset;
}
