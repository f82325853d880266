// SPDX-License-Identifier: MIT
/* Which task runs when, and where. */
#define ONE_BACKEND
#include "fixture.h"

static char trace[32];

TASK(write_twice)
{
	trace[strlen(trace)] = ((struct probe *)arg)->letter;
	emstar_task_yield(task);
	trace[strlen(trace)] = ((struct probe *)arg)->letter;
	return step(task, reply, arg);
}

#define EXPECT_ORDER(order)                                    \
	do {                                                   \
		ASSERT_EQ(0, emstar_board_start(self->board)); \
		WAIT_IDLE();                                   \
		EXPECT_STREQ(order, trace);                    \
	} while (0)

TEST_F(board, primary_tasks_take_turns_in_order_on_the_primary)
{
	NEW_BOARD(.secondaries = 2);
	START(&self->a, .fn = write_twice, .queue = EMSTAR_TASK_PRIMARY);
	START(&self->b, .fn = write_twice, .queue = EMSTAR_TASK_PRIMARY);
	START(&self->c, .fn = write_twice, .queue = EMSTAR_TASK_PRIMARY);
	EXPECT_ORDER("abcabc");
	EXPECT_EQ(0, self->a.executor + self->b.executor + self->c.executor);
}

TEST_F(board, priority_tasks_go_newest_first_and_return_to_the_head)
{
	NEW_BOARD();
	START(&self->a, .fn = write_twice, .queue = EMSTAR_TASK_PRIMARY);
	START(&self->b, .fn = write_twice, .queue = EMSTAR_TASK_PRIORITY);
	START(&self->c, .fn = write_twice, .queue = EMSTAR_TASK_PRIORITY);
	START(&self->d, .fn = write_twice);
	EXPECT_ORDER("ccbbadad");
}

TEST_F(board, a_priority_task_can_yield_to_the_tail)
{
	NEW_BOARD();
	START(&self->a, .fn = write_twice, .queue = EMSTAR_TASK_PRIMARY);
	START(&self->b, .fn = write_twice, .queue = EMSTAR_TASK_PRIORITY,
	      .flags = EMSTAR_TASK_YIELD_TO_TAIL);
	EXPECT_ORDER("baba");
}

TEST_F(board, a_newer_priority_task_passes_one_that_yields)
{
	RUN_BOARD();
	START(&self->a, .fn = yield_until_go, .queue = EMSTAR_TASK_PRIORITY);
	WAIT_UNTIL(self->a.steps);
	for (int i = 0; i < 50; i++) {
		struct probe probe = { 0 };

		START(&probe, .fn = step, .queue = EMSTAR_TASK_PRIORITY);
		EXPECT_END(&probe, 0, RETURNED);
	}
}

TEST_F(board, a_priority_task_holds_up_the_primary_only)
{
	RUN_BOARD(.secondaries = 1);
	START(&self->a, .fn = yield_until_go, .queue = EMSTAR_TASK_PRIORITY);
	START(&self->b, .fn = step, .queue = EMSTAR_TASK_PRIMARY);
	START(&self->c, .fn = step);
	EXPECT_END(&self->c, 0, RETURNED);
	EXPECT_EQ(1, self->c.executor);
	WAIT_UNTIL(history_of(self->board, yield_until_go).yields > 10000);
	EXPECT_EQ(0, (int)self->b.steps);
	self->a.go = true;
	EXPECT_END(&self->b, 0, RETURNED);
}

TEST_F(board, secondary_tasks_spread_and_an_idle_primary_helps)
{
	struct probe *probes[] = { &self->a, &self->b, &self->c, &self->d };
	unsigned int executors = 0;

	RUN_BOARD(.secondaries = 3);
	for (int i = 0; i < 4; i++)
		START(probes[i], .fn = block);
	for (int i = 0; i < 4; i++) {
		WAIT_UNTIL(probes[i]->steps);
		executors |= 1 << probes[i]->executor;
	}
	EXPECT_EQ(0xf, executors);
	for (int i = 0; i < 4; i++)
		probes[i]->go = true;
}

