/* SPDX-License-Identifier: MIT */
/* What the rest of the library does differently after emstar_lock_memory(). */
#ifndef EMSTAR_BASE_MEMORY_H
#define EMSTAR_BASE_MEMORY_H

#include <errno.h>

#include <emstar/buf.h>
#include <emstar/memory.h>

/*
 * Whether what is being made must get all its memory now. Once this has said no, it is too late to
 * lock, and emstar_lock_memory() fails.
 */
bool emstar_should_reserve(void);

/*
 * If emstar_should_reserve(), writes to each page of a shared mapping, and changes no byte. Some
 * CPUs fault at the first write to a page that is mapped already, to have it marked as dirty.
 */
void emstar_dirty_pages(void *mapping, size_t len);

/* If memory is locked and RLIMIT_MEMLOCK applies, logs how to raise it, once. */
void emstar_log_lock_limit(void);

/* Returns @error, after logging the limit if that can be the cause. */
static inline int emstar_check_lock_limit(int error)
{
	if (error == -ENOMEM)
		emstar_log_lock_limit();
	return error;
}

/* The same for starting a thread, which fails with -EAGAIN if its stack cannot be mapped. */
static inline int emstar_check_thread_limit(int error)
{
	if (error == -EAGAIN)
		emstar_log_lock_limit();
	return error;
}

/* If emstar_should_reserve(), makes room for @len bytes or the buffer's limit. 0 or -ENOMEM. */
int emstar_buf_reserve(struct emstar_buf *buf, size_t len);

#endif
