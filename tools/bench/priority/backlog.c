// SPDX-License-Identifier: MIT
/*
 * A call to a server that is working through a long queue of ordinary requests. A timer wakes the
 * client at a random moment, so the call arrives anywhere in a batch or between two.
 */

#include <fcntl.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "priority.h"

#define TRIES 200
#define CONNECTIONS 4
#define EACH 450
/* The library's batches have their full size again after so many quick handlers. */
#define WARM_AFTER 200
/* Longer than a batch takes */
#define LONGEST_DELAY EMSTAR_US(200)

/* The number that the measured call starts with. The others have 0. */
#define URGENT 1

static struct {
	sem_t fill, filled, warm, drained;
	/* The ordinary handlers of this try that have ended, now and when the call's began */
	atomic_long handled, handled_before_call;
} * shared;

/* The first handler waits until the queue is full. */
static void count_handler(const struct emstar_msg *msg)
{
	if (*(const long *)msg->data == URGENT) {
		shared->handled_before_call = shared->handled;
		return;
	}
	if (!shared->handled)
		check(!sem_wait(&shared->filled));
	if (shared->handled == WARM_AFTER)
		check(!sem_post(&shared->warm));
	shared->handled++;
}

static void collect_all(struct emstar_client *client)
{
	struct pollfd results = { emstar_client_get_fd(client), emstar_client_get_events(client) };
	struct emstar_result result;

	for (int i = 0; i < EACH; i++) {
		if (!emstar_client_has_result(client))
			check(poll(&results, 1, -1) == 1);
		check(!emstar_client_next_result(client, NULL, NULL, &result) && !result.error);
	}
}

/* It sleeps while the server works, so that the call waits for nobody else. */
static void flood(void)
{
	static const char request[MESSAGE_SIZE];
	struct emstar_client *clients[CONNECTIONS];
	struct emstar_submission batch[EACH];

	for (int i = 0; i < EACH; i++)
		batch[i] = (struct emstar_submission){ .request = request, .len = sizeof(request) };
	for (int i = 0; i < CONNECTIONS; i++)
		clients[i] = open_server(0);
	ready();
	while (!sem_wait(&shared->fill)) {
		for (int i = 0; i < CONNECTIONS; i++)
			check(emstar_client_submit_many(clients[i], batch, EACH) == EACH);
		check(!sem_post(&shared->filled) && !sem_wait(&shared->fill));
		for (int i = 0; i < CONNECTIONS; i++)
			collect_all(clients[i]);
		check(!sem_post(&shared->drained));
	}
}

/* From the fdinfo of a server fd: how many requests it has received and not answered; or -1 */
static long read_delivered(int fdinfo)
{
	static const char key[] = "emstar-delivered:";
	char text[1024] = "";
	const char *line;

	line = pread(fdinfo, text, sizeof(text) - 1, 0) > 0 ? strstr(text, key) : NULL;
	return line ? strtol(line + strlen(key), NULL, 10) : -1;
}

static int open_fdinfo(pid_t server)
{
	for (int fd = 0;; fd++) {
		char path[64];
		int fdinfo;

		check(fd < 100);
		snprintf(path, sizeof(path), "/proc/%d/fdinfo/%d", server, fd);
		fdinfo = open(path, O_RDONLY);
		if (read_delivered(fdinfo) >= 0)
			return fdinfo;
		close(fdinfo);
	}
}

/* Returns the handlers that ended between the call and its own. */
static long make_call(struct emstar_client *client, struct costs *costs)
{
	long handled = shared->handled;

	timed_call(client, URGENT, costs);
	return shared->handled_before_call - handled;
}

void measure_behind_backlog(void)
{
	long most_handlers = 0, largest_batch = 0;
	struct emstar_client *client;
	struct costs costs = {};
	int fdinfo;

	shared = share(sizeof(*shared));
	check(!sem_init(&shared->fill, true, 0) && !sem_init(&shared->filled, true, 0) &&
	      !sem_init(&shared->warm, true, 0) && !sem_init(&shared->drained, true, 0));
	fdinfo = open_fdinfo(start_server(0, count_handler));
	spawn(flood);
	client = open_server(0);
	take_priority(CLIENT_PRIORITY);

	for (int i = 0; i < TRIES; i++) {
		long batch, handlers;

		shared->handled = 0;
		check(!sem_post(&shared->fill) && !sem_wait(&shared->warm));
		sleep_for(1 + lrand48() % LONGEST_DELAY);
		batch = read_delivered(fdinfo);
		check(CONNECTIONS * EACH - shared->handled - batch >= trial.size);
		handlers = make_call(client, &costs);
		most_handlers = MAX(most_handlers, handlers);
		largest_batch = MAX(largest_batch, batch);
		check(!sem_post(&shared->fill) && !sem_wait(&shared->drained));
	}
	print_figure("handlers", (double)most_handlers);
	print_figure("batch", (double)largest_batch);
	print_costs(&costs);
}
