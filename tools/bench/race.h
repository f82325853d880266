/* SPDX-License-Identifier: MIT */
/*
 * Contenders do the same work in turns, each in a process of its own, and the best round of each
 * counts. A line of output has the work, its size, the contender, the unit and the figure.
 */
#ifndef RACE_H
#define RACE_H

#include <errno.h>
#include <stdlib.h>
#include <sys/types.h>
#include <time.h>

#include <emstar/base.h>

/**
 * struct contender - one way to do a race's work
 * @name: starts with "emstar" if it is ours
 * @open: gets ready, and may start helpers with spawn(); or NULL
 * @run: does @ops operations, and checks their results
 * @variant: for @open and @run, in the global of that name
 * @max_size: it sits out a race of a greater size; 0 for no limit
 */
struct contender {
	const char *name;
	void (*open)(void);
	void (*run)(long ops);
	const char *variant;
	long max_size;
};

/**
 * struct race - work to be compared; a table of them ends with an empty one
 * @work: its name
 * @size: of a message, or of a crowd, in the global of that name
 * @ops: in a round
 * @clock: what is measured
 * @contenders: ended by an empty one
 */
struct race {
	const char *work;
	long size;
	long ops;
	clockid_t clock;
	const struct contender *contenders;
};

extern long size;
extern const char *variant;

/* The race's clock. A contender's @open may replace it, to measure only one of its helpers. */
extern clockid_t measured_clock;

/* Runs what the arguments choose from @tables, which ends with NULL. */
int race_main(const struct race *const *tables, int argc, char **argv);

/* As fork(), but the child ends with its parent. */
pid_t fork_tied(void);

/* Runs @fn in a child that ends with its parent, and returns once that has called ready(). */
void spawn(void (*fn)(void));
void ready(void);

_Noreturn void give_up(const char *what, const char *file, int line);

#define check(truth) \
	(__builtin_expect(!!(truth), 1) ? (void)0 : give_up(#truth, __FILE__, __LINE__))

/* syscalls.c: counts those of the whole machine, which must have one CPU. */
int syscalls_start(void);
uint64_t syscalls_stop(int counter);

#endif
