// SPDX-License-Identifier: GPL-2.0 OR MIT
/* EMSTAR_IOC_CYCLE: reports the hops of a cycle, except those that the caller may not see. */
#include <linux/mount.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "compat.h"
#include "cycle.h"
#include "cycle_report.h"
#include "dependency.h"
#include "device.h"
#include "node.h"

/* @size is that of the caller's array elements, each of which begins with the hop. */
static int put_hop(const struct emstar_hop *hop, void __user *to, size_t size)
{
	struct emstar_ioc_edge edge = { .hop.pid = pid_vnr(hop->owner.pid), .flags = hop->flags };

	memcpy(edge.hop.device, hop->device, sizeof(edge.hop.device));
	if (edge.hop.pid) {
		memcpy(edge.hop.comm, hop->owner.comm, sizeof(edge.hop.comm));
		memcpy(edge.module, hop->owner.module, sizeof(edge.module));
	}
	return copy_to_user(to, &edge, size) ? -EFAULT : 0;
}

static int put_hops(const struct emstar_cycle *cycle, const struct emstar_ioc_cycle *arg)
{
	size_t size = arg->flags & EMSTAR_CYCLE_DETAILS ? sizeof(struct emstar_ioc_edge) :
							  sizeof(struct emstar_ioc_hop);
	unsigned int i;

	for (i = 0; i < emstar_cycle_nr_stored(cycle); i++) {
		if (put_hop(&cycle->hops[i], u64_to_user_ptr(arg->hops + i * size), size))
			return -EFAULT;
	}
	return cycle->length;
}

static int report_cycle(struct file *dir, struct emstar_device *target,
			const struct emstar_ioc_cycle *arg)
{
	char *root = emstar_node_path(dir->f_path.mnt->mnt_root);
	struct emstar_cycle *cycle;
	int ret = -ENOMEM;

	if (IS_ERR(root))
		return PTR_ERR(root);

	cycle = emstar_cycle_alloc(arg->nr_hops);
	if (cycle) {
		cycle->root = root;
		if (!(arg->flags & EMSTAR_CYCLE_DETAILS))
			cycle->avoid = 0;
		ret = emstar_dependency_trace(target, arg->flags & EMSTAR_CYCLE_WRITE, cycle);
	}
	if (!ret)
		ret = put_hops(cycle, arg);
	emstar_cycle_free(cycle);
	kfree(root);
	return ret;
}

int emstar_cycle_report(struct file *dir, const struct emstar_ioc_cycle __user *uarg)
{
	struct emstar_ioc_cycle arg;
	struct emstar_device *target;
	struct dentry *dentry;
	char *name;
	int ret;

	if (copy_from_user(&arg, uarg, sizeof(arg)))
		return -EFAULT;
	if (arg.flags & ~(EMSTAR_CYCLE_DETAILS | EMSTAR_CYCLE_WRITE))
		return -EINVAL;
	if (arg.nr_hops > EMSTAR_BATCH_MAX)
		return -E2BIG;
	name = emstar_node_copy_name(arg.name);
	if (IS_ERR(name))
		return PTR_ERR(name);

	inode_lock_shared(file_inode(dir));
	dentry = emstar_lookup_one(name, dir->f_path.dentry);
	ret = PTR_ERR_OR_ZERO(dentry);
	if (!ret && d_really_is_negative(dentry)) {
		dput(dentry);
		ret = -ENOENT;
	}
	inode_unlock_shared(file_inode(dir));
	kfree(name);
	if (ret)
		return ret;

	target = emstar_node_device(d_inode(dentry));
	ret = target ? report_cycle(dir, target, &arg) : -EISDIR;
	dput(dentry);
	return ret;
}
