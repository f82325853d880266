/* SPDX-License-Identifier: MIT */
/* What the parts of the torture share: chance, checkable data, and how to report. */
#ifndef SELFTESTS_TORTURE_H
#define SELFTESTS_TORTURE_H

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "kmod/helpers.h"

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

#define PAGE 4096L

/* What takes longer than this counts as waiting for ever. */
#define FOREVER MS(30000)

/* All processes of a run share it. */
struct score {
	atomic_long operations;
	atomic_long failures;
};

extern struct score *score;

/* The parts. Each runs in a sandbox, until @end, and leaves no process behind. */
void model_run(uint64_t seed, int64_t end);
void abuse_run(uint64_t seed, int64_t end);
void priorities_run(uint64_t seed, int64_t end);
void faults_run(uint64_t seed, int64_t end);

/* Where a process of the model goes on after an exec */
_Noreturn void model_resume(int slot);

/* check.c */

/* Maps zeroed memory that @fd, which survives an exec, shares. Only its maker passes @fresh. */
void *share(int fd, size_t size, bool fresh);

/* Counts a failure, and ends the calling process. */
_Noreturn void broken(const char *format, ...) __attribute__((format(printf, 1, 2)));

#define check(condition, ...) ((condition) ? (void)0 : broken(__VA_ARGS__))

/* Gives what sys() does. Any error but those listed is a failure. */
#define allow(call, ...) allow_errors(sys(call), #call, (const int[]){ 0, ##__VA_ARGS__, 0 } + 1)

long allow_errors(long result, const char *what, const int *errors);
const char *error_name(long result);

/* Has these interrupt system calls; the second with SA_RESTART. */
#define INTERRUPT SIGUSR1
#define RESTART SIGUSR2

void catch_signals(void);

/* Kills a child, which must still be running and must then die. */
void put_down(pid_t pid);

/* chance.c: each thread has its own sequence */

void chance_seed(uint64_t seed, uint64_t stream);
uint64_t chance(void);

#define below(limit) (chance() % (limit))
#define one_in(count) (!below(count))
#define one_of(array) ((array)[below(ARRAY_SIZE(array))])

/* A value, record, request or reply, whose every byte can be checked */
struct blob {
	uint32_t id;
	uint32_t len;
	uint32_t salt;
	pid_t pid;
	uint8_t bytes[];
};

#define BLOB_MAX 10000

/* Makes one of up to @most bytes, though seldom a long one. Returns its length. */
uint32_t blob_fill(void *buffer, uint32_t id, uint32_t most);
const struct blob *blob_check(const void *buffer, size_t len, const char *what);

/* frames.c: a frame is a blob, and its header is another, whose id is the salt of the first. */

/* The buffers of a device whose max_size is BLOB_MAX */
#define BLOB_PAGES (BLOB_MAX / PAGE + 1)
#define BLOB_BUFFER (BLOB_PAGES * PAGE)

/* Publishes the buffer @number, which has @blob. Returns as ioctl() does. */
int blob_exchange(int server, uint32_t number, const struct blob *blob);
const struct blob *blob_check_frame(const struct emstar_ioc_frame *frame, const void *bytes);

/* Sets the option of the mount that is the current directory. */
void limit_frames(long bytes);

/* @user must be paying for exactly @pages of frames there. This changes frame_quota. */
void check_frame_charge(long pages, uid_t user, const char *when);

#endif /* SELFTESTS_TORTURE_H */
