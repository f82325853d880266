// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Copies requests and notices from the server's queue to its buffer.
 *
 * A queued notice holds a reference on the request or the connection that it is part of. A queued
 * request is kept by its connection, and gets a reference when it is taken.
 */
#include <linux/cred.h>
#include <linux/pid_namespace.h>

#include "receive.h"
#include "request.h"

/* A message on its way to the server */
struct message {
	struct emstar_ioc_message header;
	struct emstar_item *item;
	struct emstar_connection *conn;
	/* NULL for a connect or a disconnect */
	struct emstar_request *req;
};

/* What the messages of one call share */
struct batch {
	struct pid_namespace *pid_ns;
	int count;
	u8 priority;
};

static void identify(struct message *msg, struct emstar_item *item)
{
	msg->item = item;
	msg->conn = emstar_item_connection(item);
	msg->req = emstar_item_request(item);
}

static void write_header(struct message *msg, const struct batch *batch)
{
	struct emstar_connection *conn = msg->conn;
	struct emstar_request *req = msg->req;
	struct user_namespace *ns = current_user_ns();
	const struct cred *cred = conn->cred;
	bool is_host = ns == &init_user_ns;
	u32 type = msg->item->type;

	msg->header = (struct emstar_ioc_message){
		.label = req ? req->label : 0,
		.connection = conn->id,
		.deadline = req ? emstar_time_to_user(req->deadline.time) : 0,
		.type = type,
		.len = type == EMSTAR_MESSAGE_REQUEST ? req->payload.len : 0,
		.uid = is_host ? __kuid_val(cred->euid) : from_kuid_munged(ns, cred->euid),
		.gid = is_host ? __kgid_val(cred->egid) : from_kgid_munged(ns, cred->egid),
		.pid = pid_nr_ns(req ? req->sender : conn->opener->pid, batch->pid_ns),
		.priority = msg->item->rank,
	};
	if (type == EMSTAR_MESSAGE_CONNECT && conn->taken_over)
		msg->header.flags = EMSTAR_MESSAGE_TAKEN_OVER;
}

static inline void release(struct message *msg)
{
	if (msg->req)
		emstar_request_put_locked(msg->req);
	else
		emstar_connection_put(msg->conn);
}

/*
 * The copy failed. Queues the message again, unless its request or the device has ended. A vacancy
 * replaces all notices, so it ends this one too.
 */
static void put_back(struct emstar_device *dev, struct message *msg, unsigned int vacancies)
{
	if (msg->header.type == EMSTAR_MESSAGE_REQUEST) {
		if (msg->req->state == EMSTAR_DELIVERED)
			emstar_request_undeliver(msg->req);
		release(msg);
	} else if (dev->ended || dev->vacancies != vacancies) {
		release(msg);
	} else {
		emstar_queue_add_first(&dev->queue, &msg->conn->subqueue, msg->item);
	}
}

/*
 * A batch has one priority. So the server answers an urgent request before it handles others, and
 * a request that is more urgent than the batch stays where EMSTAR_IOC_URGENCY shows it.
 *
 * Returns -ETIME if it has ended a late request instead.
 */
static int receive_one(struct emstar_device *dev, struct emstar_ioc_serve *arg, struct batch *batch)
	__must_hold(&dev->lock)
{
	struct emstar_payload *payload = NULL;
	unsigned int vacancies = dev->vacancies;
	struct message msg;
	size_t size;
	int err;

	identify(&msg, emstar_queue_peek(&dev->queue));
	if (msg.item->rank != batch->priority && batch->count)
		return -EAGAIN;
	batch->priority = msg.item->rank;
	/* A real-time server may keep the thread that ends ordinary requests from running. */
	if (unlikely(emstar_runs_real_time()) && msg.item->type == EMSTAR_MESSAGE_REQUEST &&
	    msg.req->deadline.time <= ktime_get()) {
		emstar_request_finish(msg.req, ETIME, false);
		return -ETIME;
	}
	write_header(&msg, batch);
	size = EMSTAR_PACKED_SIZE(msg.header, msg.header.len);
	if (size > arg->size)
		return -EMSGSIZE;

	emstar_queue_take(&dev->queue);
	if (msg.header.type == EMSTAR_MESSAGE_REQUEST) {
		emstar_request_deliver(emstar_request_get(msg.req));
		payload = &msg.req->payload;
	}

	emstar_device_unlock(dev);
	err = emstar_payload_pack(arg->buffer, &msg.header, sizeof(msg.header), payload);
	emstar_device_lock(dev);

	if (err) {
		put_back(dev, &msg, vacancies);
		return err;
	}
	release(&msg);
	arg->buffer += size;
	arg->size -= size;
	return 0;
}

/* Returns the number of messages stored, or an error if there were none. */
int emstar_receive(struct emstar_device *dev, struct emstar_ioc_serve *arg, bool nowait)
{
	struct batch batch = { .pid_ns = task_active_pid_ns(current) };
	int err;

	emstar_device_lock(dev);
	while (!(err = emstar_device_may_serve(dev))) {
		if (!emstar_queue_is_empty(&dev->queue)) {
			err = receive_one(dev, arg, &batch);
			if (!err && ++batch.count == arg->max)
				break;
			if (unlikely(err == -ETIME)) {
				emstar_device_cond_resched(dev);
				continue;
			}
		} else if (batch.count || nowait) {
			err = -EAGAIN;
		} else {
			err = emstar_device_wait(dev, &dev->wait, TASK_INTERRUPTIBLE, KTIME_MAX);
		}
		if (err)
			break;
	}
	/*
	 * A sender wakes one thread, and only if the queue was empty. Wake another for the rest.
	 * Edge-triggered pollers, such as the library's io_uring back end, rely on this too.
	 */
	if (!emstar_queue_is_empty(&dev->queue) && !dev->ended)
		emstar_device_wake_server(dev, false);
	emstar_device_unlock(dev);
	return batch.count ?: err;
}
