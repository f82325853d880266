// SPDX-License-Identifier: MIT
/*
 * How work reaches an executor from other threads, and how a sleeping executor is woken.
 *
 * An executor marks itself idle under the board's lock, after finding no work of its own and none
 * to steal. Work is queued under the same lock. So either the executor finds the work, or the
 * sender finds it idle and raises its ->notify. Sending to a busy executor costs no system call.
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

	/* That executor may stay busy for long, so wake an idle one to steal; the primary last. */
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

/* From any thread, have a task woken to check again what it waits for. */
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

/* Mark an executor with no ready task as idle, unless work waits. Returns whether it may sleep. */
bool emstar_wakeup_try_idle(struct emstar_executor *executor)
{
	struct emstar_board *board = executor->board;

	if (executor->has_wakeups)
		return false;
	for (unsigned int i = 0; i < board->nr_executors; i++)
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

/* Move woken tasks, and new priority and primary specs, to ->ready. */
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
 * Take the oldest of @owner's secondary specs. With @refill, an empty ->stealable is first filled
 * from ->new_secondary. They all move at once, so that takers do not contend with the sender for
 * the board's lock on every spec.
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

static void lock_both(struct emstar_executor *a, struct emstar_executor *b)
{
	pthread_mutex_lock(&(a < b ? a : b)->steal_lock);
	pthread_mutex_lock(&(a < b ? b : a)->steal_lock);
}

/*
 * Move @from's stealable specs, up to and including @last, to the head of @to's. The flag of @from
 * cannot be cleared while its steal_lock is held, so no executor goes idle for having missed them.
 */
static void move_and_unlock(struct emstar_executor *from, struct emstar_executor *to,
			    struct emstar_list *last)
{
	struct emstar_list *first = from->stealable.next;

	if (last != &from->stealable) {
		from->stealable.next = last->next;
		last->next->prev = &from->stealable;
		last->next = to->stealable.next;
		last->next->prev = last;
		to->stealable.next = first;
		first->prev = &to->stealable;

		pthread_mutex_lock(&to->board->lock);
		set_flag(&to->has_stealable, true);
		wake_if_idle(to);
		pthread_mutex_unlock(&to->board->lock);
	}
	pthread_mutex_unlock(&from->steal_lock);
	pthread_mutex_unlock(&to->steal_lock);
}

/* Steal up to @most specs, but no more than half, or @owner would at once steal them back. */
void emstar_wakeup_steal(struct emstar_executor *thief, struct emstar_executor *owner, size_t most)
{
	struct emstar_list *list = &owner->stealable, *last = list;

	lock_both(thief, owner);
	for (struct emstar_list *ahead = list->next; most && ahead != list && ahead->next != list;
	     ahead = ahead->next->next, most--)
		last = last->next;
	move_and_unlock(owner, thief, last);
}

/* The primary's own tasks may keep it busy for ever, so it returns the specs it has not started. */
void emstar_wakeup_give_back(struct emstar_executor *primary)
{
	struct emstar_executor *secondary = &primary->board->executors[1];

	lock_both(primary, secondary);
	move_and_unlock(primary, secondary, primary->stealable.prev);
}
