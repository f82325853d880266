// SPDX-License-Identifier: MIT
/* Every way in which a task waits, and how a cancel or a kill ends it. */
#include <sys/eventfd.h>

#include <emstar/timer.h>

#include "fixture.h"

/* Locals then lie on a stack of ASan's, which must outlive an abandoned task's scope. */
const char *__asan_default_options(void) /* NOLINT */
{
	return "detect_stack_use_after_return=1";
}

TASK(nap)
{
	int64_t start = emstar_now();

	CHECK(!emstar_task_sleep(task, EMSTAR_MS(3)) && emstar_now() - start >= EMSTAR_MS(3));
	CHECK(!emstar_task_sleep_until(task, start + EMSTAR_MS(6)));
	CHECK(emstar_now() - start >= EMSTAR_MS(6));
	return emstar_task_sleep(task, -1) ?: emstar_task_sleep_until(task, 0);
}

TEST_F(board, a_sleep_is_never_short_nor_starved_by_yields)
{
	RUN_BOARD();
	START(&self->a, .fn = yield_until_go);
	START(&self->b, .fn = nap);
	EXPECT_END(&self->b, 0, RETURNED);
}

TASK(read_fd)
{
	int fd = *(int *)((struct probe *)arg)->data;

	CHECK(emstar_task_wait_fd(task, 9999, POLLIN, 0) == -EBADF);
	CHECK(emstar_task_wait_fd(task, fd, POLLIN, EMSTAR_MS(1)) == -ETIMEDOUT);
	CHECK(emstar_task_wait_fd(task, fd, POLLOUT, 0) == POLLOUT);
	step(task, reply, arg);
	CHECK(emstar_task_wait_fd(task, fd, POLLIN, EMSTAR_FOREVER) == POLLIN);
	return 0;
}

TEST_F(board, tasks_wait_for_one_fd_without_blocking_the_thread)
{
	int fd = eventfd(0, 0);

	RUN_BOARD();
	self->a.data = self->b.data = &fd;
	START(&self->a, .fn = read_fd);
	START(&self->b, .fn = read_fd);
	WAIT_UNTIL(self->a.steps && self->b.steps);
	eventfd_write(fd, 1);
	EXPECT_END(&self->a, 0, RETURNED);
	EXPECT_END(&self->b, 0, RETURNED);
}

static void answer(struct emstar_cont cont, const char *text, uint32_t flags)
{
	emstar_cont_call(cont, EMSTAR_LABEL_NIL,
			 &(struct emstar_result){ .flags = flags, .data = text, .len = 2 });
}

TASK(await_three)
{
	struct emstar_cont *conts = ((struct probe *)arg)->data;
	struct emstar_result result;

	for (int i = 0; i < 4; i++)
		CHECK(!emstar_task_expect(task, &conts[i]));
	CHECK(emstar_task_await(task, conts[2].me, 0, &result) == -ETIMEDOUT);
	CHECK(result.error == -ETIMEDOUT && !*(const char *)result.data);
	emstar_task_forget(task, conts[3].me);
	step(task, reply, arg);
	for (int i = 0; i < 2; i++) {
		CHECK(!emstar_task_await(task, conts[i].me, PATIENCE, &result));
		emstar_buf_puts(reply, result.data);
	}
	for (int i = 0; i < 4; i++)
		CHECK(emstar_task_await(task, conts[i].me, PATIENCE, NULL) == -ESTALE);
	return 0;
}

TEST_F(board, results_are_awaited_in_any_order_and_late_ones_dropped)
{
	struct emstar_cont conts[4];

	RUN_BOARD();
	self->a.data = conts;
	START(&self->a, .fn = await_three);
	WAIT_UNTIL(self->a.steps);
	answer(conts[2], "late", 0);
	answer(conts[1], "cd, and no more", 0);
	answer(conts[1], "again", 0);
	answer(conts[0], "progress", EMSTAR_RESULT_PROGRESS);
	answer(conts[0], "ab", 0);
	EXPECT_END(&self->a, 0, RETURNED);
	EXPECT_STREQ("abcd", self->a.value);
	emstar_board_kill(self->board);
	answer(conts[3], "late", 0);
}

/* Goes down as far as it may, and replies with the number of its descendants. */
TASK(descend)
{
	struct emstar_result result;
	int left = *(int *)arg - 1, err;

	if (left < 0)
		return emstar_buf_puts(reply, "0");
	err = emstar_task_run(task,
			      EMSTAR_OPTS(task, .fn = descend, .arg = &left, .queue = left % 3),
			      &result);
	CHECK(err == result.error);
	return err ?: emstar_buf_printf(reply, "%ld", strtol(result.data, NULL, 10) + 1);
}

TASK(ancestor)
{
	return descend(task, reply, ((struct probe *)arg)->data);
}

TEST_F(board, children_run_on_a_full_board)
{
	RUN_BOARD(.secondaries = 2, .max_tasks = 1);
	self->a.data = &(int){ 20 };
	START(&self->a, .fn = ancestor);
	EXPECT_END(&self->a, 0, RETURNED);
	EXPECT_STREQ("20", self->a.value);
}

/* ThreadSanitizer takes most of a megabyte for each. */
#ifndef __SANITIZE_THREAD__
TEST_F(board, children_nest_only_so_deep)
{
	RUN_BOARD();
	self->a.data = &(int){ 5000 };
	START(&self->a, .fn = ancestor);
	EXPECT_END(&self->a, -ELOOP, RETURNED);
	EXPECT_EQ(1023, history_of(self->board, descend).runs);
}
#endif

