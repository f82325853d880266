// SPDX-License-Identifier: MIT
/*
 * What a real-time client waits for. This needs QEMU's -icount, where there is one CPU and a
 * nanosecond is an instruction. The output is as in race.h.
 */

#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "priority.h"

struct trial trial;

void *share(size_t len)
{
	void *memory = mmap(NULL, len, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	check(memory != MAP_FAILED);
	return memory;
}

void take_priority(int priority)
{
	check(!sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ priority }));
}

void sleep_for(int64_t time)
{
	check(!nanosleep(&(struct timespec){ time / EMSTAR_SEC(1), time % EMSTAR_SEC(1) }, NULL));
}

void timed_call(struct emstar_client *client, long number, struct costs *costs)
{
	long request[MESSAGE_SIZE / sizeof(long)] = { number };
	struct emstar_result result;
	int64_t start = emstar_now(), cost;

	check(!emstar_client_call(client, request, sizeof(request), 0, &result));
	cost = emstar_now() - start;
	check(result.len == sizeof(request) && !memcmp(result.data, request, sizeof(request)));
	costs->count++;
	costs->sum += cost;
	costs->worst = MAX(costs->worst, cost);
}

void print_figure(const char *unit, double figure)
{
	dprintf(STDOUT_FILENO, "%s-%s\t%ld\t%s\t%s\t%.3f\n", trial.work,
		trial.backend ?: "dedicated", trial.size, trial.contender, unit, figure);
}

void print_costs(const struct costs *costs)
{
	print_figure("mean", (double)costs->sum / (double)costs->count);
	print_figure("worst", (double)costs->worst);
}

/* The helpers end with the trial's process, and are then ours to reap. */
static void run(void (*measure)(void), struct trial each)
{
	static const char *const backends[] = { NULL, "epoll", "io_uring" };

	trial = each;
	for (size_t i = 0; i < sizeof(backends) / sizeof(*backends); i++) {
		int status;
		pid_t pid;

		trial.backend = backends[i];
		pid = fork_tied();
		if (!pid) {
			measure();
			_exit(EXIT_SUCCESS);
		}
		check(waitpid(pid, &status, 0) == pid && !status);
		while (wait(NULL) > 0)
			;
	}
}

static void run_calls(long servers, const char *contender, uint32_t flags, bool is_disturbed)
{
	run(measure_beside_spinner, (struct trial){ "urgent", servers, contender, .flags = flags,
						    .is_disturbed = is_disturbed });
}

static void run_backlog(const char *contender, uint32_t flags)
{
	run(measure_behind_backlog, (struct trial){ "backlog", 1000, contender, .flags = flags });
}

int main(void)
{
	check(sysconf(_SC_NPROCESSORS_ONLN) == 1);
	check(!prctl(PR_SET_CHILD_SUBREAPER, 1));
	for (long servers = 1; servers <= 3; servers += 2) {
		run_calls(servers, "plain", 0, false);
		run_calls(servers, "inherits", EMSTAR_DEV_INHERIT, false);
		run_calls(servers, "inherits-disturbed", EMSTAR_DEV_INHERIT, true);
	}
	run_calls(1, "plain-disturbed", 0, true);
	run_backlog("inherits", EMSTAR_DEV_INHERIT);
	run_backlog("plain", 0);
	return EXIT_SUCCESS;
}
