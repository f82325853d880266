/* SPDX-License-Identifier: MIT */
#ifndef EMSTAR_MEMORY_H
#define EMSTAR_MEMORY_H

#include <emstar/base.h>

EMSTAR_BEGIN_DECLS

/* The size of the stack that is locked for each thread by emstar_lock_memory(), in bytes */
#define EMSTAR_LOCKED_STACK 262144

/**
 * emstar_lock_memory() - prepare the process to run with no page faults and no allocations
 *
 * Call this first in main(), before emstar_module_run() and before starting any thread. It locks
 * the process's present and future memory, with EMSTAR_LOCKED_STACK more bytes of the main thread's
 * stack. It turns off transparent huge pages, which children inherit. With glibc, it also makes
 * malloc() use one heap and never shrink it.
 *
 * From then on, each event, client and server gets buffers for its longest message when it is made
 * or connects, and not when it first needs them. The default size of a new thread's stack becomes
 * EMSTAR_LOCKED_STACK, for the library's threads and for the program's own.
 *
 * All of the process's memory counts against RLIMIT_MEMLOCK, unless it has CAP_IPC_LOCK. If that
 * runs out later, functions fail as they do when memory is short, and the first such failure logs
 * how to raise the limit. A second call does nothing. A forked child starts unlocked.
 *
 * Return: 0; or an error, which is logged, and then nothing is locked: -ENOMEM if RLIMIT_MEMLOCK is
 * too low, or -EBUSY if the library has already made something without those buffers.
 */
EMSTAR_EXPORT int emstar_lock_memory(void);

EMSTAR_END_DECLS

#endif
