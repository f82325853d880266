/* SPDX-License-Identifier: MIT */
/* The file to which all actors append what they do, and which so puts their deeds in one order. */
#ifndef SELFTESTS_SUPERVISOR_JOURNAL_H
#define SELFTESTS_SUPERVISOR_JOURNAL_H

#include <stdint.h>
#include <sys/types.h>
#include <time.h>

#define MS INT64_C(1000000)

enum deed {
	STARTED,
	/* Noted before the supervisor is told. */
	READY,
	/* By the descendant, with its own pid. */
	FORKED,
	FED,
	FLOODED,
	TERMINATED,
	EXITED,
};

struct entry {
	char name[16];
	enum deed deed;
	pid_t pid;
	int64_t time;
};

static inline int64_t now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000 * MS + time.tv_nsec;
}

#endif
