// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Files that stand for the host's fds. Each read and write goes straight to the host, so nothing is
 * read ahead or left in a buffer. Other processes of the host share these fds, so their flags are
 * left alone: a poll comes first, in place of O_NONBLOCK.
 */

#include <linux/file.h>
#include <linux/fs_context.h>
#include <linux/limits.h>
#include <linux/magic.h>
#include <linux/mount.h>
#include <linux/pseudo_fs.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/termios.h>
#include <linux/uio.h>
#include <os.h>

#include "sim.h"

#define TRANSFER_MAX SZ_64K

static struct vfsmount *mount;

struct sim_file *sim_file_new(int fd)
{
	struct sim_file *file;
	struct termios modes;
	struct uml_stat stat;
	int err = os_stat_fd(fd, &stat);

	if (err)
		return ERR_PTR(err);
	file = kzalloc(sizeof(*file), GFP_KERNEL);
	if (!file)
		return ERR_PTR(-ENOMEM);
	file->fd = fd;
	file->mode = stat.ust_mode & S_IFMT;
	file->is_terminal = S_ISCHR(file->mode) && !sim_host_ioctl(fd, TCGETS, (long)&modes);
	init_waitqueue_head(&file->wait);
	err = sim_watch(file);
	if (err) {
		kfree(file);
		return ERR_PTR(err);
	}
	return file;
}

static void sim_file_free(struct sim_file *file)
{
	sim_unwatch(file);
	os_close_file(file->fd);
	kfree(file);
}

static short host_events(struct sim_file *file, short events)
{
	struct sim_pollfd one = { file->fd, events };

	while (sim_host_poll(&one, 1, 0) == -EINTR)
		;
	return one.revents;
}

bool sim_file_is_ready(struct sim_file *file, short events)
{
	if (host_events(file, events))
		return true;
	sim_want(file, events);
	return false;
}

/* Returns 0 when the file is ready. */
static int await(struct sim_file *file, short events, bool nonblock)
{
	if (sim_pause_until_ready(file, events) || sim_file_is_ready(file, events))
		return 0;
	if (nonblock)
		return -EAGAIN;
	return wait_event_interruptible(file->wait, sim_file_is_ready(file, events));
}

/*
 * Only a signal for the command interrupts the host's call. Init passes that on, which it must do
 * before the call is repeated: in the background, the call would stop this kernel again.
 */
static long restart_if_interrupted(long result)
{
	if (result != -EINTR)
		return result;
	schedule();
	set_thread_flag(TIF_SIGPENDING);
	return -ERESTARTSYS;
}

ssize_t sim_file_read(struct sim_file *file, void *data, size_t len, bool nonblock)
{
	ssize_t done, more;

	do {
		done = await(file, POLLIN, nonblock) ?: sim_host_read(file->fd, data, len);
	} while (done == -EAGAIN && !nonblock);

	/* How much has arrived by now depends on the host's timing, and a seeded run must not. */
	for (more = done; more > 0 && done < len && sim_pause_until_ready(file, POLLIN);) {
		more = sim_host_read(file->fd, data + done, len - done);
		done += max(more, 0);
	}
	/* For an edge-triggered reader that stops short of EAGAIN */
	sim_want(file, POLLIN);
	return restart_if_interrupted(done);
}

ssize_t sim_file_write(struct sim_file *file, const void *data, size_t len, bool nonblock)
{
	/* A pipe that polls as writable has room for this much. */
	size_t most = S_ISREG(file->mode) ? len : PIPE_BUF;
	ssize_t done = 0, more = 0;

	while (done < len) {
		more = await(file, POLLOUT, nonblock);
		if (more)
			break;
		more = sim_host_write(file->fd, data + done, min(len - done, most));
		if (more > 0)
			done += more;
		else if (more != -EAGAIN)
			break;
	}
	if (more == -EPIPE)
		send_sig(SIGPIPE, current, 0);
	return done ?: restart_if_interrupted(more);
}

__poll_t sim_file_poll(struct sim_file *file, struct file *filp, poll_table *table)
{
	short events = poll_requested_events(table) & (POLLIN | POLLOUT), ready;

	if (!(filp->f_mode & FMODE_READ))
		events &= ~POLLIN;
	if (!(filp->f_mode & FMODE_WRITE))
		events &= ~POLLOUT;
	poll_wait(filp, &file->wait, table);
	if (events == POLLIN || events == POLLOUT)
		sim_pause_until_ready(file, events);
	ready = host_events(file, events);
	if (!ready)
		sim_want(file, POLLHUP);
	sim_want(file, events & ~ready);
	return demangle_poll(ready) | (ready & POLLIN ? EPOLLRDNORM : 0) |
	       (ready & POLLOUT ? EPOLLWRNORM : 0);
}

/* The host has the same architecture, and so the same numbers and structures. */
static const struct {
	unsigned int cmd;
	size_t in, out;
} ioctls[] = {
	{ FIONREAD, .out = sizeof(int) },
	{ TIOCGWINSZ, .out = sizeof(struct winsize) },
	{ TCGETS, .out = sizeof(struct termios) },
	{ TCSETS, .in = sizeof(struct termios) },
	{ TCSETSW, .in = sizeof(struct termios) },
	{ TCSETSF, .in = sizeof(struct termios) },
	{ TCGETS2, .out = sizeof(struct termios2) },
	{ TCSETS2, .in = sizeof(struct termios2) },
	{ TCSETSW2, .in = sizeof(struct termios2) },
	{ TCSETSF2, .in = sizeof(struct termios2) },
	{ TCFLSH },
	{ TCXONC },
};

