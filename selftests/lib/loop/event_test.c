// SPDX-License-Identifier: MIT
#include "fixture.h"

/* A composite that calls its user in every round, and once more as it ends. */
struct ticker {
	struct emstar_event *self, *timer;
	struct probe *user;
	char *scratch;
};

static int ticker_tick(struct emstar_event *timer, void *data)
{
	struct ticker *ticker = data;

	probe_event(ticker->self, ticker->user);
	*ticker->scratch = emstar_event_is_alive(ticker->self) ? '+' : '-';
	trace_add(*ticker->scratch);
	return EMSTAR_RENEW;
}

static int ticker_init(struct emstar_event *event, void *state, const void *arg)
{
	struct ticker *ticker = state;

	ticker->self = event;
	ticker->user = emstar_event_get_data(event);
	ticker->scratch = malloc(1);
	return emstar_timer_add(emstar_event_get_loop(event),
				EMSTAR_OPTS(timer, .event.parent = event,
					    .interval = *(const int64_t *)arg,
					    .handler = ticker_tick, .data = ticker),
				&ticker->timer);
}

static void ticker_destroy(struct emstar_event *event, void *state)
{
	struct ticker *ticker = state;

	if (ticker->timer || ticker->user->ref)
		abort();
	trace_add('D');
	probe_event(event, ticker->user);
}

static void ticker_release(void *state)
{
	struct ticker *ticker = state;

	trace_add('R');
	free(ticker->scratch);
}

static const struct emstar_event_kind ticker_kind = {
	.size = sizeof(ticker_kind),
	.name = "ticker",
	.state_size = sizeof(struct ticker),
	.init = ticker_init,
	.destroy = ticker_destroy,
	.release = ticker_release,
};

static const struct emstar_event_kind group_kind = { .size = sizeof(group_kind) };

static int add_ticker(struct emstar_loop *loop, struct probe *probe, int64_t interval)
{
	return emstar_composite_add(loop,
				    EMSTAR_OPTS(composite, .event = probe->opts, .data = probe,
						.kind = &ticker_kind, .arg = &interval),
				    &probe->ref);
}

static int add_group(struct emstar_loop *loop, struct probe *probe)
{
	return emstar_composite_add(
		loop, EMSTAR_OPTS(composite, .event = probe->opts, .kind = &group_kind),
		&probe->ref);
}

static void destroy_target(struct probe *probe)
{
	emstar_event_destroy(*(struct emstar_event **)probe->data);
}

TEST_F(loop, methods_accept_null_and_check_the_kind)
{
	emstar_event_destroy(NULL);
	emstar_composite_hold(NULL);
	EXPECT_FALSE(emstar_composite_drop(NULL) || emstar_event_is_alive(NULL) ||
		     emstar_event_get_loop(NULL) || emstar_event_get_name(NULL) ||
		     emstar_event_get_data(NULL) || emstar_timer_is_set(NULL) ||
		     emstar_timer_get_remaining(NULL) ||
		     emstar_composite_get_state(NULL, &group_kind));
	EXPECT_EQ(-ENOENT, emstar_timer_reset(NULL, 0));
	EXPECT_EQ(-ENOENT, emstar_notify_raise(NULL));
	EXPECT_EQ(-ENOENT, emstar_fd_set_events(NULL, 0));

	ASSERT_EQ(0, add_ticker(self->loop, &self->a, 0));
	EXPECT_EQ(-EINVAL, emstar_timer_reset(self->a.ref, 0));
	EXPECT_EQ(-EINVAL, emstar_notify_raise(self->a.ref));
	EXPECT_EQ(-EINVAL, emstar_fd_get_fd(self->a.ref));
	EXPECT_EQ(NULL, emstar_composite_get_state(self->a.ref, &group_kind));
	EXPECT_NE(NULL, emstar_composite_get_state(self->a.ref, &ticker_kind));
}

TEST_F(loop, bad_shared_options_are_refused)
{
	ASSERT_EQ(0, add_notify(self->loop, &self->a));
	EXPECT_EQ(-EBUSY, add_notify(self->loop, &self->a));
	EXPECT_EQ(-EBUSY, add_group(self->loop, &self->a));
	EXPECT_EQ(-EINVAL, add_timer(NULL, &self->b, 0));
	EXPECT_EQ(-EINVAL, emstar_composite_add(self->loop, NULL, NULL));
	self->b.opts = (struct emstar_event_opts){ .parent = self->a.ref };
	EXPECT_EQ(-EINVAL, add_timer(self->loop, &self->b, 0));
	self->b.opts = (struct emstar_event_opts){ .priority = 3 };
	EXPECT_EQ(-EINVAL, add_timer(self->loop, &self->b, 0));
	self->b.opts = (struct emstar_event_opts){ .flags = 1U << 31 };
	EXPECT_EQ(-E2BIG, add_timer(self->loop, &self->b, 0));
	EXPECT_EQ(NULL, self->b.ref);
}

TEST_F(loop, a_handler_destroys_itself_or_an_event_that_is_due)
{
	self->a.action = self->c.action = destroy_target;
	self->a.data = &self->b.ref;
	self->c.data = &self->c.ref;
	ASSERT_EQ(0, add_timer(self->loop, &self->a, 0));
	ASSERT_EQ(0, add_timer(self->loop, &self->b, 0));
	ASSERT_EQ(0, add_timer(self->loop, &self->c, 0));
	ASSERT_TRUE(run_until(self->loop, &self->a, 2));
	ASSERT_STREQ("aca", trace);
}

