/* SPDX-License-Identifier: MIT */
/*
 * A conductor has other processes take one random step at a time, and keeps a model of the requests
 * that are unfinished. After each step, the scheduler must give each thread the priority that the
 * model says: no less and no more.
 *
 * Processes and devices have levels. A process serves devices of its own level, and calls those of
 * higher levels, so there is no cycle. Level 0 has only clients.
 */
#ifndef SELFTESTS_TORTURE_PRIORITIES_H
#define SELFTESTS_TORTURE_PRIORITIES_H

#include "kmod/priorities.h"
#include "torture/torture.h"

#define NR_LEVELS 4
#define PER_LEVEL 2
#define NR_PROCESSES (NR_LEVELS * PER_LEVEL)
#define NR_DEVICES (NR_PROCESSES - PER_LEVEL)
#define PER_PROCESS 3
#define NR_REQUESTS 10

#define for_each(item, array) \
	for (typeof(*(array)) *item = (array); item < (array) + ARRAY_SIZE(array); item++)

/* The argument of sched_setattr(2), which older C libraries lack */
struct scheduling {
	uint32_t size, policy;
	uint64_t flags;
	int32_t nice;
	uint32_t priority;
	uint64_t runtime, deadline, period;
};

struct thread {
	/* Its pid is the thread's id, or 0 once the thread has exited. */
	struct peer peer;
	struct process *process;
	struct scheduling own;
	/* The checks look only at threads that could have been raised. */
	bool is_watched;
	bool is_blocked;
	/* Its real-time priority at the last check */
	int checked;
};

struct process {
	int level;
	/* The first is the main thread, which never blocks or exits. */
	struct thread *threads;
};

struct device {
	char name[8];
	int level;
	bool exists;
	/* NULL while it is vacant */
	struct process *owner;
	int fd;
	/* The conductor's copy, or 0 if the device is not kept */
	int kept_fd;
	struct thread *inheritor;
};

enum mode {
	SUBMITTED,
	CALLED,
	WRITTEN,
	POSTED,
	INTERRUPTED
};

struct request {
	/* NULL if the slot is free */
	struct device *device;
	enum mode mode;
	/* NULL for a non-blocking write whose process has died */
	struct thread *sender;
	int fd;
	int own_priority;
	/* The sender has inherited ever since it sent this. */
	bool follows_sender;
	bool is_received;
	uint64_t label;
};

extern struct thread threads[NR_PROCESSES * PER_PROCESS];
extern struct process processes[NR_PROCESSES];
extern struct device devices[NR_DEVICES];
extern struct request requests[NR_REQUESTS];

/* threads.c */

void process_start(struct process *process);
void process_kill(struct process *process);
void thread_start(struct thread *thread);
void thread_exit(struct thread *thread);

/* A thread of @process that can take a step */
struct thread *idle_thread(struct process *process);

/* Has such a thread take a step, and returns the result. */
long process_take_step(struct process *process, const struct step *step);

#define process_do(process, ...) process_take_step(process, &(struct step){ __VA_ARGS__ })

/* Ordinary or real time. With @may_reserve, it is at times SCHED_DEADLINE. */
struct scheduling any_scheduling(bool may_reserve);

/* Returns what it has set, which is SCHED_FIFO if the kernel has no room for SCHED_DEADLINE. */
struct scheduling set_scheduling(pid_t tid, struct scheduling scheduling);

/* What sched_getattr(2) gives */
struct scheduling reported_scheduling(const struct thread *thread);

/* expect.c */

int own_priority(const struct thread *thread);
int lent_priority(const struct thread *thread);
bool inherits(const struct thread *thread);

/* Waits until the kernel agrees with the model. Returns whether that lowered any thread. */
bool check_priorities(const char *step);

/* The same while a request expires. Returns false if they did not agree before @deadline. */
bool check_priorities_before(int64_t deadline);

/* requests.c: each step returns false if it has found nothing to do. */

/* Closes @fd after the next check, which must not depend on it. NULL is for the conductor's. */
void close_later(struct process *process, int fd);
void close_now(void);

/* Takes a request that the kernel ends out of the model. */
void request_ended(struct request *request);

bool step_send(void);
bool step_send_chain(void);
bool step_receive(void);
bool step_answer(void);
bool step_cancel(void);
bool step_signal(void);
bool step_expire(void);
bool step_disconnect(void);
bool step_close(void);

/* servers.c */

void device_create(struct device *device, struct process *owner);
void device_destroy(struct device *device);
void device_inherit(struct device *device, struct thread *thread);

bool step_restore(void);
bool step_move_inheritance(void);
bool step_keep(void);
bool step_adopt(void);
bool step_vacate(void);
bool step_destroy(void);
bool step_kill_client(void);
bool step_kill_server(void);
bool step_exit_thread(void);
bool step_change_scheduling(void);
bool step_change_while_raised(void);

/* storm.c */

bool step_storm(void);

#endif /* SELFTESTS_TORTURE_PRIORITIES_H */
