// SPDX-License-Identifier: MIT
/* No wake-up is lost. Both checks compare a sleeper with poll(), which needs none. */
#include <sys/epoll.h>
#include <sys/syscall.h>

#include "model.h"

/* So often in a row, another thread has not taken and brought back what was ready. */
#define PROOF 50

void wait_begin(const struct file *file, int events)
{
	my_thread->fd = fd_of(file);
	my_thread->events = events;
}

static int any_events(void)
{
	static const int choices[] = { POLLIN, POLLIN, POLLOUT, POLLPRI, POLLIN | POLLRDHUP };

	return one_of(choices);
}

void act_poll(struct file *file)
{
	struct pollfd entry = { .fd = fd_of(file), .events = any_events() };

	wait_begin(file, entry.events);
	allow(poll(&entry, 1, -1), EINTR);
}

static bool wake_up_may_be_due(const struct file *file)
{
	if (file->is_server || name_of(file->name).kind != EMSTAR_KIND_STREAM)
		return false;
	for_each_slot(slot)
		if (slot->appending)
			return true;
	return false;
}

/* Unlike poll(), epoll does not look again when its time is up. */
void act_epoll(struct file *file)
{
	struct epoll_event event = { .events = any_events() }, got;
	int epoll = allow(epoll_create1(EPOLL_CLOEXEC));
	int fd = fd_of(file), doubts = 0;

	allow(epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &event));
	if (allow(epoll_wait(epoll, &got, 1, 1 + below(4)), EINTR) <= 0) {
		while (ready(fd, event.events) && !wake_up_may_be_due(file) && !take_events(epoll))
			check(++doubts < PROOF, "epoll missed the events %#x of device %s",
			      ready(fd, event.events), name_of(file->name).base);
	}
	allow(epoll_ctl(epoll, EPOLL_CTL_DEL, fd, NULL));
	close(epoll);
}

static bool rightly_waits(const struct slot *slot, const struct thread *thread)
{
	struct pollfd entry = { .events = thread->events };
	int process = entry.events ? syscall(SYS_pidfd_open, slot->pid, 0) : -1;
	bool is_idle;

	if (process < 0)
		return false;
	entry.fd = syscall(SYS_pidfd_getfd, process, thread->fd, 0);
	is_idle = entry.fd >= 0 && !poll(&entry, 1, 0);
	close(entry.fd);
	close(process);
	return is_idle;
}

const struct thread *wait_find_busy(void)
{
	for_each_slot(slot) {
		for (struct thread *thread = slot->threads; thread < slot->threads + NR_THREADS;
		     thread++)
			if (thread->action && !rightly_waits(slot, thread))
				return thread;
	}
	return NULL;
}
