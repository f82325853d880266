// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Stream devices: the server appends records to a ring, and each reader follows at its own pace. */
#include <linux/mutex.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/uio.h>

#include "client.h"
#include "connection.h"
#include "counter.h"
#include "modification.h"
#include "ring.h"
#include "server.h"
#include "trace.h"
#include "watchers.h"

/* How much a reader copies under the device's lock at a time, unless one record is more */
#define BUFFER_SIZE SZ_8K
/*
 * The longest read that a seek can undo. It is the size of Python's buffer, the largest in common
 * use.
 */
#define SEEK_BACK_MAX SZ_128K
/* A seek to offset 0 goes to the oldest record, so after SEEK_END the offset counts from here. */
#define OFFSET_AFTER_SEEK_END SZ_1M

#define STREAM_VIEWS (BIT(EMSTAR_VIEW_TEXT) | BIT(EMSTAR_VIEW_FRAMED))

struct stream_device {
	struct emstar_device dev;
	/* Serializes the threads that append */
	struct mutex append_lock;

	/* Under the device's lock */
	struct emstar_ring ring;
	/* The time in the newest record, which the server may have chosen */
	ktime_t newest_time;
};

/*
 * Records are copied from the ring to the reader's buffer under the device's lock, and from there
 * to user memory without it. So the server never waits for a reader's page fault, and a record that
 * has been read in part can be finished even if the ring overwrites it. Text stays in the buffer
 * until the next read, because shells and buffered readers take more than they need and then seek
 * back.
 */
struct stream_reader {
	struct emstar_connection conn;

	/* Under the device's lock */
	struct emstar_position pos;
	u64 lost;
	/* How much of the ring's gaps came before this reader's start, or is already in @lost */
	u64 gaps_settled;
	/* The offset that lseek() returns: bytes read and written, as stdio would count them */
	loff_t offset;
	/* How many bytes before @start a seek may go back over */
	u32 behind;

	/* The unread part of the buffer. Changing these takes both the device's lock and @lock. */
	u32 start;
	u32 end;

	/*
	 * @lock serializes the threads that share the file, and guards the buffer. It is not held
	 * while waiting for a record.
	 */
	u32 size;
	u8 *buffer;
	struct mutex lock;
};

static_assert(!offsetof(struct stream_device, dev) && !offsetof(struct stream_reader, conn));

static struct stream_device *stream_of(struct emstar_device *dev)
{
	return container_of(dev, struct stream_device, dev);
}

static struct stream_reader *reader_of(struct emstar_connection *conn)
{
	return container_of(conn, struct stream_reader, conn);
}

static struct emstar_ring *ring_of(struct emstar_connection *conn)
{
	return &stream_of(conn->dev)->ring;
}

static int stream_check_args(struct emstar_ioc_create *arg)
{
	u32 size = round_down(arg->ring_size, 8);

	if (memchr_inv(&arg->value, 0, sizeof(arg->value)) || arg->time || arg->borrow)
		return -EINVAL;
	if (arg->ring_size > EMSTAR_RING_MAX)
		return -EMSGSIZE;
	if (!arg->ring_size)
		size = max_t(u32, EMSTAR_RING_DEFAULT, emstar_record_size(arg->max_size));
	if (size < emstar_record_size(arg->max_size ?: 1))
		return -EINVAL;

	arg->ring_size = size;
	if (!arg->max_size)
		arg->max_size = min_t(u32, EMSTAR_SIZE_DEFAULT, size - emstar_record_size(0));
	return 0;
}

static int stream_init_storage(struct emstar_device *dev, const struct emstar_ioc_create *arg)
{
	struct stream_device *stream = stream_of(dev);

	mutex_init(&stream->append_lock);
	if (emstar_device_charge(dev, arg->ring_size))
		return -EDQUOT;
	return emstar_ring_init(&stream->ring, arg->ring_size);
}

static void stream_free_storage(struct emstar_device *dev)
{
	emstar_ring_free(&stream_of(dev)->ring);
}

