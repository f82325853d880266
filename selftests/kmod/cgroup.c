// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cgroup.h"

#define CGROUPS "/tmp/cgroups"

static const char *path_of(const char *name, const char *file)
{
	static char path[128];

	snprintf(path, sizeof(path), CGROUPS "/%s/%s", name, file);
	return path;
}

static void put_number(const char *path, long number)
{
	char text[32];

	snprintf(text, sizeof(text), "%ld", number);
	write_file(path, text);
}

void cgroup_enter(const char *name, pid_t pid)
{
	if (!exists(CGROUPS)) {
		must(mkdir(CGROUPS, 0755));
		must(mount("cgroup2", CGROUPS, "cgroup2", 0, NULL));
		write_file(CGROUPS "/cgroup.subtree_control", "+memory");
	}
	if (!exists(path_of(name, "")))
		must(mkdir(path_of(name, ""), 0755));
	put_number(path_of(name, "cgroup.procs"), pid);
}

void cgroup_leave(const char *name, pid_t pid)
{
	put_number(CGROUPS "/cgroup.procs", pid);
	must(rmdir(path_of(name, "")));
}

int cgroup_open(const char *name)
{
	return must(open(path_of(name, ""), O_RDONLY | O_DIRECTORY));
}

long cgroup_memory(const char *name)
{
	return strtol(read_file("%s", path_of(name, "memory.current")), NULL, 10);
}

void cgroup_limit(const char *name, long bytes)
{
	put_number(path_of(name, "memory.max"), bytes);
}

void cgroup_freeze(const char *name, bool frozen)
{
	put_number(path_of(name, "cgroup.freeze"), frozen);
}

bool cgroup_is_frozen(const char *name)
{
	return strstr(read_file("%s", path_of(name, "cgroup.events")), "frozen 1");
}
