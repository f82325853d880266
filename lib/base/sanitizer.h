/* SPDX-License-Identifier: MIT */
/*
 * The sanitizers' hooks. They are weak symbols, and so NULL in most programs. This lets a program
 * that is built with a sanitizer use a library that was built without one.
 */
#ifndef EMSTAR_BASE_SANITIZER_H
#define EMSTAR_BASE_SANITIZER_H

#include <stddef.h>

#define EMSTAR_HOOK __attribute__((weak, visibility("default")))

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
EMSTAR_HOOK void __sanitizer_start_switch_fiber(void **fake_stack, const void *base, size_t size);
EMSTAR_HOOK void __sanitizer_finish_switch_fiber(void *fake_stack, const void **base, size_t *size);
EMSTAR_HOOK void __asan_unpoison_memory_region(const volatile void *address, size_t size);
EMSTAR_HOOK void *__tsan_get_current_fiber(void);
EMSTAR_HOOK void *__tsan_create_fiber(unsigned int flags);
EMSTAR_HOOK void __tsan_destroy_fiber(void *fiber);
EMSTAR_HOOK void __tsan_switch_to_fiber(void *fiber, unsigned int flags);
EMSTAR_HOOK void __tsan_acquire(void *address);
EMSTAR_HOOK void __tsan_release(void *address);
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

#endif
