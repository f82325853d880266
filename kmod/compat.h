/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Every difference between the kernels that we support. The rest of the module is written for the
 * newest. Distributions backport, so probes.c asks the compiler rather than the version number.
 */
#ifndef _EMSTAR_COMPAT_H
#define _EMSTAR_COMPAT_H

#include <linux/fs.h>
#include <linux/hrtimer.h>
#include <linux/mm.h>
#include <linux/namei.h>
#include <linux/user_namespace.h>

#include "probes.h"

#ifndef HAVE_MNT_IDMAP
#define mnt_idmap user_namespace
#define nop_mnt_idmap init_user_ns
#endif

#ifndef HAVE_CTIME_ACCESSORS
static inline struct timespec64 inode_set_ctime_current(struct inode *inode)
{
	inode->i_ctime = current_time(inode);
	return inode->i_ctime;
}
#endif

#ifndef HAVE_MTIME_ACCESSORS
#define inode_set_atime_to_ts(inode, ts) ((inode)->i_atime = (ts))
#define inode_set_mtime_to_ts(inode, ts) ((inode)->i_mtime = (ts))
#endif

#ifndef HAVE_HRTIMER_SETUP
static inline void hrtimer_setup(struct hrtimer *timer,
				 enum hrtimer_restart (*function)(struct hrtimer *),
				 clockid_t clock, enum hrtimer_mode mode)
{
	hrtimer_init(timer, clock, mode);
	timer->function = function;
}
#endif

#ifndef HAVE_VM_FLAGS_MOD
static inline void vm_flags_mod(struct vm_area_struct *vma, vm_flags_t set, vm_flags_t clear)
{
	vma->vm_flags = (vma->vm_flags | set) & ~clear;
}
#endif

#ifndef HAVE_DFL_WQ
#define system_dfl_wq system_unbound_wq
#endif

#ifdef HAVE_MKDIR_DENTRY
#define EMSTAR_MKDIR_TYPE struct dentry *
#define emstar_mkdir_result(err) ERR_PTR(err)
#else
#define EMSTAR_MKDIR_TYPE int
#define emstar_mkdir_result(err) (err)
#endif

#ifdef HAVE_CREATE_EXCL
#define EMSTAR_CREATE_MODE umode_t mode, bool excl
#else
#define EMSTAR_CREATE_MODE umode_t mode
#endif

static inline struct dentry *emstar_lookup_one(const char *name, struct dentry *dir)
{
#ifdef HAVE_LOOKUP_QSTR
	struct qstr qstr = QSTR_INIT(name, strlen(name));

	return lookup_one(&nop_mnt_idmap, &qstr, dir);
#else
	return lookup_one(&nop_mnt_idmap, name, dir, strlen(name));
#endif
}

/*
 * Newer kernels' __assign_str() has one argument less, and a probe cannot detect that. This macro
 * works with both.
 */
#define emstar_assign_str(field, string) \
	strscpy(__get_str(field), string, __get_dynamic_array_len(field))

#ifndef HAVE_D_MAKE_PERSISTENT
static inline void d_make_persistent(struct dentry *dentry, struct inode *inode)
{
	if (d_unhashed(dentry))
		d_add(dget(dentry), inode);
	else
		d_instantiate(dget(dentry), inode);
}

/* On these kernels, kill_litter_super() drops the references that the function above takes. */
#define kill_anon_super kill_litter_super
#endif

#endif /* _EMSTAR_COMPAT_H */
