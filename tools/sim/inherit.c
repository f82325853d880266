// SPDX-License-Identifier: MIT
/* What the command would have inherited if it had been run directly. */

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <termios.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "cli/alloc.h"
#include "exec.h"
#include "launch.h"

/* The kernel's process uses the first three for itself. */
static int copy_for_kernel(int fd)
{
	int copy = fcntl(fd, F_DUPFD, STDERR_FILENO + 1);

	if (copy < 0)
		sim_fail("cannot copy fd %d: %m", fd);
	return copy;
}

/* A pty's master answers for its slave, but is not that terminal. */
static bool is_controlling_terminal(int fd)
{
	unsigned int number;

	return tcgetpgrp(fd) >= 0 && ioctl(fd, TIOCGPTN, &number);
}

static void list_fds(struct settings *settings)
{
	DIR *folder = opendir("/proc/self/fd");
	struct dirent *entry;

	if (!folder)
		sim_fail("cannot read /proc/self/fd: %m");
	while ((entry = readdir(folder))) {
		int fd = (int)strtol(entry->d_name, NULL, 10);

		if (entry->d_name[0] == '.' || fcntl(fd, F_GETFD) & FD_CLOEXEC)
			continue;
		if (settings->fd_count == INHERITED_MAX)
			sim_fail("the command can inherit at most %d fds; close some",
				 INHERITED_MAX);
		settings->fds[settings->fd_count++].number = fd;
	}
	closedir(folder);
}

static void inherit_fds(struct settings *settings)
{
	list_fds(settings);
	settings->terminal_fd = open("/dev/tty", O_RDWR);
	settings->message_fd = copy_for_kernel(STDERR_FILENO);
	for (int i = 0; i < settings->fd_count; i++) {
		struct inherited_fd *fd = &settings->fds[i];

		if (settings->terminal_fd >= 0 && is_controlling_terminal(fd->number))
			fd->host_fd = -1;
		else if (fd->number > STDERR_FILENO)
			fd->host_fd = fd->number;
		else
			fd->host_fd = copy_for_kernel(fd->number);
	}
}

static void inherit_signals(struct settings *settings)
{
	struct sigaction action;

	sigprocmask(SIG_BLOCK, NULL, &settings->blocked);
	sigemptyset(&settings->ignored);
	for (int number = 1; number < NSIG; number++)
		if (!sigaction(number, NULL, &action) && action.sa_handler == SIG_IGN)
			sigaddset(&settings->ignored, number);
}

static void inherit_user(struct plan *plan)
{
	int count = getgroups(0, NULL);

	plan->settings.uid = geteuid();
	plan->settings.gid = getegid();
	plan->groups = new_array(count, sizeof(*plan->groups));
	plan->settings.group_count = getgroups(count, plan->groups);
}

void inherit_process(struct plan *plan)
{
	struct settings *settings = &plan->settings;
	struct utsname host;

	inherit_fds(settings);
	inherit_signals(settings);
	inherit_user(plan);
	for (int resource = 0; resource < RLIM_NLIMITS; resource++)
		getrlimit(resource, &settings->limits[resource]);

	/* The guest applies the mask, which its programs may change. */
	settings->umask = umask(0);
	uname(&host);
	plan->host_name = must(strdup(host.nodename));
	plan->environment = environ;
	plan->directory = getcwd(NULL, 0);
	if (!plan->directory)
		sim_fail("cannot find the working directory: %m");
}