static long host_ioctl(int fd, unsigned int cmd, unsigned long arg, size_t in, size_t out)
{
	struct termios2 largest;
	int err;

	if (copy_from_user(&largest, (void __user *)arg, in))
		return -EFAULT;
	err = sim_host_ioctl(fd, cmd, in || out ? (long)&largest : arg);
	if (!err && copy_to_user((void __user *)arg, &largest, out))
		return -EFAULT;
	return restart_if_interrupted(err);
}

long sim_file_ioctl(struct sim_file *file, unsigned int cmd, unsigned long arg)
{
	for (int i = 0; i < ARRAY_SIZE(ioctls); i++)
		if (ioctls[i].cmd == cmd)
			return host_ioctl(file->fd, cmd, arg, ioctls[i].in, ioctls[i].out);
	return -ENOIOCTLCMD;
}

static struct sim_file *file_of(struct file *filp)
{
	return file_inode(filp)->i_private;
}

static ssize_t file_read_iter(struct kiocb *iocb, struct iov_iter *to)
{
	struct file *filp = iocb->ki_filp;
	size_t len = min(iov_iter_count(to), TRANSFER_MAX);
	ssize_t done;

	void *data __free(kvfree) = kvmalloc(len, GFP_KERNEL);

	if (!data)
		return -ENOMEM;
	if (!len)
		return 0;
	/* What has been read from the host cannot be put back. */
	len -= fault_in_iov_iter_writeable(to, len);
	if (!len)
		return -EFAULT;
	done = sim_file_read(file_of(filp), data, len, filp->f_flags & O_NONBLOCK);
	if (done > 0 && copy_to_iter(data, done, to) != done)
		return -EFAULT;
	return done;
}

static ssize_t file_write_iter(struct kiocb *iocb, struct iov_iter *from)
{
	struct file *filp = iocb->ki_filp;
	size_t len = min(iov_iter_count(from), TRANSFER_MAX);
	ssize_t done = 0, more;

	void *data __free(kvfree) = kvmalloc(len, GFP_KERNEL);

	if (!data)
		return -ENOMEM;
	while (iov_iter_count(from)) {
		len = copy_from_iter(data, TRANSFER_MAX, from);
		more = len ? sim_file_write(file_of(filp), data, len, filp->f_flags & O_NONBLOCK) :
			     -EFAULT;
		if (more < 0)
			return done ?: more;
		done += more;
		iov_iter_revert(from, len - more);
		if (more < len)
			break;
	}
	return done;
}

static __poll_t file_poll(struct file *filp, poll_table *table)
{
	return sim_file_poll(file_of(filp), filp, table);
}

static long file_ioctl(struct file *filp, unsigned int cmd, unsigned long arg)
{
	return sim_file_ioctl(file_of(filp), cmd, arg);
}

static loff_t file_llseek(struct file *filp, loff_t offset, int whence)
{
	return sim_host_seek(file_of(filp)->fd, offset, whence);
}

/* The host keeps the position. So there is no pread(), and no open() of /dev/stdin rewinds it. */
static int file_open(struct inode *inode, struct file *filp)
{
	stream_open(inode, filp);
	filp->f_mode |= FMODE_LSEEK;
	return 0;
}

static const struct file_operations file_operations = {
	.open = file_open,
	.read_iter = file_read_iter,
	.write_iter = file_write_iter,
	.splice_read = copy_splice_read,
	.splice_write = iter_file_splice_write,
	.poll = file_poll,
	.unlocked_ioctl = file_ioctl,
	.llseek = file_llseek,
	.fsync = noop_fsync,
};

static void evict_inode(struct inode *inode)
{
	clear_inode(inode);
	sim_file_free(inode->i_private);
}

static const struct super_operations super_operations = {
	.statfs = simple_statfs,
	.drop_inode = inode_just_drop,
	.evict_inode = evict_inode,
};

/* It is never a regular file, which programs would map, or read at offsets. */
static struct file *open_file(struct sim_file *file)
{
	struct inode *inode = new_inode_pseudo(mount->mnt_sb);
	struct file *filp;

	if (!inode) {
		sim_file_free(file);
		return ERR_PTR(-ENOMEM);
	}
	inode->i_ino = get_next_ino();
	inode->i_mode = (S_ISCHR(file->mode) ? S_IFCHR : S_IFIFO) | 0666;
	inode->i_fop = &file_operations;
	inode->i_private = file;
	filp = alloc_file_pseudo(inode, mount, "host", sim_host_flags(file->fd) & O_ACCMODE,
				 &file_operations);
	if (IS_ERR(filp))
		iput(inode);
	else
		file_open(inode, filp);
	return filp;
}

/* Takes over @file, which may be an error, and returns an fd. */
int sim_file_install(struct sim_file *file)
{
	struct file *filp = IS_ERR(file) ? ERR_CAST(file) : open_file(file);
	int fd;

	if (IS_ERR(filp))
		return PTR_ERR(filp);
	fd = get_unused_fd_flags(O_CLOEXEC);
	if (fd < 0)
		fput(filp);
	else
		fd_install(fd, filp);
	return fd;
}

static int init_fs_context(struct fs_context *context)
{
	struct pseudo_fs_context *pseudo = init_pseudo(context, ANON_INODE_FS_MAGIC);

	if (!pseudo)
		return -ENOMEM;
	pseudo->ops = &super_operations;
	return 0;
}

static struct file_system_type fs_type = {
	.name = "hostfd",
	.init_fs_context = init_fs_context,
	.kill_sb = kill_anon_super,
};

static int __init sim_file_init(void)
{
	mount = kern_mount(&fs_type);
	return PTR_ERR_OR_ZERO(mount);
}
device_initcall(sim_file_init);
