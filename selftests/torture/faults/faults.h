/* SPDX-License-Identifier: MIT */
/*
 * A story is told again and again, and each time the next of the allocations and user copies in its
 * attempts fails. That one must then fail cleanly, and must work when it is repeated.
 */
#ifndef SELFTESTS_TORTURE_FAULTS_H
#define SELFTESTS_TORTURE_FAULTS_H

#include "kmod/flight.h"
#include "kmod/records.h"
#include "torture/torture.h"

/* Too long to be stored in a request, and too short for kvmalloc() to have a second way */
#define LARGE 4000

/* Gives the result of @call, a system call or a helper that gives a negative errno. */
#define attempt(call)                                     \
	({                                                \
		long result_;                             \
		do {                                      \
			attempt_begin();                  \
			result_ = (call);                 \
		} while (attempt_failed(result_, #call)); \
		result_;                                  \
	})

/* For a call that must be refused with EDEADLK, unless a fault comes first */
#define attempt_refused(call) attempt(refusal_of(sys(call)))

long refusal_of(long result);
void attempt_begin(void);
bool attempt_failed(long result, const char *what);

/* How many faults have come during attempts */
extern long nr_faults;

/* Has a child tell @rest, whose attempts count as the story's, and waits for it. */
void go_on_in_child(void (*rest)(void));

/* stories.c */
extern void (*const stories[])(void);

/* mapped.c */
extern void (*const mapped_stories[])(void);
/* These take too long for a second pass, and their allocations are not the module's. */
extern void (*const long_stories[])(void);

/* Prints how many faults each operation in those stories has had. */
void report_operations(void);

#endif /* SELFTESTS_TORTURE_FAULTS_H */
