// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The ioctls that send requests and take their answers: CALL, SUBMIT, COLLECT and CANCEL. */
#include "call.h"
#include "request.h"

static struct emstar_request *start_call(struct emstar_connection *conn,
					 struct emstar_ioc_call *arg, int *err)
	__acquires(&conn->dev->lock)
{
	struct emstar_request *req;

	req = emstar_request_from_user(conn, EMSTAR_CALLED, arg->request, arg->request_len,
				       arg->expires ?: arg->deadline);
	emstar_device_lock(conn->dev);
	*err = IS_ERR(req) ? PTR_ERR(req) : emstar_request_send(req, false);
	return IS_ERR(req) ? NULL : req;
}

/* Only the sender may resume a call, because only the sender has an edge for the request. */
static struct emstar_request *resume_call(struct emstar_connection *conn, u64 label, int *err)
	__acquires(&conn->dev->lock)
{
	struct emstar_request *req;

	emstar_device_lock(conn->dev);
	req = emstar_request_find(conn->dev, label);
	if (!req || req->conn != conn || req->mode != EMSTAR_CALLED ||
	    req->sender != task_tgid(current))
		*err = -ESTALE;
	else
		*err = req->awaited ? -EBUSY : 0;
	return *err ? NULL : emstar_request_get(req);
}

/* Waits for the answer. If a signal leaves the request in flight, sets @label to resume it with. */
static int await_call(struct emstar_request *req, u64 *label)
{
	int err = 0;

	req->awaited = true;
	while (!err && req->state != EMSTAR_FINISHED)
		err = emstar_request_wait(req, TASK_INTERRUPTIBLE);
	req->awaited = false;

	if (err && req->state == EMSTAR_DELIVERED && !fatal_signal_pending(current)) {
		*label = req->label;
		return err;
	}
	if (err)
		emstar_request_abort(req, EINTR, ECANCELED);
	emstar_request_retire(req);
	return err;
}

static int copy_reply(struct emstar_request *req, struct emstar_ioc_call *arg)
{
	arg->reply_len = req->reply.len;
	arg->error = req->error;
	arg->outcome = req->outcome;

	if (!arg->reply_size)
		return emstar_request_errno(req);
	if (arg->reply_len > arg->reply_size) {
		arg->error = ENOBUFS;
		arg->outcome = EMSTAR_OUTCOME_DELIVERED;
		return -ENOBUFS;
	}
	if (emstar_payload_to_user(&req->reply, arg->reply)) {
		arg->error = EFAULT;
		arg->outcome = EMSTAR_OUTCOME_DELIVERED;
		return -EFAULT;
	}
	return emstar_request_errno(req);
}

int emstar_call(struct file *file, struct emstar_ioc_call __user *uarg)
{
	const size_t out = offsetof(struct emstar_ioc_call, expires);
	struct emstar_connection *conn = file->private_data;
	struct emstar_ioc_call arg;
	struct emstar_request *req;
	int err;

	if (emstar_copy_in(&arg, uarg, sizeof(arg)))
		return -EFAULT;
	if (!conn->writable || (arg.reply_size && !conn->readable))
		return -EBADF;
	if (arg.flags || arg.reserved || arg.reserved2 || arg.deadline < 0 || arg.expires < 0 ||
	    file->f_flags & O_NONBLOCK)
		return -EINVAL;

	req = arg.label ? resume_call(conn, arg.label, &err) : start_call(conn, &arg, &err);
	arg.label = 0;
	if (!err)
		err = await_call(req, &arg.label);
	emstar_device_unlock(conn->dev);

	arg.expires = 0;
	arg.reply_len = 0;
	arg.error = -err;
	arg.outcome = arg.label ? EMSTAR_OUTCOME_DELIVERED : 0;
	if (!err) {
		err = copy_reply(req, &arg);
	} else if (err == -ERESTARTSYS) {
		/* EINTR if a handler runs. After a stop or a freeze, the call restarts. */
		err = -ERESTARTNOHAND;
		arg.error = EINTR;
		arg.expires = emstar_time_to_user(req->deadline.time);
	}
	emstar_request_put(req);

	if (emstar_copy_out((u8 __user *)uarg + out, (u8 *)&arg + out, sizeof(arg) - out))
		return -EFAULT;
	return err;
}

/*
 * Drops the interrupted calls of dead processes. It runs when an exiting process closes its fds,
 * because nothing else tells a file that a sender has died.
 */
void emstar_call_drop_orphans(struct emstar_connection *conn)
{
	emstar_device_lock(conn->dev);
	emstar_request_drop_orphans(conn);
	emstar_device_unlock(conn->dev);
}

/* Collecting replies needs read access. An answer that is only an errno needs just write access. */
static bool may_submit(const struct emstar_connection *conn)
{
	return conn->writable && (conn->readable || !conn->dev->kind->has_replies);
}

static struct emstar_request *prepare_one(struct emstar_connection *conn,
					  struct emstar_ioc_submission __user *uentry)
{
	struct emstar_ioc_submission entry;
	struct emstar_request *req;

	if (emstar_copy_in(&entry, uentry, sizeof(entry)))
		return ERR_PTR(-EFAULT);
	if (entry.flags || entry.deadline < 0)
		return ERR_PTR(-EINVAL);

	req = emstar_request_from_user(conn, EMSTAR_SUBMITTED, entry.data, entry.len,
				       entry.deadline);
	if (IS_ERR(req))
		return req;
	req->cookie = entry.cookie;

	/*
	 * The label is stored before the request is sent, so that a fault sends nothing and the
	 * caller has the label before the completion can arrive.
	 */
	if (emstar_copy_out(&uentry->label, &req->label, sizeof(req->label))) {
		emstar_request_free(req);
		return ERR_PTR(-EFAULT);
	}
	return req;
}

