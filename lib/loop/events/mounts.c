// SPDX-License-Identifier: MIT
/*
 * /proc/self/mountinfo gives POLLPRI only to the first poll after a change, and both io_uring and
 * an outer loop poll twice. However, the file is always readable, and each change wakes its
 * pollers. So it is put in an epoll set of its own, edge-triggered. After a change, that set stays
 * readable until the event is collected.
 */
#include <errno.h>
#include <fcntl.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "loop/events/mounts.h"

int emstar_mounts_open(struct emstar_mounts *mounts)
{
	struct epoll_event edge = { .events = EPOLLIN | EPOLLET };

	mounts->fd = -1;
	mounts->table = open("/proc/self/mountinfo", O_RDONLY | O_CLOEXEC);
	if (mounts->table < 0)
		return errno == ENOENT || errno == EACCES || errno == EPERM ? 0 : -errno;
	mounts->fd = epoll_create1(EPOLL_CLOEXEC);
	if (mounts->fd < 0 || epoll_ctl(mounts->fd, EPOLL_CTL_ADD, mounts->table, &edge))
		return -errno;
	emstar_mounts_acknowledge(mounts);
	return 0;
}

void emstar_mounts_close(struct emstar_mounts *mounts)
{
	if (mounts->fd >= 0)
		close(mounts->fd);
	if (mounts->table >= 0)
		close(mounts->table);
}

void emstar_mounts_acknowledge(struct emstar_mounts *mounts)
{
	struct epoll_event edge;

	epoll_wait(mounts->fd, &edge, 1, 0);
}
