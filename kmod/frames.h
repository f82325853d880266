/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The state of a frame device and of its readers.
 *
 * The server uses at most the buffers that it may borrow, and one for the newest frame. A reader
 * uses at most as many as it has reserved. Each pays for as many as it may use, so the pool always
 * has a free buffer for the server.
 */
#ifndef _EMSTAR_FRAMES_H
#define _EMSTAR_FRAMES_H

#include <linux/mutex.h>

#include "connection.h"
#include "pool.h"

struct emstar_frames {
	struct emstar_device dev;
	struct emstar_pool pool;

	/* Under the device's lock */
	struct emstar_share share;
	struct list_head borrowed;
	u32 nr_borrowed;
	/* NULL before the first frame, and once the server fd is closed */
	struct emstar_buffer *newest;
	/* The reservations of the readers that take frames in order */
	struct list_head in_order;
};

/* A reader's buffers, and the frames that it holds. Under the device's lock. */
struct emstar_reservation {
	struct emstar_share share;
	/* In the device's list, if the reader takes frames in order and its connection lasts */
	struct list_head in_order;
	/* The sequence number after that of the last frame taken */
	u64 position;
	u64 lost;
	/* The frame that read() is giving, or NULL. Changing it takes the reader's lock too. */
	struct emstar_buffer *reading;
	/* read() has not yet given the last byte of that frame. Under both locks too. */
	bool is_unfinished;

	/*
	 * The frames that were taken, and after them those that wait to be, oldest first. With
	 * @reading they are at most as many as the share has buffers, except that the device's last
	 * frame is added when it ends.
	 */
	u32 nr_taken;
	u32 nr_held;
	struct emstar_buffer *held[];
};

struct emstar_frame_reader {
	struct emstar_connection conn;
	/* Serializes reserving, and read(). It is not held while waiting for a frame. */
	struct mutex lock;
	/* NULL until the reader has buffers. It is set once, under both locks. */
	struct emstar_reservation *reservation;
	/* The last read() took a frame and then faulted, so the next is from that frame too. */
	bool has_faulted;
};

static_assert(!offsetof(struct emstar_frames, dev) && !offsetof(struct emstar_frame_reader, conn));

static inline struct emstar_frames *emstar_frames_of(struct emstar_device *dev)
{
	return container_of(dev, struct emstar_frames, dev);
}

static inline struct emstar_frame_reader *emstar_frame_reader_of(struct emstar_connection *conn)
{
	return container_of(conn, struct emstar_frame_reader, conn);
}

/* The length of the part of @frame that is in use */
static inline u32 emstar_frame_info_len(const struct emstar_ioc_frame *frame)
{
	return offsetof(struct emstar_ioc_frame, header) + frame->header_len;
}

/* frame_reader.c. All but the first three need the device's lock. */
int emstar_frame_reader_reserve(struct emstar_connection *conn, u32 hold, u32 flags);
long emstar_frame_reader_ioctl(struct file *file, unsigned int cmd, unsigned long arg);
void emstar_frame_reader_close(struct emstar_connection *conn);
void emstar_frame_readers_keep(struct emstar_frames *frames, struct emstar_buffer *buffer);
struct emstar_buffer *emstar_frame_reader_peek(struct emstar_connection *conn);
int emstar_frame_reader_wait(struct emstar_connection *conn, bool nowait, ktime_t deadline)
	__must_hold(&conn->dev->lock);
int emstar_frame_reader_read_next(struct emstar_connection *conn);
bool emstar_frame_reader_has_unread(struct emstar_connection *conn);
void emstar_frame_reader_detach(struct emstar_connection *conn);
void emstar_frame_reader_show(struct seq_buf *out, struct emstar_connection *conn);

/* frame_copy.c */
ssize_t emstar_frame_read(struct kiocb *iocb, struct iov_iter *to);
long emstar_frame_available(struct file *file);
int emstar_frame_select(struct emstar_connection *conn,
			const struct emstar_ioc_select __user *uarg);

#endif /* _EMSTAR_FRAMES_H */
