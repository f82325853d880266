// SPDX-License-Identifier: MIT

#include <fnmatch.h>
#include <getopt.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "race.h"

#define MAX_CONTENDERS 8

struct runner {
	const struct contender *contender;
	pid_t pid;
	int socket;
	int64_t best;
};

long size;
const char *variant;
clockid_t measured_clock;

static int ready_fd = -1;
static int rounds = 3;
static bool counts_syscalls;
static const char *unit = "ns";

void give_up(const char *what, const char *file, int line)
{
	fprintf(stderr, "%s:%d: not true: %s (errno: %m)\n", file, line, what);
	_exit(EXIT_FAILURE);
}

pid_t fork_tied(void)
{
	pid_t pid = fork();

	check(pid >= 0);
	if (!pid)
		prctl(PR_SET_PDEATHSIG, SIGKILL);
	return pid;
}

void spawn(void (*fn)(void))
{
	int ends[2];
	char byte;

	check(!pipe(ends));
	if (!fork_tied()) {
		close(ends[0]);
		ready_fd = ends[1];
		fn();
		_exit(EXIT_SUCCESS);
	}
	close(ends[1]);
	check(read(ends[0], &byte, 1) == 1);
	close(ends[0]);
}

void ready(void)
{
	check(write(ready_fd, "", 1) == 1);
	close(ready_fd);
}

static int64_t read_clock(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return EMSTAR_SEC(now.tv_sec) + now.tv_nsec;
}

static _Noreturn void take_orders(const struct race *race, const struct contender *contender,
				  int fd)
{
	char order;

	setpgid(0, 0);
	size = race->size;
	variant = contender->variant;
	measured_clock = race->clock;
	if (contender->open)
		contender->open();
	while (read(fd, &order, 1) == 1) {
		int64_t time = read_clock(measured_clock);

		contender->run(race->ops);
		time = read_clock(measured_clock) - time;
		check(write(fd, &time, sizeof(time)) == sizeof(time));
	}
	_exit(EXIT_SUCCESS);
}

/* A contender's helpers end with it, so its failure shows here as the end of its socket. */
static int64_t run_round(const struct runner *runner)
{
	int64_t time;

	if (send(runner->socket, "", 1, MSG_NOSIGNAL) == 1 &&
	    read(runner->socket, &time, sizeof(time)) == sizeof(time))
		return time;
	fprintf(stderr, "the contender %s has failed\n", runner->contender->name);
	exit(EXIT_FAILURE);
}

/* Its first round is only to warm up. */
static struct runner enter(const struct race *race, const struct contender *contender)
{
	struct runner runner = { .contender = contender, .best = INT64_MAX };
	int ends[2];

	check(!socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
	runner.pid = fork_tied();
	if (!runner.pid)
		take_orders(race, contender, ends[1]);
	close(ends[1]);
	runner.socket = ends[0];
	run_round(&runner);
	return runner;
}

static void print(const struct race *race, const struct runner *runner, const char *of,
		  double total)
{
	printf("%s\t%ld\t%s\t%s\t%.3f\n", race->work, race->size, runner->contender->name, of,
	       total / (double)race->ops);
	fflush(stdout);
}

static void finish(const struct race *race, const struct runner *runner)
{
	print(race, runner, unit, (double)runner->best);
	if (counts_syscalls) {
		int counter = syscalls_start();

		run_round(runner);
		print(race, runner, "syscalls", (double)syscalls_stop(counter));
	}
	kill(-runner->pid, SIGKILL);
	while (waitpid(-runner->pid, NULL, 0) > 0)
		;
	close(runner->socket);
}

static bool is_chosen(const struct race *race, const struct contender *contender, char **patterns)
{
	bool chosen = !*patterns;
	char name[128];

	snprintf(name, sizeof(name), "%s/%ld/%s", race->work, race->size, contender->name);
	for (; *patterns; patterns++)
		chosen |= !fnmatch(*patterns, name, FNM_LEADING_DIR | FNM_PATHNAME);
	return chosen && (!contender->max_size || race->size <= contender->max_size);
}

static void run_race(const struct race *race, char **patterns)
{
	struct runner runners[MAX_CONTENDERS];
	int count = 0;

	for (const struct contender *each = race->contenders; each->name; each++) {
		check(count < MAX_CONTENDERS);
		if (is_chosen(race, each, patterns))
			runners[count++] = enter(race, each);
	}
	/* The order changes, since each leaves the caches and the scheduler in its own state. */
	for (int round = 0; round < rounds; round++) {
		for (int i = 0; i < count; i++) {
			struct runner *runner =
				&runners[(round + (round % 2 ? count - i : i)) % count];
			int64_t time = run_round(runner);

			if (time < runner->best)
				runner->best = time;
		}
	}
	for (int i = 0; i < count; i++)
		finish(race, &runners[i]);
}

int race_main(const struct race *const *tables, int argc, char **argv)
{
	struct rlimit files;
	int flag;

	while ((flag = getopt(argc, argv, "r:su:")) != -1) {
		if (flag == 'r')
			rounds = (int)strtol(optarg, NULL, 10);
		counts_syscalls |= flag == 's';
		unit = flag == 'u' ? optarg : unit;
		if (flag == '?' || rounds < 1) {
			fprintf(stderr,
				"usage: %s [-r ROUNDS] [-s] [-u UNIT] [WORK[/SIZE[/CONTENDER]]...]\n",
				*argv);
			return 2;
		}
	}
	check(!getrlimit(RLIMIT_NOFILE, &files));
	files.rlim_cur = files.rlim_max;
	check(!setrlimit(RLIMIT_NOFILE, &files));
	check(!prctl(PR_SET_CHILD_SUBREAPER, 1));
	for (; *tables; tables++)
		for (const struct race *race = *tables; race->work; race++)
			run_race(race, argv + optind);
	return EXIT_SUCCESS;
}
