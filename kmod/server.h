/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The server fd. Its private data is the device, or NULL if creating that failed. */
#ifndef _EMSTAR_SERVER_H
#define _EMSTAR_SERVER_H

#include <linux/fs.h>
#include <linux/module.h>
#include <linux/poll.h>

/* The members that every kind's server_fops has. The kind adds .unlocked_ioctl. */
/* clang-format off */
#define EMSTAR_SERVER_FOPS				\
	.owner = THIS_MODULE,				\
	.flush = emstar_server_flush,			\
	.release = emstar_server_release,		\
	.poll = emstar_server_poll,			\
	.compat_ioctl = compat_ptr_ioctl,		\
	.show_fdinfo = emstar_server_show_fdinfo
/* clang-format on */

long emstar_server_ioctl(struct file *file, unsigned int cmd, unsigned long arg);
__poll_t emstar_server_poll(struct file *file, poll_table *wait);
void emstar_server_show_fdinfo(struct seq_file *seq, struct file *file);
int emstar_server_flush(struct file *file, fl_owner_t id);
int emstar_server_release(struct inode *inode, struct file *file);

#endif /* _EMSTAR_SERVER_H */