TEST_F(board, tasks_behind_a_blocked_executor_are_taken)
{
	RUN_BOARD(.secondaries = 2);
	START(&self->a, .fn = block);
	WAIT_UNTIL(self->a.steps);
	for (int i = 1; i <= 200; i++) {
		struct probe probe = { 0 };

		START(&probe, .fn = step);
		EXPECT_END(&probe, 0, RETURNED);
	}
	self->a.go = true;
}

#define CROWD 200

TASK(nothing)
{
	return 0;
}

TASK(count_on_secondary)
{
	CHECK(emstar_task_get_executor(task));
	((struct probe *)arg)->steps++;
	return 0;
}

TASK(block_then_yield)
{
	block(task, reply, arg);
	while (!emstar_task_yield(task))
		;
	return 0;
}

static void start_crowd(struct emstar_board *board, emstar_task_fn fn, void *arg, uint32_t queue)
{
	for (int i = 0; i < CROWD; i++)
		CHECK(!emstar_task_start(
			board, EMSTAR_OPTS(task, .fn = fn, .arg = arg, .queue = queue), NULL));
}

/*
 * While the secondary is blocked in ->a, the primary steals ->c and part of a crowd that counts in
 * ->d. The short tasks before that make its batches long.
 */
static void steal_a_crowd(FIXTURE_DATA(board) * self, emstar_task_fn a, emstar_task_fn c)
{
	CHECK(!START_ON(self->board, &self->b, .fn = block, .queue = EMSTAR_TASK_PRIMARY));
	WAIT_UNTIL(self->b.steps);
	CHECK(!START_ON(self->board, &self->a, .fn = a));
	WAIT_UNTIL(self->a.steps);
	start_crowd(self->board, nothing, NULL, EMSTAR_TASK_PRIMARY);
	CHECK(!START_ON(self->board, &self->c, .fn = c));
	start_crowd(self->board, count_on_secondary, &self->d, EMSTAR_TASK_SECONDARY);
	self->b.go = true;
	WAIT_UNTIL(self->c.steps);
	CHECK(!self->c.executor);
}

TEST_F(board, tasks_behind_a_blocked_thief_are_taken_again)
{
	RUN_BOARD(.secondaries = 1);
	steal_a_crowd(self, block, block);
	self->a.go = true;
	WAIT_UNTIL(self->d.steps == CROWD);
	self->c.go = true;
}

TEST_F(board, a_busy_primary_gives_back_the_tasks_that_it_stole)
{
	RUN_BOARD(.secondaries = 1);
	steal_a_crowd(self, block_then_yield, yield_until_go);
	self->a.go = true;
	WAIT_UNTIL(self->d.steps == CROWD);
}

TEST_F(board, endless_tasks_do_not_starve_new_ones)
{
	RUN_BOARD(.secondaries = 1);
	START(&self->a, .fn = yield_until_go, .queue = EMSTAR_TASK_PRIMARY);
	START(&self->b, .fn = yield_until_go);
	WAIT_UNTIL(self->a.steps && self->b.steps);
	START(&self->c, .fn = step);
	START(&self->d, .fn = step, .queue = EMSTAR_TASK_PRIMARY);
	EXPECT_END(&self->c, 0, RETURNED);
	EXPECT_END(&self->d, 0, RETURNED);
}

TASK(multiply)
{
	intptr_t depth = (intptr_t)arg;

	for (int i = 0; depth && i < 2; i++)
		CHECK(!emstar_task_start(emstar_task_get_board(task),
					 EMSTAR_OPTS(task, .fn = multiply,
						     .arg = (void *)(depth - 1),
						     .queue = (depth + i) % 3),
					 NULL));
	return 0;
}

TEST_F(board, it_is_idle_only_after_the_tasks_of_tasks)
{
	RUN_BOARD(.secondaries = 2);
	ASSERT_EQ(0, emstar_task_start(self->board,
				       EMSTAR_OPTS(task, .fn = multiply, .arg = (void *)8), NULL));
	WAIT_IDLE();
	EXPECT_EQ(511, history_of(self->board, multiply).completions);
}

TEST_HARNESS_MAIN
