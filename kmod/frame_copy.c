// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * read() on a frame device, which gives a copy. The file holds the frame that it is reading, and
 * its offset is within that frame.
 */
#include <linux/mm.h>
#include <linux/uio.h>

#include "client.h"
#include "frames.h"

#define FRAME_VIEWS (BIT(EMSTAR_VIEW_TEXT) | BIT(EMSTAR_VIEW_FRAMED))

/* The bytes that read() gives before those of a frame */
static size_t prefix_len(const struct emstar_connection *conn)
{
	return conn->view == EMSTAR_VIEW_FRAMED ? sizeof(struct emstar_ioc_frame) : 0;
}

/*
 * Whether a read at @pos continues the frame that the file is reading. In the text view, the end of
 * file stays until a seek. Buffered readers read again after it, and would join two frames.
 */
static bool continues(struct emstar_connection *conn, loff_t pos)
{
	struct emstar_frame_reader *reader = emstar_frame_reader_of(conn);
	struct emstar_reservation *res = reader->reservation;

	lockdep_assert_held(&conn->dev->lock);

	if (!res || !res->reading)
		return false;
	if (conn->view == EMSTAR_VIEW_FRAMED)
		return res->is_unfinished && pos < prefix_len(conn) + res->reading->frame.len;
	if (pos || READ_ONCE(reader->has_faulted))
		return true;
	/* As with a status, the newest can be read again. */
	return !conn->ended && list_empty(&res->in_order) &&
	       res->reading == emstar_frames_of(conn->dev)->newest;
}

/* Makes the file hold the frame that a read at *@pos is to come from. */
static int choose_frame(struct emstar_connection *conn, loff_t *pos)
{
	int err = 0;

	emstar_device_lock(conn->dev);
	if (!continues(conn, *pos)) {
		err = emstar_frame_reader_read_next(conn);
		if (conn->view == EMSTAR_VIEW_FRAMED)
			*pos = 0;
	}
	emstar_device_unlock(conn->dev);
	return err;
}

static size_t copy_prefix(const struct emstar_buffer *buffer, size_t pos, struct iov_iter *to)
{
	struct emstar_ioc_frame frame = buffer->frame;

	frame.time = emstar_data_time_to_user(frame.time);
	memset(frame.header + frame.header_len, 0, sizeof(frame.header) - frame.header_len);
	return copy_to_iter((u8 *)&frame + pos, sizeof(frame) - pos, to);
}

static size_t copy_page_part(const struct emstar_buffer *buffer, size_t pos, struct iov_iter *to)
{
	size_t len = min_t(size_t, buffer->frame.len - pos, PAGE_SIZE - offset_in_page(pos));

	return copy_page_to_iter(buffer->pages[pos >> PAGE_SHIFT], offset_in_page(pos), len, to);
}

static ssize_t copy_frame(const struct emstar_buffer *buffer, size_t prefix, loff_t *pos,
			  struct iov_iter *to)
{
	ssize_t total = 0;
	size_t copied;

	while (*pos < prefix + buffer->frame.len && iov_iter_count(to)) {
		copied = *pos < prefix ? copy_prefix(buffer, *pos, to) :
					 copy_page_part(buffer, *pos - prefix, to);
		if (!copied)
			return total ?: -EFAULT;
		*pos += copied;
		total += copied;
		cond_resched();
	}
	return total;
}

static void finish_frame(struct emstar_connection *conn)
{
	emstar_device_lock(conn->dev);
	emstar_frame_reader_of(conn)->reservation->is_unfinished = false;
	/* An edge-triggered poller has already had the wake-up for the device's end. */
	if (conn->ended)
		emstar_connection_wake(conn, EPOLLHUP);
	emstar_device_unlock(conn->dev);
}

/* Even a read that may not wait for a frame makes the file's buffer, as nothing else would. */
static ssize_t read_locked(struct emstar_frame_reader *reader, struct kiocb *iocb,
			   struct iov_iter *to)
{
	struct emstar_connection *conn = &reader->conn;
	ssize_t ret = reader->reservation ? 0 : emstar_frame_reader_reserve(conn, 1, 0);
	loff_t pos = iocb->ki_pos;

	ret = ret ?: choose_frame(conn, &pos);
	ret = ret ?: copy_frame(reader->reservation->reading, prefix_len(conn), &pos, to);
	if (ret >= 0 && reader->reservation->is_unfinished &&
	    pos >= prefix_len(conn) + reader->reservation->reading->frame.len)
		finish_frame(conn);
	WRITE_ONCE(reader->has_faulted, ret == -EFAULT && !pos);
	if (ret >= 0)
		iocb->ki_pos = pos;
	else if (pos != iocb->ki_pos)
		/* After an error the VFS keeps the old offset, which was in the previous frame. */
		WRITE_ONCE(iocb->ki_filp->f_pos, 0);
	return ret;
}

ssize_t emstar_frame_read(struct kiocb *iocb, struct iov_iter *to)
{
	struct emstar_connection *conn = iocb->ki_filp->private_data;
	struct emstar_frame_reader *reader = emstar_frame_reader_of(conn);
	ssize_t ret;

	if (!iov_iter_count(to))
		return 0;
	if (iocb->ki_pos < 0)
		return -EINVAL;
	do {
		if (iocb->ki_flags & IOCB_NOWAIT) {
			if (!mutex_trylock(&reader->lock))
				return -EAGAIN;
		} else if (mutex_lock_interruptible(&reader->lock)) {
			return -ERESTARTSYS;
		}
		ret = read_locked(reader, iocb, to);
		mutex_unlock(&reader->lock);

		if (ret != -EAGAIN || emstar_iocb_nowait(iocb))
			break;
		emstar_device_lock(conn->dev);
		ret = emstar_frame_reader_wait(conn, false, KTIME_MAX);
		emstar_device_unlock(conn->dev);
	} while (!ret);
	return ret;
}

/* The bytes that read() would give of one frame */
long emstar_frame_available(struct file *file)
{
	struct emstar_connection *conn = file->private_data;
	loff_t pos = READ_ONCE(file->f_pos), len = 0;
	struct emstar_buffer *buffer;

	emstar_device_lock(conn->dev);
	if (continues(conn, pos)) {
		buffer = emstar_frame_reader_of(conn)->reservation->reading;
	} else {
		buffer = emstar_frame_reader_peek(conn);
		if (conn->view == EMSTAR_VIEW_FRAMED)
			pos = 0;
	}
	if (buffer)
		len = prefix_len(conn) + buffer->frame.len;
	emstar_device_unlock(conn->dev);
	return max_t(loff_t, len - pos, 0);
}

int emstar_frame_select(struct emstar_connection *conn, const struct emstar_ioc_select __user *uarg)
{
	struct emstar_frame_reader *reader = emstar_frame_reader_of(conn);
	int view = emstar_client_check_select(conn, uarg, FRAME_VIEWS);
	int err = 0;

	if (view < 0)
		return view;
	if (mutex_lock_interruptible(&reader->lock))
		return -ERESTARTSYS;

	emstar_device_lock(conn->dev);
	if (conn->ended)
		err = -ENODEV;
	else if (view != conn->view && reader->reservation && reader->reservation->reading)
		err = -EBUSY;
	else
		conn->view = view;
	emstar_device_unlock(conn->dev);

	mutex_unlock(&reader->lock);
	return err;
}
