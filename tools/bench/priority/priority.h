/* SPDX-License-Identifier: MIT */
#ifndef PRIORITY_H
#define PRIORITY_H

#include <emstar/emstar.h>

#include "../race.h"

#define CLIENT_PRIORITY 50
#define MESSAGE_SIZE 64

/**
 * struct trial - what one process measures, with the helpers that it starts
 * @work: its name in the output, before that of @backend
 * @size: the servers in the chain, or the requests that must be queued
 * @contender: its name in the output
 * @backend: of the servers' loops, or NULL for servers that have none
 * @flags: of their devices
 * @is_disturbed: a real-time thread spins during the calls
 */
struct trial {
	const char *work;
	long size;
	const char *contender;
	const char *backend;
	uint32_t flags;
	bool is_disturbed;
};

extern struct trial trial;

/* The instructions that calls have taken */
struct costs {
	long count;
	int64_t sum, worst;
};

/* main.c */

void *share(size_t len);

/* With SCHED_FIFO */
void take_priority(int priority);
void sleep_for(int64_t time);

/* Makes a call that starts with @number, checks that it is echoed, and adds it to @costs. */
void timed_call(struct emstar_client *client, long number, struct costs *costs);
void print_figure(const char *unit, double figure);
void print_costs(const struct costs *costs);

/* server.c */

/* Starts a server that runs @hook, if any, calls server @index - 1, if any, and then echoes. */
pid_t start_server(long index, void (*hook)(const struct emstar_msg *msg));
struct emstar_client *open_server(long index);

/* spinner.c and backlog.c */

void measure_beside_spinner(void);
void measure_behind_backlog(void);

#endif
