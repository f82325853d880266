// SPDX-License-Identifier: MIT
/* Drives the kernel's fault injection. */
#include <sys/param.h>
#include <sys/rseq.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "faults.h"

#define DEBUGFS "/tmp/debugfs"
#define CONTROL "/proc/thread-self/fail-nth"
#define RSEQ_LEN_MIN 32

long nr_faults;

static int control;

/* The attempts' nth allocation or copy from here on is to fail; 0 when one has. */
static long countdown;

/* Until it is 0, the count may run out in these calls too. */
static void set_count(long count)
{
	char text[24];
	int len = snprintf(text, sizeof(text), "%ld", count);

	while (allow(pwrite(control, text, len, 0), EFAULT) < 0)
		continue;
}

void attempt_begin(void)
{
	if (countdown)
		set_count(countdown);
}

bool attempt_failed(long result, const char *what)
{
	bool was_armed = countdown;
	char text[24] = "1";

	if (result == -1)
		result = -errno;
	if (was_armed) {
		allow(pread(control, text, sizeof(text) - 1, 0), EFAULT);
		set_count(0);
		countdown = strtol(text, NULL, 10);
		nr_faults += !countdown;
	}
	score->operations++;
	check(result >= 0 || (was_armed && !countdown && (result == -ENOMEM || result == -EFAULT)),
	      "%s gave %s", what, error_name(result));
	return result < 0;
}

long refusal_of(long result)
{
	check(result < 0, "a fault let a cycle be closed");
	return result == -EDEADLK ? 0 : result;
}

void go_on_in_child(void (*rest)(void))
{
	int result[2], status;
	pid_t pid;

	must(pipe(result));
	pid = must(fork());
	if (!pid) {
		control = must(open(CONTROL, O_RDWR));
		rest();
		must(write(result[1], &countdown, sizeof(countdown)));
		_exit(0);
	}
	must(waitpid(pid, &status, 0));
	check(!status, "a story's child ended with wait status %#x", status);
	must(read(result[0], &countdown, sizeof(countdown)));
}

/* Each telling has a mount of its own, whose end shows whether all quota was given back. */
static bool tell(void (*story)(void), long nth)
{
	must(mount_emstar(SECOND_MOUNT, "mode=777"));
	must(chdir(SECOND_MOUNT));
	countdown = nth;
	story();
	must(close_range(control + 1, ~0U, 0));
	must(chdir("/"));
	allow(umount(SECOND_MOUNT));
	return !countdown;
}

static void tell_all(void (*const *list)(void))
{
	for (int i = 0; list[i]; i++) {
		long nth = 1;

		while (tell(list[i], nth))
			nth++;
		check(nth > 1, "nothing failed in story %d", i);
	}
}

/* If the kernel cannot write to a thread's rseq area, as after a fork, it sends SIGSEGV. */
static void give_up_rseq(void)
{
	if (__rseq_size)
		must(syscall(SYS_rseq, (char *)__builtin_thread_pointer() + __rseq_offset,
			     MAX(__rseq_size, RSEQ_LEN_MIN), RSEQ_FLAG_UNREGISTER, RSEQ_SIG));
}

void faults_run(uint64_t seed, int64_t end)
{
	control = open(CONTROL, O_RDWR);
	check(control >= 0, "this kernel has no fault injection");
	must(mkdir(DEBUGFS, 0755));
	must(mount("debugfs", DEBUGFS, "debugfs", 0, NULL));
	write_file(DEBUGFS "/failslab/ignore-gfp-wait", "N");
	write_file(DEBUGFS "/failslab/verbose", "0");
	write_file(DEBUGFS "/fail_page_alloc/ignore-gfp-wait", "N");
	write_file(DEBUGFS "/fail_page_alloc/ignore-gfp-highmem", "N");
	write_file(DEBUGFS "/fail_page_alloc/min-order", "0");
	write_file(DEBUGFS "/fail_page_alloc/verbose", "0");
	write_file(DEBUGFS "/fail_usercopy/verbose", "0");
	stay_on_one_cpu();
	give_up_rseq();

	tell_all(stories);
	tell_all(mapped_stories);
	report_operations();
}
