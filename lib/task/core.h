/* SPDX-License-Identifier: MIT */
/*
 * The task board's internal types, and the functions that its files share.
 *
 * A task spec says which function to run and with what. It is small, and any thread can make one
 * and queue it for an executor. The task itself is created on its first run, at the top of its own
 * stack, and never moves to another executor.
 *
 * The order of locks is in docs/architecture.md, under "Locks".
 */
#ifndef EMSTAR_TASK_CORE_H
#define EMSTAR_TASK_CORE_H

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>

#include <emstar/task.h>

#include "base/list.h"
#include "loop/pool.h"
#include "task/context.h"
#include "task/history.h"
#include "task/stack.h"

struct emstar_task_spec {
	struct emstar_list link; /* in the backlog or in one of an executor's lists */
	struct emstar_function *function;
	void *arg;
	void (*destroy)(void *arg);
	struct emstar_task *task; /* NULL until it starts */
	struct emstar_result_slot *slot; /* NULL if it has no label, request or continuation */
	uint8_t queue, flags;
	uint16_t depth; /* how many ancestors it has */
	atomic_bool cancelled; /* set under the board's lock */
	bool in_backlog; /* under that lock */
};

/*
 * The parts of a task that only some specs need: its label, its request, and its result with the
 * continuation that gets it. A slot may outlive the board while it is posted to another loop.
 */
struct emstar_result_slot {
	struct emstar_cont cont;
	struct emstar_label label;
	struct emstar_event *post; /* allocated in advance, so that delivery cannot fail */
	struct emstar_result result;
	struct emstar_buf *reply; /* holds the result's data until the post arrives */
	_Atomic(struct emstar_task *) task; /* the spec's ->task, for emstar_task_cancel() */
	size_t len;
	max_align_t request[];
};

enum emstar_task_phase {
	EMSTAR_PHASE_READY, /* running, or in its executor's ->ready */
	EMSTAR_PHASE_SUSPENDED,
	EMSTAR_PHASE_RETURNED,
	EMSTAR_PHASE_ABANDONED, /* cancelled, and never to be resumed */
};

/* emstar_task_begin() sets each field by name. */
struct emstar_task {
	struct emstar_context context;
	struct emstar_task_spec *spec;
	struct emstar_executor *executor;
	struct emstar_stack *stack;
	struct emstar_counters *counters;
	enum emstar_task_phase phase;
	bool has_seen_cancel, has_seen_kill;
	bool has_expected; /* it may be in ->to_wake, even if it has no label */
	int error;
	struct emstar_buf *reply;
	struct emstar_list sibling; /* in ->started */
	struct emstar_list wake_link; /* in ->to_wake, under the board's lock */
	struct emstar_event *scope, *timer, *fd;
	struct emstar_list expected; /* await.c */
	char *value; /* await.c: the data of the last awaited result */
	struct emstar_client_of_task *clients; /* devices.c */
};

struct emstar_executor {
	/* Private to its thread. Others read only ->ended and the fields that never change. */
	_Alignas(EMSTAR_CACHE_LINE) struct emstar_board *board;
	unsigned int index;
	pthread_t thread;
	struct emstar_loop *loop;
	struct emstar_event *notify; /* wakes its loop; raised under the board's lock */
	struct emstar_task *current;
	struct emstar_list ready; /* specs */
	struct emstar_list started; /* tasks */
	struct emstar_list finished; /* specs to recycle at the end of the batch */
	struct emstar_stacks stacks;
	struct emstar_cpu_time cpu;
	struct emstar_buf *spare_reply;
	unsigned int batch; /* turns between two rounds of the loop */
	bool has_seen_kill, prefers_stealable;
	atomic_size_t ended;
	atomic_bool urgent; /* set under the board's lock: collect before the next turn */

	/*
	 * Specs of secondary tasks that have not started. An idle executor may steal them. The
	 * primary has only those that it stole in its present batch.
	 */
	_Alignas(EMSTAR_CACHE_LINE) pthread_mutex_t steal_lock; /* of two, the lower index first */
	struct emstar_list stealable;

	/* Work sent to this executor by any thread, under the board's lock. */
	_Alignas(EMSTAR_CACHE_LINE) struct emstar_list new_priority, new_primary, new_secondary;
	struct emstar_list to_wake; /* tasks */
	atomic_bool has_wakeups; /* one of these lists, other than ->new_secondary, has work */
	atomic_bool has_stealable; /* ->stealable or ->new_secondary may not be empty */
	bool idle; /* it found no work anywhere, and sleeps until ->notify is raised */
};

struct emstar_board {
	struct emstar_board_opts opts;
	unsigned int nr_executors;
	unsigned int forks;
	atomic_bool killed; /* this and the next are set under the lock */
	atomic_size_t nr_backlog;

