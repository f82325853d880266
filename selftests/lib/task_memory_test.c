// SPDX-License-Identifier: MIT
/* This program has its own malloc(), to make each allocation fail in turn. */
#include "task_fixture.h"

#ifdef SANITIZED
#define REAL(name) __interceptor_##name
#else
#define REAL(name) __libc_##name
#endif

/* The sanitizers allocate before they are ready to check anything. */
#define UNCHECKED __attribute__((no_sanitize("address", "thread", "undefined"), noinline))

void *REAL(malloc)(size_t size);
void *REAL(calloc)(size_t count, size_t size);
void *REAL(realloc)(void *old, size_t size);

static long countdown; /* the allocation that takes it to 0 fails */

UNCHECKED static long count(long change)
{
	return __atomic_add_fetch(&countdown, change, __ATOMIC_RELAXED);
}

UNCHECKED void *malloc(size_t size)
{
	return count(-1) ? REAL(malloc)(size) : NULL;
}

UNCHECKED void *calloc(size_t nmemb, size_t size)
{
	return count(-1) ? REAL(calloc)(nmemb, size) : NULL;
}

UNCHECKED void *realloc(void *ptr, size_t size)
{
	return count(-1) ? REAL(realloc)(ptr, size) : NULL;
}

/* Returns whether the failure that was arranged before has come. */
static bool fail_at(long number)
{
	return __atomic_exchange_n(&countdown, number, __ATOMIC_RELAXED) <= 0;
}

TASK(child)
{
	return emstar_task_sleep(task, 1) ?: emstar_buf_printf(reply, "%2000s", "");
}

TASK(parent)
{
	struct emstar_result result;
	struct emstar_event *scope;
	int err = emstar_task_get_scope(task, &scope);

	err = err ?: emstar_task_run(task, EMSTAR_OPTS(task, .fn = child, .name = "c"), &result);
	CHECK(err || result.len == 2000);
	return err;
}

TEST_F(board, making_one_fails_cleanly)
{
	for (long i = 1; !self->board; i++) {
		int err;

		fail_at(i);
		err = emstar_board_new(EMSTAR_OPTS(board, .secondaries = 1,
						   .backend = variant->backend),
				       &self->board);
		ASSERT_EQ(fail_at(0) ? -ENOMEM : 0, err);
	}
}

TEST_F(board, a_task_is_refused_or_ends_once)
{
	bool failed = true;
	long i;

	for (i = 1; failed; i++) {
		struct probe probe = { 0 };
		int err;

		RUN_BOARD();
		START(&probe, .fn = step); /* the thread has made what it needs */
		WAIT_IDLE();
		probe = (struct probe){ 0 };
		fail_at(i);
		err = START_ON(self->board, &probe, .fn = parent, .name = "p");
		WAIT_IDLE();
		failed = fail_at(0);
		ASSERT_EQ(!err, (int)probe.ends);
		ASSERT_EQ(!err, (int)probe.destroyed);
		err = err ?: probe.result.error;
		ASSERT_TRUE(!err || (failed && err == -ENOMEM));
		emstar_board_free(self->board);
		self->board = NULL;
	}
	EXPECT_LT(8, i);
}

TEST_HARNESS_MAIN
