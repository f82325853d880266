// SPDX-License-Identifier: MIT
#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include "priorities.h"

#define PRIORITY_FIELD 18

void set_priority(pid_t tid, int priority)
{
	must(sched_setscheduler(tid, priority ? SCHED_FIFO : SCHED_OTHER,
				&(struct sched_param){ priority }));
}

int scheduler_priority(pid_t tid)
{
	const char *field = strrchr(read_file("/proc/%d/stat", tid), ')');

	for (int i = 2; i < PRIORITY_FIELD; i++)
		field = strchr(field + 1, ' ');
	return (int)strtol(field, NULL, 10);
}

int running_priority(pid_t tid)
{
	int priority = scheduler_priority(tid);

	return priority < 0 ? -1 - priority : 0;
}

uint64_t send_at(int priority, int fd, const char *text)
{
	uint64_t label;

	set_priority(0, priority);
	label = flight_send(fd, text);
	set_priority(0, 0);
	return label;
}
