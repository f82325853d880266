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

/*
 * Which allocation or copy is to fail. Each attempt has its own count, because the kernel's caches
 * allocate now and then, and would move a count that ran through the whole story.
 */
static struct {
	long attempt, nth;
	/* The attempts that this telling has finished */
	long finished;
	bool has_failed;
} plan;

static bool is_armed(void)
{
	return !plan.has_failed && plan.finished == plan.attempt;
}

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
	if (is_armed())
		set_count(plan.nth);
}

/* Returns whether the fault has come. If not, it is due at the start of the next attempt. */
static bool disarm(void)
{
	char text[24] = "1";

	allow(pread(control, text, sizeof(text) - 1, 0), EFAULT);
	set_count(0);
	plan.has_failed = !strtol(text, NULL, 10);
	if (!plan.has_failed) {
		plan.attempt++;
		plan.nth = 1;
	}
	return plan.has_failed;
}

bool attempt_failed(long result, const char *what)
{
	bool had_fault;

	if (result == -1)
		result = -errno;
	had_fault = is_armed() && disarm();
	nr_faults += had_fault;
	plan.finished++;
	score->operations++;
	check(result >= 0 || (had_fault && (result == -ENOMEM || result == -EFAULT)), "%s gave %s",
	      what, error_name(result));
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
		must(write(result[1], &plan, sizeof(plan)));
		_exit(0);
	}
	must(waitpid(pid, &status, 0));
	check(!status, "a story's child ended with wait status %#x", status);
	must(read(result[0], &plan, sizeof(plan)));
}

/* Each telling has a mount of its own, whose end shows whether all quota was given back. */
static bool tell(void (*story)(void))
{
	must(mount_emstar(SECOND_MOUNT, "mode=777"));
	must(chdir(SECOND_MOUNT));
	plan.finished = 0;
	plan.has_failed = false;
	story();
	must(close_range(control + 1, ~0U, 0));
	must(chdir("/"));
	allow(umount(SECOND_MOUNT));
	return plan.has_failed;
}

static void tell_all(void (*const *list)(void))
{
	for (int i = 0; list[i]; i++) {
		long count = 0;

		plan.attempt = 0;
		for (plan.nth = 1; tell(list[i]); plan.nth++)
			count++;
		check(count, "nothing failed in story %d", i);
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
	/* An allocation that a cache has moved in one pass is most likely hit in the other. */
	tell_all(mapped_stories);
	tell_all(mapped_stories);
	tell_all(long_stories);
	report_operations();
}
