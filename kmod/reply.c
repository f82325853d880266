// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * The client pays for what it is sent. If it cannot, the server's call succeeds all the same: an
 * answer becomes ENOBUFS, and a report is dropped.
 */
#include <linux/memcontrol.h>
#include <linux/sched/mm.h>

#include "reply.h"
#include "request.h"

/* A client at its limit must neither stall the server in the OOM killer nor fill the log. */
#define GFP_FOR_CLIENT (GFP_KERNEL_ACCOUNT | __GFP_RETRY_MAYFAIL | __GFP_NOWARN)

/* A reply, made ready outside the lock */
struct draft {
	struct emstar_payload payload;
	/* Carries the payload, if that is progress */
	struct emstar_request *report;
	bool no_room;
};

static struct emstar_request *find_delivered(struct emstar_device *dev, u64 label)
{
	struct emstar_request *req;

	if (emstar_device_may_serve(dev))
		return NULL;
	req = emstar_request_find(dev, label);
	return req && req->state == EMSTAR_DELIVERED ? req : NULL;
}

static int alloc_for_client(struct emstar_device *dev, const struct emstar_ioc_reply *reply,
			    struct draft *draft)
{
	struct emstar_connection *conn;
	struct emstar_request *req;
	struct mem_cgroup *own;

	emstar_device_lock(dev);
	req = find_delivered(dev, reply->label);
	conn = req ? emstar_connection_get(req->conn) : NULL;
	emstar_device_unlock(dev);
	if (!conn)
		return -ESTALE;

	own = set_active_memcg(conn->memcg);
	draft->no_room = emstar_payload_alloc(&draft->payload, reply->len, GFP_FOR_CLIENT);
	if (reply->flags & EMSTAR_REPLY_PROGRESS)
		draft->report = emstar_report_alloc(conn, GFP_FOR_CLIENT);
	set_active_memcg(own);

	emstar_connection_put(conn);
	return 0;
}

/* Moves the payload to @req, if the client's quota allows. */
static bool hand_over(struct draft *draft, struct emstar_request *req)
{
	u32 cost = emstar_payload_cost(draft->payload.len);

	if (draft->no_room || (cost && emstar_account_hold(req->conn->account, cost)))
		return false;

	req->answer.len = draft->payload.len;
	if (cost)
		req->answer.large = draft->payload.large;
	else
		memcpy(req->answer.small, draft->payload.small, draft->payload.len);
	draft->payload.len = 0;
	return true;
}

static void report_progress(struct emstar_request *req, struct draft *draft)
{
	struct emstar_request *report = draft->report;
	u32 bytes = req->conn->report_bytes + emstar_report_size(draft->payload.len);

	if (!report || req->mode != EMSTAR_SUBMITTED || bytes > EMSTAR_FLIGHT_BYTES ||
	    !hand_over(draft, report))
		return;

	report->label = req->label;
	report->cookie = req->cookie;
	req->conn->report_bytes = bytes;
	emstar_request_complete(emstar_request_get(report));
}

static int commit(struct emstar_device *dev, const struct emstar_ioc_reply *reply,
		  struct draft *draft, bool sync)
{
	struct emstar_request *req;

	emstar_device_lock(dev);
	req = find_delivered(dev, reply->label);
	if (!req) {
		emstar_device_unlock(dev);
		return -ESTALE;
	}

	if (reply->flags & EMSTAR_REPLY_PROGRESS) {
		report_progress(req, draft);
	} else if (hand_over(draft, req)) {
		req->outcome = EMSTAR_OUTCOME_ANSWERED;
		emstar_request_finish(req, reply->error, sync);
	} else {
		emstar_request_finish(req, ENOBUFS, sync);
	}
	emstar_device_unlock(dev);
	return 0;
}

static int check(const struct emstar_device *dev, const struct emstar_ioc_reply *reply)
{
	if (reply->flags & ~EMSTAR_REPLY_PROGRESS || reply->result ||
	    reply->error > (reply->flags & EMSTAR_REPLY_PROGRESS ? 0 : EMSTAR_ERRNO_MAX) ||
	    (reply->len && dev->kind != EMSTAR_KIND_REQUEST))
		return -EINVAL;
	return reply->len > dev->max_size ? -EMSGSIZE : 0;
}

/* @sync says that the server is about to sleep. */
int emstar_reply(struct emstar_device *dev, const struct emstar_ioc_reply *reply, bool sync)
{
	struct draft draft = { .payload.len = reply->len };
	int err = check(dev, reply);

	if (!err && (emstar_payload_is_large(reply->len) || reply->flags & EMSTAR_REPLY_PROGRESS))
		err = alloc_for_client(dev, reply, &draft);
	if (err)
		return err;

	if (copy_from_user(emstar_payload_data(&draft.payload), u64_to_user_ptr(reply->data),
			   draft.payload.len))
		err = -EFAULT;
	else
		err = commit(dev, reply, &draft, sync);

	emstar_payload_free(&draft.payload);
	emstar_request_put(draft.report);
	return err;
}
