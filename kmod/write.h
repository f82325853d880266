/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Requests that are sent with write(), on any kind of device. */
#ifndef _EMSTAR_WRITE_H
#define _EMSTAR_WRITE_H

#include "connection.h"

ssize_t emstar_write(struct kiocb *iocb, struct iov_iter *from);
int emstar_write_fsync(struct file *file, loff_t start, loff_t end, int datasync);
int emstar_write_flush(struct emstar_connection *conn);

int emstar_write_lock_answered(struct emstar_connection *conn, bool nowait,
			       struct emstar_dependency *waiter_edge) __acquires(&conn->dev->lock);
/* Needs the device's lock. */
int emstar_write_report_error(struct emstar_connection *conn);

#endif /* _EMSTAR_WRITE_H */
