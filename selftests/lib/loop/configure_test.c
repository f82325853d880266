// SPDX-License-Identifier: MIT
#include "fixture.h"

static const struct emstar_event_kind group_kind = { .size = sizeof(group_kind), .name = "group" };

static int add_group(struct emstar_loop *loop, struct emstar_event *parent,
		     struct emstar_event **ref)
{
	return emstar_composite_add(
		loop, EMSTAR_OPTS(composite, .event.parent = parent, .kind = &group_kind), ref);
}

TEST_F(loop, a_paused_family_sleeps_and_loses_nothing)
{
	struct emstar_event *outer = NULL, *inner = NULL;
	struct probe task = { .letter = 't' };

	ASSERT_EQ(0, add_group(self->loop, NULL, &outer));
	ASSERT_EQ(0, add_group(self->loop, outer, &inner));
	self->a.opts.parent = self->b.opts.parent = inner;
	self->c.opts.parent = task.opts.parent = outer;
	self->a.limit = self->b.limit = 1;
	ASSERT_EQ(0, add_fd(self->loop, &self->a, self->pair[0], POLLIN));
	ASSERT_EQ(0, add_notify(self->loop, &self->c));
	ASSERT_EQ(0, emstar_event_pause(outer));

	ASSERT_EQ(0, add_timer(self->loop, &self->b, 0));
	ASSERT_EQ(0, add_task(self->loop, &task));
	ASSERT_EQ(0, emstar_notify_raise(self->c.ref));
	ASSERT_EQ(0, close(self->pair[1]));
	ASSERT_TRUE(emstar_event_is_paused(self->b.ref));
	ASSERT_TRUE(sleeps(self->loop));

	ASSERT_EQ(0, emstar_event_pause(inner));
	ASSERT_EQ(0, emstar_event_resume(outer));
	ASSERT_TRUE(run_until(self->loop, &task, 1));
	ASSERT_TRUE(sleeps(self->loop));
	ASSERT_STREQ("ct", trace);

	ASSERT_EQ(0, emstar_event_resume(inner));
	ASSERT_EQ(2, emstar_loop_run_once(self->loop, PATIENCE));
	ASSERT_STREQ("ctab", trace);
	emstar_event_destroy(outer);
}

static void pause_both(struct probe *probe)
{
	struct probe *others = probe->data;

	emstar_event_pause(others[0].ref);
	emstar_event_pause(others[1].ref);
	emstar_event_pause(probe->ref);
}

TEST_F(loop, a_pause_takes_back_a_turn_in_this_round)
{
	struct probe others[] = { { .letter = 'x' }, { .letter = 'y' } };

	self->a.action = pause_both;
	self->a.data = others;
	ASSERT_EQ(0, add_fd(self->loop, &self->a, self->pair[0], POLLOUT));
	ASSERT_EQ(0, add_fd(self->loop, &others[0], self->pair[0], POLLOUT));
	ASSERT_EQ(0, add_timer(self->loop, &others[1], 0));
	ASSERT_EQ(1, emstar_loop_run_once(self->loop, PATIENCE));
	ASSERT_TRUE(sleeps(self->loop));

	ASSERT_EQ(0, emstar_fd_set_events(self->a.ref, POLLIN));
	ASSERT_EQ(0, emstar_event_resume(self->a.ref));
	ASSERT_EQ(0, emstar_event_resume(others[0].ref));
	ASSERT_EQ(0, emstar_event_resume(others[1].ref));
	ASSERT_EQ(2, emstar_loop_run_once(self->loop, PATIENCE));
	ASSERT_STREQ("axy", trace);
	emstar_event_destroy(others[0].ref);
	emstar_event_destroy(others[1].ref);
}

TEST_F(loop, a_paused_timer_counts_the_ticks_that_it_missed)
{
	ASSERT_EQ(0, make_virtual(&self->loop));
	ASSERT_EQ(0, add_timer(self->loop, &self->a, 10));
	ASSERT_EQ(0, emstar_event_pause(self->a.ref));
	ASSERT_EQ(0, emstar_loop_run_once(self->loop, 55));
	ASSERT_EQ(0, emstar_event_resume(self->a.ref));
	ASSERT_EQ(1, emstar_loop_run_once(self->loop, 0));
	ASSERT_EQ(60, emstar_timer_get_due(self->a.ref));
}

TEST_F(loop, an_event_whose_fd_has_gone_stays_paused)
{
	ASSERT_EQ(0, add_fd(self->loop, &self->a, self->pair[0], POLLOUT));
	ASSERT_EQ(0, emstar_event_pause(self->a.ref));
	ASSERT_EQ(0, close(self->pair[0]));
	ASSERT_EQ(-EBADF, emstar_event_resume(self->a.ref));
	ASSERT_TRUE(emstar_event_is_paused(self->a.ref));
	ASSERT_EQ(-ENOENT, emstar_event_pause(NULL));
}

TEST_F(loop, children_follow_a_new_priority_unless_they_have_their_own)
{
	struct emstar_event *group = NULL;

	ASSERT_EQ(0, add_group(self->loop, NULL, &group));
	self->b.opts = (struct emstar_event_opts){ .parent = group,
						   .priority = EMSTAR_PRIORITY_LOW };
	self->c.opts.parent = group;
	ASSERT_EQ(0, add_task(self->loop, &self->a));
	ASSERT_EQ(0, add_task(self->loop, &self->b));
	ASSERT_EQ(0, add_task(self->loop, &self->c));
	ASSERT_EQ(-EINVAL, emstar_event_set_priority(group, 3));
	ASSERT_EQ(0, emstar_event_set_priority(group, EMSTAR_PRIORITY_HIGH));
	ASSERT_STREQ("group", emstar_event_get_name(self->c.ref));
	ASSERT_EQ(0, emstar_event_set_name(group, "family"));
	ASSERT_STREQ("family", emstar_event_get_name(self->c.ref));
	ASSERT_TRUE(run_until(self->loop, &self->b, 1));
	ASSERT_STREQ("cab", trace);
	emstar_event_destroy(group);
}

TEST_HARNESS_MAIN
