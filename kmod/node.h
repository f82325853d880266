/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Inodes and their names. A device belongs to its inode, and is freed with it. */
#ifndef _EMSTAR_NODE_H
#define _EMSTAR_NODE_H

#include <linux/fs.h>
#include <linux/fsnotify_backend.h>

struct emstar_device;

extern unsigned int emstar_major;

struct dentry *emstar_node_make_root(struct super_block *sb);
int emstar_node_make_list(struct super_block *sb, struct emstar_device *dev);
int emstar_node_make_dir(struct dentry *dentry, umode_t mode);
int emstar_node_make_device(struct dentry *dentry, umode_t mode, void *device);
int emstar_node_remove_dir(struct inode *dir, struct dentry *dentry);
void emstar_node_remove_device(struct dentry *dentry);
void emstar_node_evict(struct inode *inode);

int emstar_node_check_name(const char *name);
char *emstar_node_path(const struct dentry *dentry);
struct emstar_device *emstar_node_device(const struct inode *inode);
void emstar_node_notify(struct dentry *dentry);

/* Tells those who watch a device's node, its directory or the mount of a publication. May sleep. */
static inline void emstar_node_modified(struct dentry *dentry)
{
#ifdef CONFIG_FSNOTIFY
	u32 watched = READ_ONCE(d_inode(dentry)->i_fsnotify_mask) |
		      READ_ONCE(d_inode(dentry->d_parent)->i_fsnotify_mask) |
		      READ_ONCE(dentry->d_sb->s_fsnotify_mask);

	if (unlikely(watched & FS_MODIFY))
		emstar_node_notify(dentry);
#endif
}

#endif /* _EMSTAR_NODE_H */
