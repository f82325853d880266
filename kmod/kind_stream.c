// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/uio.h>

#include "connection.h"
#include "kind_stream.h"
#include "modification.h"
#include "trace.h"
#include "watchers.h"

/* How much a reader copies under the device's lock at a time, unless one record is more */
#define BUFFER_SIZE SZ_8K
/* The longest read that a seek can give back. Python's buffer, the largest in common use, has this. */
#define SEEK_BACK_MAX SZ_128K
/* Offset 0 means the oldest record, so a reader that starts elsewhere must not be told that. */
#define OFFSET_AFTER_SEEK_END SZ_1M

static int append_one(struct emstar_device *dev, const struct emstar_ioc_append __user *uentry,
		      ktime_t now)
{
	struct emstar_ioc_append entry;
	int err;

	if (copy_from_user(&entry, uentry, sizeof(entry)))
		return -EFAULT;
	if (!entry.len || entry.flags || entry.time < 0)
		return -EINVAL;
	if (entry.len > dev->max_size)
		return -EMSGSIZE;
	entry.time = emstar_time_from_user(entry.time) ?: now;

	emstar_device_lock(dev);
	err = dev->ended ? -ENODEV : 0;
	if (!err)
		emstar_ring_reserve(&dev->ring, entry.len);
	emstar_device_unlock(dev);

	err = err ?: emstar_ring_fill(&dev->ring, u64_to_user_ptr(entry.data), entry.len);
	if (err)
		return err;

	emstar_device_lock(dev);
	err = dev->ended ? -ENODEV : 0;
	if (!err) {
		emstar_ring_commit(&dev->ring, entry.len, entry.time);
		dev->views[EMSTAR_VIEW_TEXT].time = entry.time;
		dev->updated = now;
		dev->updates++;
		trace_emstar_publish(dev, EMSTAR_VIEW_FRAMED, entry.len);
	}
	emstar_device_unlock(dev);
	return err;
}

int emstar_stream_append(struct emstar_device *dev, const struct emstar_ioc_batch __user *uarg)
{
	const struct emstar_ioc_append __user *entries;
	struct emstar_ioc_batch arg;
	int i, err = 0;
	ktime_t now;

	if (copy_from_user(&arg, uarg, sizeof(arg)))
		return -EFAULT;
	if (arg.flags & ~EMSTAR_IOC_NOWAIT)
		return -EINVAL;
	if (arg.nr_entries > EMSTAR_BATCH_MAX)
		return -E2BIG;

	if (mutex_lock_killable(&dev->append_lock))
		return -EINTR;
	now = ktime_get();
	entries = u64_to_user_ptr(arg.entries);
	for (i = 0; i < arg.nr_entries; i++) {
		err = append_one(dev, &entries[i], now);
		if (err)
			break;
		cond_resched();
	}
	mutex_unlock(&dev->append_lock);

	if (i) {
		emstar_device_lock(dev);
		emstar_watchers_wake(dev, ~0U);
		emstar_modification_note(dev, now);
		emstar_device_unlock(dev);
	}
	return i ?: err;
}

void emstar_stream_attach(struct emstar_connection *conn)
{
	mutex_init(&conn->reader.lock);
	conn->reader.pos = conn->dev->ring.oldest;
}

/* Settles the count, since what is appended from now on is not this reader's to lose. */
void emstar_stream_detach(struct emstar_connection *conn)
{
	conn->reader.lost += emstar_ring_catch_up(&conn->dev->ring, &conn->reader.pos);
	conn->dev->lost += emstar_stream_lost(conn);
}

void emstar_stream_count_write(struct emstar_connection *conn, u32 len)
{
	conn->reader.offset += len;
	conn->reader.behind = 0;
}

void emstar_stream_close(struct emstar_connection *conn)
{
	emstar_account_release(conn->account, conn->reader.size);
	kvfree(conn->reader.buffer);
}

bool emstar_stream_has_unread(const struct emstar_connection *conn)
{
	const struct emstar_ring *ring = &conn->dev->ring;

	return conn->reader.start != conn->reader.end ||
	       max(conn->reader.pos.sequence, ring->oldest.sequence) != ring->next.sequence;
}

void emstar_stream_lose_all(struct emstar_connection *conn)
{
	conn->reader.lost += conn->dev->ring.next.sequence - conn->reader.pos.sequence;
	conn->reader.pos = conn->dev->ring.next;
}

/* For a connection of any kind */
u64 emstar_stream_lost(const struct emstar_connection *conn)
{
	if (conn->dev->kind != EMSTAR_KIND_STREAM || !conn->readable)
		return 0;
	if (conn->ended)
		return conn->reader.lost;
	return conn->reader.lost + emstar_ring_missed(&conn->dev->ring, &conn->reader.pos);
}

