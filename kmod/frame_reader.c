// SPDX-License-Identifier: GPL-2.0 OR MIT
/* A reader of frames: reserving its buffers, and taking, holding and releasing frames. */
#include <linux/seq_buf.h>
#include <linux/slab.h>

#include "client.h"
#include "copy.h"
#include "frames.h"
#include "list_change.h"

static struct emstar_reservation *reservation_of(struct emstar_connection *conn)
{
	return emstar_frame_reader_of(conn)->reservation;
}

static struct emstar_pool *pool_of(struct emstar_connection *conn)
{
	return &emstar_frames_of(conn->dev)->pool;
}

static int install(struct emstar_connection *conn, struct emstar_reservation *res, u32 flags)
{
	struct emstar_frames *frames = emstar_frames_of(conn->dev);

	if (conn->ended)
		return -ENODEV;
	emstar_pool_add(&frames->pool, &res->share);
	res->position = conn->dev->updates ?: 1;
	if (flags & EMSTAR_RESERVE_IN_ORDER)
		list_add_tail(&res->in_order, &frames->in_order);
	emstar_frame_reader_of(conn)->reservation = res;
	emstar_list_touch(conn->dev, EMSTAR_LIST_DEVICES);
	emstar_list_touch(conn->dev, EMSTAR_LIST_CONNECTIONS);
	return 0;
}

/* The caller holds the reader's lock. Gives -EBUSY if the reader has buffers already. */
int emstar_frame_reader_reserve(struct emstar_connection *conn, u32 hold, u32 flags)
{
	struct emstar_reservation *res;
	int err;

	lockdep_assert_held(&emstar_frame_reader_of(conn)->lock);

	if (reservation_of(conn))
		return -EBUSY;
	if (READ_ONCE(conn->ended))
		return -ENODEV;
	/* NOLINTNEXTLINE(bugprone-sizeof-expression): the array is one of pointers */
	res = kzalloc(struct_size(res, held, hold + 1), GFP_KERNEL_ACCOUNT);
	if (!res)
		return -ENOMEM;
	INIT_LIST_HEAD(&res->in_order);
	res->share.account = conn->account;
	res->share.charge = emstar_account_hold_frames;
	err = emstar_share_alloc(pool_of(conn), &res->share, hold);

	emstar_device_lock(conn->dev);
	err = err ?: install(conn, res, flags);
	if (err)
		emstar_pool_remove(pool_of(conn), &res->share);
	emstar_device_unlock(conn->dev);

	if (err) {
		emstar_pool_flush(pool_of(conn));
		kfree(res);
	}
	return err;
}

static noinline int reserve(struct emstar_connection *conn, u32 hold, u32 flags)
{
	struct emstar_frame_reader *reader = emstar_frame_reader_of(conn);
	int err;

	if (mutex_lock_interruptible(&reader->lock))
		return -ERESTARTSYS;
	err = emstar_frame_reader_reserve(conn, hold ?: EMSTAR_HOLD_DEFAULT, flags);
	mutex_unlock(&reader->lock);
	return err;
}

static void add_held(struct emstar_reservation *res, struct emstar_buffer *buffer)
{
	buffer->users++;
	res->held[res->nr_held++] = buffer;
}

/* The caller gets the use of the buffer that the entry had. */
static struct emstar_buffer *remove_held(struct emstar_reservation *res, u32 index)
{
	struct emstar_buffer *buffer = res->held[index];

	if (index < res->nr_taken)
		res->nr_taken--;
	for (res->nr_held--; index < res->nr_held; index++)
		res->held[index] = res->held[index + 1];
	return buffer;
}

/* Makes room for one more frame by dropping the oldest that waits. False if all are in use. */
static bool make_room(struct emstar_pool *pool, struct emstar_reservation *res)
{
	if (res->nr_held + !!res->reading < res->share.count)
		return true;
	res->lost++;
	if (res->nr_held == res->nr_taken)
		return false;
	emstar_pool_put(pool, remove_held(res, res->nr_taken));
	return true;
}

/* @buffer is no longer the newest frame. The readers that are due to take it hold it themselves. */
void emstar_frame_readers_keep(struct emstar_frames *frames, struct emstar_buffer *buffer)
{
	struct emstar_reservation *res;

	list_for_each_entry(res, &frames->in_order, in_order) {
		if (buffer->frame.sequence >= res->position && make_room(&frames->pool, res))
			add_held(res, buffer);
	}
}

static struct emstar_buffer *unread_newest(struct emstar_connection *conn)
{
	struct emstar_buffer *newest = emstar_frames_of(conn->dev)->newest;
	struct emstar_reservation *res = reservation_of(conn);

	return newest && (!res || newest->frame.sequence >= res->position) ? newest : NULL;
}

