// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Copies a server's replies and progress reports in, and gives them to their requests.
 *
 * The client is charged for them. If it has no room, the server's call still succeeds: an answer
 * becomes ENOBUFS, and a report is dropped.
 */
#include <linux/memcontrol.h>
#include <linux/sched/mm.h>
#include <linux/slab.h>

#include "reply.h"
#include "request.h"

/* A client at its limit must neither stall the server in the OOM killer nor fill the log. */
#define GFP_FOR_CLIENT (GFP_KERNEL_ACCOUNT | __GFP_RETRY_MAYFAIL | __GFP_NOWARN)

/* A reply that has been checked and copied in, outside the lock */
struct prepared_reply {
	struct emstar_ioc_reply reply;
	struct emstar_payload payload;
	/* For a progress report: the completion that will carry the payload */
	struct emstar_request *report;
	/* Set, with a reference, if this reply counts in the client's prepared_bytes */
	struct emstar_connection *client;
	bool no_room;
	int err;
};

static struct emstar_request *find_delivered(struct emstar_device *dev, u64 label)
{
	struct emstar_request *req = emstar_request_find(dev, label);

	return req && req->state == EMSTAR_DELIVERED ? req : NULL;
}

static long prepared_cost(const struct prepared_reply *prep)
{
	return emstar_report_size(prep->reply.len);
}

/*
 * Allocates the reply in the client's cgroup. The server's copy may be stuck in a page fault for
 * ever, so only EMSTAR_FLIGHT_BYTES of prepared replies are charged there at a time. The server's
 * cgroup is charged for the rest.
 */
static int alloc_for_client(struct emstar_device *dev, struct prepared_reply *prep)
{
	const struct emstar_ioc_reply *reply = &prep->reply;
	struct emstar_connection *conn;
	struct emstar_request *req;
	struct mem_cgroup *own;
	long bytes_before;

	emstar_device_lock(dev);
	req = emstar_device_may_serve(dev) ? NULL : find_delivered(dev, reply->label);
	conn = req ? emstar_connection_get(req->conn) : NULL;
	emstar_device_unlock(dev);
	if (!conn)
		return -ESTALE;

	prep->client = conn;
	bytes_before = atomic_long_fetch_add(prepared_cost(prep), &conn->prepared_bytes);
	own = set_active_memcg(bytes_before < EMSTAR_FLIGHT_BYTES ? conn->memcg : NULL);
	prep->no_room = emstar_payload_alloc(&prep->payload, reply->len, GFP_FOR_CLIENT);
	if (reply->flags & EMSTAR_REPLY_PROGRESS)
		prep->report = emstar_report_alloc(conn, GFP_FOR_CLIENT);
	set_active_memcg(own);
	return 0;
}

static inline void discard(struct prepared_reply *prep)
{
	if (!prep->client)
		return;
	emstar_payload_free(&prep->payload);
	emstar_request_put(prep->report);
	atomic_long_sub(prepared_cost(prep), &prep->client->prepared_bytes);
	emstar_connection_put(prep->client);
}

/* Moves the payload to @req, if the client's quota allows. */
static bool move_payload(struct prepared_reply *prep, struct emstar_request *req)
{
	u32 cost = emstar_payload_cost(prep->payload.len);

	if (prep->no_room || (cost && emstar_account_hold(req->conn->account, cost)))
		return false;

	req->reply = prep->payload;
	prep->payload.len = 0;
	return true;
}

static void report_progress(struct emstar_request *req, struct prepared_reply *prep)
{
	struct emstar_request *report = prep->report;
	u32 bytes = req->conn->report_bytes + emstar_report_size(prep->payload.len);

	if (!report || req->mode != EMSTAR_SUBMITTED || bytes > EMSTAR_FLIGHT_BYTES ||
	    !move_payload(prep, report))
		return;

	report->label = req->label;
	report->cookie = req->cookie;
	req->conn->report_bytes = bytes;
	emstar_request_complete(emstar_request_get(report));
}

static inline int commit(struct emstar_device *dev, struct prepared_reply *prep, bool sync)
{
	const struct emstar_ioc_reply *reply = &prep->reply;
	struct emstar_request *req = find_delivered(dev, reply->label);

	if (!req)
		return -ESTALE;

	if (reply->flags & EMSTAR_REPLY_PROGRESS) {
		report_progress(req, prep);
	} else if (move_payload(prep, req)) {
		req->outcome = EMSTAR_OUTCOME_ANSWERED;
		emstar_request_finish(req, reply->error, sync);
	} else {
		emstar_request_finish(req, ENOBUFS, sync);
	}
	return 0;
}

