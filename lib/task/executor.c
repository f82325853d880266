// SPDX-License-Identifier: MIT
/*
 * An executor alternates between a batch of turns and a round of its loop. A batch is sized to take
 * BATCH_TIME if its turns are like the last. The coarse clock, which is cheap enough to read after
 * every turn, cuts it short if they are not.
 */
#include <time.h>

#include <emstar/log.h>
#include <emstar/notify.h>

#include "task/core.h"

#define BATCH_TIME EMSTAR_US(100)
#define MAX_BATCH 4096

enum outlook {
	BUSY,
	IDLE,
	DISMISSED
};

_Thread_local struct emstar_executor *emstar_this_executor;

static int on_bell(struct emstar_event *bell, void *data)
{
	return EMSTAR_RENEW;
}

int emstar_executor_init(struct emstar_executor *executor)
{
	const struct emstar_board_opts *opts = &executor->board->opts;

	emstar_list_init(&executor->ready);
	emstar_list_init(&executor->started);
	emstar_list_init(&executor->spent);
	emstar_list_init(&executor->fresh);
	emstar_list_init(&executor->new_priority);
	emstar_list_init(&executor->new_primary);
	emstar_list_init(&executor->new_secondary);
	emstar_list_init(&executor->pokes);
	emstar_stacks_init(&executor->stacks, opts->stack_size);
	executor->fresh_lock = (pthread_mutex_t)PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
	executor->batch = 1;

	return emstar_loop_new(EMSTAR_OPTS(loop, .backend = opts->backend), &executor->loop) ?:
		       emstar_notify_add(executor->loop, EMSTAR_OPTS(notify, .handler = on_bell),
					 &executor->bell);
}

void emstar_executor_clear(struct emstar_executor *executor)
{
	emstar_loop_free(executor->loop);
	emstar_stacks_clear(&executor->stacks);
	emstar_buf_free(executor->spare_reply);
	executor->loop = NULL;
	executor->spare_reply = NULL;
}

static bool is_set(const atomic_bool *flag)
{
	return atomic_load_explicit(flag, memory_order_relaxed);
}

/* It goes behind any task that it has started, or from the head behind any newer priority task. */
static void requeue(struct emstar_executor *executor, struct emstar_ticket *ticket)
{
	bool to_head = ticket->queue == EMSTAR_TASK_PRIORITY &&
		       !(ticket->flags & EMSTAR_TASK_YIELD_TO_TAIL);

	if (to_head)
		emstar_list_prepend(&executor->ready, &ticket->link);
	if (is_set(&executor->has_mail))
		emstar_mail_collect(executor);
	if (!to_head)
		emstar_list_append(&executor->ready, &ticket->link);
}

static bool begin(struct emstar_executor *executor, struct emstar_ticket *ticket)
{
	struct emstar_buf *none = NULL;
	int err = emstar_task_begin(executor, ticket);

	if (err)
		emstar_ticket_close(executor, ticket, (struct emstar_result){ .error = err },
				    &none);
	return !err;
}

static void give_turn(struct emstar_executor *executor, struct emstar_ticket *ticket)
{
	struct emstar_task *task;

	emstar_meter_turn(&executor->meter, &ticket->function->tallies[executor->index]);
	if (!ticket->task && !begin(executor, ticket))
		return;
	task = ticket->task;
	if (!task->stack->guarded && emstar_stack_guard(&executor->stacks, task->stack))
		emstar_log(EMSTAR_LOG_ERROR,
			   "a task's stack has no guard: the process has reached vm.max_map_count");

	executor->current = task;
	emstar_context_resume(&task->context);
	executor->current = NULL;

	if (task->phase == EMSTAR_PHASE_READY)
		requeue(executor, ticket);
	else if (task->phase != EMSTAR_PHASE_SUSPENDED)
		emstar_task_end(task);
}

/* Its own are tried first. Only one is taken, since it could not be taken back. */
static struct emstar_ticket *take_any_fresh(struct emstar_executor *executor)
{
	struct emstar_board *board = executor->board;
	struct emstar_ticket *ticket = NULL;

	for (unsigned int i = 0; i < board->nr_executors && !ticket; i++) {
		struct emstar_executor *owner =
			&board->executors[(executor->index + i) % board->nr_executors];

		if (is_set(&owner->has_fresh))
			ticket = emstar_mail_take_fresh(owner, true);
	}
	return ticket;
}

/* New tasks and started ones take turns, so that neither can starve the other. */
static struct emstar_ticket *choose(struct emstar_executor *executor, bool first, bool *has_fresh)
{
	bool has_ready = !emstar_list_empty(&executor->ready);
	struct emstar_list *link = executor->ready.next;

	if (first && !has_ready) {
		executor->favours_fresh = false;
		return take_any_fresh(executor);
	}
	if (*has_fresh && (executor->favours_fresh || !has_ready)) {
		struct emstar_ticket *ticket = emstar_mail_take_fresh(executor, first || has_ready);

		executor->favours_fresh = false;
		*has_fresh = ticket;
		if (ticket)
			return ticket;
	}
	if (!has_ready)
		return NULL;
	executor->favours_fresh = true;
	emstar_list_remove(link);
	return emstar_ticket_of(link);
}

static long coarse_tick(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
	return now.tv_nsec;
}

static void run_batch(struct emstar_executor *executor)
{
	bool has_fresh = is_set(&executor->has_fresh);
	long tick = coarse_tick();
	int64_t turns = 0, took;

	do {
		struct emstar_ticket *ticket;

		if (!turns || is_set(&executor->urgent))
			emstar_mail_collect(executor);
		ticket = choose(executor, !turns, &has_fresh);
		if (!ticket)
			break;
		give_turn(executor, ticket);
	} while (++turns < executor->batch && coarse_tick() == tick);

	took = emstar_meter_stop(&executor->meter);
	if (took) {
		turns = 1 + turns * BATCH_TIME / took;
		executor->batch = turns < MAX_BATCH ? turns : MAX_BATCH;
	}
}

static enum outlook settle(struct emstar_executor *executor, size_t ended)
{
	struct emstar_board *board = executor->board;
	enum outlook outlook = BUSY;

	pthread_mutex_lock(&board->lock);
	emstar_list_splice(&executor->spent, &board->spare);
	emstar_list_splice(&board->spare, &executor->spent);
	board->settled += ended;
	emstar_room_refill(board);
	if (ended && emstar_room_is_unused(board))
		pthread_cond_broadcast(&board->quiet);
	if (emstar_list_empty(&executor->ready) && emstar_mail_rest(executor))
		outlook = board->dismissed ? DISMISSED : IDLE;
	pthread_mutex_unlock(&board->lock);
	return outlook;
}

/* A board that never started is wound up by its killer, which may be another board's executor. */
void emstar_executor_run(struct emstar_executor *executor)
{
	struct emstar_executor *outer = emstar_this_executor;
	enum outlook outlook;
	int served = 0;

	emstar_this_executor = executor;
	while (served != -ECHILD) {
		size_t ended = executor->ended;

		run_batch(executor);
		outlook = settle(executor, executor->ended - ended);
		if (outlook == DISMISSED)
			break;
		served = emstar_loop_run_once(executor->loop, outlook == IDLE ? EMSTAR_FOREVER : 0);
		emstar_loop_take_quit(executor->loop, NULL);
	}
	emstar_executor_clear(executor);
	emstar_this_executor = outer;
}
