// SPDX-License-Identifier: MIT
/*
 * How work reaches an executor from other threads. It goes idle under the board's lock, having
 * found no mail and nothing to take from the others, and mail is sent under that lock. So either
 * it finds the work, or the sender finds it idle and rings. A busy executor costs no system call.
 */
#include <emstar/notify.h>

#include "task/core.h"

/* These flags are polled, and a needless store would take their cache line from the poller. */
static void set_flag(atomic_bool *flag, bool value)
{
	if (atomic_load_explicit(flag, memory_order_relaxed) != value)
		atomic_store_explicit(flag, value, memory_order_relaxed);
}

static bool rouse(struct emstar_executor *executor)
{
	if (!executor->idle)
		return false;
	executor->idle = false;
	executor->board->nr_idle--;
	return true;
}

static bool ring(struct emstar_executor *executor)
{
	if (!rouse(executor))
		return false;
	emstar_notify_raise(executor->bell);
	return true;
}

static void announce(struct emstar_executor *executor, bool urgent)
{
	set_flag(&executor->has_mail, true);
	if (urgent)
		set_flag(&executor->urgent, true);
	ring(executor);
}

static void send_to_secondary(struct emstar_board *board, struct emstar_ticket *ticket)
{
	struct emstar_executor *executor;

	board->turn = board->turn == board->opts.secondaries ? 1 : board->turn + 1;
	executor = &board->executors[board->turn];
	emstar_list_append(&executor->new_secondary, &ticket->link);
	set_flag(&executor->has_fresh, true);
	if (ring(executor) || !board->nr_idle)
		return;

	/* That one may be busy for long. The primary is the last to be asked. */
	executor = &board->executors[board->opts.secondaries];
	while (!ring(executor))
		executor--;
}

void emstar_mail_ticket(struct emstar_board *board, struct emstar_ticket *ticket)
{
	struct emstar_executor *primary = &board->executors[0];
	bool urgent = ticket->queue == EMSTAR_TASK_PRIORITY;

	if (ticket->queue == EMSTAR_TASK_SECONDARY && board->opts.secondaries) {
		send_to_secondary(board, ticket);
		return;
	}
	emstar_list_append(urgent ? &primary->new_priority : &primary->new_primary, &ticket->link);
	announce(primary, urgent);
}

/* Have a task look again at what it waits for. */
void emstar_mail_poke(struct emstar_task *task)
{
	if (!emstar_list_empty(&task->poke))
		return;
	emstar_list_append(&task->executor->pokes, &task->poke);
	announce(task->executor, task->ticket->queue == EMSTAR_TASK_PRIORITY);
}

void emstar_mail_alert_all(struct emstar_board *board)
{
	for (unsigned int i = 0; i < board->nr_executors; i++)
		announce(&board->executors[i], true);
}

/* For an executor with nothing in line. Returns whether it may sleep. */
bool emstar_mail_rest(struct emstar_executor *executor)
{
	struct emstar_board *board = executor->board;

	if (executor->has_mail)
		return false;
	for (unsigned int i = 1; i < board->nr_executors; i++)
		if (board->executors[i].has_fresh)
			return false;
	executor->idle = true;
	board->nr_idle++;
	return true;
}

static void wake_all(struct emstar_executor *executor)
{
	for (struct emstar_list *at = executor->started.next; at != &executor->started;
	     at = at->next)
		emstar_task_wake(emstar_container_of(at, struct emstar_task, sibling));
}

/* Put all but the secondary tickets in line. */
void emstar_mail_collect(struct emstar_executor *executor)
{
	struct emstar_board *board = executor->board;
	struct emstar_list *link;

	pthread_mutex_lock(&board->lock);
	rouse(executor);
	set_flag(&executor->has_mail, false);
	set_flag(&executor->urgent, false);
	while ((link = executor->pokes.next) != &executor->pokes) {
		emstar_list_remove(link);
		emstar_task_wake(emstar_container_of(link, struct emstar_task, poke));
	}
	while ((link = executor->new_priority.next) != &executor->new_priority) {
		emstar_list_remove(link);
		emstar_list_prepend(&executor->ready, link);
	}
	emstar_list_splice(&executor->ready, &executor->new_primary);
	pthread_mutex_unlock(&board->lock);

	if (board->killed && !executor->knows_kill) {
		executor->knows_kill = true;
		wake_all(executor);
	}
}

/*
 * Take the oldest of @owner's secondary tickets. They leave the mail only with @refill, and then
 * all at once, so that a taker does not contend with the sender for every one.
 */
struct emstar_ticket *emstar_mail_take_fresh(struct emstar_executor *owner, bool refill)
{
	struct emstar_ticket *ticket = NULL;

	pthread_mutex_lock(&owner->fresh_lock);
	if (refill && emstar_list_empty(&owner->fresh)) {
		pthread_mutex_lock(&owner->board->lock);
		emstar_list_splice(&owner->fresh, &owner->new_secondary);
		set_flag(&owner->has_fresh, owner->fresh.next != owner->fresh.prev);
		pthread_mutex_unlock(&owner->board->lock);
	}
	if (!emstar_list_empty(&owner->fresh)) {
		ticket = emstar_ticket_of(owner->fresh.next);
		emstar_list_remove(&ticket->link);
		__builtin_prefetch(owner->fresh.next->next, 1);
	}
	pthread_mutex_unlock(&owner->fresh_lock);
	return ticket;
}
