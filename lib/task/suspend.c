// SPDX-License-Identifier: MIT
/* How a task yields, is suspended and is woken, and how a cancel takes effect at those points. */
#include "task/core.h"

/* Call only in the task's own thread. A spurious wakeup is harmless: every wait checks why. */
void emstar_task_wake(struct emstar_task *task)
{
	if (task->phase != EMSTAR_PHASE_SUSPENDED)
		return;
	task->phase = EMSTAR_PHASE_READY;
	if (task->spec->queue == EMSTAR_TASK_PRIORITY)
		emstar_list_prepend(&task->executor->ready, &task->spec->link);
	else
		emstar_list_append(&task->executor->ready, &task->spec->link);
}

void emstar_task_suspend(struct emstar_task *task)
{
	emstar_counter_add(&task->counters->waits, 1);
	task->phase = EMSTAR_PHASE_SUSPENDED;
	emstar_context_suspend(&task->context);
}

/* Whether a cancel or a kill has yet to take effect. */
bool emstar_task_cancel_is_pending(const struct emstar_task *task)
{
	return task->executor->board->killed || (task->spec->cancelled && !task->has_seen_cancel);
}

/*
 * Let a pending cancel or kill take effect. Returns 0 if there is none, or -ECANCELED if the task
 * catches it. Otherwise the task ends here, and this does not return.
 */
int emstar_task_check_cancel(struct emstar_task *task)
{
	if (!emstar_task_cancel_is_pending(task))
		return 0;
	if (task->spec->flags & EMSTAR_TASK_CATCH_CANCEL && !task->has_seen_kill) {
		task->has_seen_kill = task->executor->board->killed;
		task->has_seen_cancel = true;
		return -ECANCELED;
	}
	task->phase = EMSTAR_PHASE_ABANDONED;
	emstar_context_exit(&task->context);
}

int emstar_task_yield(struct emstar_task *task)
{
	EMSTAR_KEEP_ERRNO();

	if (!emstar_task_is_current(task))
		return -EPERM;
	emstar_counter_add(&task->counters->yields, 1);
	if (!emstar_task_cancel_is_pending(task))
		emstar_context_suspend(&task->context);
	return emstar_task_check_cancel(task);
}
