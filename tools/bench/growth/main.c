// SPDX-License-Identifier: MIT
/*
 * How the cost of a job grows: each is done at a size and at ten times that size. The cost is the
 * CPU time of a cgroup, so it has the work of every process and none of their waits. Under QEMU's
 * -icount, that is a count of instructions.
 */

#include <fcntl.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "growth.h"

#define CGROUP "/sys/fs/cgroup/bench-growth"

static const struct work {
	const char *name;
	long size;
	int64_t (*run)(void);
} works[] = {
	{ "reconnect", 300, reconnect_watches }, { "cancel", 6000, cancel_tasks },
	{ "watch", 300, watch_beside_20_opens }, { "watch-more", 300, watch_beside_more_opens },
	{ "start", 150, start_system },		 {},
};

char directory[32];
static int cpu_stat;

int64_t cpu_time(void)
{
	static const char key[] = "usage_usec ";
	char text[64] = "";

	/* This adds the caller's present time slice to the sum. */
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &(struct timespec){});
	check(pread(cpu_stat, text, sizeof(text) - 1, 0) > 0 && !strncmp(text, key, strlen(key)));
	return EMSTAR_US(strtoll(text + strlen(key), NULL, 10));
}

const char *status_name(long index)
{
	static char name[64];

	snprintf(name, sizeof(name), "%s/%ld", directory, index);
	return name;
}

void serve_status(const char *name, const char *text)
{
	struct emstar_server *server;

	check(!emstar_server_create(EMSTAR_OPTS(server, .name = name, .kind = EMSTAR_STATUS,
						.text = text, .text_len = strlen(text)),
				    &server));
}

FILE *start_command(const char *verb, const char *operand)
{
	FILE *output;
	int ends[2];

	check(!pipe2(ends, O_CLOEXEC));
	if (!fork_tied()) {
		check(dup2(ends[1], STDOUT_FILENO) >= 0 && dup2(ends[1], STDERR_FILENO) >= 0);
		check(!execlp("emstar", "emstar", verb, operand, NULL));
	}
	close(ends[1]);
	output = fdopen(ends[0], "r");
	check(output);
	return output;
}

void await_line(FILE *output, const char *text)
{
	char line[512] = "";

	while (fgets(line, sizeof(line), output))
		if (strstr(line, text))
			return;
	fprintf(stderr, "emstar ended before it printed '%s'. Its last line was: %s\n", text, line);
	_exit(EXIT_FAILURE);
}

static void enter_cgroup(void)
{
	int procs;

	check(!mkdir(CGROUP, 0700) || errno == EEXIST);
	procs = open(CGROUP "/cgroup.procs", O_WRONLY | O_CLOEXEC);
	check(write(procs, "0", 1) == 1);
	close(procs);
	cpu_stat = open(CGROUP "/cpu.stat", O_RDONLY | O_CLOEXEC);
	check(cpu_stat >= 0);
}

/* Its helpers end with the process that does the work, and the next work waits for them all. */
static void measure(const struct work *work)
{
	pid_t pid = fork_tied();
	int status;

	if (!pid) {
		snprintf(directory, sizeof(directory), "growth%d", getpid());
		dprintf(STDOUT_FILENO, "%s\t%ld\temstar\tgrowth\t%lld\n", work->name, size,
			(long long)work->run());
		_exit(EXIT_SUCCESS);
	}
	check(waitpid(pid, &status, 0) == pid && !status);
	while (wait(NULL) > 0)
		;
}

static void measure_both(const struct work *work, long small)
{
	size = small;
	measure(work);
	size = 10 * small;
	measure(work);
}

/* @choice is WORK or WORK/SIZE. */
static bool measure_chosen(const char *choice)
{
	size_t len = strcspn(choice, "/");

	for (const struct work *work = works; work->name; work++) {
		long small = choice[len] ? strtol(choice + len + 1, NULL, 10) : work->size;

		if (strlen(work->name) == len && !strncmp(work->name, choice, len) && small > 0) {
			measure_both(work, small);
			return true;
		}
	}
	return false;
}

int main(int argc, char **argv)
{
	check(!setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 1 << 16, 1 << 16 }));
	check(!prctl(PR_SET_CHILD_SUBREAPER, 1));
	/* In a new guest, the first caller spins for a second to seed the kernel's generator. */
	check(getrandom(&(char){ 0 }, 1, 0) == 1);
	enter_cgroup();
	for (const struct work *work = works; argc == 1 && work->name; work++)
		measure_both(work, work->size);
	for (int i = 1; i < argc; i++) {
		if (!measure_chosen(argv[i])) {
			fprintf(stderr, "usage: %s [WORK[/SIZE]...]\n", *argv);
			return 2;
		}
	}
	return EXIT_SUCCESS;
}