	_Alignas(EMSTAR_CACHE_LINE) pthread_mutex_t lock; /* guards all down to ->threads_lock */
	struct emstar_list spare; /* specs */
	struct emstar_pool pool;
	size_t admitted;
	size_t retired; /* of those, how many have ended in a batch that is over */
	size_t ended_seen; /* at most the sum of the executors' ->ended */
	unsigned int last_secondary; /* the index of the last one that was given a spec */
	unsigned int nr_idle;
	bool has_threads; /* this and the next change under ->threads_lock too */
	bool exiting;
	struct emstar_functions functions;
	struct emstar_list backlog;
	struct emstar_labels *specs, *expectations;
	struct emstar_remote *remote; /* this and the next two: remote.h */
	struct emstar_labels *messages, *requests;
	void *registry;
	pthread_cond_t became_empty;

	/* Held to start or end the threads, and taken before the other locks. */
	pthread_mutex_t threads_lock;
	struct emstar_executor executors[]; /* the primary first */
};

#define emstar_spec_of(at) emstar_container_of(at, struct emstar_task_spec, link)

/* current.c */
/* With the initial-exec model, reading this is one load, and is safe in a signal handler. */
extern _Thread_local struct emstar_executor *emstar_this_executor
	__attribute__((tls_model("initial-exec")));

int emstar_board_check(const struct emstar_board *board);

/* admission.c: these need the board's lock */
bool emstar_admission_is_empty(const struct emstar_board *board);
int emstar_admission_check(struct emstar_board *board, unsigned int flags);
void emstar_admission_add(struct emstar_board *board, struct emstar_task_spec *spec, bool waits);
void emstar_admission_force(struct emstar_board *board, struct emstar_task_spec *spec);
void emstar_admission_refill(struct emstar_board *board);

/* spec.c */
int emstar_spec_submit(struct emstar_board *board, const struct emstar_task_opts *opts,
		       unsigned int depth, struct emstar_label *you);
void emstar_spec_finish(struct emstar_executor *executor, struct emstar_task_spec *spec, int error,
			uint32_t flags, struct emstar_buf **reply);

/* result_slot.c */
int emstar_result_slot_new(const struct emstar_task_opts *opts, struct emstar_result_slot **slot);
void emstar_result_slot_free(struct emstar_result_slot *slot);
void emstar_result_slot_deliver(struct emstar_result_slot *slot, int error, uint32_t flags,
				struct emstar_buf **reply);

/* wakeup.c: all but the last four need the board's lock */
void emstar_wakeup_queue_spec(struct emstar_board *board, struct emstar_task_spec *spec);
void emstar_wakeup_queue_task(struct emstar_task *task);
void emstar_wakeup_all(struct emstar_board *board);
bool emstar_wakeup_try_idle(struct emstar_executor *executor);
void emstar_wakeup_collect(struct emstar_executor *executor);
struct emstar_task_spec *emstar_wakeup_take_stealable(struct emstar_executor *owner, bool refill);
void emstar_wakeup_steal(struct emstar_executor *thief, struct emstar_executor *owner, size_t most);
void emstar_wakeup_give_back(struct emstar_executor *primary);

/* executor.c */
int emstar_executor_init(struct emstar_executor *executor);
void emstar_executor_run(struct emstar_executor *executor);
void emstar_executor_clear(struct emstar_executor *executor);

/* task.c */
int emstar_task_begin(struct emstar_executor *executor, struct emstar_task_spec *spec);
void emstar_task_end(struct emstar_task *task);

/* suspend.c */
void emstar_task_wake(struct emstar_task *task);
void emstar_task_suspend(struct emstar_task *task);
bool emstar_task_cancel_is_pending(const struct emstar_task *task);
int emstar_task_check_cancel(struct emstar_task *task);

/* wait.c */
int64_t emstar_task_deadline(int64_t timeout);
int emstar_task_wait_for(struct emstar_task *task, const atomic_bool *done, int64_t deadline);

/* await.c */
void emstar_task_forget_all(struct emstar_task *task);
int emstar_task_fail(struct emstar_result *result, int error);

/* overflow.c */
void emstar_overflow_install(void);
void emstar_overflow_run(struct emstar_executor *executor);

static inline bool emstar_task_is_current(const struct emstar_task *task)
{
	return task && emstar_this_executor && emstar_this_executor->current == task;
}

static inline void emstar_restore_errno(const int *saved)
{
	errno = *saved;
}

/* Restores errno on return, because other tasks share the thread's errno while this one waits. */
#define EMSTAR_KEEP_ERRNO() \
	const int kept_errno __attribute__((cleanup(emstar_restore_errno), unused)) = errno

#endif
