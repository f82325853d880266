// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Rendering the lists, and the text of .devices, .connections and .requests. */
#include <linux/cred.h>
#include <linux/seq_buf.h>
#include <linux/sizes.h>

#include "inherit.h"
#include "listing.h"
#include "refusal_text.h"
#include "registry.h"
#include "request.h"

#define MAX_LIST_SIZE SZ_1G

/* Writes the pid and the comm, and fills in @who for show_module(). */
static void show_pid(struct seq_buf *out, struct pid *pid, struct emstar_identity *who)
{
	emstar_pid_identify(pid, who);
	seq_buf_printf(out, "\t%d\t%s", pid_vnr(pid), emstar_name_cell(who, who->comm));
}

static void show_module(struct seq_buf *out, const struct emstar_identity *who)
{
	seq_buf_printf(out, "\t%s", emstar_name_cell(who, who->module));
}

static const char *flag_names(u32 flags)
{
	if (flags & EMSTAR_DEVICE_PASSIVE)
		return flags & EMSTAR_DEVICE_WRITABLE ? "passive,writable" : "passive";
	return flags & EMSTAR_DEVICE_WRITABLE ? "writable" : "-";
}

static u32 nr_buffers(struct emstar_device *dev, struct emstar_connection *conn)
{
	return dev->kind->nr_buffers ? dev->kind->nr_buffers(dev, conn) : 0;
}

/* Writes "-" for a negative number. */
static void show_optional(struct seq_buf *out, s64 number)
{
	if (number < 0)
		seq_buf_printf(out, "\t-");
	else
		seq_buf_printf(out, "\t%lld", number);
}

static void show_device(struct seq_buf *out, struct emstar_device *dev)
{
	struct emstar_connection *conn;
	u64 waiting = 0, lost = dev->lost;
	struct emstar_identity owner;

	list_for_each_entry(conn, &dev->connections, in_device) {
		waiting += conn->nr_unfinished;
		lost += emstar_connection_lost(conn);
	}

	seq_buf_printf(out, "%s\t%s\t%s\t%s\t%llu", dev->path, dev->kind->name,
		       flag_names(dev->flags), dev->type[0] ? dev->type : "-", dev->instance);
	show_pid(out, dev->owner->pid, &owner);
	seq_buf_printf(out, "\t%u", dev->nr_connections);
	if (dev->updated)
		seq_buf_printf(out, "\t%lld", ktime_get() - dev->updated);
	else
		show_optional(out, -1);
	seq_buf_printf(out, "\t%llu\t%llu\t%llu\t%llu\t%llu", dev->updates, dev->requests,
		       dev->failures, waiting, lost);
	seq_buf_printf(out, "\t%u\t%ld", from_kuid_munged(current_user_ns(), dev->account->uid),
		       dev->charged);
	show_module(out, &owner);
	seq_buf_printf(out, "\t%u\t%u\t%u", dev->max_size, nr_buffers(dev, NULL),
		       emstar_inherit_own_priority(dev));
	show_optional(out, emstar_inherit_lent_priority(dev));
	show_optional(out, emstar_device_is_vacant(dev) ? ktime_get() - dev->vacated : -1);
	seq_buf_printf(out, "\n");
}

static const char *access_name(const struct emstar_connection *conn)
{
	if (conn->readable)
		return conn->writable ? "rw" : "r";
	return conn->writable ? "w" : "-";
}

static void show_ancestors(struct seq_buf *out, const struct emstar_connection *conn)
{
	const struct emstar_dependency *dep = conn->lingering ? NULL : conn->dependency.next;

	seq_buf_printf(out, "\t%s", dep ? "" : "-");
	for (; dep; dep = dep->next)
		seq_buf_printf(out, "%d%s", pid_vnr(dep->process->pid), dep->next ? "," : "");
}