TASK(wait_for_fd)
{
	static int fd;

	fd = fd ?: eventfd(0, 0);
	step(task, reply, arg);
	return emstar_task_wait_fd(task, fd, POLLIN, PATIENCE);
}

TASK(wait_for_result)
{
	struct emstar_cont cont;

	step(task, reply, arg);
	return emstar_task_expect(task, &cont) ?: emstar_task_await(task, cont.me, PATIENCE, NULL);
}

TASK(wait_for_child)
{
	return emstar_task_run(task, EMSTAR_OPTS(task, .fn = sleep_for_ever, .arg = arg), NULL);
}

static const emstar_task_fn waits[] = {
	yield_until_go, sleep_for_ever, wait_for_fd, wait_for_result, wait_for_child,
};

TASK(wait_in_scope)
{
	const emstar_task_fn *wait = ((struct probe *)arg)->data;
	struct emstar_event *scope, *timer = NULL;

	CHECK(!emstar_task_get_scope(task, &scope));
	CHECK(!emstar_timer_add(emstar_task_get_loop(task),
				EMSTAR_OPTS(timer, .event.parent = scope, .interval = PATIENCE),
				&timer));
	emstar_buf_puts(reply, "half");
	CHECK((*wait)(task, reply, arg) == -ECANCELED);
	CHECK(emstar_task_is_cancelled(task));
	((struct probe *)arg)->steps++;
	emstar_event_destroy(timer);

	/* After a cancel this returns, and after a kill it does not. */
	CHECK(!emstar_task_sleep(task, 1));
	((struct probe *)arg)->steps++;
	return 0;
}

TEST_F(board, a_cancel_or_a_kill_acts_in_every_wait)
{
	for (size_t i = 0; i < 4 * ARRAY_SIZE(waits); i++) {
		struct probe probe = { .data = (void *)&waits[i / 4] };
		bool kills = i & 1, catches = i & 2;

		RUN_BOARD(.secondaries = 1);
		START(&probe, .fn = wait_in_scope, .flags = catches ? EMSTAR_TASK_CATCH_CANCEL : 0);
		WAIT_UNTIL(probe.steps);
		EXPECT_EQ(EMSTAR_TASK_RUNNING, emstar_task_get_stage(self->board, probe.you));
		if (kills)
			emstar_board_kill(self->board);
		else
			EXPECT_EQ(0, emstar_task_cancel(self->board, probe.you));
		WAIT_IDLE();
		EXPECT_END(&probe, -ECANCELED, RAN);
		EXPECT_EQ(catches ? 3 - kills : 1, (int)probe.steps);
		if (!catches)
			EXPECT_STREQ("", probe.value);
		EXPECT_EQ(-ESTALE, emstar_task_cancel(self->board, probe.you));
		emstar_board_free(self->board);
		self->board = NULL;
	}
}

TEST_F(board, a_cancel_that_races_with_the_start_is_not_lost)
{
	RUN_BOARD(.secondaries = 2);
	for (int i = 0; i < 300; i++) {
		struct probe probe = { 0 };

		START(&probe, .fn = i % 2 ? sleep_for_ever : wait_for_child);
		for (int j = 0; j < i; j++)
			emstar_task_get_stage(self->board, probe.you);
		ASSERT_EQ(0, emstar_task_cancel(self->board, probe.you));
		WAIT_IDLE();
		ASSERT_EQ(-ECANCELED, probe.result.error);
	}
}

TASK(hand_over)
{
	void *child = ((struct probe *)arg)->data;

	CHECK(emstar_task_run(task, EMSTAR_OPTS(task, .arg = child, .destroy = probe_destroy),
			      NULL) == -EINVAL);
	block(task, reply, arg);
	return emstar_task_run(
		task, EMSTAR_OPTS(task, .fn = step, .arg = child, .destroy = probe_destroy), NULL);
}

TEST_F(board, the_argument_of_a_child_that_never_starts_is_destroyed)
{
	RUN_BOARD();
	self->a.data = &self->b;
	START(&self->a, .fn = hand_over);
	WAIT_UNTIL(self->a.steps);
	EXPECT_EQ(0, emstar_task_cancel(self->board, self->a.you));
	EXPECT_EQ(-EALREADY, emstar_task_cancel(self->board, self->a.you));
	self->a.go = true;
	EXPECT_END(&self->a, -ECANCELED, RAN);
	EXPECT_EQ(0, (int)self->b.steps);
	EXPECT_EQ(2, (int)self->b.destroyed);
}

static int misuse(struct emstar_event *timer, void *task)
{
	struct emstar_cont cont;

	CHECK(emstar_task_yield(task) == -EPERM);
	CHECK(emstar_task_sleep(task, 0) == -EPERM);
	CHECK(emstar_task_wait_fd(task, 0, POLLIN, 0) == -EPERM);
	CHECK(emstar_task_expect(task, &cont) == -EPERM);
	CHECK(emstar_task_await(task, cont.me, 0, NULL) == -EPERM);
	CHECK(emstar_task_run(task, EMSTAR_OPTS(task, .fn = step), NULL) == -EPERM);
	return EMSTAR_DONE;
}

TASK(be_misused)
{
	struct emstar_event *timer = NULL;

	CHECK(!emstar_timer_add(emstar_task_get_loop(task),
				EMSTAR_OPTS(timer, .handler = misuse, .data = task), &timer));
	while (timer)
		emstar_task_yield(task);
	return 0;
}

TEST_F(board, a_handler_cannot_wait_for_a_task)
{
	RUN_BOARD();
	START(&self->a, .fn = be_misused);
	EXPECT_END(&self->a, 0, RETURNED);
}

TEST_HARNESS_MAIN