static int check(const struct emstar_device *dev, const struct emstar_ioc_reply *reply)
{
	if (reply->flags & ~EMSTAR_REPLY_PROGRESS || reply->result ||
	    reply->error > (reply->flags & EMSTAR_REPLY_PROGRESS ? 0 : EMSTAR_ERRNO_MAX) ||
	    (reply->len && !dev->kind->has_replies))
		return -EINVAL;
	return reply->len > dev->max_size ? -EMSGSIZE : 0;
}

static inline int prepare(struct emstar_device *dev, struct prepared_reply *prep)
{
	const struct emstar_ioc_reply *reply = &prep->reply;
	int err = check(dev, reply);

	prep->payload.len = 0;
	prep->report = NULL;
	prep->client = NULL;
	prep->no_room = false;
	if (err)
		return err;

	if (emstar_payload_is_large(reply->len) || reply->flags & EMSTAR_REPLY_PROGRESS)
		err = alloc_for_client(dev, prep);
	else
		prep->payload.len = reply->len;
	return err ?: emstar_payload_from_user(&prep->payload, reply->data);
}

static int check_may_serve(struct emstar_device *dev)
{
	int err;

	emstar_device_lock(dev);
	err = emstar_device_may_serve(dev);
	emstar_device_unlock(dev);
	return err;
}

static int put_result(struct emstar_ioc_reply __user *reply, int err)
{
	u32 result = -err;

	return err && copy_to_user(&reply->result, &result, sizeof(result)) ? -EFAULT : 0;
}

/* @sync says that the server is about to sleep. */
int emstar_reply_one(struct emstar_device *dev, struct emstar_ioc_reply __user *reply, bool sync)
{
	struct prepared_reply prep;
	int err;

	if (emstar_copy_in(&prep.reply, reply, sizeof(prep.reply)))
		return check_may_serve(dev) ?: -EFAULT;
	prep.err = prepare(dev, &prep);

	emstar_device_lock(dev);
	err = emstar_device_may_serve(dev);
	if (!err && !prep.err)
		prep.err = commit(dev, &prep, sync);
	emstar_device_unlock(dev);

	discard(&prep);
	return err ?: put_result(reply, prep.err);
}

/* Handles one burst of at most @most replies. Returns how many it handled, or an error. */
static int reply_to_some(struct emstar_device *dev, struct emstar_ioc_reply __user *replies,
			 struct prepared_reply *preps, u32 most)
{
	u32 i, count = 0, bytes = 0;
	int stale, err = 0;

	for (; count < most && bytes < EMSTAR_BURST_BYTES; count++) {
		struct prepared_reply *prep = &preps[count];

		err = emstar_copy_in(&prep->reply, &replies[count], sizeof(prep->reply));
		/*
		 * A report is charged when it is prepared, and an answer when it is committed. End
		 * the burst here, so that the report cannot take the quota of an earlier answer.
		 */
		if (err || (bytes && prep->reply.flags & EMSTAR_REPLY_PROGRESS))
			break;
		prep->err = prepare(dev, prep);
		bytes += emstar_payload_cost(prep->payload.len);
	}

	emstar_device_lock(dev);
	stale = emstar_device_may_serve(dev) ? -ESTALE : 0;
	for (i = 0; i < count; i++)
		preps[i].err = preps[i].err ?: stale ?: commit(dev, &preps[i], false);
	emstar_device_unlock(dev);

	for (i = 0; i < count; i++)
		discard(&preps[i]);
	for (i = 0; i < count; i++)
		err = put_result(&replies[i], preps[i].err) ?: err;
	return err ?: count;
}

/*
 * Replies are committed in bursts. If each went alone, the first would wake the client, which would
 * take the CPU before the second was sent. Without memory for a burst they do go one by one.
 */
int emstar_reply_many(struct emstar_device *dev, struct emstar_ioc_reply __user *replies, u32 count)
{
	u32 room = min_t(u32, count, EMSTAR_BURST), done = 0;
	struct prepared_reply single, *burst = NULL;
	int ret = check_may_serve(dev);

	if (!ret && room > 1)
		burst = kmalloc_array(room, sizeof(*burst),
				      GFP_KERNEL_ACCOUNT | __GFP_NORETRY | __GFP_NOWARN);
	while (ret >= 0 && done < count) {
		if (done)
			cond_resched();
		ret = reply_to_some(dev, replies + done, burst ?: &single,
				    burst ? min(room, count - done) : 1);
		done += ret;
	}
	kfree(burst);
	return min(ret, 0);
}
