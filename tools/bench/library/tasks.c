// SPDX-License-Identifier: MIT
/* The task board: switching, very small tasks, and long ones. */

#include <glib.h>
#include <stdatomic.h>
#include <ucontext.h>

#include "library.h"

static struct emstar_board *board;
static ucontext_t caller, callee;
static APART(atomic_long) done;
static long switches;

/* The size is the number of executors. */
static void open_board(void)
{
	check(!emstar_board_new(EMSTAR_OPTS(board, .secondaries = size - 1, .backend = variant,
					    .max_tasks = 1 << 20),
				&board));
	check(!emstar_board_start(board));
}

static void run_tasks(long count, emstar_task_fn fn, void *arg)
{
	done.count = 0;
	for (long i = 0; i < count; i++)
		check(!emstar_task_start(board, EMSTAR_OPTS(task, .fn = fn, .arg = arg), NULL));
	check(!emstar_board_wait_idle(board, EMSTAR_FOREVER));
	check(done.count == count);
}

static int keep_yielding(struct emstar_task *task, struct emstar_buf *reply, void *count)
{
	for (long i = 0; i < (long)count; i++, switches++)
		emstar_task_yield(task);
	done.count++;
	return 0;
}

/* There are two, so that each yield really leaves its task. */
static void yield(long ops)
{
	switches = 0;
	run_tasks(2, keep_yielding, (void *)(ops / 2));
	check(switches == ops);
}

static void keep_swapping(void)
{
	for (;;) {
		switches++;
		swapcontext(&callee, &caller);
	}
}

static void open_contexts(void)
{
	static char stack[65536];

	check(!getcontext(&callee));
	callee.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) };
	makecontext(&callee, keep_swapping, 0);
}

static void swap(long ops)
{
	for (switches = 0; switches < ops;)
		check(!swapcontext(&caller, &callee));
}

static int small_task(struct emstar_task *task, struct emstar_buf *reply, void *arg)
{
	done.count++;
	return 0;
}

static void run_small(long ops)
{
	run_tasks(ops, small_task, NULL);
}

static void small_job(gpointer job, gpointer data)
{
	done.count++;
}

/* Freeing a pool is GLib's way to wait for it. */
static void run_pool(long ops)
{
	GThreadPool *pool = g_thread_pool_new(small_job, NULL, (int)size, TRUE, NULL);

	done.count = 0;
	for (long i = 0; i < ops; i++)
		check(g_thread_pool_push(pool, &done.count, NULL));
	g_thread_pool_free(pool, FALSE, TRUE);
	check(done.count == ops);
}

static int long_task(struct emstar_task *task, struct emstar_buf *reply, void *arg)
{
	uint64_t state = 1;

	for (int i = 0; i < 500000; i++) {
		state ^= state << 13;
		state ^= state >> 7;
		state ^= state << 17;
	}
	done.count += !!state;
	return 0;
}

static void run_long(long ops)
{
	run_tasks(ops, long_task, NULL);
}

static void open_one_executor(void)
{
	size = 1;
	open_board();
}

static const struct contender switching[] = {
	{ "emstar", open_board, yield, "epoll" },
	{ "emstar-io_uring", open_board, yield, "io_uring" },
	{ "swapcontext", open_contexts, swap },
	{},
};

static const struct contender small[] = {
	{ "emstar", open_board, run_small, "epoll" },
	{ "emstar-io_uring", open_board, run_small, "io_uring" },
	{ "GThreadPool", NULL, run_pool },
	{},
};

static const struct contender lengthy[] = {
	{ "emstar", open_board, run_long },
	{ "one-executor", open_one_executor, run_long },
	{},
};

const struct race task_races[] = {
	{ "yield", 1, 100000, CLOCK_PROCESS_CPUTIME_ID, switching },
	{ "small-tasks", 1, 1000000, CLOCK_PROCESS_CPUTIME_ID, small },
	{ "small-tasks", 2, 1000000, CLOCK_PROCESS_CPUTIME_ID, small },
	{ "long-tasks", 2, 64, CLOCK_MONOTONIC, lengthy },
	{},
};
