// SPDX-License-Identifier: MIT
/*
 * Keeps a simulation on one of the host's CPUs. Its kernel and the processes that run its programs
 * take turns at each system call, which is five times slower between two CPUs.
 *
 * This process is not tied, and the host wakes it on an idle CPU if there is one. So a simulation
 * that follows it leaves a CPU that has become crowded.
 */

#include <sched.h>
#include <stdio.h>

#include "cli/alloc.h"
#include "launch.h"

void move_to_our_cpu(pid_t kernel)
{
	static int last_cpu = -1;
	int cpu = sched_getcpu();
	char *path, *pid = NULL;
	FILE *children;
	size_t size = 0;
	cpu_set_t set;

	if (cpu == last_cpu || cpu < 0 || cpu >= CPU_SETSIZE)
		return;
	last_cpu = cpu;
	path = format_text("/proc/%d/task/%d/children", kernel, kernel);
	children = fopen(path, "re");
	free(path);
	if (!children)
		return;

	/* The kernel is first, since a new child takes its place from it. */
	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	sched_setaffinity(kernel, sizeof(set), &set);
	while (getdelim(&pid, &size, ' ', children) > 0)
		sched_setaffinity((pid_t)strtol(pid, NULL, 10), sizeof(set), &set);
	free(pid);
	fclose(children);
}
