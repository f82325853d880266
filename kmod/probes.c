// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Not part of the module. Kbuild compiles each section alone, and compat.h acts on the results. */
#include <linux/fs.h>
#include <linux/hrtimer.h>
#include <linux/mm.h>
#include <linux/namei.h>

static void __maybe_unused probe(struct inode *inode, struct dentry *dentry)
{
#ifdef PROBE_MNT_IDMAP
	inode_init_owner(&nop_mnt_idmap, inode, inode, 0);
#endif
#ifdef PROBE_CTIME_ACCESSORS
	inode_set_ctime_current(inode);
#endif
#ifdef PROBE_MTIME_ACCESSORS
	inode_set_mtime_to_ts(inode, current_time(inode));
#endif
#ifdef PROBE_HRTIMER_SETUP
	hrtimer_setup(NULL, NULL, CLOCK_MONOTONIC, HRTIMER_MODE_ABS);
#endif
#ifdef PROBE_MKDIR_DENTRY
	static_assert(__same_type(inode->i_op->mkdir(NULL, inode, dentry, 0), dentry));
#endif
#ifdef PROBE_LOOKUP_QSTR
	lookup_one(NULL, (struct qstr *)NULL, dentry);
#endif
#ifdef PROBE_D_MAKE_PERSISTENT
	d_make_persistent(dentry, inode);
#endif
#ifdef PROBE_VM_FLAGS_MOD
	vm_flags_mod(NULL, 0, 0);
#endif
#ifdef PROBE_DFL_WQ
	queue_work(system_dfl_wq, NULL);
#endif
#ifdef PROBE_CREATE_EXCL
	inode->i_op->create(NULL, inode, dentry, 0, false);
#endif
}