/* The spool has nothing unread. What it has stays in it. */
static int grow_buffer(struct emstar_connection *conn, u32 needed)
{
	u32 size = max_t(u32, BUFFER_SIZE, roundup_pow_of_two(needed));
	struct emstar_reader *reader = &conn->reader;
	u8 *buffer;

	size = min(size, max(needed, conn->dev->ring.size));
	if (emstar_account_hold(conn->account, size - reader->size))
		return -EDQUOT;
	buffer = kvmalloc(size, GFP_KERNEL_ACCOUNT);
	if (!buffer) {
		emstar_account_release(conn->account, size - reader->size);
		return -ENOMEM;
	}
	if (reader->end)
		memcpy(buffer, reader->buffer, reader->end);
	kvfree(reader->buffer);
	reader->buffer = buffer;
	reader->size = size;
	return 0;
}

/* Drops all but the last @keep bytes of a spool that has nothing unread. */
static void trim_buffer(struct emstar_reader *reader, u32 keep)
{
	if (keep && keep != reader->end)
		memmove(reader->buffer, reader->buffer + reader->end - keep, keep);
	reader->start = keep;
	reader->end = keep;
	reader->behind = min(reader->behind, keep);
}

/* Adds to the spool as many whole records as fit in @room. */
static void fill_buffer(struct emstar_connection *conn, u32 room)
{
	struct emstar_reader *reader = &conn->reader;
	bool framed = conn->view == EMSTAR_VIEW_FRAMED;
	u32 len, limit = min(reader->end + room, reader->size);
	struct emstar_ring *ring = &conn->dev->ring;

	while ((len = emstar_ring_peek(ring, &reader->pos, framed)) && reader->end + len <= limit) {
		struct emstar_ioc_record *header = (void *)reader->buffer + reader->end;

		emstar_ring_take(ring, &reader->pos, reader->buffer + reader->end, framed);
		if (framed)
			header->time = emstar_time_to_user(header->time);
		reader->end += len;
	}
}

/* On success there is something in the spool, for a read that has taken @given and has @room. */
static int refill(struct emstar_connection *conn, size_t given, size_t room)
	__must_hold(&conn->dev->lock)
{
	struct emstar_reader *reader = &conn->reader;
	bool framed = conn->view == EMSTAR_VIEW_FRAMED;
	u32 next, keep = given < SEEK_BACK_MAX ? min_t(u32, given, reader->behind) : 0;
	int err;

	while (!conn->disconnected) {
		if (reader->start != reader->end)
			return 0;

		reader->lost += emstar_ring_catch_up(&conn->dev->ring, &reader->pos);
		next = emstar_ring_peek(&conn->dev->ring, &reader->pos, framed);
		if (!next)
			return conn->ended ? -ENODEV : -EAGAIN;
		if (framed && next > room)
			return -EMSGSIZE;

		trim_buffer(reader, keep);
		if (keep + next <= reader->size) {
			fill_buffer(conn, max_t(u32, next, min_t(size_t, room, BUFFER_SIZE)));
			continue;
		}

		emstar_device_unlock(conn->dev);
		err = grow_buffer(conn, keep + next);
		emstar_device_lock(conn->dev);
		if (err && !keep)
			return err;
		/* Short of memory, reading on matters more than being able to seek back. */
		if (err)
			keep = 0;
	}
	return -ENODEV;
}

/* How much of the spool is whole records that fit. It is not all only after a fault. */
static u32 whole_records(const struct emstar_reader *reader, size_t room)
{
	const struct emstar_ioc_record *header;
	u32 len = 0;

	if (reader->end - reader->start <= room)
		return reader->end - reader->start;
	for (;;) {
		header = (void *)reader->buffer + reader->start + len;
		if (len + emstar_record_size(header->len) > room)
			return len;
		len += emstar_record_size(header->len);
	}
}

static ssize_t copy_buffer(struct emstar_connection *conn, struct iov_iter *to)
{
	struct emstar_reader *reader = &conn->reader;
	u8 *from = reader->buffer + reader->start;
	size_t len, copied;

	if (conn->view != EMSTAR_VIEW_FRAMED)
		return copy_to_iter(from, reader->end - reader->start, to) ?: -EFAULT;

	len = whole_records(reader, iov_iter_count(to));
	if (!len)
		return -EMSGSIZE;
	copied = copy_to_iter(from, len, to);
	if (copied == len)
		return len;
	iov_iter_revert(to, copied);
	return -EFAULT;
}

static ssize_t read_available(struct emstar_connection *conn, struct iov_iter *to)
{
	ssize_t ret = 0, total = 0;

	emstar_device_lock(conn->dev);
	while (iov_iter_count(to)) {
		ret = refill(conn, total, iov_iter_count(to));
		if (ret)
			break;

		emstar_device_unlock(conn->dev);
		ret = copy_buffer(conn, to);
		cond_resched();
		emstar_device_lock(conn->dev);
		if (ret < 0)
			break;
		conn->reader.start += ret;
		conn->reader.offset += ret;
		if (conn->view != EMSTAR_VIEW_FRAMED)
			conn->reader.behind += ret;
		total += ret;
	}
	if (total && conn->ended)
		emstar_connection_wake(conn, EPOLLHUP);
	emstar_device_unlock(conn->dev);
	return total ?: ret;
}

