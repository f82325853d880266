// SPDX-License-Identifier: MIT
/* One loop watches each status of a server, which is killed and started again. */

#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "growth.h"

static const char *wanted;
static long nr_values;

/* The loop wakes for each new device, as it does when it has a CPU of its own. */
static pid_t start_server(const char *text)
{
	pid_t pid = fork_tied();

	if (pid)
		return pid;
	/* Its copies of the loop's connections would keep them open. */
	check(!close_range(STDERR_FILENO + 1, ~0U, 0));
	check(!sched_setscheduler(0, SCHED_IDLE, &(struct sched_param){}));
	for (long i = 0; i < size; i++)
		serve_status(status_name(i), text);
	pause();
	_exit(EXIT_FAILURE);
}

static int on_value(struct emstar_event *watch, const struct emstar_value *value, void *data)
{
	check(!strncmp(value->data, wanted, strlen(wanted)));
	nr_values++;
	return EMSTAR_RENEW;
}

static int on_report(struct emstar_event *watch, const struct emstar_report *report, void *data)
{
	check(!report->error);
	return EMSTAR_RENEW;
}

static void await_values(struct emstar_loop *loop, const char *text)
{
	wanted = text;
	for (nr_values = 0; nr_values < size;)
		check(emstar_loop_run_once(loop, EMSTAR_SEC(60)) > 0);
}

int64_t reconnect_watches(void)
{
	pid_t server = start_server("first");
	struct emstar_loop *loop;
	int64_t start;

	check(!emstar_loop_new(NULL, &loop));
	for (long i = 0; i < size; i++)
		check(!emstar_watch_add(loop,
					EMSTAR_OPTS(watch, .name = status_name(i),
						    .handler = on_value, .report = on_report),
					NULL));
	await_values(loop, "first");

	start = cpu_time();
	check(!kill(server, SIGKILL) && waitpid(server, NULL, 0) == server);
	start_server("second");
	await_values(loop, "second");
	return cpu_time() - start;
}
