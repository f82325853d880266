/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Status devices: the server publishes whole values, and clients read the newest. */
#ifndef _EMSTAR_KIND_STATUS_H
#define _EMSTAR_KIND_STATUS_H

#include "connection.h"

int emstar_status_init(struct emstar_device *dev, const struct emstar_ioc_value *value);
int emstar_status_publish(struct emstar_device *dev, const struct emstar_ioc_value __user *uarg);

ssize_t emstar_status_read(struct kiocb *iocb, struct iov_iter *to);
int emstar_status_fetch(struct file *file, struct emstar_ioc_fetch __user *uarg);
loff_t emstar_status_llseek(struct file *file, loff_t offset, int whence);
long emstar_status_available(struct file *file);
int emstar_status_select(struct file *file, u32 view);
void emstar_status_close(struct emstar_connection *conn);

#endif /* _EMSTAR_KIND_STATUS_H */