static void show_buffers(struct seq_buf *out, struct emstar_connection *conn)
{
	size_t start;

	seq_buf_printf(out, "\t%u\t", nr_buffers(conn->dev, conn));
	start = seq_buf_used(out);
	if (conn->dev->kind->show_held)
		conn->dev->kind->show_held(out, conn);
	if (seq_buf_used(out) == start)
		seq_buf_printf(out, "-");
}

static void show_connection(struct seq_buf *out, struct emstar_connection *conn)
{
	struct emstar_identity opener, owner;

	seq_buf_printf(out, "%s\t%llu", conn->dev->path, conn->id);
	show_pid(out, conn->opener->pid, &opener);
	seq_buf_printf(out, "\t%u", from_kuid_munged(current_user_ns(), conn->cred->euid));
	show_pid(out, conn->dev->owner->pid, &owner);
	seq_buf_printf(out, "\t%s\t%d\t%u\t%llu", access_name(conn),
		       !conn->lingering && conn->dependency.process, conn->nr_unfinished,
		       emstar_connection_lost(conn));
	show_module(out, &opener);
	show_module(out, &owner);
	show_ancestors(out, conn);
	show_buffers(out, conn);
	seq_buf_printf(out, "\n");
}

static void show_request(struct seq_buf *out, struct emstar_request *req, ktime_t now)
{
	struct emstar_device *dev = req->conn->dev;
	struct emstar_identity sender, owner;

	seq_buf_printf(out, "%s\t%llu", dev->path, req->conn->id);
	show_pid(out, req->sender, &sender);
	show_pid(out, dev->owner->pid, &owner);
	seq_buf_printf(out, "\t%s\t%lld\t%lld\t%u",
		       req->state == EMSTAR_QUEUED ? "queued" : "delivered", now - req->sent,
		       max_t(s64, req->deadline.time - now, 0), req->payload.len);
	show_module(out, &sender);
	show_module(out, &owner);
	seq_buf_printf(out, "\t%u\n", req->item.priority);
}

static void show_requests(struct seq_buf *out, struct emstar_connection *conn)
{
	struct emstar_request *req;
	ktime_t now = ktime_get();

	list_for_each_entry(req, &conn->requests, node) {
		if (req->state != EMSTAR_FINISHED)
			show_request(out, req, now);
	}
}

const struct emstar_listing emstar_listings[EMSTAR_NR_LISTS] = {
	[EMSTAR_LIST_DEVICES] = {
		.name = ".devices",
		.columns = "name\tkind\tflags\ttype\tinstance\tpid\tcomm\tclients\tage\tupdates\t"
			   "requests\tfailures\twaiting\tlost\tuid\tbytes\tmodule\tmax_size\t"
			   "buffers\tpriority\tboost\tvacant",
		.show_device = show_device,
	},
	[EMSTAR_LIST_CONNECTIONS] = {
		.name = ".connections",
		.columns = "name\tid\tpid\tcomm\tuid\towner_pid\towner_comm\taccess\tedge\t"
			   "waiting\tlost\tmodule\towner_module\tancestors\tbuffers\theld",
		.show_connection = show_connection,
	},
	[EMSTAR_LIST_REQUESTS] = {
		.name = ".requests",
		.columns = "name\tconnection\tpid\tcomm\towner_pid\towner_comm\tstate\tage\tleft\t"
			   "bytes\tmodule\towner_module\tpriority",
		.show_connection = show_requests,
	},
	[EMSTAR_LIST_REFUSALS] = {
		.name = ".refusals",
		.columns = "name\tid\tpid\tcomm\tmodule\tuid\tsid\taction\tstate\tcount\tage\t"
			   "hops\tcycle",
		.show_mount = emstar_refusals_show,
	},
};

/* The connection after @last, which may be NULL or may have ended. The list is sorted by id. */
static struct emstar_connection *connection_after(struct emstar_device *dev,
						  struct emstar_connection *last)
{
	struct list_head *from = last && !last->ended ? &last->in_device : &dev->connections;
	struct emstar_connection *conn = list_entry(from, typeof(*conn), in_device);

