// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The host's system calls that User-Mode Linux has no wrappers for. */

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <emstar_sim.h>

#include "host.h"

#define NS_PER_SECOND 1000000000

static long or_errno(long result)
{
	return result < 0 ? -errno : result;
}

int sim_host_poll(struct sim_pollfd *fds, int count, long long timeout_ns)
{
	struct timespec timeout = { timeout_ns / NS_PER_SECOND, timeout_ns % NS_PER_SECOND };

	return or_errno(ppoll((struct pollfd *)fds, count, timeout_ns < 0 ? NULL : &timeout, NULL));
}

/*
 * For a call at which the terminal may stop us. If a SIGTERM comes meanwhile, the call must fail.
 * SIGALRM would be delivered before it, and have the call repeated.
 */
static long call_without_alarm(long number, int fd, unsigned long a, unsigned long b)
{
	sigset_t alarm, before;
	long result;

	sigemptyset(&alarm);
	sigaddset(&alarm, SIGALRM);
	sigprocmask(SIG_BLOCK, &alarm, &before);
	result = or_errno(syscall(number, fd, a, b));
	sigprocmask(SIG_SETMASK, &before, NULL);
	return result;
}

long sim_host_read(int fd, void *data, unsigned long len)
{
	return call_without_alarm(SYS_read, fd, (unsigned long)data, len);
}

long sim_host_write(int fd, const void *data, unsigned long len)
{
	return call_without_alarm(SYS_write, fd, (unsigned long)data, len);
}

long sim_host_ioctl(int fd, unsigned int cmd, unsigned long arg)
{
	return call_without_alarm(SYS_ioctl, fd, cmd, arg);
}

long long sim_host_seek(int fd, long long offset, int whence)
{
	return or_errno(lseek(fd, offset, whence));
}

int sim_host_flags(int fd)
{
	return or_errno(fcntl(fd, F_GETFL));
}

void sim_host_take_terminal(int fd, int take)
{
	static pid_t first_group;
	sigset_t stop, before;
	pid_t from, to;

	first_group = first_group ?: getpgrp();
	from = take ? first_group : getpid();
	to = take ? getpid() : first_group;

	/* A group that began outside our pid namespace has no number to return to. */
	if (!first_group || tcgetpgrp(fd) != from)
		return;
	sigemptyset(&stop);
	sigaddset(&stop, SIGTTOU);
	sigprocmask(SIG_BLOCK, &stop, &before);
	if (!setpgid(0, to))
		tcsetpgrp(fd, to);
	sigprocmask(SIG_SETMASK, &before, NULL);
}

/*
 * The kernel's process stays in the group that started it, so that the host's job control applies
 * to it. Those that run the guest's programs must not get that group's signals, and must not
 * outlive the kernel even if it is killed at this moment.
 */
void emstar_sim_detach_stub(int kernel_pid)
{
	setpgid(0, 0);
	if (prctl(PR_SET_PDEATHSIG, SIGKILL) || getppid() != kernel_pid)
		_exit(EXIT_FAILURE);
}
