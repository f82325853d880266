// SPDX-License-Identifier: MIT
#include <emstar/prepare.h>

#include "lib/loop/fixture.h"

static int add_prepare(struct emstar_loop *loop, struct probe *probe)
{
	return emstar_prepare_add(loop,
				  EMSTAR_OPTS(prepare, .event = probe->opts, .handler = probe_event,
					      .data = probe),
				  &probe->ref);
}

static void raise_other(struct probe *probe)
{
	emstar_notify_raise(((struct probe *)probe->data)->ref);
}

TEST_F(loop, runs_before_each_round_by_priority)
{
	self->b.opts.priority = EMSTAR_PRIORITY_HIGH;
	self->b.limit = 1;
	ASSERT_EQ(0, add_prepare(self->loop, &self->a));
	ASSERT_EQ(0, add_prepare(self->loop, &self->b));
	ASSERT_EQ(0, add_timer(self->loop, &self->c, 0));
	EXPECT_EQ(1, emstar_loop_run_once(self->loop, 0));
	EXPECT_EQ(1, emstar_loop_run_once(self->loop, 0));
	EXPECT_STREQ("bacac", trace);
}

TEST_F(loop, lets_the_loop_sleep)
{
	ASSERT_EQ(0, add_prepare(self->loop, &self->a));
	EXPECT_TRUE(sleeps(self->loop));
	EXPECT_EQ(waits, self->a.calls);
}

TEST_F(loop, what_it_raises_ends_the_wait)
{
	self->a.action = raise_other;
	self->a.data = &self->b;
	ASSERT_EQ(0, add_prepare(self->loop, &self->a));
	ASSERT_EQ(0, add_notify(self->loop, &self->b));
	EXPECT_EQ(1, emstar_loop_run_once(self->loop, PATIENCE));
	EXPECT_STREQ("ab", trace);
}

TEST_F(loop, runs_before_an_outer_loop_waits)
{
	ASSERT_LE(0, emstar_loop_get_fd(self->loop));
	self->b.limit = 1;
	ASSERT_EQ(0, add_prepare(self->loop, &self->a));
	ASSERT_EQ(0, add_timer(self->loop, &self->b, 0));
	EXPECT_EQ(1, emstar_loop_run_once(self->loop, 0));
	EXPECT_STREQ("aba", trace);
}

TEST_F(loop, a_pause_leaves_it_no_turn_to_make_up)
{
	ASSERT_EQ(0, add_prepare(self->loop, &self->a));
	ASSERT_EQ(0, emstar_event_pause(self->a.ref));
	EXPECT_EQ(0, emstar_loop_run_once(self->loop, 0));
	ASSERT_EQ(0, emstar_event_resume(self->a.ref));
	self->b.opts.priority = EMSTAR_PRIORITY_HIGH;
	ASSERT_EQ(0, add_timer(self->loop, &self->b, 0));
	EXPECT_EQ(1, emstar_loop_run_once(self->loop, 0));
	EXPECT_STREQ("ab", trace);
}

TEST_F(loop, needs_a_handler)
{
	EXPECT_EQ(-EINVAL, emstar_prepare_add(self->loop, NULL, NULL));
}

TEST_HARNESS_MAIN
