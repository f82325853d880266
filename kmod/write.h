/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Requests through write(), and their answers through read(), fsync() and close(). */
#ifndef _EMSTAR_WRITE_H
#define _EMSTAR_WRITE_H

#include <linux/fs.h>

struct emstar_connection;

ssize_t emstar_write(struct kiocb *iocb, struct iov_iter *from);
ssize_t emstar_write_read_reply(struct kiocb *iocb, struct iov_iter *to);
loff_t emstar_write_seek_reply(struct file *file, loff_t offset, int whence);
int emstar_write_fsync(struct file *file, loff_t start, loff_t end, int datasync);
int emstar_write_flush(struct emstar_connection *conn);
long emstar_write_reply_available(struct emstar_connection *conn);

/* These need the device's lock. */
bool emstar_write_has_unread_reply(const struct emstar_connection *conn);

#endif /* _EMSTAR_WRITE_H */
