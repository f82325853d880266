// SPDX-License-Identifier: MIT
/*
 * Waking a loop from another thread or a signal handler, with no lock.
 *
 * A waker publishes its work and then reads ->asleep. The loop sets ->asleep and then looks for
 * work. All four accesses are sequentially consistent, so at least one side sees the other: either
 * the loop does not sleep, or a waker writes the eventfd. Waking a loop that is already awake costs
 * no system call.
 *
 * The loop may act on the work, and its owner may free it, while the waker is still between its two
 * steps. So a waker is counted in ->wakers before it publishes, and freeing the loop waits until
 * that count is 0.
 */
#include <sys/eventfd.h>
#include <unistd.h>

#include "loop/core.h"

static int drain(struct emstar_event *event, int fd, uint32_t revents, void *data)
{
	eventfd_t count;

	eventfd_read(fd, &count);
	return EMSTAR_RENEW;
}

int emstar_wake_open(struct emstar_loop *loop)
{
	loop->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (loop->wake_fd < 0)
		return -errno;
	return emstar_fd_add_internal(loop, loop->wake_fd, drain, NULL);
}

void emstar_wake_close(struct emstar_loop *loop)
{
	/* Sleeping, unlike yielding, lets a waker of lower real-time priority finish. */
	while (atomic_load(&loop->wakers) && !emstar_loop_forked(loop))
		usleep(1);
	if (loop->wake_fd >= 0)
		close(loop->wake_fd);
}

void emstar_wake(struct emstar_loop *loop)
{
	int saved_errno;

	if (!atomic_load(&loop->asleep) || !atomic_exchange(&loop->asleep, false) ||
	    emstar_loop_forked(loop))
		return;
	saved_errno = errno;
	eventfd_write(loop->wake_fd, 1);
	errno = saved_errno;
}

void emstar_wake_begin(struct emstar_loop *loop)
{
	atomic_fetch_add(&loop->wakers, 1);
}

void emstar_wake_end(struct emstar_loop *loop)
{
	emstar_wake(loop);
	atomic_fetch_sub(&loop->wakers, 1);
}
