/* SPDX-License-Identifier: MIT */
/* One `emstar run` with no mount, whose modules are actors: see actor/actor.c. */
#ifndef SELFTESTS_SUPERVISOR_RIG_H
#define SELFTESTS_SUPERVISOR_RIG_H

#include <stdbool.h>

#include "journal.h"

/* Whether the condition comes true before patience runs out. */
#define eventually(condition)                                      \
	({                                                         \
		int64_t give_up = now() + 10000 * MS;              \
		bool is_met;                                       \
		while (!(is_met = (condition)) && now() < give_up) \
			nap(MS);                                   \
		is_met;                                            \
	})

void nap(int64_t ns);

/* Moves into a new folder, and adopts all orphans from then on. */
void rig_enter(void);
/* Kills every descendant, and removes the folder. */
void rig_leave(bool show_output);

/* The next version of the file is made of these. @keys are more lines of the actor's section. */
void add_text(const char *format, ...) __attribute__((format(printf, 1, 2)));
void add_actor(const char *name, const char *steps, const char *keys);

/* The supervisor's pid, or 0 once it was reaped. */
extern pid_t supervisor;

/* One more argument for the next launch, or NULL */
extern const char *run_option;

/* Both put the next version of the file in place. The output goes to a file. */
void launch(void);
void launch_into(int output);
void reload(void);

/* The supervisor's wait status, or -1 if it does not end. */
int finish(void);
int stop_with(int signal);
/* Until SIGCONT. */
bool freeze_supervisor(void);
int times_said(const char *text);
/* Waits for it. */
bool says(const char *text);

/* Reaps the orphans that have ended. */
bool nothing_is_left(void);
/* A zombie is not. */
bool is_alive(pid_t pid);
/* Lasts until the next call. Each NUL of the file becomes a newline, and one comes first. */
const char *proc_file(pid_t pid, const char *name);
/* A number in /proc/PID/status. */
long long proc_status(pid_t pid, const char *field);

/* The journal. A NULL name stands for any, and @nth counts from 1. */
int count(const char *name, enum deed deed);
/* One that is missing has a pid of 0. */
struct entry entry_of(const char *name, enum deed deed, int nth);
/* Both have happened, and first in this order. */
bool precedes(const char *name, enum deed deed, const char *other, enum deed other_deed);
/* Waits for the count to reach @times. */
bool await(const char *name, enum deed deed, int times);
/* The actor's latest life. */
pid_t pid_of(const char *name);
bool signal_actor(const char *name, int signal);
bool cue(const char *name);

#endif