/* The frame that the reader would take next, or NULL */
struct emstar_buffer *emstar_frame_reader_peek(struct emstar_connection *conn)
{
	struct emstar_reservation *res = reservation_of(conn);

	lockdep_assert_held(&conn->dev->lock);

	if (conn->disconnected)
		return NULL;
	if (res && res->nr_taken < res->nr_held)
		return res->held[res->nr_taken];
	return conn->ended ? NULL : unread_newest(conn);
}

bool emstar_frame_reader_has_unread(struct emstar_connection *conn)
{
	struct emstar_reservation *res = reservation_of(conn);

	return emstar_frame_reader_peek(conn) || (res && res->is_unfinished && !conn->disconnected);
}

/* Returns 0 once there is a frame to take. The lock is dropped while waiting. */
int emstar_frame_reader_wait(struct emstar_connection *conn, bool nowait, ktime_t deadline)
	__must_hold(&conn->dev->lock)
{
	int err = nowait ? -EAGAIN : 0;

	while (!emstar_frame_reader_peek(conn)) {
		if (conn->ended)
			return -ENODEV;
		if (err)
			return err;
		emstar_watchers_add(conn);
		err = emstar_device_wait(conn->dev, &conn->wait, TASK_INTERRUPTIBLE, deadline);
	}
	return 0;
}

/* Takes the frame that emstar_frame_reader_peek() gives. It becomes the last of those taken. */
static struct emstar_buffer *take_next(struct emstar_connection *conn)
{
	struct emstar_reservation *res = reservation_of(conn);
	struct emstar_buffer *buffer;

	if (res->nr_taken + !!res->reading >= res->share.count) {
		conn->full = true;
		return ERR_PTR(-ENOBUFS);
	}
	if (res->nr_taken == res->nr_held)
		add_held(res, emstar_frames_of(conn->dev)->newest);
	buffer = res->held[res->nr_taken++];
	res->position = buffer->frame.sequence + 1;
	/* Pollers have already had the wake-ups for the frames that wait, and for the end. */
	if (conn->full || conn->ended) {
		conn->full = false;
		emstar_connection_wake(conn, EMSTAR_POLLIN | EPOLLHUP);
	}
	return buffer;
}

/* Once its connection has ended, a reader pays for buffers only while it holds a frame. */
static void leave_if_idle(struct emstar_connection *conn)
{
	struct emstar_reservation *res = reservation_of(conn);

	if (conn->ended && !res->nr_held && !res->reading)
		emstar_pool_remove(pool_of(conn), &res->share);
}

/* Called after a frame has been released, and no other taken. */
static void note_release(struct emstar_connection *conn)
{
	if (conn->full) {
		conn->full = false;
		emstar_connection_wake(conn, EMSTAR_POLLIN);
	}
	leave_if_idle(conn);
}

static int release(struct emstar_connection *conn, u64 sequence)
{
	struct emstar_reservation *res = reservation_of(conn);
	u32 i;

	for (i = 0; res && i < res->nr_taken; i++) {
		if (res->held[i]->frame.sequence == sequence) {
			emstar_pool_put(pool_of(conn), remove_held(res, i));
			return 0;
		}
	}
	return -ESTALE;
}

static int take_locked(struct emstar_connection *conn, struct emstar_ioc_take *arg, bool nowait)
	__must_hold(&conn->dev->lock)
{
	ktime_t deadline = emstar_time_from_user(arg->deadline) ?: KTIME_MAX;
	int err = emstar_frame_reader_wait(conn, nowait, deadline);
	struct emstar_buffer *buffer;

	if (!err && arg->replace)
		err = release(conn, arg->replace);
	if (err)
		return err;
	buffer = take_next(conn);
	if (IS_ERR(buffer))
		return PTR_ERR(buffer);
	/* Another thread can release the frame as soon as the lock is dropped. */
	unsafe_memcpy(&arg->frame, &buffer->frame, emstar_frame_info_len(&buffer->frame),
		      "the header's length was checked when it was published");
	return 0;
}

static noinline int lock_and_release(struct emstar_connection *conn, u64 sequence, bool is_lost)
{
	int err;

	emstar_device_lock(conn->dev);
	err = release(conn, sequence);
	if (!err) {
		reservation_of(conn)->lost += is_lost;
		note_release(conn);
	}
	emstar_device_unlock(conn->dev);
	return err;
}