static void stream_describe(struct emstar_device *dev, struct emstar_connection *conn,
			    struct emstar_ioc_info *info)
{
	struct stream_device *stream = stream_of(dev);

	info->sequence = dev->updates;
	info->time = emstar_data_time_to_user(stream->newest_time);
	info->ring_size = stream->ring.size;
	if (conn && conn->readable)
		info->position = emstar_position_sequence(&reader_of(conn)->pos);
}

static int append_one(struct emstar_device *dev, const struct emstar_ioc_append __user *uentry,
		      ktime_t now)
{
	struct stream_device *stream = stream_of(dev);
	struct emstar_ioc_append entry;
	int err;

	if (copy_from_user(&entry, uentry, sizeof(entry)))
		return -EFAULT;
	if (!entry.len || entry.flags || entry.time < EMSTAR_TIME_MIN)
		return -EINVAL;
	if (entry.len > dev->max_size)
		return -EMSGSIZE;
	entry.time = emstar_data_time_from_user(entry.time) ?: now;

	emstar_device_lock(dev);
	err = dev->ended ? -ENODEV : 0;
	if (!err)
		emstar_ring_reserve(&stream->ring, entry.len);
	emstar_device_unlock(dev);

	err = err ?: emstar_ring_fill(&stream->ring, u64_to_user_ptr(entry.data), entry.len);
	if (err)
		return err;

	emstar_device_lock(dev);
	err = dev->ended ? -ENODEV : 0;
	if (!err) {
		emstar_ring_commit(&stream->ring, entry.len, entry.time);
		stream->newest_time = entry.time;
		dev->updated = now;
		dev->updates++;
		trace_emstar_publish(dev, EMSTAR_VIEW_FRAMED, entry.len);
	}
	emstar_device_unlock(dev);
	return err;
}

static int add_gap(struct emstar_device *dev, u64 gap)
{
	int err = 0;

	emstar_device_lock(dev);
	if (dev->ended)
		err = -ENODEV;
	else if (gap > EMSTAR_SEQUENCE_MAX - min(dev->updates, EMSTAR_SEQUENCE_MAX))
		err = -EOVERFLOW;
	if (!err) {
		emstar_ring_add_gap(&stream_of(dev)->ring, gap);
		dev->updates += gap;
	}
	emstar_device_unlock(dev);
	return err;
}

static int append_all(struct emstar_device *dev, const struct emstar_ioc_batch *batch, ktime_t now)
{
	const struct emstar_ioc_append __user *entries = u64_to_user_ptr(batch->entries);
	int i, err = 0;

	for (i = 0; i < batch->nr_entries; i++) {
		err = append_one(dev, &entries[i], now);
		if (err)
			break;
		cond_resched();
	}
	return i ?: err;
}

/* Returns how many records it appended after the gap, or an error if it used no sequence number. */
static int advance(struct emstar_device *dev, u64 gap, const struct emstar_ioc_batch *batch)
{
	struct stream_device *stream = stream_of(dev);
	ktime_t now;
	int ret;

	if (batch->flags & ~EMSTAR_IOC_NOWAIT)
		return -EINVAL;
	if (batch->nr_entries > EMSTAR_BATCH_MAX)
		return -E2BIG;

	if (mutex_lock_killable(&stream->append_lock))
		return -EINTR;
	now = ktime_get();
	ret = gap ? add_gap(dev, gap) : 0;
	if (!ret) {
		ret = append_all(dev, batch, now);
		if (gap && ret < 0)
			ret = 0;
	}
	mutex_unlock(&stream->append_lock);

	if (ret > 0) {
		emstar_device_lock(dev);
		emstar_watchers_wake(dev, ~0U);
		emstar_modification_note(dev, now);
		emstar_device_unlock(dev);
	}
	return ret;
}

static int stream_append(struct emstar_device *dev, const struct emstar_ioc_batch __user *uarg)
{
	struct emstar_ioc_batch arg;

	if (copy_from_user(&arg, uarg, sizeof(arg)))
		return -EFAULT;
	return advance(dev, 0, &arg);
}

