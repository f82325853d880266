/* SPDX-License-Identifier: MIT */
/*
 * A ticket is the order for a task: it is small, and passes between threads. The task itself lies
 * at the top of its stack, exists only from its first run, and never leaves its executor.
 *
 * The board's lock nests inside an executor's ->fresh_lock. No user's code runs under either.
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

struct emstar_ticket {
	struct emstar_list link; /* in the backlog or in one of an executor's lists */
	struct emstar_function *function;
	void *arg;
	void (*destroy)(void *arg);
	struct emstar_task *task; /* NULL until it starts */
	struct emstar_parcel *parcel; /* NULL if it has no label, request or continuation */
	uint8_t queue, flags;
	uint16_t depth; /* how many ancestors it has */
	atomic_bool cancelled; /* set under the board's lock */
	bool in_backlog; /* under that lock */
};

/* What only some tickets need. It may outlive the board, on its way to another loop. */
struct emstar_parcel {
	struct emstar_cont cont;
	struct emstar_label label;
	struct emstar_event *post; /* made beforehand, so that delivery cannot fail */
	struct emstar_result result;
	struct emstar_buf *reply; /* holds the value, on the way */
	_Atomic(struct emstar_task *) task; /* the ticket's, for emstar_task_cancel() */
	size_t len;
	max_align_t request[];
};

enum emstar_task_phase {
	EMSTAR_PHASE_READY, /* running, or in line */
	EMSTAR_PHASE_SUSPENDED,
	EMSTAR_PHASE_RETURNED,
	EMSTAR_PHASE_ABANDONED, /* cancelled, and never to be resumed */
};

struct emstar_task {
	struct emstar_context context;
	struct emstar_ticket *ticket;
	struct emstar_executor *executor;
	struct emstar_stack *stack;
	struct emstar_tally *tally;
	enum emstar_task_phase phase;
	bool knows_cancel, knows_kill;
	bool has_expected; /* so it may have been poked, even if it has no label */
	int error;
	struct emstar_buf *reply;
	struct emstar_list sibling; /* in ->started */
	struct emstar_list poke; /* in ->pokes, under the board's lock */
	struct emstar_event *scope, *timer, *fd;
	struct emstar_list expected; /* await.c */
	char *value; /* await.c: that of the last result */
	struct emstar_client_of_task *clients; /* devices.c */
};

struct emstar_executor {
	/* Its own thread's. Others read only ->ended, and what never changes. */
	_Alignas(EMSTAR_CACHE_LINE) struct emstar_board *board;
	unsigned int index;
	pthread_t thread;
	struct emstar_loop *loop;
	struct emstar_event *bell; /* raised only under the board's lock, to end its sleep */
	struct emstar_task *current;
	struct emstar_list ready; /* tickets */
	struct emstar_list started; /* tasks */
	struct emstar_list spent; /* tickets on their way back to the pool */
	struct emstar_stacks stacks;
	struct emstar_meter meter;
	struct emstar_buf *spare_reply;
	unsigned int batch; /* turns between two rounds of the loop */
	bool knows_kill, favours_fresh;
	atomic_size_t ended;
	atomic_bool urgent; /* set under the board's lock: look at the mail before the next turn */

	/* Secondary tickets, which an idle executor may take. */
	_Alignas(EMSTAR_CACHE_LINE) pthread_mutex_t fresh_lock;
	struct emstar_list fresh;

	/* Its mail, under the board's lock. */
	_Alignas(EMSTAR_CACHE_LINE) struct emstar_list new_priority, new_primary, new_secondary;
	struct emstar_list pokes; /* tasks to wake */
	atomic_bool has_mail; /* in any but ->new_secondary */
	atomic_bool has_fresh; /* ->fresh or ->new_secondary may not be empty */
	bool idle; /* it has looked everywhere for work, and needs the bell */
};

struct emstar_board {
	struct emstar_board_opts opts;
	unsigned int nr_executors;
	unsigned int forks;
	atomic_bool killed; /* this and the next are set under the lock */
	atomic_size_t nr_backlog;

	_Alignas(EMSTAR_CACHE_LINE) pthread_mutex_t lock; /* guards all down to ->life */
	struct emstar_list spare; /* tickets */
	struct emstar_pool pool;
	size_t admitted;
	size_t settled; /* of those, how many have ended in a batch that is over */
	size_t ended_seen; /* at most the sum of the executors' ->ended */
	unsigned int turn; /* the last secondary to get a ticket */
	unsigned int nr_idle;
	bool has_threads; /* this and the next change under ->life too */
	bool dismissed;
	struct emstar_functions functions;
	struct emstar_list backlog;
	struct emstar_labels *tickets, *expectations;
	struct emstar_remote *remote; /* this and the next two: remote.h */
	struct emstar_labels *messages, *requests;
	void *registry;
	pthread_cond_t quiet;

	pthread_mutex_t life; /* held to start or end the threads, outside the other locks */
	struct emstar_executor executors[]; /* the primary first */
};

#define emstar_ticket_of(at) emstar_container_of(at, struct emstar_ticket, link)

/* board.c */
int emstar_board_check(const struct emstar_board *board);

/* room.c: these need the board's lock */
bool emstar_room_is_unused(const struct emstar_board *board);
int emstar_room_check(struct emstar_board *board, unsigned int flags);
void emstar_room_enter(struct emstar_board *board, struct emstar_ticket *ticket, bool waits);
void emstar_room_hurry(struct emstar_board *board, struct emstar_ticket *ticket);
void emstar_room_refill(struct emstar_board *board);

/* ticket.c */
int emstar_ticket_issue(struct emstar_board *board, const struct emstar_task_opts *opts,
			unsigned int depth, struct emstar_label *you);
void emstar_ticket_close(struct emstar_executor *executor, struct emstar_ticket *ticket,
			 struct emstar_result result, struct emstar_buf **reply);

/* parcel.c */
int emstar_parcel_new(const struct emstar_task_opts *opts, struct emstar_parcel **parcel);
void emstar_parcel_free(struct emstar_parcel *parcel);
void emstar_parcel_deliver(struct emstar_parcel *parcel, struct emstar_result result,
			   struct emstar_buf **reply);

/* mail.c: all but the last two need the board's lock */
void emstar_mail_ticket(struct emstar_board *board, struct emstar_ticket *ticket);
void emstar_mail_poke(struct emstar_task *task);
void emstar_mail_alert_all(struct emstar_board *board);
bool emstar_mail_rest(struct emstar_executor *executor);
void emstar_mail_collect(struct emstar_executor *executor);
struct emstar_ticket *emstar_mail_take_fresh(struct emstar_executor *owner, bool refill);

/* executor.c */
/* The model makes it one load, and safe in a signal handler. */
extern _Thread_local struct emstar_executor *emstar_this_executor
	__attribute__((tls_model("initial-exec")));

int emstar_executor_init(struct emstar_executor *executor);
void emstar_executor_run(struct emstar_executor *executor);
void emstar_executor_clear(struct emstar_executor *executor);

/* task.c */
int emstar_task_begin(struct emstar_executor *executor, struct emstar_ticket *ticket);
void emstar_task_end(struct emstar_task *task);
void emstar_task_wake(struct emstar_task *task);
void emstar_task_suspend(struct emstar_task *task);
bool emstar_task_has_notice(const struct emstar_task *task);
int emstar_task_check(struct emstar_task *task);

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

/* Other tasks use the thread's errno while this one waits. */
#define EMSTAR_KEEP_ERRNO() \
	const int kept_errno __attribute__((cleanup(emstar_restore_errno), unused)) = errno

#endif
