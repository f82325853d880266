/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A mount: one set of devices, with its limits. */
#ifndef _EMSTAR_MOUNT_H
#define _EMSTAR_MOUNT_H

#include <linux/fs.h>
#include <linux/mutex.h>
#include <linux/rbtree.h>
#include <linux/xarray.h>

#include "refusal.h"

struct emstar_device;

enum emstar_list {
	EMSTAR_LIST_DEVICES,
	EMSTAR_LIST_CONNECTIONS,
	EMSTAR_LIST_REQUESTS,
	EMSTAR_LIST_REFUSALS,
	EMSTAR_NR_LISTS,
};

/* Every server and client fd keeps the superblock alive, and with it this structure. */
struct emstar_mount {
	/* Guards @devices, the tree in registry.c. The lists are not in that tree. */
	struct mutex lock;
	struct rb_root devices;

	struct emstar_device *lists[EMSTAR_NR_LISTS];
	/* struct emstar_account, by uid */
	struct xarray accounts;
	atomic_t nr_nodes;
	struct emstar_refusals refusals;

	/* Options. A remount may change the first three at any moment. */
	unsigned int max_nodes;
	long quota;
	long frame_quota;
	kuid_t uid;
	kgid_t gid;
	umode_t mode;
};

extern struct file_system_type emstar_fs_type;

static inline struct emstar_mount *emstar_mount_of(const struct super_block *sb)
{
	return sb->s_fs_info;
}

#endif /* _EMSTAR_MOUNT_H */
