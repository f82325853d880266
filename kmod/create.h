/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* EMSTAR_IOC_CREATE, on a directory. */
#ifndef _EMSTAR_CREATE_H
#define _EMSTAR_CREATE_H

#include <linux/emstar.h>
#include <linux/fs.h>

int emstar_create(struct file *dir, const struct emstar_ioc_create __user *uarg);

#endif /* _EMSTAR_CREATE_H */
