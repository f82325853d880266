// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <linux/module.h>
#include <linux/seq_file.h>
#include <asm/ioctls.h>

#include "call.h"
#include "client.h"
#include "connection.h"
#include "kind_status.h"
#include "node.h"
#include "watchers.h"
#include "write.h"

static int client_open(struct inode *inode, struct file *file)
{
	struct emstar_device *dev = emstar_node_device(inode);
	struct emstar_connection *conn;

	if (!dev)
		return -ENXIO;
	conn = emstar_connection_open(dev, file);
	if (IS_ERR(conn))
		return PTR_ERR(conn);

	file->private_data = conn;
	/* The other kinds keep their place in the connection, where a write can reset it. */
	if (dev->kind != EMSTAR_KIND_STATUS)
		stream_open(inode, file);
	file->f_mode |= FMODE_NOWAIT | FMODE_LSEEK;
	return 0;
}

/* An exit or an exec has no one to tell of a failure, so it does not wait for an answer. */
static int client_flush(struct file *file, fl_owner_t id)
{
	if (current->flags & PF_EXITING)
		emstar_call_drop_orphans(file->private_data);
	else if (!current->in_execve)
		return emstar_write_flush(file->private_data);
	return 0;
}

static int client_release(struct inode *inode, struct file *file)
{
	emstar_connection_close(file->private_data);
	return 0;
}

static u32 kind_of(const struct file *file)
{
	const struct emstar_connection *conn = file->private_data;

	return conn->dev->kind;
}

static ssize_t client_read(struct kiocb *iocb, struct iov_iter *to)
{
	switch (kind_of(iocb->ki_filp)) {
	case EMSTAR_KIND_STATUS:
		return emstar_status_read(iocb, to);
	case EMSTAR_KIND_STREAM:
		return emstar_stream_read(iocb, to);
	default:
		return emstar_write_read_reply(iocb, to);
	}
}

static loff_t client_llseek(struct file *file, loff_t offset, int whence)
{
	switch (kind_of(file)) {
	case EMSTAR_KIND_STATUS:
		return emstar_status_llseek(file, offset, whence);
	case EMSTAR_KIND_STREAM:
		return emstar_stream_llseek(file, offset, whence);
	default:
		return emstar_write_seek_reply(file, offset, whence);
	}
}

static noinline int put_available(struct file *file, int __user *ubytes)
{
	struct emstar_connection *conn = file->private_data;
	long bytes;

	if (!conn->readable)
		bytes = 0;
	else if (kind_of(file) == EMSTAR_KIND_STATUS)
		bytes = emstar_status_available(file);
	else if (kind_of(file) == EMSTAR_KIND_STREAM)
		bytes = emstar_stream_available(conn);
	else
		bytes = emstar_write_reply_available(conn);
	return bytes < 0 ? bytes : put_user(bytes, ubytes);
}

static __poll_t client_poll(struct file *file, poll_table *wait)
{
	struct emstar_connection *conn = file->private_data;
	__poll_t events;

	poll_wait(file, &conn->wait, wait);

	emstar_device_lock(conn->dev);
	emstar_watchers_add(conn);
	events = emstar_connection_events(conn);
	emstar_device_unlock(conn->dev);
	return events;
}

static noinline int select_view(struct file *file, const struct emstar_ioc_select __user *uarg)
{
	struct emstar_connection *conn = file->private_data;
	struct emstar_device *dev = conn->dev;
	struct emstar_ioc_select arg;

	if (dev->kind == EMSTAR_KIND_REQUEST)
		return -ENOTTY;
	if (copy_from_user(&arg, uarg, sizeof(arg)))
		return -EFAULT;
	if (!conn->readable)
		return -EBADF;
	if (arg.view > EMSTAR_VIEW_FRAMED || arg.reserved || !emstar_type_is_valid(arg.type))
		return -EINVAL;

	if (arg.view == EMSTAR_VIEW_BINARY && (dev->kind != EMSTAR_KIND_STATUS || !dev->type[0]))
		return -ENODATA;
	if (arg.view == EMSTAR_VIEW_FRAMED && dev->kind != EMSTAR_KIND_STREAM)
		return -ENODATA;
	if (arg.type[0] && strcmp(arg.type, dev->type))
		return -EPROTOTYPE;

	if (dev->kind == EMSTAR_KIND_STREAM)
		return emstar_stream_select(conn, arg.view);
	return emstar_status_select(file, arg.view);
}

static noinline int put_info(struct emstar_connection *conn, struct emstar_ioc_info __user *uinfo)
{
	struct emstar_ioc_info info;

	emstar_device_lock(conn->dev);
	emstar_device_describe(conn->dev, conn->view, &info);
	info.connection = conn->id;
	info.lost = emstar_stream_lost(conn);
	if (conn->dev->kind == EMSTAR_KIND_STREAM && conn->readable)
		info.position = conn->reader.pos.sequence;
	emstar_device_unlock(conn->dev);

	return copy_to_user(uinfo, &info, sizeof(info)) ? -EFAULT : 0;
}

static long client_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	void __user *uarg = (void __user *)arg;

	switch (cmd) {
	case EMSTAR_IOC_CALL:
		return emstar_call(file, uarg);
	case EMSTAR_IOC_SUBMIT:
		return emstar_submit(file, uarg);
	case EMSTAR_IOC_COLLECT:
		return emstar_collect(file, uarg);
	case EMSTAR_IOC_CANCEL:
		return emstar_cancel(file, uarg);
	case EMSTAR_IOC_FETCH:
		return kind_of(file) == EMSTAR_KIND_STATUS ? emstar_status_fetch(file, uarg) :
							     -ENOTTY;
	case EMSTAR_IOC_SELECT:
		return select_view(file, uarg);
	case EMSTAR_IOC_DISCONNECT:
		if (arg)
			return -EINVAL;
		emstar_connection_disconnect(file->private_data);
		return 0;
	case EMSTAR_IOC_INFO:
		return put_info(file->private_data, uarg);
	case EMSTAR_IOC_FEATURES:
		return emstar_put_features(uarg);
	case FIONREAD:
		return put_available(file, uarg);
	default:
		return -ENOTTY;
	}
}

static void client_show_fdinfo(struct seq_file *seq, struct file *file)
{
	struct emstar_connection *conn = file->private_data;

	emstar_device_lock(conn->dev);
	emstar_device_show_fdinfo(conn->dev, seq, "client", conn->ended);
	seq_printf(seq, "emstar-connection:\t%llu\n", conn->id);
	seq_printf(seq, "emstar-waiting:\t%u\n", conn->nr_unfinished);
	seq_printf(seq, "emstar-lost:\t%llu\n", emstar_stream_lost(conn));
	emstar_device_unlock(conn->dev);
}

const struct file_operations emstar_client_fops = {
	.owner = THIS_MODULE,
	.open = client_open,
	.flush = client_flush,
	.release = client_release,
	.read_iter = client_read,
	.write_iter = emstar_write,
	.fsync = emstar_write_fsync,
	.llseek = client_llseek,
	.poll = client_poll,
	.unlocked_ioctl = client_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
	.show_fdinfo = client_show_fdinfo,
};
