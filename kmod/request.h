/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The life of a request, whichever way it was sent.
 *
 *   alloc -> send -> QUEUED -> deliver -> DELIVERED -> finish -> FINISHED -> retire
 *
 * It may be finished from either state, and only once, since that happens under the device's lock.
 * From send to retire, the connection holds a reference and the request takes up room in flight.
 */
#ifndef _EMSTAR_REQUEST_H
#define _EMSTAR_REQUEST_H

#include "connection.h"
#include "payload.h"

/* Limits on the requests or replies that are prepared together and queued under one lock hold */
#define EMSTAR_BURST 64
#define EMSTAR_BURST_BYTES (256 << 10)

enum emstar_request_state {
	EMSTAR_QUEUED,
	EMSTAR_DELIVERED,
	EMSTAR_FINISHED,
};

enum emstar_request_mode {
	/* By write(); retired as it finishes */
	EMSTAR_WRITTEN,
	/* By EMSTAR_IOC_CALL; retired by the caller */
	EMSTAR_CALLED,
	/* By EMSTAR_IOC_SUBMIT; retired when it is collected */
	EMSTAR_SUBMITTED,
	/* Not a real request, but a progress report. It is collected as a submission is. */
	EMSTAR_REPORT,
};

struct emstar_request {
	refcount_t refs;

	/* Fixed once it is sent */
	enum emstar_request_mode mode;
	struct emstar_connection *conn;
	/* Holds a reference, unless it is the opener's, which the connection keeps */
	struct pid *sender;
	/* The edge of a sender that did not open the connection, until the file closes; or NULL */
	struct emstar_dependency *sender_edge;
	u64 label;
	u64 cookie;
	/* Counts the device's requests, from 1 */
	u64 number;
	ktime_t sent;
	/* Holds a reference on the sending thread's, if that inherits priorities; or NULL */
	struct emstar_inheritor *inheritor;
	/* That thread's own priority. @item has the request's, which may be a lent one. */
	u8 own_priority;

	/* Under the device's lock */
	bool awaited;
	/* It has a priority or an inheritor, and inherit.c is keeping track of it. */
	bool tracked;
	enum emstar_request_state state;
	/* In the server's queue: first as a request, and maybe later as its cancel notice */
	struct emstar_item item;

	/* Fixed once it is finished, as is @reply */
	u32 error;
	u32 outcome;

	/* Allocating zeroes only the members above. */

	/* Where its sender sleeps, so that an answer wakes no other thread */
	wait_queue_head_t wait;
	/* These four are under the device's lock, and are set when they are first needed. */
	union {
		/* In one of the connection's lists */
		struct list_head node;
		/* In the device's to_free, once it has no references */
		struct llist_node in_to_free;
	};
	struct rb_node by_label;
	/* Its time is fixed once the request is sent. */
	struct emstar_deadline deadline;
	/* In a list of @inheritor while the request is @tracked */
	struct list_head in_inheritor;
	struct emstar_payload payload;
	struct emstar_payload reply;
};

int emstar_requests_init(void);
void emstar_requests_exit(void);

struct emstar_request *emstar_request_alloc(struct emstar_connection *conn,
					    enum emstar_request_mode mode, size_t len,
					    ktime_t deadline);
struct emstar_request *emstar_request_from_user(struct emstar_connection *conn,
						enum emstar_request_mode mode, u64 data, u32 len,
						ktime_t deadline);
struct emstar_request *emstar_report_alloc(struct emstar_connection *conn, gfp_t gfp);
void emstar_request_free(struct emstar_request *req);
int emstar_request_errno(const struct emstar_request *req);
void emstar_request_expire(struct kthread_work *work);

/* These need the device's lock. */
int emstar_request_send(struct emstar_request *req, bool nowait);
int emstar_request_wait(struct emstar_request *req, unsigned int state)
	__must_hold(&req->conn->dev->lock);
struct emstar_request *emstar_request_find(struct emstar_device *dev, u64 label);
void emstar_request_deliver(struct emstar_request *req);
void emstar_request_undeliver(struct emstar_request *req);
void emstar_request_complete(struct emstar_request *req);
void emstar_request_finish(struct emstar_request *req, u32 error, bool sync);
void emstar_request_abort(struct emstar_request *req, u32 if_queued, u32 if_delivered);
void emstar_request_retire(struct emstar_request *req);
void emstar_notice_discard(struct emstar_item *notice);
bool emstar_request_drop_orphans(struct emstar_connection *conn);

static inline bool emstar_write_is_pending(const struct emstar_connection *conn)
{
	return conn->last_write.req && conn->last_write.req->state != EMSTAR_FINISHED;
}

static inline bool emstar_write_has_unreported_error(const struct emstar_connection *conn)
{
	return conn->last_write.error_unreported && conn->last_write.req->error;
}

/* The current process made the connection's last write(). */
static inline bool emstar_write_is_own(const struct emstar_connection *conn)
{
	return conn->last_write.req && conn->last_write.req->sender == task_tgid(current);
}

static inline u32 emstar_report_size(u32 len)
{
	return sizeof(struct emstar_request) + len;
}

/* The request that a queued item is part of, or NULL for a connect or disconnect notice */
static inline struct emstar_request *emstar_item_request(struct emstar_item *item)
{
	if (item->type != EMSTAR_MESSAGE_REQUEST && item->type != EMSTAR_MESSAGE_CANCEL)
		return NULL;
	return container_of(item, struct emstar_request, item);
}

static inline struct emstar_request *emstar_request_get(struct emstar_request *req)
{
	refcount_inc(&req->refs);
	return req;
}

/* May sleep. */
static inline void emstar_request_put(struct emstar_request *req)
{
	if (req && refcount_dec_and_test(&req->refs))
		emstar_request_free(req);
}

static inline void emstar_request_put_locked(struct emstar_request *req)
{
	lockdep_assert_held(&req->conn->dev->lock);

	if (refcount_dec_and_test(&req->refs))
		__llist_add(&req->in_to_free, &req->conn->dev->to_free);
}

#endif /* _EMSTAR_REQUEST_H */