static int stream_advance(struct emstar_device *dev, const struct emstar_ioc_advance __user *uarg)
{
	struct emstar_counter counter;
	struct emstar_ioc_advance arg;
	int ret;

	if (copy_from_user(&arg, uarg, sizeof(arg)))
		return -EFAULT;
	ret = emstar_counter_pin(&counter, arg.counter);
	if (ret)
		return ret;
	ret = advance(dev, arg.gap, &arg.batch);
	emstar_counter_add_and_unpin(&counter, ret < 0 ? 0 : arg.gap + ret);
	return ret;
}

static void stream_attach(struct emstar_connection *conn)
{
	struct stream_reader *reader = reader_of(conn);

	mutex_init(&reader->lock);
	reader->pos = ring_of(conn)->oldest;
	reader->gaps_settled = reader->pos.skipped;
}

/* Gaps are counted apart from the position, so that reads and seeks need not look for them. */
static u64 unsettled_gaps(struct emstar_connection *conn)
{
	return ring_of(conn)->next.skipped - reader_of(conn)->gaps_settled;
}

static u64 stream_lost(struct emstar_connection *conn)
{
	struct stream_reader *reader = reader_of(conn);

	if (conn->ended)
		return reader->lost;
	return reader->lost + emstar_ring_missed(ring_of(conn), &reader->pos) +
	       unsettled_gaps(conn);
}

/* Brings the count of lost records up to date. Records that are appended later do not count. */
static void stream_detach(struct emstar_connection *conn)
{
	struct stream_reader *reader = reader_of(conn);

	reader->lost += emstar_ring_catch_up(ring_of(conn), &reader->pos) + unsettled_gaps(conn);
	reader->gaps_settled = ring_of(conn)->next.skipped;
	conn->dev->lost += reader->lost;
}

static void stream_note_write(struct emstar_connection *conn, u32 len)
{
	struct stream_reader *reader = reader_of(conn);

	reader->offset += len;
	reader->behind = 0;
}

static void stream_close(struct emstar_connection *conn)
{
	struct stream_reader *reader = reader_of(conn);

	emstar_account_release(conn->account, reader->size);
	kvfree(reader->buffer);
}

static bool stream_has_unread(struct emstar_connection *conn)
{
	struct stream_reader *reader = reader_of(conn);
	const struct emstar_ring *ring = ring_of(conn);

	if (conn->disconnected)
		return false;
	return reader->start != reader->end ||
	       max(reader->pos.index, ring->oldest.index) != ring->next.index;
}

static void stream_drop_unread(struct emstar_connection *conn)
{
	struct stream_reader *reader = reader_of(conn);

	reader->lost += ring_of(conn)->next.index - reader->pos.index;
	reader->pos = ring_of(conn)->next;
}

