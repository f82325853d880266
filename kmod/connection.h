/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A connection is an open client file of a device, with its edge and its requests. */
#ifndef _EMSTAR_CONNECTION_H
#define _EMSTAR_CONNECTION_H

#include <linux/fs.h>

#include "dependency.h"
#include "device.h"

struct emstar_request;

/* A file's last write(), and how much of its answer has been seen. Under the device's lock. */
struct emstar_last_write {
	/* Holds a reference; NULL before the first write */
	struct emstar_request *req;
	/* The read offset in the reply, or in the usage text */
	loff_t pos;
	/* The client has not yet: been given the errno; read the whole reply; got end of file */
	bool error_unreported;
	bool unread;
	bool before_eof;
	/* write() returned before the answer, and the sender has not disconnected since. */
	bool async;

	/* The last write had no newline at its end. A new write does not reset this or the next. */
	bool mid_line;
	/* The first errno that was still unreported when another write began */
	s16 earlier_error;
};

/*
 * The file holds a reference. So do the connection's requests and notices, which the server may
 * still have after the file is closed. The state of the device's kind follows this structure.
 */
struct emstar_connection {
	/* Fixed at open, except that @readable is cleared when the connection lingers */
	refcount_t refs;
	bool readable;
	bool writable;
	u64 id;
	struct emstar_device *dev;
	struct emstar_process *opener;
	const struct cred *cred;
	struct emstar_account *account;
	struct mem_cgroup *memcg;
	/* The opener's edge to the device, unless it is passive. Do not use it once it lingers. */
	struct emstar_dependency dependency;

	/* For pollers and sleepers. A thread that awaits one request sleeps on the request. */
	wait_queue_head_t wait;
	/* The size of the replies to this connection that the server is still copying in */
	atomic_long_t prepared_bytes;

	/* The device's lock guards all below. */
	struct list_head in_device;
	struct list_head in_watchers;
	/*
	 * @ended is set when the device ends or the client disconnects. @disconnected means that no
	 * value or record is left to read either.
	 */
	bool ended;
	bool disconnected;
	/* The file is closed, and the connection lasts only until its last write is finished. */
	bool lingering;
	/* A sender or a poller found no room for a request, and may be waiting for room. */
	bool room_wanted;
	/* A frame waits, and the reader has found that it has no room to take it. */
	bool full;
	/* The connect notice is not the first that a server gets. */
	bool taken_over;
	u8 view;

	struct emstar_subqueue subqueue;
	struct emstar_item connect_notice;
	struct emstar_item disconnect_notice;

	/* Unfinished requests, and finished calls that have not been resumed yet */
	struct list_head requests;
	/* Finished submissions and progress reports, which wait to be collected */
	struct list_head completions;
	unsigned int nr_unfinished;
	unsigned int report_bytes;
	unsigned int flight_requests;
	unsigned int flight_bytes;

	/* The bytes that it is charged for pinning the storage of an ended device; or 0 */
	long pinned;

	struct emstar_last_write last_write;
};

int emstar_connections_init(size_t size);
void emstar_connections_exit(void);

struct emstar_connection *emstar_connection_open(struct emstar_device *dev, struct file *file);
void emstar_connection_announce_again(struct emstar_connection *conn);
void emstar_connection_end(struct emstar_connection *conn);
void emstar_connection_end_with_device(struct emstar_connection *conn);
void emstar_connection_disconnect(struct emstar_connection *conn);
void emstar_connection_close(struct emstar_connection *conn);
void emstar_connection_put(struct emstar_connection *conn);

void emstar_connection_set_last_write(struct emstar_connection *conn, struct emstar_request *req);
bool emstar_connection_has_room(struct emstar_connection *conn, u32 len);
__poll_t emstar_connection_events(struct emstar_connection *conn, bool unread);
void emstar_connection_wake(struct emstar_connection *conn, __poll_t events);
int emstar_connection_await(struct emstar_connection *conn, struct emstar_dependency *waiter_edge)
	__must_hold(&conn->dev->lock);

static inline struct emstar_connection *emstar_connection_get(struct emstar_connection *conn)
{
	refcount_inc(&conn->refs);
	return conn;
}

/* The number of publications that this connection has lost. Needs the device's lock. */
static inline u64 emstar_connection_lost(struct emstar_connection *conn)
{
	const struct emstar_kind *kind = conn->dev->kind;

	return conn->readable && kind->lost ? kind->lost(conn) : 0;
}

/* The connection that a queued request or notice belongs to */
static inline struct emstar_connection *emstar_item_connection(const struct emstar_item *item)
{
	return container_of(item->subqueue, struct emstar_connection, subqueue);
}

static inline bool emstar_iocb_nowait(const struct kiocb *iocb)
{
	return iocb->ki_flags & IOCB_NOWAIT || iocb->ki_filp->f_flags & O_NONBLOCK;
}

static inline bool emstar_ioctl_nowait(const struct file *file, u32 flags)
{
	return flags & EMSTAR_IOC_NOWAIT || file->f_flags & O_NONBLOCK;
}

#endif /* _EMSTAR_CONNECTION_H */
