/* SPDX-License-Identifier: MIT */
#ifndef EMSTAR_BASE_THREAD_H
#define EMSTAR_BASE_THREAD_H

#include <pthread.h>

#include <emstar/base.h>

/* Start a thread that takes no signals but those of its own faults. Returns 0 or -EAGAIN. */
int emstar_thread_start(pthread_t *thread, void *(*fn)(void *arg), void *arg);

/* Wait for a condition, until a time on the clock of emstar_now(). Returns 0 or -ETIMEDOUT. */
int emstar_thread_wait(pthread_cond_t *cond, pthread_mutex_t *lock, int64_t deadline);

#endif
