// SPDX-License-Identifier: MIT
/* Where a test runs, who it is, and how a helper gives up. */
#include <grp.h>
#include <limits.h>
#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "helpers.h"

#define PATIENCE MS(20000)

long must_at(long value, const char *what, const char *file, int line)
{
	if (value >= 0)
		return value;
	fprintf(stderr, "# %s:%d: %s gave %ld (errno: %m)\n", file, line, what, value);
	abort();
}

void keep_waiting(int64_t since, const char *what, const char *file, int line)
{
	if (now() - since > PATIENCE) {
		fprintf(stderr, "# %s:%d: gave up waiting until %s\n", file, line, what);
		abort();
	}
	if (now() - since < MS(5))
		sched_yield();
	else
		usleep(500);
}

void stay_on_one_cpu(void)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(must(sched_getcpu()), &cpus);
	must(sched_setaffinity(0, sizeof(cpus), &cpus));
}

long sys(long result)
{
	return result < 0 ? -errno : result;
}

int64_t now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * MS(1000) + time.tv_nsec;
}

int mount_emstar(const char *path, const char *options)
{
	if (!exists(path))
		must(mkdir(path, 0755));
	return sys(mount("emstar", path, "emstar", 0, options));
}

void enter_sandbox(void)
{
	umask(0);
	must(setgroups(0, NULL));
	must(unshare(CLONE_NEWNS));
	must(mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL));
	must(mount("tmpfs", "/tmp", "tmpfs", 0, NULL));
	must(mount_emstar(FIRST_MOUNT, NULL));
	must(chdir(FIRST_MOUNT));
}

void act_as(uid_t uid, gid_t gid)
{
	must(seteuid(0));
	must(setegid(gid));
	must(seteuid(uid));
}

struct stat stat_of(const char *path)
{
	struct stat status;

	must(stat(path, &status));
	return status;
}

bool exists(const char *path)
{
	return !access(path, F_OK);
}

const char *read_file(const char *format, ...)
{
	static char text[64 << 10];
	char path[PATH_MAX];
	size_t len = 0;
	va_list args;
	long got;
	int fd;

	va_start(args, format);
	vsnprintf(path, sizeof(path), format, args);
	va_end(args);

	fd = must(open(path, O_RDONLY));
	while ((got = must(read(fd, text + len, sizeof(text) - 1 - len))))
		len += got;
	close(fd);
	text[len] = '\0';
	return text;
}

void write_file(const char *path, const char *text)
{
	int fd = must(open(path, O_WRONLY));

	must(write_text(fd, text));
	close(fd);
}
