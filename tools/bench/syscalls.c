// SPDX-License-Identifier: MIT
/* The tracepoint slows every system call, so this is done in a round that is not timed. */

#include <linux/perf_event.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "race.h"

#define TRACING "/sys/kernel/tracing"

int syscalls_start(void)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_TRACEPOINT, .size = sizeof(attr) };
	char id[16];
	FILE *file;
	int counter;

	check(!mount("tracefs", TRACING, "tracefs", 0, NULL) || errno == EBUSY);
	file = fopen(TRACING "/events/raw_syscalls/sys_enter/id", "re");
	check(file && fgets(id, sizeof(id), file));
	fclose(file);
	attr.config = strtoull(id, NULL, 10);
	counter = (int)syscall(SYS_perf_event_open, &attr, -1, 0, -1, 0);
	check(counter >= 0);
	return counter;
}

uint64_t syscalls_stop(int counter)
{
	uint64_t count;

	check(read(counter, &count, sizeof(count)) == sizeof(count));
	close(counter);
	return count;
}
