// SPDX-License-Identifier: MIT
/* What a board costs its process, and what happens when the process fails it. */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "fixture.h"
#include "task/context.h"

#define GUARD_INSTALL 102

TASK(count_switches)
{
	struct rusage usage;

	getrusage(RUSAGE_THREAD, &usage);
	*(long *)((struct probe *)arg)->data = usage.ru_nvcsw;
	return 0;
}

TEST_F(board, an_idle_executor_sleeps)
{
	struct timespec start, end;
	long before, after;

	RUN_BOARD(.secondaries = 2);
	self->a.data = &before;
	self->b.data = &after;
	START(&self->c, .fn = sleep_for_ever);
	START(&self->a, .fn = count_switches, .queue = EMSTAR_TASK_PRIMARY);
	WAIT_UNTIL(self->a.ends && self->c.steps);
	usleep(50000);
	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &start);
	usleep(300000);
	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &end);
	START(&self->b, .fn = count_switches, .queue = EMSTAR_TASK_PRIMARY);
	WAIT_UNTIL(self->b.ends);
	EXPECT_GE(6, after - before);
	EXPECT_GT(EMSTAR_MS(60),
		  EMSTAR_SEC(end.tv_sec - start.tv_sec) + end.tv_nsec - start.tv_nsec);
}

TEST_F(board, a_forked_child_gets_errors_and_harms_nothing)
{
	int status;

	RUN_BOARD(.secondaries = 1);
	START(&self->a, .fn = sleep_for_ever);
	WAIT_UNTIL(self->a.steps);
	if (!fork()) {
		CHECK(emstar_task_start(self->board, EMSTAR_OPTS(task, .fn = step), NULL) ==
		      -ECHILD);
		CHECK(emstar_task_cancel(self->board, self->a.you) == -ECHILD);
		CHECK(emstar_board_wait_idle(self->board, EMSTAR_FOREVER) == -ECHILD);
		CHECK(emstar_board_start(self->board) == -ECHILD);
		emstar_board_free(self->board);
		_exit(0);
	}
	ASSERT_LT(0, wait(&status));
	EXPECT_EQ(0, status);
	EXPECT_EQ(0, emstar_task_cancel(self->board, self->a.you));
	EXPECT_END(&self->a, -ECANCELED, RAN);
}

/* The sanitizers make system calls, take memory and handle faults of their own. */
#ifndef SANITIZED

static void filter(struct sock_filter *code, unsigned short len)
{
	CHECK(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
	CHECK(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ len, code }));
}

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define UNLESS(value, skip) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, 0, skip)
#define RETURN(verdict) BPF_STMT(BPF_RET | BPF_K, verdict)

/* As before Linux 6.13. */
static void hide_guard_marks(void)
{
	struct sock_filter code[] = {
		LOAD(nr),
		UNLESS(SYS_madvise, 3),
		LOAD(args[2]),
		UNLESS(GUARD_INSTALL, 1),
		RETURN(SECCOMP_RET_ERRNO | EINVAL),
		RETURN(SECCOMP_RET_ALLOW),
	};

	filter(code, ARRAY_SIZE(code));
}

static void bounce(void *context)
{
	for (;;)
		emstar_context_suspend(context);
}

TEST(a_switch_makes_no_system_call)
{
	struct sock_filter code[] = {
		LOAD(nr),
		UNLESS(SYS_exit_group, 1),
		RETURN(SECCOMP_RET_ALLOW),
		RETURN(SECCOMP_RET_KILL_PROCESS),
	};
	static char stack[16384];
	struct emstar_context context;

	filter(code, ARRAY_SIZE(code));
	emstar_context_init(&context, stack, sizeof(stack), bounce);
	emstar_context_start(&context);
	for (int i = 0; i < 1000; i++)
		emstar_context_resume(&context);
	(_exit)(0); /* not gcov's macro, which writes files */
}

static long status_kib(const char *key)
{
	FILE *file = fopen("/proc/self/status", "r");
	char line[256];

	while (fgets(line, sizeof(line), file) && strncmp(line, key, strlen(key)) != 0)
		;
	fclose(file);
	return strtol(line + strlen(key), NULL, 10);
}

static long resident_kib(void)
{
	return status_kib("VmRSS:") + status_kib("VmPTE:");
}

TASK(doze)
{
	return emstar_task_sleep(task, EMSTAR_SEC(1000));
}

static void suspend_many(struct emstar_board *board, int count)
{
	for (int i = 0; i < count; i++)
		CHECK(!emstar_task_start(board, EMSTAR_OPTS(task, .fn = doze), NULL));
	while (history_of(board, doze).waits < count) {
		CHECK(emstar_board_count(board) >= count);
		usleep(10000);
	}
}