/* Waiting for a publication makes no edge, even on a borrowed fd. */
static int await_record(struct emstar_connection *conn)
{
	int err = 0;

	emstar_device_lock(conn->dev);
	if (!conn->ended && !emstar_stream_has_unread(conn)) {
		emstar_watchers_add(conn);
		err = emstar_device_wait(conn->dev, &conn->wait, TASK_INTERRUPTIBLE, KTIME_MAX);
	}
	emstar_device_unlock(conn->dev);
	return err;
}

ssize_t emstar_stream_read(struct kiocb *iocb, struct iov_iter *to)
{
	struct emstar_connection *conn = iocb->ki_filp->private_data;
	ssize_t ret;

	do {
		if (iocb->ki_flags & IOCB_NOWAIT) {
			if (!mutex_trylock(&conn->reader.lock))
				return -EAGAIN;
		} else if (mutex_lock_interruptible(&conn->reader.lock)) {
			return -ERESTARTSYS;
		}
		ret = read_available(conn, to);
		mutex_unlock(&conn->reader.lock);

		if (ret != -EAGAIN || emstar_iocb_nowait(iocb))
			break;
		ret = await_record(conn);
	} while (!ret);
	return ret;
}

/* Leaves the @last newest records to be read, or all that there are. */
static int seek_last(struct emstar_connection *conn, u64 last) __must_hold(&conn->dev->lock)
{
	struct emstar_reader *reader = &conn->reader;
	struct emstar_ring *ring = &conn->dev->ring;
	struct emstar_position pos = last ? ring->oldest : ring->next;
	u64 wanted = ring->next.sequence - min(last, ring->next.sequence);

	while (!conn->ended && pos.sequence < wanted) {
		emstar_ring_skip(ring, &pos);
		if (!(pos.sequence % 1024)) {
			emstar_device_cond_resched(conn->dev);
			emstar_ring_catch_up(ring, &pos);
		}
	}
	if (conn->ended)
		return -ENODEV;

	/* With no spool it has read nothing, and is only now choosing where to start. */
	if (reader->buffer)
		reader->lost += emstar_ring_missed(ring, &reader->pos);
	reader->pos = pos;
	reader->offset = last == U64_MAX ? 0 : OFFSET_AFTER_SEEK_END;
	trim_buffer(reader, 0);
	emstar_connection_wake(conn, EMSTAR_POLLIN);
	return 0;
}

/* Moves within the text in the spool, and returns the new offset. */
static loff_t seek_by(struct emstar_connection *conn, loff_t bytes)
{
	struct emstar_reader *reader = &conn->reader;
	u32 ahead = conn->view == EMSTAR_VIEW_FRAMED ? 0 : reader->end - reader->start;

	if (bytes < -(loff_t)reader->behind || bytes > ahead)
		return -ESPIPE;

	reader->start += bytes;
	reader->behind += bytes;
	reader->offset += bytes;
	if (bytes)
		emstar_connection_wake(conn, EMSTAR_POLLIN | EPOLLHUP);
	return reader->offset;
}

static loff_t seek(struct emstar_connection *conn, loff_t offset, int whence)
	__must_hold(&conn->dev->lock)
{
	if (whence == SEEK_CUR)
		return seek_by(conn, offset);
	if (whence == SEEK_SET && offset > 0)
		return seek_by(conn, offset - conn->reader.offset);
	if (!(whence == SEEK_SET && !offset) && !(whence == SEEK_END && offset <= 0))
		return -ESPIPE;
	return seek_last(conn, whence == SEEK_SET ? U64_MAX : -(u64)offset);
}

loff_t emstar_stream_llseek(struct file *file, loff_t offset, int whence)
{
	struct emstar_connection *conn = file->private_data;
	struct emstar_reader *reader = &conn->reader;

	if (mutex_lock_interruptible(&reader->lock))
		return -ERESTARTSYS;

	emstar_device_lock(conn->dev);
	offset = seek(conn, offset, whence);
	emstar_device_unlock(conn->dev);

	mutex_unlock(&reader->lock);
	return offset;
}

long emstar_stream_available(struct emstar_connection *conn)
{
	struct emstar_reader *reader = &conn->reader;
	long bytes = 0;

	emstar_device_lock(conn->dev);
	if (!conn->disconnected)
		bytes = reader->end - reader->start +
			emstar_ring_left(&conn->dev->ring, &reader->pos,
					 conn->view == EMSTAR_VIEW_FRAMED);
	emstar_device_unlock(conn->dev);
	return bytes;
}

int emstar_stream_select(struct emstar_connection *conn, u32 view)
{
	struct emstar_reader *reader = &conn->reader;
	int err = 0;

	if (mutex_lock_interruptible(&reader->lock))
		return -ERESTARTSYS;

	emstar_device_lock(conn->dev);
	if (conn->ended)
		err = -ENODEV;
	else if (reader->start != reader->end && view != conn->view)
		err = -EBUSY;
	if (!err && view != conn->view) {
		conn->view = view;
		trim_buffer(reader, 0);
	}
	emstar_device_unlock(conn->dev);

	mutex_unlock(&reader->lock);
	return err;
}
