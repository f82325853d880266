/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The client fd. Its private data is the connection. */
#ifndef _EMSTAR_CLIENT_H
#define _EMSTAR_CLIENT_H

#include <linux/fs.h>
#include <linux/module.h>

#include "connection.h"
#include "watchers.h"
#include "write.h"

/*
 * The members that every kind's client_fops has. The kind adds .open, .read_iter, .llseek, .poll
 * and .unlocked_ioctl.
 */
/* clang-format off */
#define EMSTAR_CLIENT_FOPS				\
	.owner = THIS_MODULE,				\
	.flush = emstar_client_flush,			\
	.release = emstar_client_release,		\
	.write_iter = emstar_write,			\
	.fsync = emstar_write_fsync,			\
	.compat_ioctl = compat_ptr_ioctl,		\
	.show_fdinfo = emstar_client_show_fdinfo
/* clang-format on */

/* The operations of the module's major number. They only open. */
extern const struct file_operations emstar_chrdev_fops;

int emstar_client_open_file(struct inode *inode, struct file *file);
int emstar_client_open_no_pread(struct inode *inode, struct file *file);
int emstar_client_flush(struct file *file, fl_owner_t id);
int emstar_client_release(struct inode *inode, struct file *file);
long emstar_client_ioctl(struct file *file, unsigned int cmd, unsigned long arg);
void emstar_client_show_fdinfo(struct seq_file *seq, struct file *file);
int emstar_client_check_select(struct emstar_connection *conn,
			       const struct emstar_ioc_select __user *uarg, u32 views);
int emstar_client_check_mmap(struct vm_area_struct *vma);

/* The body of each kind's poll(). It is inlined so that the call of @has_unread is direct. */
static __always_inline __poll_t emstar_client_poll(
	struct file *file, poll_table *wait, bool (*has_unread)(struct emstar_connection *conn))
{
	struct emstar_connection *conn = file->private_data;
	__poll_t events;

	poll_wait(file, &conn->wait, wait);

	emstar_device_lock(conn->dev);
	emstar_watchers_add(conn);
	events = emstar_connection_events(conn, has_unread(conn));
	emstar_device_unlock(conn->dev);
	return events;
}

#endif /* _EMSTAR_CLIENT_H */
