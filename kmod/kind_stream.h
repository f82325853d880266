/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Stream devices: the server appends records to a ring, and each reader follows at its own pace. */
#ifndef _EMSTAR_KIND_STREAM_H
#define _EMSTAR_KIND_STREAM_H

#include <linux/fs.h>

#include "device.h"

/*
 * Records go from the ring to the spool under the device's lock, and from there to the user without
 * it. So the writer never waits for a reader's page fault, and a record that has been read in part
 * is finished even if the ring overwrites it. Text stays in the spool until the next read, because
 * shells and buffered readers take more than they need and then seek back.
 */
struct emstar_reader {
	/* Under the device's lock */
	struct emstar_position pos;
	u64 lost;
	/* What lseek() tells: the bytes read and written, as a buffered reader counts them */
	loff_t offset;
	/* How many bytes before @start a seek may give back */
	u32 behind;

	/* The unread part of the spool. These change under both locks. */
	u32 start;
	u32 end;

	/* @lock serializes those who share the file, and guards the spool. It is not held to sleep. */
	u32 size;
	u8 *buffer;
	struct mutex lock;
};

struct emstar_connection;

int emstar_stream_append(struct emstar_device *dev, const struct emstar_ioc_batch __user *uarg);

ssize_t emstar_stream_read(struct kiocb *iocb, struct iov_iter *to);
loff_t emstar_stream_llseek(struct file *file, loff_t offset, int whence);
int emstar_stream_select(struct emstar_connection *conn, u32 view);
long emstar_stream_available(struct emstar_connection *conn);
void emstar_stream_close(struct emstar_connection *conn);

/* These need the device's lock. */
void emstar_stream_attach(struct emstar_connection *conn);
void emstar_stream_detach(struct emstar_connection *conn);
void emstar_stream_count_write(struct emstar_connection *conn, u32 len);
void emstar_stream_lose_all(struct emstar_connection *conn);
bool emstar_stream_has_unread(const struct emstar_connection *conn);
u64 emstar_stream_lost(const struct emstar_connection *conn);

#endif /* _EMSTAR_KIND_STREAM_H */
