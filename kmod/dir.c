// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <linux/module.h>
#include <linux/uaccess.h>

#include "compat.h"
#include "device.h"
#include "dir.h"
#include "node.h"

static EMSTAR_MKDIR_TYPE dir_mkdir(struct mnt_idmap *idmap, struct inode *dir,
				   struct dentry *dentry, umode_t mode)
{
	return emstar_mkdir_result(emstar_node_make_dir(dentry, mode));
}

/* The VFS gives EPERM for every operation that is missing, except these two. */
static int dir_create(struct mnt_idmap *idmap, struct inode *dir, struct dentry *dentry,
		      EMSTAR_CREATE_MODE)
{
	return -EPERM;
}

static int dir_tmpfile(struct mnt_idmap *idmap, struct inode *dir, struct file *file, umode_t mode)
{
	return -EPERM;
}

const struct inode_operations emstar_dir_iops = {
	.lookup = simple_lookup,
	.mkdir = dir_mkdir,
	.rmdir = emstar_node_remove_dir,
	.create = dir_create,
	.tmpfile = dir_tmpfile,
};

char *emstar_dir_copy_name(u64 name)
{
	char *copy = strndup_user(u64_to_user_ptr(name), NAME_MAX + 1);

	return copy == ERR_PTR(-EINVAL) ? ERR_PTR(-ENAMETOOLONG) : copy;
}

static long dir_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	void __user *uarg = (void __user *)arg;

	switch (cmd) {
	case EMSTAR_IOC_FEATURES:
		return emstar_put_features(uarg);
	case EMSTAR_IOC_CREATE:
		return emstar_create(file, uarg);
	case EMSTAR_IOC_CYCLE:
		return emstar_cycle(file, uarg);
	default:
		return -ENOTTY;
	}
}

struct dir_walk {
	struct dir_context ctx;
	struct dir_context *reader;
	struct inode *dir;
};

/*
 * The reader's page fault may never end, and devices must still come and go. The entry cannot
 * change meanwhile: dcache_readdir() has a reference to it, and nothing here is ever renamed.
 */
static bool emit_unlocked(struct dir_context *ctx, const char *name, int len, loff_t pos, u64 ino,
			  unsigned int type)
{
	struct dir_walk *walk = container_of(ctx, struct dir_walk, ctx);
	bool more;

	walk->reader->pos = pos;
	inode_unlock_shared(walk->dir);
	more = dir_emit(walk->reader, name, len, ino, type);
	inode_lock_shared(walk->dir);
	return more;
}

static int dir_iterate(struct file *file, struct dir_context *reader)
{
	struct dir_walk walk = {
		.ctx = { .actor = emit_unlocked, .pos = reader->pos },
		.reader = reader,
		.dir = file_inode(file),
	};
	int err = dcache_readdir(file, &walk.ctx);

	reader->pos = walk.ctx.pos;
	return err;
}

const struct file_operations emstar_dir_fops = {
	.open = dcache_dir_open,
	.release = dcache_dir_close,
	.llseek = dcache_dir_lseek,
	.read = generic_read_dir,
	.iterate_shared = dir_iterate,
	.fsync = noop_fsync,
	.unlocked_ioctl = dir_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
};