/*
 * Sends one burst of entries, starting at *@sent, under one hold of the lock. If each were sent
 * alone, the first would wake the server, which would take the CPU before the second was sent.
 */
static int submit_some(struct emstar_connection *conn, const struct emstar_ioc_batch *arg,
		       bool nowait, u32 *sent)
{
	struct emstar_ioc_submission __user *entries = u64_to_user_ptr(arg->entries);
	/* This is only an estimate: emstar_request_send() checks again under the lock. */
	u32 in_flight = data_race(conn->flight_requests);
	/* Likewise */
	u32 in_flight_bytes = data_race(conn->flight_bytes);
	u32 most = min3(arg->nr_entries - *sent, (u32)EMSTAR_BURST,
			EMSTAR_FLIGHT_REQUESTS - in_flight);
	u32 room = min_t(u32, EMSTAR_BURST_BYTES, EMSTAR_FLIGHT_BYTES - in_flight_bytes);
	struct emstar_request *reqs[EMSTAR_BURST];
	u32 i, count = 0, bytes = 0;
	int unprepared = 0, err = 0;

	/*
	 * A request that has to wait for room is prepared alone, so that the timeouts of later
	 * entries do not run during the wait.
	 */
	for (; !count || (count < most && bytes < room); count++) {
		reqs[count] = prepare_one(conn, &entries[*sent + count]);
		unprepared = PTR_ERR_OR_ZERO(reqs[count]);
		if (unprepared)
			break;
		bytes += reqs[count]->payload.len;
	}

	emstar_device_lock(conn->dev);
	for (i = 0; i < count; i++) {
		err = err ?: emstar_request_send(reqs[i], nowait || *sent);
		*sent += !err;
		emstar_request_put_locked(reqs[i]);
	}
	emstar_device_unlock(conn->dev);
	return err ?: unprepared;
}

int emstar_submit(struct file *file, const struct emstar_ioc_batch __user *uarg)
{
	struct emstar_connection *conn = file->private_data;
	struct emstar_ioc_batch arg;
	u32 sent = 0;
	int err = 0;

	if (copy_from_user(&arg, uarg, sizeof(arg)))
		return -EFAULT;
	if (!may_submit(conn))
		return -EBADF;
	if (arg.flags & ~EMSTAR_IOC_NOWAIT)
		return -EINVAL;
	if (arg.nr_entries > EMSTAR_BATCH_MAX)
		return -E2BIG;

	while (!err && sent < arg.nr_entries)
		err = submit_some(conn, &arg, emstar_ioctl_nowait(file, arg.flags), &sent);
	return sent ?: err;
}

/* The completion is off the list while it is copied, so no other thread can collect it. */
static int collect_one(struct emstar_connection *conn, struct emstar_ioc_collect *arg)
	__must_hold(&conn->dev->lock)
{
	struct emstar_request *req = list_first_entry(&conn->completions, typeof(*req), node);
	struct emstar_ioc_completion header = {
		.label = req->label,
		.cookie = req->cookie,
		.len = req->reply.len,
		.error = req->error,
		.outcome = req->outcome,
	};
	size_t size = EMSTAR_PACKED_SIZE(header, header.len);
	int err;

	if (size > arg->size)
		return -EMSGSIZE;

	list_del_init(&req->node);
	emstar_device_unlock(conn->dev);
	err = emstar_payload_pack(arg->buffer, &header, sizeof(header), &req->reply);
	emstar_device_lock(conn->dev);

	if (err) {
		list_add(&req->node, &conn->completions);
		emstar_connection_wake(conn, EPOLLPRI | EMSTAR_POLLIN);
		return err;
	}
	emstar_request_retire(req);
	arg->buffer += size;
	arg->size -= size;
	return 0;
}

int emstar_collect(struct file *file, const struct emstar_ioc_collect __user *uarg)
{
	struct emstar_connection *conn = file->private_data;
	struct emstar_dependency waiter_edge = {};
	struct emstar_ioc_collect arg;
	int count = 0, err = 0;

	if (copy_from_user(&arg, uarg, sizeof(arg)))
		return -EFAULT;
	if (!may_submit(conn))
		return -EBADF;
	if (arg.flags & ~EMSTAR_IOC_NOWAIT || arg.reserved)
		return -EINVAL;

	emstar_device_lock(conn->dev);
	while (!err && (!arg.max || count < arg.max)) {
		if (!list_empty(&conn->completions)) {
			err = collect_one(conn, &arg);
			count += !err;
		} else if (conn->ended) {
			err = -ENODEV;
		} else if (count || emstar_ioctl_nowait(file, arg.flags)) {
			err = -EAGAIN;
		} else {
			err = emstar_connection_await(conn, &waiter_edge);
		}
	}
	if (count && conn->ended)
		emstar_connection_wake(conn, EPOLLHUP);
	emstar_device_unlock(conn->dev);

	emstar_dependency_remove(&waiter_edge);
	return count ?: err;
}

int emstar_cancel(struct file *file, const u64 __user *ulabel)
{
	struct emstar_connection *conn = file->private_data;
	struct emstar_request *req;
	int err = -ESTALE;
	u64 label;

	if (copy_from_user(&label, ulabel, sizeof(label)))
		return -EFAULT;
	if (!conn->writable)
		return -EBADF;

	emstar_device_lock(conn->dev);
	req = emstar_request_find(conn->dev, label);
	if (req && req->conn == conn && req->mode != EMSTAR_WRITTEN &&
	    req->state != EMSTAR_FINISHED) {
		emstar_request_abort(req, ECANCELED, ECANCELED);
		err = 0;
	}
	emstar_device_unlock(conn->dev);
	return err;
}