FIXTURE(guards)
{
	struct emstar_board *board;
};

FIXTURE_VARIANT(guards)
{
	bool leased;
};

/* clang-format off */
FIXTURE_VARIANT_ADD(guards, as_the_kernel_allows) { .leased = false };
FIXTURE_VARIANT_ADD(guards, leased) { .leased = true };
/* clang-format on */

FIXTURE_SETUP(guards)
{
	if (variant->leased)
		hide_guard_marks();
}

FIXTURE_TEARDOWN(guards)
{
	emstar_board_free(self->board);
}

TEST_F_TIMEOUT(guards, a_full_board_takes_at_most_12_kib_a_task, 120)
{
	long before = resident_kib(), each;

	ASSERT_EQ(0, emstar_board_new(EMSTAR_OPTS(board, .secondaries = 1), &self->board));
	ASSERT_EQ(0, emstar_board_start(self->board));
	suspend_many(self->board, 65536);
	each = (resident_kib() - before) * 1024 / 65536;
	TH_LOG("%ld bytes a task, with page tables", each);
	EXPECT_GE(12 * 1024, each);
	EXPECT_EQ(-EAGAIN, emstar_task_start(self->board, EMSTAR_OPTS(task, .fn = doze), NULL));
}

TASK(turn_once)
{
	return emstar_task_yield(task);
}

static int count_mappings(void)
{
	FILE *file = fopen("/proc/self/maps", "r");
	int lines = 0, c;

	while ((c = getc(file)) != EOF)
		lines += c == '\n';
	fclose(file);
	return lines;
}

TEST_F(guards, a_burst_gives_its_guards_back)
{
	int before = count_mappings();

	ASSERT_EQ(0, emstar_board_new(NULL, &self->board));
	for (int i = 0; i < 6000; i++)
		CHECK(!emstar_task_start(self->board, EMSTAR_OPTS(task, .fn = turn_once), NULL));
	ASSERT_EQ(0, emstar_board_start(self->board));
	WAIT_IDLE();
	EXPECT_GT(before + 2 * 1500, count_mappings());
}

static __attribute__((noinline)) int recurse(int depth)
{
	volatile char frame[1024] = { 1 };

	return depth ? recurse(depth - 1) + frame[depth] : 0;
}

/* It goes only a little too far, so nothing but its own guard can stop it. */
TASK(overflow)
{
	CHECK(sleep_for_ever(task, reply, arg) == -ECANCELED);
	return recurse(80);
}

static void overflow_among(int others, uint32_t flags)
{
	struct emstar_board *board;
	struct probe probe = { 0 };

	prctl(PR_SET_DUMPABLE, 0);
	CHECK(!emstar_board_new(EMSTAR_OPTS(board, .flags = flags), &board));
	CHECK(!emstar_board_start(board));
	CHECK(!START_ON(board, &probe, .fn = overflow, .name = "deep",
			.flags = EMSTAR_TASK_CATCH_CANCEL));
	suspend_many(board, others);
	WAIT_UNTIL(probe.steps);
	emstar_task_cancel(board, probe.you);
	WAIT_UNTIL(probe.ends);
}

TEST_F_SIGNAL(guards, an_overflow_is_a_fault, SIGSEGV)
{
	overflow_among(0, 0);
}

TEST_F(guards, an_overflow_is_named_even_after_a_lease_has_ended)
{
	char text[128] = "";
	int fds[2], status;

	ASSERT_EQ(0, pipe(fds));
	if (!fork()) {
		dup2(fds[1], STDERR_FILENO);
		overflow_among(9000, EMSTAR_BOARD_REPORT_OVERFLOW);
		_exit(0);
	}
	close(fds[1]);
	ASSERT_LT(0, wait(&status));
	EXPECT_EQ(SIGSEGV, WTERMSIG(status));
	EXPECT_LT(0, read(fds[0], text, sizeof(text) - 1));
	EXPECT_NE(NULL, strstr(text, "the stack of task deep has overflowed"));
}

TEST_F(board, a_task_with_no_stack_to_be_had_fails)
{
	struct rlimit limit;

	RUN_BOARD(.stack_size = 1 << 30);
	getrlimit(RLIMIT_AS, &limit);
	limit.rlim_cur = (status_kib("VmSize:") + 512L * 1024) * 1024;
	ASSERT_EQ(0, setrlimit(RLIMIT_AS, &limit));
	START(&self->a, .fn = step);
	EXPECT_END(&self->a, -ENOMEM, 0);
}

#endif

TEST_HARNESS_MAIN
