/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Copies to and from user memory on the hot paths. Hardened usercopy looks up the kernel's object
 * for each copy of variable length, which costs four times as much as moving 64 bytes. These
 * functions skip that check for short copies. Their callers know that the object has @len bytes,
 * because the length is stored with it.
 */
#ifndef _EMSTAR_COPY_H
#define _EMSTAR_COPY_H

#include <linux/fault-inject-usercopy.h>
#include <linux/uaccess.h>

#define EMSTAR_COPY_SHORT 128

/* Other architectures have not been measured, and some do not export _copy_to_user(). */
static __always_inline bool emstar_copy_is_short(u32 len)
{
	might_fault();
	return IS_ENABLED(CONFIG_X86) && len <= EMSTAR_COPY_SHORT;
}

/* A structure is copied word by word, which costs less than calling the architecture's routine. */
static __always_inline bool emstar_copy_is_inline(u32 len)
{
	return __builtin_constant_p(len) && len % sizeof(long) == 0;
}

/* @from is aligned for a long. */
static __always_inline int emstar_copy_out(void __user *to, const void *from, u32 len)
{
	size_t i;

	if (!emstar_copy_is_short(len))
		return copy_to_user(to, from, len) ? -EFAULT : 0;
	if (!emstar_copy_is_inline(len))
		return _copy_to_user(to, from, len) ? -EFAULT : 0;
	if (should_fail_usercopy() || !user_write_access_begin(to, len))
		return -EFAULT;
#pragma GCC unroll 16
	for (i = 0; i < len / sizeof(long); i++)
		unsafe_put_user(((const long *)from)[i], (long __user *)to + i, fault);
	user_write_access_end();
	return 0;
fault:
	user_write_access_end();
	return -EFAULT;
}

/* @to is aligned for a long. After a failure it may hold stale kernel data, so never expose it. */
static __always_inline int emstar_copy_in(void *to, const void __user *from, u32 len)
{
	size_t i;

	if (!emstar_copy_is_short(len))
		return copy_from_user(to, from, len) ? -EFAULT : 0;
	if (!emstar_copy_is_inline(len))
		return _copy_from_user(to, from, len) ? -EFAULT : 0;
	if (should_fail_usercopy() || !user_read_access_begin(from, len))
		return -EFAULT;
#pragma GCC unroll 16
	for (i = 0; i < len / sizeof(long); i++)
		unsafe_get_user(((long *)to)[i], (const long __user *)from + i, fault);
	user_read_access_end();
	return 0;
fault:
	user_read_access_end();
	return -EFAULT;
}

#endif /* _EMSTAR_COPY_H */