/* Enlarges a buffer that has nothing unread. The contents are kept, for seeking back. */
static int grow_buffer(struct emstar_connection *conn, u32 needed)
{
	u32 size = max_t(u32, BUFFER_SIZE, roundup_pow_of_two(needed));
	struct stream_reader *reader = reader_of(conn);
	u8 *buffer;

	size = min(size, max(needed, ring_of(conn)->size));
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

/* Drops all but the last @keep bytes of a buffer that has nothing unread. */
static void trim_buffer(struct stream_reader *reader, u32 keep)
{
	if (keep && keep != reader->end)
		memmove(reader->buffer, reader->buffer + reader->end - keep, keep);
	reader->start = keep;
	reader->end = keep;
	reader->behind = min(reader->behind, keep);
}

/* Adds to the buffer as many whole records as fit in @room. */
static void fill_buffer(struct emstar_connection *conn, u32 room)
{
	struct stream_reader *reader = reader_of(conn);
	bool framed = conn->view == EMSTAR_VIEW_FRAMED;
	u32 len, limit = min(reader->end + room, reader->size);
	struct emstar_ring *ring = ring_of(conn);

	while ((len = emstar_ring_peek(ring, &reader->pos, framed)) && reader->end + len <= limit) {
		struct emstar_ioc_record *header = (void *)reader->buffer + reader->end;

		emstar_ring_take(ring, &reader->pos, reader->buffer + reader->end, framed);
		if (framed)
			header->time = emstar_data_time_to_user(header->time);
		reader->end += len;
	}
}

/*
 * Makes sure that the buffer has unread bytes, or returns an error. The current read has already
 * copied @given bytes, and has room for @room more.
 */
static int refill(struct emstar_connection *conn, size_t given, size_t room)
	__must_hold(&conn->dev->lock)
{
	struct stream_reader *reader = reader_of(conn);
	bool framed = conn->view == EMSTAR_VIEW_FRAMED;
	u32 next, keep = given < SEEK_BACK_MAX ? min_t(u32, given, reader->behind) : 0;
	int err;

	while (!conn->disconnected) {
		if (reader->start != reader->end)
			return 0;

		reader->lost += emstar_ring_catch_up(ring_of(conn), &reader->pos);
		next = emstar_ring_peek(ring_of(conn), &reader->pos, framed);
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
		/* Without memory for both, drop the bytes that were kept for seeking back. */
		if (err)
			keep = 0;
	}
	return -ENODEV;
}

/*
 * The length of the whole records in the buffer that fit in @room. That is less than all of them
 * only after an earlier read has faulted.
 */
static u32 whole_records(const struct stream_reader *reader, size_t room)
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
	struct stream_reader *reader = reader_of(conn);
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
	struct stream_reader *reader = reader_of(conn);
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
		reader->start += ret;
		reader->offset += ret;
		if (conn->view != EMSTAR_VIEW_FRAMED)
			reader->behind += ret;
		total += ret;
	}
	if (total && conn->ended)
		emstar_connection_wake(conn, EPOLLHUP);
	emstar_device_unlock(conn->dev);
	return total ?: ret;
}

/* Waiting for a record adds no edge, even if another process opened the file. */
static int await_record(struct emstar_connection *conn)
{
	int err = 0;

	emstar_device_lock(conn->dev);
	if (!conn->ended && !stream_has_unread(conn)) {
		emstar_watchers_add(conn);
		err = emstar_device_wait(conn->dev, &conn->wait, TASK_INTERRUPTIBLE, KTIME_MAX);
	}
	emstar_device_unlock(conn->dev);
	return err;
}

static ssize_t stream_read(struct kiocb *iocb, struct iov_iter *to)
{
	struct emstar_connection *conn = iocb->ki_filp->private_data;
	struct stream_reader *reader = reader_of(conn);
	ssize_t ret;

	do {
		if (iocb->ki_flags & IOCB_NOWAIT) {
			if (!mutex_trylock(&reader->lock))
				return -EAGAIN;
		} else if (mutex_lock_interruptible(&reader->lock)) {
			return -ERESTARTSYS;
		}
		ret = read_available(conn, to);
		mutex_unlock(&reader->lock);

		if (ret != -EAGAIN || emstar_iocb_nowait(iocb))
			break;
		ret = await_record(conn);
	} while (!ret);
	return ret;
}

/* Moves the reader so that the @last newest records are unread, or all if there are fewer. */
static int seek_last(struct emstar_connection *conn, u64 last) __must_hold(&conn->dev->lock)
{
	struct stream_reader *reader = reader_of(conn);
	struct emstar_ring *ring = ring_of(conn);
	struct emstar_position pos = last ? ring->oldest : ring->next;
	u64 wanted = ring->next.index - min(last, ring->next.index);

	while (!conn->ended && pos.index < wanted) {
		emstar_ring_skip(ring, &pos);
		if (!(pos.index % 1024)) {
			emstar_device_cond_resched(conn->dev);
			emstar_ring_catch_up(ring, &pos);
		}
	}
	if (conn->ended)
		return -ENODEV;

	/* A reader with no buffer has never read. It is choosing its start and has lost nothing. */
	if (reader->buffer)
		reader->lost += emstar_ring_missed(ring, &reader->pos);
	else
		reader->gaps_settled = pos.skipped;
	reader->pos = pos;
	reader->offset = last == U64_MAX ? 0 : OFFSET_AFTER_SEEK_END;
	trim_buffer(reader, 0);
	emstar_connection_wake(conn, EMSTAR_POLLIN);
	return 0;
}

