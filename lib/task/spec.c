// SPDX-License-Identifier: MIT
#include "base/opts.h"
#include "task/core.h"

#define ALL_FLAGS (EMSTAR_TASK_YIELD_TO_TAIL | EMSTAR_TASK_BACKLOG | EMSTAR_TASK_CATCH_CANCEL)

static struct emstar_ticket *take_spare(struct emstar_board *board)
{
	struct emstar_list *link = board->spare.next;

	if (emstar_list_empty(&board->spare))
		return emstar_pool_get(&board->pool);
	emstar_list_remove(link);
	/* An executor had it last. */
	__builtin_prefetch(board->spare.next->next, 1);
	return emstar_ticket_of(link);
}

static int issue_locked(struct emstar_board *board, const struct emstar_task_opts *opts,
			unsigned int depth, struct emstar_parcel *parcel, struct emstar_label *you)
{
	struct emstar_function *function;
	struct emstar_ticket *ticket;
	int waits;

	if (board->killed)
		return -ESHUTDOWN;
	waits = depth ? 0 : emstar_room_check(board, opts->flags);
	if (waits < 0)
		return waits;
	function = emstar_history_enter(board, opts->fn, opts->name);
	ticket = function ? take_spare(board) : NULL;
	if (!ticket)
		return -ENOMEM;
	if (parcel && emstar_labels_add(board->tickets, ticket, &parcel->label)) {
		emstar_list_append(&board->spare, &ticket->link);
		return -ENOMEM;
	}
	*ticket = (struct emstar_ticket){
		.function = function,
		.arg = opts->arg,
		.destroy = opts->destroy,
		.parcel = parcel,
		.queue = opts->queue,
		.flags = opts->flags,
		.depth = depth,
	};
	if (you && parcel)
		*you = parcel->label;
	emstar_room_enter(board, ticket, waits);
	return 0;
}

/* A ticket with a depth is a child's, and needs no room. */
int emstar_ticket_issue(struct emstar_board *board, const struct emstar_task_opts *opts,
			unsigned int depth, struct emstar_label *you)
{
	struct emstar_parcel *parcel = NULL;
	int err = emstar_board_check(board);

	if (err)
		return err;
	if (!opts->fn || opts->queue > EMSTAR_TASK_PRIORITY || opts->flags & ~ALL_FLAGS ||
	    (opts->len && !opts->request))
		return -EINVAL;
	if (opts->len > board->opts.max_size)
		return -EMSGSIZE;
	if (you || opts->len || opts->cont.fn)
		err = emstar_parcel_new(opts, &parcel);
	if (err)
		return err;

	pthread_mutex_lock(&board->lock);
	err = issue_locked(board, opts, depth, parcel, you);
	pthread_mutex_unlock(&board->lock);
	if (err)
		emstar_parcel_free(parcel);
	return err;
}

int emstar_task_start(struct emstar_board *board, const struct emstar_task_opts *given,
		      struct emstar_label *you)
{
	struct emstar_task_opts opts;

	if (you)
		*you = EMSTAR_LABEL_NIL;
	return emstar_opts_read(&opts, given) ?: emstar_ticket_issue(board, &opts, 0, you);
}

/* After this, no other thread can reach the ticket or its task. */
static void withdraw(struct emstar_board *board, struct emstar_ticket *ticket)
{
	if (!ticket->parcel && !(ticket->task && ticket->task->has_expected))
		return;
	pthread_mutex_lock(&board->lock);
	if (ticket->parcel)
		emstar_labels_retire(board->tickets, ticket->parcel->label);
	if (ticket->task)
		emstar_list_remove(&ticket->task->poke);
	pthread_mutex_unlock(&board->lock);
}

/* The room is free before the continuation runs, so that it can start another task. */
void emstar_ticket_close(struct emstar_executor *executor, struct emstar_ticket *ticket,
			 struct emstar_result result, struct emstar_buf **reply)
{
	struct emstar_board *board = executor->board;
	size_t ended = atomic_load_explicit(&executor->ended, memory_order_relaxed);

	withdraw(board, ticket);
	if (ticket->cancelled) {
		result.error = -ECANCELED;
		result.flags &= ~EMSTAR_RESULT_ANSWERED;
	}
	if (ticket->destroy)
		ticket->destroy(ticket->arg);

	atomic_store_explicit(&executor->ended, ended + 1, memory_order_release);
	/* The end of the batch makes up for a ticket that this is too early to see. */
	if (board->nr_backlog) {
		pthread_mutex_lock(&board->lock);
		emstar_room_refill(board);
		pthread_mutex_unlock(&board->lock);
	}
	if (ticket->parcel)
		emstar_parcel_deliver(ticket->parcel, result, reply);
	emstar_list_append(&executor->spent, &ticket->link);
}

/*
 * This sets ->cancelled and then reads ->task. A task that begins sets ->task, and reads
 * ->cancelled before it waits. All four are sequentially consistent, so one side sees the other.
 */
static int cancel(struct emstar_board *board, struct emstar_ticket *ticket)
{
	struct emstar_task *task;

	if (ticket->cancelled || board->killed)
		return -EALREADY;
	ticket->cancelled = true;
	task = ticket->parcel->task;
	if (task)
		emstar_mail_poke(task);
	else if (ticket->in_backlog)
		emstar_room_hurry(board, ticket);
	return 0;
}

static int get_state(struct emstar_board *board, struct emstar_ticket *ticket)
{
	return ticket->parcel->task ? EMSTAR_TASK_RUNNING : EMSTAR_TASK_WAITING;
}

static int with_ticket(struct emstar_board *board, struct emstar_label you,
		       int (*action)(struct emstar_board *board, struct emstar_ticket *ticket))
{
	struct emstar_ticket *ticket;
	int ret = emstar_board_check(board);

	if (ret)
		return ret;
	pthread_mutex_lock(&board->lock);
	ticket = emstar_labels_get(board->tickets, you);
	ret = ticket ? action(board, ticket) : -ESTALE;
	pthread_mutex_unlock(&board->lock);
	return ret;
}

int emstar_task_cancel(struct emstar_board *board, struct emstar_label you)
{
	return with_ticket(board, you, cancel);
}

int emstar_task_get_stage(struct emstar_board *board, struct emstar_label you)
{
	return with_ticket(board, you, get_state);
}
