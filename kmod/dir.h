/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Directories, and the ioctls on them. */
#ifndef _EMSTAR_DIR_H
#define _EMSTAR_DIR_H

#include <linux/emstar.h>
#include <linux/fs.h>

extern const struct inode_operations emstar_dir_iops;
extern const struct file_operations emstar_dir_fops;

char *emstar_dir_copy_name(u64 name);

/* create.c */
int emstar_create(struct file *dir, const struct emstar_ioc_create __user *uarg);
/* cycle.c */
int emstar_cycle(struct file *dir, const struct emstar_ioc_cycle __user *uarg);

#endif /* _EMSTAR_DIR_H */