/* Moves within the text in the buffer, and returns the new offset. */
static loff_t seek_by(struct emstar_connection *conn, loff_t bytes)
{
	struct stream_reader *reader = reader_of(conn);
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
		return seek_by(conn, offset - reader_of(conn)->offset);
	if (!(whence == SEEK_SET && !offset) && !(whence == SEEK_END && offset <= 0))
		return -ESPIPE;
	return seek_last(conn, whence == SEEK_SET ? U64_MAX : -(u64)offset);
}

static loff_t stream_llseek(struct file *file, loff_t offset, int whence)
{
	struct emstar_connection *conn = file->private_data;
	struct stream_reader *reader = reader_of(conn);

	if (mutex_lock_interruptible(&reader->lock))
		return -ERESTARTSYS;

	emstar_device_lock(conn->dev);
	offset = seek(conn, offset, whence);
	emstar_device_unlock(conn->dev);

	mutex_unlock(&reader->lock);
	return offset;
}

static long stream_available(struct file *file)
{
	struct emstar_connection *conn = file->private_data;
	struct stream_reader *reader = reader_of(conn);
	long bytes = 0;

	emstar_device_lock(conn->dev);
	if (!conn->disconnected)
		bytes = reader->end - reader->start +
			emstar_ring_left(ring_of(conn), &reader->pos,
					 conn->view == EMSTAR_VIEW_FRAMED);
	emstar_device_unlock(conn->dev);
	return bytes;
}

static int stream_select(struct emstar_connection *conn,
			 const struct emstar_ioc_select __user *uarg)
{
	int view = emstar_client_check_select(conn, uarg, STREAM_VIEWS);
	struct stream_reader *reader = reader_of(conn);
	int err = 0;

	if (view < 0)
		return view;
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

static __poll_t stream_poll(struct file *file, poll_table *wait)
{
	return emstar_client_poll(file, wait, stream_has_unread);
}

static long stream_client_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	if (cmd == EMSTAR_IOC_SELECT)
		return stream_select(file->private_data, (void __user *)arg);
	return emstar_client_ioctl(file, cmd, arg);
}

static long stream_server_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	switch (cmd) {
	case EMSTAR_IOC_APPEND:
		return stream_append(file->private_data, (void __user *)arg);
	case EMSTAR_IOC_ADVANCE:
		return stream_advance(file->private_data, (void __user *)arg);
	default:
		return emstar_server_ioctl(file, cmd, arg);
	}
}

static const struct file_operations server_fops = {
	EMSTAR_SERVER_FOPS,
	.unlocked_ioctl = stream_server_ioctl,
};

static const struct file_operations client_fops = {
	EMSTAR_CLIENT_FOPS,
	/* What differs between the kinds */
	.open = emstar_client_open_no_pread,
	.read_iter = stream_read,
	.llseek = stream_llseek,
	.poll = stream_poll,
	.unlocked_ioctl = stream_client_ioctl,
};

const struct emstar_kind emstar_stream_kind = {
	.id = EMSTAR_KIND_STREAM,
	.name = "stream",
	.device_size = sizeof(struct stream_device),
	.connection_size = sizeof(struct stream_reader),
	.size_limit = EMSTAR_SIZE_MAX,
	.server_fops = &server_fops,
	.client_fops = &client_fops,
	.check_args = stream_check_args,
	.init_storage = stream_init_storage,
	.free_storage = stream_free_storage,
	.available = stream_available,
	.close = stream_close,
	.describe = stream_describe,
	.has_unread = stream_has_unread,
	.drop_unread = stream_drop_unread,
	.attach = stream_attach,
	.detach = stream_detach,
	.note_write = stream_note_write,
	.lost = stream_lost,
};
