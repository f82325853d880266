/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Requests that are sent with ioctls: one blocking call, or many submissions in flight. */
#ifndef _EMSTAR_CALL_H
#define _EMSTAR_CALL_H

#include <linux/emstar.h>
#include <linux/fs.h>

struct emstar_connection;

int emstar_call(struct file *file, struct emstar_ioc_call __user *uarg);
void emstar_call_drop_orphans(struct emstar_connection *conn);
int emstar_submit(struct file *file, const struct emstar_ioc_batch __user *uarg);
int emstar_collect(struct file *file, const struct emstar_ioc_collect __user *uarg);
int emstar_cancel(struct file *file, const u64 __user *ulabel);

#endif /* _EMSTAR_CALL_H */
