// SPDX-License-Identifier: MIT
/*
 * What it costs to save a stream in a file. The cost is the CPU time of the process that saves it,
 * with all its threads and the kernel's work for them, from the first record until it has ended.
 */

#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/wait.h>
#include <unistd.h>

#include <linux/magic.h>

#include "recording.h"

#define DIRECTORY "/dev/shm"
#define FILE_NAME DIRECTORY "/emstar-bench-recording"

/* In microseconds. It is far more than a contender needs to catch up. */
#define SETTLING_TIME 200000

static int64_t cpu_time(pid_t pid)
{
	struct timespec time;
	clockid_t clock;

	check(!clock_getcpuclockid(pid, &clock) && !clock_gettime(clock, &time));
	return EMSTAR_SEC(time.tv_sec) + time.tv_nsec;
}

static pid_t start_saver(const struct saver *saver)
{
	pid_t pid = fork_tied();

	if (!pid) {
		saver->save(FILE_NAME);
		_exit(EXIT_SUCCESS);
	}
	while (access(FILE_NAME, F_OK)) {
		check(!waitpid(pid, NULL, WNOHANG));
		usleep(SETTLING_TIME);
	}
	usleep(SETTLING_TIME);
	return pid;
}

/* Returns all the CPU time that it has used, which can be read until it is reaped. */
static int64_t stop_saver(pid_t pid)
{
	int64_t time;
	int status;

	usleep(SETTLING_TIME);
	check(!kill(pid, SIGTERM) && !waitid(P_PID, pid, &(siginfo_t){}, WEXITED | WNOWAIT));
	time = cpu_time(pid);
	check(waitpid(pid, &status, 0) == pid && !status);
	return time;
}

static void print(const struct saver *saver, const char *unit, int64_t total)
{
	printf("record\t%zu\t%s\t%s\t%.3f\n", sizeof(struct sample), saver->name, unit,
	       (double)total / NR_RECORDS);
	fflush(stdout);
}

static void measure(const struct saver *saver)
{
	struct emstar_server *server = sensor_new();
	pid_t pid = start_saver(saver);
	int64_t start = cpu_time(pid), cost;
	struct stat status;

	sensor_run(server);
	cost = stop_saver(pid) - start;
	emstar_server_destroy(server);
	saver->verify(FILE_NAME);
	check(!stat(FILE_NAME, &status) && !unlink(FILE_NAME));
	print(saver, "recording-instructions", cost);
	print(saver, "file-bytes", status.st_size);
}

int main(void)
{
	struct statfs status;

	check(!statfs(DIRECTORY, &status) && status.f_type == TMPFS_MAGIC);
	/* So each burst is whole before it is read. The contenders keep the ordinary policy. */
	check(!sched_setscheduler(0, SCHED_FIFO | SCHED_RESET_ON_FORK, &(struct sched_param){ 1 }));
	measure(&recorder);
	measure(&zstd_data);
	measure(&zstd_stamped);
	return EXIT_SUCCESS;
}
