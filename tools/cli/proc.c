// SPDX-License-Identifier: MIT

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "proc.h"

/* The fields of /proc/PID/stat, numbered as in proc(5) */
enum {
	FIELD_STATE = 3,
	FIELD_PARENT = 4,
	FIELD_THREADS = 20,
	FIELD_START = 22
};

static enum proc_state state_of(char letter, long threads)
{
	switch (letter) {
	case 'R':
		return PROC_RUNNING;
	case 'S':
		return PROC_SLEEPING;
	case 'D':
		return PROC_BLOCKED;
	case 'T':
	case 't':
		return PROC_STOPPED;
	case 'Z':
		return threads > 1 ? PROC_UNKNOWN : PROC_DEAD;
	default:
		return PROC_UNKNOWN;
	}
}

static int64_t time_of(long long ticks_since_boot)
{
	int64_t tick = EMSTAR_SEC(1) / sysconf(_SC_CLK_TCK);
	struct timespec uptime;

	clock_gettime(CLOCK_BOOTTIME, &uptime);
	return emstar_now() - EMSTAR_SEC(uptime.tv_sec) - uptime.tv_nsec + ticks_since_boot * tick;
}

static struct proc parse(char *text)
{
	/* The second field is the name in parentheses, which may itself contain ')' or spaces. */
	char *rest = strrchr(text, ')');
	const char *field[FIELD_START + 1];

	for (int i = FIELD_STATE - 1; i <= FIELD_START; i++)
		field[i] = strsep(&rest, " ");
	if (!rest)
		return (struct proc){};
	return (struct proc){
		.state = state_of(*field[FIELD_STATE], strtol(field[FIELD_THREADS], NULL, 10)),
		.parent = (pid_t)strtol(field[FIELD_PARENT], NULL, 10),
		.started = time_of(strtoll(field[FIELD_START], NULL, 10)),
	};
}

struct proc proc_read(pid_t pid)
{
	char path[32], text[1024];
	FILE *file;

	snprintf(path, sizeof(path), "/proc/%d/stat", pid);
	file = fopen(path, "re");
	if (!file)
		return (struct proc){};
	text[fread(text, 1, sizeof(text) - 1, file)] = '\0';
	fclose(file);
	return parse(text);
}

bool proc_is_dumping(pid_t pid)
{
	char path[32], line[256];
	bool dumping = false;
	FILE *file;

	snprintf(path, sizeof(path), "/proc/%d/status", pid);
	file = fopen(path, "re");
	if (!file)
		return false;
	while (!dumping && fgets(line, sizeof(line), file))
		dumping = !strcmp(line, "CoreDumping:\t1\n");
	fclose(file);
	return dumping;
}

const char *proc_state_name(enum proc_state state)
{
	static const char *const names[] = {
		[PROC_RUNNING] = "running", [PROC_SLEEPING] = "sleeping",
		[PROC_BLOCKED] = "blocked", [PROC_STOPPED] = "stopped",
		[PROC_DEAD] = "dead",
	};

	return names[state];
}

bool proc_is_halted(enum proc_state state)
{
	return state == PROC_STOPPED || state == PROC_DEAD;
}
