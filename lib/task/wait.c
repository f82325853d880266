// SPDX-License-Identifier: MIT
/* How a task waits, with a deadline, for a flag, a time or an fd. */
#include <emstar/fd.h>
#include <emstar/timer.h>

#include "task/core.h"

struct fd_wait {
	struct emstar_task *task;
	uint32_t revents;
	atomic_bool done;
};

/* Never returns 0, which in a timer's options means that no time is given. */
int64_t emstar_task_deadline(int64_t timeout)
{
	if (timeout == EMSTAR_FOREVER)
		return EMSTAR_FOREVER;
	return emstar_time_add(emstar_now(), timeout > 0 ? timeout : 0);
}

static int on_deadline(struct emstar_event *timer, void *task)
{
	emstar_task_wake(task);
	return EMSTAR_DONE;
}

/*
 * Wait until *@done is set. Whoever sets it must then call emstar_task_wake() or
 * emstar_wakeup_queue_task(). Returns 0, -ETIMEDOUT, -ENOMEM or -ECANCELED.
 */
int emstar_task_wait_for(struct emstar_task *task, const atomic_bool *done, int64_t deadline)
{
	bool timed = deadline != EMSTAR_FOREVER;
	int err = 0;

	if (timed && !*done)
		err = emstar_timer_add(task->executor->loop,
				       EMSTAR_OPTS(timer, .at = deadline, .handler = on_deadline,
						   .data = task),
				       &task->timer);
	while (!*done && (!timed || task->timer) && !emstar_task_cancel_is_pending(task))
		emstar_task_suspend(task);
	emstar_event_destroy(task->timer);
	return emstar_task_check_cancel(task) ?: *done ? 0 : err ?: -ETIMEDOUT;
}

int emstar_task_sleep_until(struct emstar_task *task, int64_t time)
{
	static const atomic_bool never;
	EMSTAR_KEEP_ERRNO();
	int err;

	if (!emstar_task_is_current(task))
		return -EPERM;
	err = emstar_task_wait_for(task, &never, time > 0 ? time : 1);
	return err == -ETIMEDOUT ? 0 : err;
}

int emstar_task_sleep(struct emstar_task *task, int64_t duration)
{
	return emstar_task_sleep_until(task, emstar_task_deadline(duration));
}

static int on_ready(struct emstar_event *event, int fd, uint32_t revents, void *data)
{
	struct fd_wait *wait = data;

	wait->revents = revents;
	wait->done = true;
	emstar_task_wake(wait->task);
	return EMSTAR_DONE;
}

int emstar_task_wait_fd(struct emstar_task *task, int fd, uint32_t events, int64_t timeout)
{
	struct fd_wait wait = { .task = task };
	EMSTAR_KEEP_ERRNO();
	int err;

	if (!emstar_task_is_current(task))
		return -EPERM;
	err = emstar_task_check_cancel(task) ?:
					       emstar_fd_add(task->executor->loop,
							     EMSTAR_OPTS(fd, .fd = fd, .events = events, .handler = on_ready,
									 .data = &wait),
							     &task->fd);
	if (!err)
		err = emstar_task_wait_for(task, &wait.done, emstar_task_deadline(timeout));
	emstar_event_destroy(task->fd);
	return err ?: (int)wait.revents;
}
