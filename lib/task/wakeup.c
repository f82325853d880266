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

static bool clear_idle(struct emstar_executor *executor)
{
	if (!executor->idle)
		return false;
	executor->idle = false;
	executor->board->nr_idle--;
	return true;
}

static bool wake_if_idle(struct emstar_executor *executor)
{
	if (!clear_idle(executor))
		return false;
	emstar_notify_raise(executor->notify);
	return true;
}

static void signal_wakeup(struct emstar_executor *executor, bool urgent)
{
	set_flag(&executor->has_wakeups, true);
	if (urgent)
		set_flag(&executor->urgent, true);
	wake_if_idle(executor);
}

static void send_to_secondary(struct emstar_board *board, struct emstar_task_spec *spec)
{
	struct emstar_executor *executor;

	board->last_secondary = board->last_secondary == board->opts.secondaries ?
					1 :
					board->last_secondary + 1;
	executor = &board->executors[board->last_secondary];
	emstar_list_append(&executor->new_secondary, &spec->link);
	set_flag(&executor->has_stealable, true);
	if (wake_if_idle(executor) || !board->nr_idle)
		return;

	/* That one may be busy for long. The primary is the last to be asked. */
	executor = &board->executors[board->opts.secondaries];
	while (!wake_if_idle(executor))
		executor--;
}

void emstar_wakeup_queue_spec(struct emstar_board *board, struct emstar_task_spec *spec)
{
	struct emstar_executor *primary = &board->executors[0];
	bool urgent = spec->queue == EMSTAR_TASK_PRIORITY;

	if (spec->queue == EMSTAR_TASK_SECONDARY && board->opts.secondaries) {
		send_to_secondary(board, spec);
		return;
	}
	emstar_list_append(urgent ? &primary->new_priority : &primary->new_primary, &spec->link);
	signal_wakeup(primary, urgent);
}

/* Have a task look again at what it waits for. */
void emstar_wakeup_queue_task(struct emstar_task *task)
{
	if (!emstar_list_empty(&task->wake_link))
		return;
	emstar_list_append(&task->executor->to_wake, &task->wake_link);
	signal_wakeup(task->executor, task->spec->queue == EMSTAR_TASK_PRIORITY);
}

void emstar_wakeup_all(struct emstar_board *board)
{
	for (unsigned int i = 0; i < board->nr_executors; i++)
		signal_wakeup(&board->executors[i], true);
}

/* For an executor with nothing in line. Returns whether it may sleep. */
bool emstar_wakeup_try_idle(struct emstar_executor *executor)
{
	struct emstar_board *board = executor->board;

	if (executor->has_wakeups)
		return false;
	for (unsigned int i = 1; i < board->nr_executors; i++)
		if (board->executors[i].has_stealable)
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
void emstar_wakeup_collect(struct emstar_executor *executor)
{
	struct emstar_board *board = executor->board;
	struct emstar_list *link;

	pthread_mutex_lock(&board->lock);
	clear_idle(executor);
	set_flag(&executor->has_wakeups, false);
	set_flag(&executor->urgent, false);
	while ((link = executor->to_wake.next) != &executor->to_wake) {
		emstar_list_remove(link);
		emstar_task_wake(emstar_container_of(link, struct emstar_task, wake_link));
	}
	while ((link = executor->new_priority.next) != &executor->new_priority) {
		emstar_list_remove(link);
		emstar_list_prepend(&executor->ready, link);
	}
	emstar_list_splice(&executor->ready, &executor->new_primary);
	pthread_mutex_unlock(&board->lock);

	if (board->killed && !executor->has_seen_kill) {
		executor->has_seen_kill = true;
		wake_all(executor);
	}
}

/*
 * Take the oldest of @owner's secondary tickets. They leave the mail only with @refill, and then
 * all at once, so that a taker does not contend with the sender for every one.
 */
struct emstar_task_spec *emstar_wakeup_take_stealable(struct emstar_executor *owner, bool refill)
{
	struct emstar_task_spec *spec = NULL;

	pthread_mutex_lock(&owner->steal_lock);
	if (refill && emstar_list_empty(&owner->stealable)) {
		pthread_mutex_lock(&owner->board->lock);
		emstar_list_splice(&owner->stealable, &owner->new_secondary);
		set_flag(&owner->has_stealable, owner->stealable.next != owner->stealable.prev);
		pthread_mutex_unlock(&owner->board->lock);
	}
	if (!emstar_list_empty(&owner->stealable)) {
		spec = emstar_spec_of(owner->stealable.next);
		emstar_list_remove(&spec->link);
		__builtin_prefetch(owner->stealable.next->next, 1);
	}
	pthread_mutex_unlock(&owner->steal_lock);
	return spec;
}