	list_for_each_entry_continue(conn, &dev->connections, in_device) {
		if (!last || conn->id > last->id)
			return conn;
	}
	return NULL;
}

/* Shows @dev, or its next connection. Returns that connection, with a reference, or NULL. */
static struct emstar_connection *show_next(struct seq_buf *out,
					   const struct emstar_listing *listing,
					   struct emstar_device *dev,
					   struct emstar_connection *last)
{
	struct emstar_connection *conn = NULL;

	emstar_device_lock(dev);
	if (listing->show_device)
		listing->show_device(out, dev);
	else
		conn = connection_after(dev, last);
	if (conn)
		listing->show_connection(out, emstar_connection_get(conn));
	spin_unlock(&dev->lock);
	return conn;
}

/*
 * Anyone may read a list, and it may be huge, so the locks are dropped after each device or
 * connection.
 */
static void show_devices(struct seq_buf *out, struct emstar_device *list)
{
	struct emstar_connection *last = NULL, *conn;
	struct emstar_device *dev;
	u64 instance = 0;

	do {
		conn = NULL;
		mutex_lock(&list->mount->lock);
		dev = emstar_registry_find_from(list->mount, instance);
		if (dev && !seq_buf_has_overflowed(out)) {
			conn = show_next(out, list->listing, dev,
					 dev->instance == instance ? last : NULL);
			instance = dev->instance + !conn;
		}
		mutex_unlock(&list->mount->lock);

		if (last)
			emstar_connection_put(last);
		last = conn;
		cond_resched();
	} while (last || (dev && !seq_buf_has_overflowed(out)));
}

static void show_all(struct seq_buf *out, struct emstar_device *list)
{
	seq_buf_printf(out, "%s\n", list->listing->columns);
	if (list->listing->show_mount)
		list->listing->show_mount(out, list->mount);
	else
		show_devices(out, list);
}

/* Returns NULL if the list takes more than @size bytes. */
static struct emstar_snapshot *render(struct emstar_connection *conn, u32 size)
{
	struct emstar_snapshot *scratch, *snap = NULL;
	struct seq_buf out;

	if (fatal_signal_pending(current))
		return ERR_PTR(-EINTR);
	if (size > MAX_LIST_SIZE || emstar_account_hold_list(conn->account, size))
		return ERR_PTR(-EDQUOT);

	scratch = emstar_snapshot_alloc(size);
	if (scratch) {
		seq_buf_init(&out, scratch->data, size);
		show_all(&out, conn->dev);
		scratch->len = seq_buf_used(&out);
		/* The reader is charged only for the length, so it gets a copy of that size. */
		if (!seq_buf_has_overflowed(&out))
			snap = emstar_snapshot_copy(scratch);
	} else {
		snap = ERR_PTR(-ENOMEM);
	}
	emstar_snapshot_put(scratch);
	emstar_account_hold_list(conn->account, -(long)size);
	return snap;
}

/*
 * Makes the text of a list for one reader. @last_len is the length of that reader's previous copy,
 * or 0, and sizes the first attempt. The list's lock is dropped during the call.
 */
struct emstar_snapshot *emstar_listing_render(struct emstar_connection *conn, u32 last_len)
	__must_hold(&conn->dev->lock)
{
	struct emstar_device *list = conn->dev;
	u64 sequence = list->views[EMSTAR_VIEW_TEXT].sequence;
	struct emstar_snapshot *snap = NULL;
	u32 size;

	WRITE_ONCE(list->read_since_change, true);
	emstar_device_unlock(list);
	for (size = last_len + last_len / 8 + SZ_1K; !snap; size *= 2)
		snap = render(conn, size);
	emstar_device_lock(list);

	if (!IS_ERR(snap)) {
		snap->sequence = sequence;
		snap->time = ktime_get();
	}
	return snap;
}