static void replace_self(struct probe *probe)
{
	struct emstar_loop *loop = emstar_event_get_loop(probe->ref);

	emstar_event_destroy(probe->ref);
	add_timer(loop, probe, PATIENCE);
}

TEST_F(loop, an_ending_event_leaves_its_successor_in_the_reference)
{
	self->a.action = replace_self;
	self->a.limit = 1;
	ASSERT_EQ(0, add_timer(self->loop, &self->a, 0));
	ASSERT_EQ(1, emstar_loop_run_once(self->loop, 0));
	ASSERT_TRUE(emstar_timer_is_set(self->a.ref));
}

static int return_an_errno(struct emstar_event *event, void *data)
{
	return -EIO;
}

TEST_F(loop, a_bad_verdict_ends_the_event_and_is_logged_by_name)
{
	char name[] = "sensor";

	self->a.opts.name = name;
	ASSERT_EQ(0, add_group(self->loop, &self->a));
	name[0] = 'X';
	ASSERT_EQ(0, emstar_timer_add(self->loop,
				      EMSTAR_OPTS(timer, .event.parent = self->a.ref,
						  .handler = return_an_errno),
				      &self->b.ref));
	ASSERT_EQ(1, emstar_loop_run_once(self->loop, 0));
	ASSERT_EQ(NULL, self->b.ref);
	ASSERT_NE(NULL, strstr(emstar_buf_data(self->log), "sensor: ended"));
}

TEST_F(loop, priorities_order_a_round_and_pass_to_children)
{
	self->a.opts.priority = EMSTAR_PRIORITY_LOW;
	self->c.opts.priority = EMSTAR_PRIORITY_HIGH;
	ASSERT_EQ(0, add_fd(self->loop, &self->a, self->pair[0], POLLOUT));
	ASSERT_EQ(0, add_timer(self->loop, &self->b, 0));
	ASSERT_EQ(0, add_ticker(self->loop, &self->c, 0));
	ASSERT_STREQ("ticker", emstar_event_get_name(self->c.ref));
	ASSERT_EQ(3, emstar_loop_run_once(self->loop, 0));
	ASSERT_STREQ("c+ba", trace);
}

TEST_F(loop, a_composite_outlasts_the_handler_that_destroys_its_parent)
{
	ASSERT_EQ(0, add_group(self->loop, &self->a));
	self->b.opts.parent = self->c.opts.parent = self->a.ref;
	self->b.action = destroy_target;
	self->b.data = &self->a.ref;
	ASSERT_EQ(0, add_ticker(self->loop, &self->b, 0));
	ASSERT_EQ(0, add_timer(self->loop, &self->c, 0));
	ASSERT_EQ(1, emstar_loop_run_once(self->loop, 0));
	ASSERT_STREQ("bDb-R", trace);
	ASSERT_FALSE(self->a.ref || self->b.ref || self->c.ref);
}

TEST_F(loop, a_destructor_may_destroy_the_parent)
{
	ASSERT_EQ(0, add_group(self->loop, &self->a));
	self->b.opts.parent = self->a.ref;
	self->b.action = destroy_target;
	self->b.data = &self->a.ref;
	ASSERT_EQ(0, add_ticker(self->loop, &self->b, 0));
	emstar_event_destroy(self->b.ref);
	ASSERT_STREQ("DbR", trace);
	ASSERT_EQ(NULL, self->a.ref);
}

TEST_F(loop, a_hold_delays_release_but_not_destruction)
{
	struct emstar_event *held = NULL;

	ASSERT_EQ(0, add_ticker(self->loop, &self->a, 0));
	held = self->a.ref;
	emstar_composite_hold(held);
	ASSERT_TRUE(emstar_composite_drop(held));
	emstar_composite_hold(held);
	emstar_event_destroy(held);
	emstar_event_destroy(held);
	ASSERT_STREQ("Da", trace);
	ASSERT_EQ(NULL, emstar_composite_get_state(held, &ticker_kind));
	self->b.opts.parent = held;
	ASSERT_EQ(-ECANCELED, add_timer(self->loop, &self->b, 0));
	ASSERT_FALSE(emstar_composite_drop(held));
	ASSERT_STREQ("DaR", trace);
}

TEST_F(loop, a_failed_init_is_undone)
{
	ASSERT_EQ(-EINVAL, add_ticker(self->loop, &self->a, -1));
	ASSERT_EQ(NULL, self->a.ref);
	ASSERT_STREQ("DaR", trace);
}

static void try_to_add(struct probe *probe)
{
	if (add_timer(probe->data, probe, 0) != -ECANCELED)
		abort();
}

TEST_F(loop, freeing_a_loop_destroys_the_newest_first_and_admits_no_more)
{
	self->a.action = try_to_add;
	self->a.data = self->loop;
	ASSERT_EQ(0, add_ticker(self->loop, &self->a, 0));
	ASSERT_EQ(0, add_ticker(self->loop, &self->b, 0));
	emstar_loop_free(self->loop);
	self->loop = NULL;
	ASSERT_STREQ("DbRDaR", trace);
}

TEST_HARNESS_MAIN
