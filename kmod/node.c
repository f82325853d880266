// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <linux/fsnotify.h>
#include <linux/mm.h>
#include <linux/slab.h>

#include "compat.h"
#include "device.h"
#include "dir.h"
#include "modification.h"
#include "mount.h"
#include "node.h"

unsigned int emstar_major __ro_after_init;

int emstar_node_check_name(const char *name)
{
	if (!*name || *name == '.')
		return -EINVAL;
	if (strlen(name) > NAME_MAX)
		return -ENAMETOOLONG;
	for (; *name; name++) {
		if (*name == '/' || emstar_is_control(*name))
			return -EINVAL;
	}
	return 0;
}

/* The path below the root, which itself is "". Nothing is ever renamed, so it stays true. */
char *emstar_node_path(const struct dentry *dentry)
{
	char *buf = __getname();
	char *path;

	if (!buf)
		return ERR_PTR(-ENOMEM);
	path = dentry_path_raw(dentry, buf, PATH_MAX);
	if (!IS_ERR(path))
		path = kstrdup(path + 1, GFP_KERNEL_ACCOUNT) ?: ERR_PTR(-ENOMEM);
	__putname(buf);
	return path;
}

/* NULL for a directory, and for a node that someone has made elsewhere with our major. */
struct emstar_device *emstar_node_device(const struct inode *inode)
{
	return inode->i_sb->s_type == &emstar_fs_type ? inode->i_private : NULL;
}

static void touch(struct inode *inode)
{
	inode_set_mtime_to_ts(inode, inode_set_ctime_current(inode));
}

static const struct inode_operations device_iops = {
	.getattr = emstar_modification_getattr,
};

/* Makes the inode of @dev, which then owns it; or that of a directory, if @dev is NULL. */
static struct inode *make_inode(struct super_block *sb, const struct inode *dir, umode_t mode,
				struct emstar_device *dev)
{
	struct inode *inode = new_inode(sb);

	if (!inode)
		return NULL;

	inode->i_ino = get_next_ino();
	inode_init_owner(&nop_mnt_idmap, inode, dir,
			 (mode & S_IALLUGO) | (dev ? S_IFCHR : S_IFDIR));
	inode_set_atime_to_ts(inode, current_time(inode));
	touch(inode);

	if (dev) {
		/* Nothing is found by its minor, but cmp(1) takes equal numbers for one device. */
		init_special_inode(inode, inode->i_mode,
				   MKDEV(emstar_major, dev->instance & MINORMASK));
		inode->i_op = &device_iops;
		inode->i_private = dev;
		emstar_modification_attach(dev, inode, dir);
	} else {
		inode->i_op = &emstar_dir_iops;
		inode->i_fop = &emstar_dir_fops;
		inc_nlink(inode);
	}
	return inode;
}

struct dentry *emstar_node_make_root(struct super_block *sb)
{
	struct emstar_mount *mount = emstar_mount_of(sb);
	struct inode *inode = make_inode(sb, NULL, mount->mode, NULL);

	if (!inode)
		return NULL;
	inode->i_uid = mount->uid;
	inode->i_gid = mount->gid;
	return d_make_root(inode);
}

int emstar_node_make_list(struct super_block *sb, struct emstar_device *dev)
{
	struct dentry *dentry = d_alloc_name(sb->s_root, dev->path);
	struct inode *inode;

	if (!dentry)
		return -ENOMEM;
	inode = make_inode(sb, NULL, 0444, dev);
	if (inode)
		d_make_persistent(dentry, inode);
	dput(dentry);
	return inode ? 0 : -ENOMEM;
}

/* The directory is locked, and the caller has been allowed to create in it. */
static int make_node(struct dentry *dentry, umode_t mode, struct emstar_device *dev)
{
	struct emstar_mount *mount = emstar_mount_of(dentry->d_sb);
	struct inode *dir = d_inode(dentry->d_parent);
	struct inode *inode;

	if (atomic_inc_return(&mount->nr_nodes) > READ_ONCE(mount->max_nodes)) {
		atomic_dec(&mount->nr_nodes);
		return -ENOSPC;
	}
	inode = make_inode(dentry->d_sb, dir, mode, dev);
	if (!inode) {
		atomic_dec(&mount->nr_nodes);
		return -ENOMEM;
	}

	if (dev)
		emstar_device_start(dev);
	else
		inc_nlink(dir);
	touch(dir);
	d_make_persistent(dentry, inode);
	return 0;
}

int emstar_node_make_dir(struct dentry *dentry, umode_t mode)
{
	return emstar_node_check_name(dentry->d_name.name) ?: make_node(dentry, mode, NULL);
}

/* For vfs_mkobj(). On success the device is live. */
int emstar_node_make_device(struct dentry *dentry, umode_t mode, void *device)
{
	return make_node(dentry, mode, device);
}

int emstar_node_remove_dir(struct inode *dir, struct dentry *dentry)
{
	int err = simple_rmdir(dir, dentry);

	if (!err)
		atomic_dec(&emstar_mount_of(dir->i_sb)->nr_nodes);
	return err;
}

/* Frees the name, unless that has been done. */
void emstar_node_remove_device(struct dentry *dentry)
{
	struct inode *dir = d_inode(dentry->d_parent);
	struct inode *inode = d_inode(dentry);

	inode_lock_nested(dir, I_MUTEX_PARENT);
	if (!d_unhashed(dentry)) {
		/* Unlike d_drop(), this takes down a bind mount on the node. */
		d_invalidate(dentry);
		inode_lock(inode);
		simple_unlink(dir, dentry);
		inode_unlock(inode);
		atomic_dec(&emstar_mount_of(dir->i_sb)->nr_nodes);
		fsnotify_link_count(inode);
		fsnotify_unlink(dir, dentry);
	}
	inode_unlock(dir);
}

void emstar_node_evict(struct inode *inode)
{
	truncate_inode_pages_final(&inode->i_data);
	clear_inode(inode);
	if (inode->i_private)
		emstar_device_free(inode->i_private);
}
