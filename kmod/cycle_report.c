// SPDX-License-Identifier: GPL-2.0 OR MIT
/* EMSTAR_IOC_CYCLE: reports the hops of a cycle, except those that the caller may not see. */
#include <linux/mount.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "compat.h"
#include "cycle_report.h"
#include "device.h"
#include "node.h"

struct report {
	struct emstar_ioc_hop *hops;
	unsigned int nr_hops;
	/* What the caller can see: this mount, below this path */
	struct emstar_mount *mount;
	char *root;
};

static const char *visible_path(const struct report *report, const struct emstar_device *dev)
{
	size_t len = strlen(report->root);

	if (dev->mount != report->mount || strncmp(dev->path, report->root, len))
		return "";
	if (!len)
		return dev->path;
	return dev->path[len] == '/' ? dev->path + len + 1 : "";
}

/*
 * Fills in the hops. Processes and devices alternate along the cycle. The graph lock keeps every
 * linked vertex alive.
 */
static unsigned int trace_cycle(struct report *report, struct emstar_process *caller,
				struct emstar_device *target)
{
	struct emstar_vertex *at = &caller->vertex;
	unsigned int i, nr_hops;

	emstar_graph_lock();
	nr_hops = emstar_graph_cycle(at, &target->vertex) / 2;
	for (i = nr_hops; i--; at = at->via->via) {
		struct emstar_process *owner = container_of(at, struct emstar_process, vertex);
		struct emstar_device *dev = container_of(at->via, struct emstar_device, vertex);
		const char *path = visible_path(report, dev);

		if (i >= report->nr_hops || (!*path && owner != caller))
			continue;
		report->hops[i].pid = pid_vnr(owner->pid);
		emstar_pid_comm(owner->pid, report->hops[i].comm);
		strscpy_pad(report->hops[i].device, path, sizeof(report->hops[i].device));
	}
	emstar_graph_unlock();
	return nr_hops;
}

static int report_cycle(struct file *dir, struct emstar_device *target,
			const struct emstar_ioc_cycle *arg)
{
	struct report report = { .nr_hops = arg->nr_hops, .mount = target->mount };
	struct emstar_process *caller;
	int ret = -ENOMEM;

	report.root = emstar_node_path(dir->f_path.mnt->mnt_root);
	if (IS_ERR(report.root))
		return PTR_ERR(report.root);
	report.hops = kvcalloc(report.nr_hops, sizeof(*report.hops), GFP_KERNEL_ACCOUNT);
	caller = emstar_process_get_current();

	if (report.hops && caller) {
		ret = trace_cycle(&report, caller, target);
		if (copy_to_user(u64_to_user_ptr(arg->hops), report.hops,
				 min_t(u32, ret, report.nr_hops) * sizeof(*report.hops)))
			ret = -EFAULT;
	}
	emstar_process_put(caller);
	kvfree(report.hops);
	kfree(report.root);
	return ret;
}

int emstar_cycle(struct file *dir, const struct emstar_ioc_cycle __user *uarg)
{
	struct emstar_ioc_cycle arg;
	struct emstar_device *target;
	struct dentry *dentry;
	char *name;
	int ret;

	if (copy_from_user(&arg, uarg, sizeof(arg)))
		return -EFAULT;
	if (arg.flags)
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