static int take_ioctl(struct file *file, struct emstar_ioc_take __user *uarg)
{
	struct emstar_connection *conn = file->private_data;
	struct emstar_ioc_take arg;
	int err;

	if (emstar_copy_in(&arg, uarg, offsetof(struct emstar_ioc_take, frame)))
		return -EFAULT;
	if (arg.flags & ~EMSTAR_IOC_NOWAIT || arg.reserved || arg.deadline < 0)
		return -EINVAL;

	emstar_device_lock(conn->dev);
	if (unlikely(!reservation_of(conn))) {
		emstar_device_unlock(conn->dev);
		err = reserve(conn, 0, 0);
		if (err && err != -EBUSY)
			return err;
		emstar_device_lock(conn->dev);
	}
	err = take_locked(conn, &arg, emstar_ioctl_nowait(file, arg.flags));
	emstar_device_unlock(conn->dev);
	if (err)
		return err;

	arg.frame.time = emstar_data_time_to_user(arg.frame.time);
	err = emstar_copy_out(&uarg->frame, &arg.frame, emstar_frame_info_len(&arg.frame));
	if (err)
		lock_and_release(conn, arg.frame.sequence, true);
	return err;
}

static noinline int reserve_ioctl(struct emstar_connection *conn,
				  const struct emstar_ioc_reserve __user *uarg)
{
	struct emstar_ioc_reserve arg;

	if (copy_from_user(&arg, uarg, sizeof(arg)))
		return -EFAULT;
	if (arg.hold > EMSTAR_HOLD_MAX || arg.flags & ~EMSTAR_RESERVE_IN_ORDER)
		return -EINVAL;
	return reserve(conn, arg.hold, arg.flags);
}

static int release_ioctl(struct emstar_connection *conn, const u64 __user *usequence)
{
	u64 sequence;

	if (emstar_copy_in(&sequence, usequence, sizeof(sequence)))
		return -EFAULT;
	return lock_and_release(conn, sequence, false);
}

long emstar_frame_reader_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	struct emstar_connection *conn = file->private_data;
	void __user *uarg = (void __user *)arg;

	switch (cmd) {
	case EMSTAR_IOC_TAKE:
		return conn->readable ? take_ioctl(file, uarg) : -EBADF;
	case EMSTAR_IOC_RELEASE:
		return release_ioctl(conn, uarg);
	case EMSTAR_IOC_RESERVE:
		return conn->readable ? reserve_ioctl(conn, uarg) : -EBADF;
	default:
		return emstar_client_ioctl(file, cmd, arg);
	}
}

static void drop_reading(struct emstar_connection *conn)
{
	struct emstar_reservation *res = reservation_of(conn);

	if (res->reading)
		emstar_pool_put(pool_of(conn), res->reading);
	res->reading = NULL;
	res->is_unfinished = false;
}

/* Releases the frame of read(), and takes the next if there is one. The caller holds both locks. */
int emstar_frame_reader_read_next(struct emstar_connection *conn)
{
	struct emstar_reservation *res = reservation_of(conn);
	int err = emstar_frame_reader_wait(conn, true, 0);

	drop_reading(conn);
	if (err) {
		note_release(conn);
		return err;
	}
	err = PTR_ERR_OR_ZERO(take_next(conn));
	if (err)
		return err;
	res->reading = remove_held(res, res->nr_taken - 1);
	res->is_unfinished = true;
	return 0;
}

static void drop_from(struct emstar_connection *conn, u32 index)
{
	struct emstar_reservation *res = reservation_of(conn);

	while (res->nr_held > index)
		emstar_pool_put(pool_of(conn), remove_held(res, res->nr_held - 1));
}

/* A reader outlives the device's newest frame, so it holds that frame if it has yet to take it. */
void emstar_frame_reader_detach(struct emstar_connection *conn)
{
	struct emstar_reservation *res = reservation_of(conn);

	if (!res)
		return;
	list_del_init(&res->in_order);
	conn->dev->lost += res->lost;
	if (!conn->dev->ended)
		drop_from(conn, res->nr_taken);
	else if (unread_newest(conn))
		add_held(res, unread_newest(conn));
	leave_if_idle(conn);
}

void emstar_frame_reader_close(struct emstar_connection *conn)
{
	if (reservation_of(conn)) {
		emstar_device_lock(conn->dev);
		drop_from(conn, 0);
		drop_reading(conn);
		leave_if_idle(conn);
		emstar_device_unlock(conn->dev);
		kfree(reservation_of(conn));
	}
	emstar_pool_flush(pool_of(conn));
}

static void show_frame(struct seq_buf *out, const struct emstar_buffer *buffer, bool is_last)
{
	seq_buf_printf(out, "%u:%llu%s", buffer->frame.buffer, buffer->frame.sequence,
		       is_last ? "" : ",");
}

void emstar_frame_reader_show(struct seq_buf *out, struct emstar_connection *conn)
{
	struct emstar_reservation *res = reservation_of(conn);
	u32 i;

	if (!res)
		return;
	if (res->reading)
		show_frame(out, res->reading, !res->nr_held);
	for (i = 0; i < res->nr_held; i++)
		show_frame(out, res->held[i], i + 1 == res->nr_held);
}
