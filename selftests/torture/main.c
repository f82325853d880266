// SPDX-License-Identifier: MIT
/*
 * usage: torture SEED SECONDS PART...
 * Gives the parts a round each in turn, with a new mount and the next seed, until the time is up
 * or one fails. Each round has a line before it and a line after it.
 */
#include <sched.h>
#include <sys/wait.h>

#include "kmod/priorities.h"
#include "torture.h"

#define LONGEST_ROUND 15
#define SCORE_FD 50

static const struct part {
	const char *name;
	void (*run)(uint64_t seed, int64_t end);
	/* It leaves nothing to chance, so one round is enough. */
	bool is_exhaustive;
} parts[] = {
	{ "model", model_run },
	{ "abuse", abuse_run },
	{ "priorities", priorities_run },
	{ "faults", faults_run, true },
};

static const struct part *find_part(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		if (!strcmp(name, parts[i].name))
			return &parts[i];
	fprintf(stderr, "torture: there is no part '%s'\n", name);
	exit(2);
}

/* Whatever a failure leaves running ends with the pid namespace. */
static _Noreturn void run_part(const struct part *part, uint64_t seed, int64_t end)
{
	int status;

	must(unshare(CLONE_NEWPID));
	if (must(fork())) {
		must(wait(&status));
		check(!WIFSIGNALED(status), "the part ended with signal %d", WTERMSIG(status));
		_exit(!!status);
	}
	enter_sandbox();
	must(mount("proc", "/proc", "proc", 0, NULL));
	catch_signals();
	chance_seed(seed, 0);
	part->run(seed, end);
	must(close_range(STDERR_FILENO + 1, ~0U, 0));
	must(chdir("/"));
	allow(umount(FIRST_MOUNT));
	_exit(0);
}

/* The kernel's threads cannot be seen from the part's pid namespace. */
static void check_no_lending_thread(void)
{
	for (int64_t end = now() + FOREVER; find_named("emstar-pi/*"); usleep(10000)) {
		if (now() > end) {
			dprintf(STDERR_FILENO, "broken: a thread emstar-pi/* is left\n");
			score->failures++;
			return;
		}
	}
}

static void run_round(const struct part *part, uint64_t seed, long seconds)
{
	int status;

	dprintf(STDOUT_FILENO, "%s with seed %lu\n", part->name, seed);
	score->operations = 0;
	if (!must(fork()))
		run_part(part, seed, now() + MS(1000) * seconds);
	must(wait(&status));
	if (status && !score->failures)
		score->failures++;
	check_no_lending_thread();
	dprintf(STDOUT_FILENO, "\t%ld operations, %ld failures\n", score->operations,
		score->failures);
	if (score->failures)
		exit(1);
}

static void run_rounds(uint64_t seed, long seconds, char **names, int count)
{
	long round = seconds / count < LONGEST_ROUND ? seconds / count : LONGEST_ROUND;
	int64_t end = now() + MS(1000) * seconds;
	bool repeats = false;

	for (int i = 0; i < count || (repeats && now() < end); i++) {
		const struct part *part = find_part(names[i % count]);

		repeats |= !part->is_exhaustive;
		if (i < count || !part->is_exhaustive)
			run_round(part, seed++, round);
	}
}

int main(int argc, char **argv)
{
	bool resumes = argc == 3 && !strcmp(argv[1], "resume");

	if (argc < 4 && !resumes) {
		fprintf(stderr, "usage: %s SEED SECONDS model|abuse|priorities|faults...\n",
			argv[0]);
		return 2;
	}
	score = share(SCORE_FD, sizeof(*score), !resumes);
	if (resumes)
		model_resume(strtol(argv[2], NULL, 10));
	run_rounds(strtoull(argv[1], NULL, 10), strtol(argv[2], NULL, 10), argv + 3, argc - 3);
	return 0;
}
