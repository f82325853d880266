// SPDX-License-Identifier: MIT
/* The callback that frees an event's data. In the trace it is F, and a handler is its letter. */
#include <emstar/flow.h>
#include <emstar/prepare.h>

#include "fixture.h"

static void note_free(void *data)
{
	struct probe *probe = data;

	trace_add(probe->ref ? '?' : 'F');
}

static void destroy_self(struct probe *probe)
{
	emstar_event_destroy(probe->ref);
	trace_add('.');
}

static int add_composite(struct emstar_loop *loop, struct probe *probe,
			 const struct emstar_event_kind *kind)
{
	return emstar_composite_add(
		loop, EMSTAR_OPTS(composite, .event = probe->opts, .kind = kind, .data = probe),
		&probe->ref);
}

static void note_release(void *state)
{
	trace_add('R');
}

static const struct emstar_event_kind group = { .size = sizeof(group), .release = note_release };

TEST_F(loop, data_is_freed_after_the_last_handler)
{
	self->a.opts.free_data = note_free;
	self->a.limit = 2;
	ASSERT_EQ(0, add_timer(self->loop, &self->a, 0));
	ASSERT_TRUE(run_until(self->loop, &self->a, 2));
	EXPECT_STREQ("aaF", trace);
}

TEST_F(loop, a_handler_that_destroys_its_event_keeps_the_data_until_it_returns)
{
	self->a.opts.free_data = note_free;
	self->a.action = destroy_self;
	ASSERT_EQ(0, add_fd(self->loop, &self->a, self->pair[0], POLLOUT));
	ASSERT_TRUE(run_until(self->loop, &self->a, 1));
	EXPECT_STREQ("a.F", trace);
}

static int never_starts(struct emstar_event *flow, void *data)
{
	abort();
}

TEST_F(loop, freeing_the_loop_frees_the_data_of_each_kind)
{
	const struct emstar_event_opts owned = { .free_data = note_free };
	struct probe *unused = &(struct probe){};

	self->a.opts = self->b.opts = self->c.opts = owned;
	ASSERT_EQ(0, add_timer(self->loop, &self->a, EMSTAR_FOREVER));
	ASSERT_EQ(0, add_fd(self->loop, &self->b, self->pair[0], POLLIN));
	ASSERT_EQ(0, add_notify(self->loop, &self->c));
	ASSERT_EQ(0, emstar_prepare_add(self->loop,
					EMSTAR_OPTS(prepare, .event = owned, .handler = probe_event,
						    .data = unused),
					NULL));
	ASSERT_EQ(0, emstar_flow_add(self->loop,
				     EMSTAR_OPTS(flow, .event = owned, .handler = never_starts,
						 .data = unused),
				     NULL));
	EXPECT_STREQ("", trace);
	emstar_loop_free(self->loop);
	self->loop = NULL;
	EXPECT_STREQ("FFFFF", trace);
}

TEST_F(loop, a_posted_task_frees_its_data_whether_it_runs_or_is_discarded)
{
	const struct emstar_post_opts *opts =
		EMSTAR_OPTS(post, .event = { .free_data = note_free }, .handler = probe_task,
			    .discard = probe_discarded, .data = &self->a);

	ASSERT_EQ(0, emstar_loop_post(self->loop, opts));
	ASSERT_EQ(0, emstar_post_add(self->loop, opts, NULL));
	ASSERT_TRUE(run_until(self->loop, &self->a, 2));
	ASSERT_EQ(0, emstar_loop_post(self->loop, opts));
	emstar_loop_free(self->loop);
	self->loop = NULL;
	EXPECT_STREQ("aFaF-F", trace);
}

static void destroy_parent(struct probe *probe)
{
	emstar_event_destroy(probe->opts.parent);
	trace_add('.');
}

TEST_F(loop, a_composite_keeps_its_data_for_its_children_and_its_holders)
{
	struct emstar_event *held;

	self->a.opts.free_data = note_free;
	ASSERT_EQ(0, add_composite(self->loop, &self->a, &group));
	self->b.opts.parent = self->a.ref;
	self->b.action = destroy_parent;
	ASSERT_EQ(0, add_timer(self->loop, &self->b, 0));
	ASSERT_TRUE(run_until(self->loop, &self->b, 1));
	EXPECT_STREQ("b.RF", trace);

	ASSERT_EQ(0, add_composite(self->loop, &self->a, &group));
	held = self->a.ref;
	emstar_composite_hold(held);
	emstar_loop_free(self->loop);
	self->loop = NULL;
	EXPECT_STREQ("b.RF", trace);
	emstar_composite_drop(held);
	EXPECT_STREQ("b.RFRF", trace);
}

static int refuse(struct emstar_event *event, void *state, const void *arg)
{
	return -EIO;
}

static int destroy_at_once(struct emstar_event *event, void *state, const void *arg)
{
	emstar_event_destroy(event);
	return 0;
}

TEST_F(loop, a_constructor_that_fails_leaves_the_data_to_its_caller)
{
	const struct emstar_event_kind refusing = { .size = sizeof(refusing), .init = refuse };
	const struct emstar_event_kind ending = { .size = sizeof(ending), .init = destroy_at_once };

	self->a.opts.free_data = note_free;
	EXPECT_EQ(-EINVAL, add_timer(self->loop, &self->a, -1));
	EXPECT_EQ(-EINVAL,
		  emstar_timer_add(self->loop,
				   EMSTAR_OPTS(timer, .event = self->a.opts, .data = &self->a),
				   NULL));
	EXPECT_EQ(-EBADF, add_fd(self->loop, &self->a, -1, POLLIN));
	EXPECT_EQ(-EIO, add_composite(self->loop, &self->a, &refusing));
	EXPECT_EQ(-ECANCELED, add_composite(self->loop, &self->a, &ending));
	EXPECT_STREQ("", trace);
}

TEST_F(loop, renaming_an_event_keeps_the_callback)
{
	self->a.opts.free_data = note_free;
	ASSERT_EQ(0, add_notify(self->loop, &self->a));
	EXPECT_STREQ("notify", emstar_event_get_name(self->a.ref));
	ASSERT_EQ(0, emstar_event_set_name(self->a.ref, "named"));
	ASSERT_EQ(0, emstar_event_set_name(self->a.ref, emstar_event_get_name(self->a.ref)));
	EXPECT_STREQ("named", emstar_event_get_name(self->a.ref));
	ASSERT_EQ(0, emstar_event_set_name(self->a.ref, NULL));
	EXPECT_STREQ("notify", emstar_event_get_name(self->a.ref));
	emstar_event_destroy(self->a.ref);
	EXPECT_STREQ("F", trace);
}

static void run_loop(void *loop)
{
	trace_add(emstar_loop_run_once(loop, 0) == -EBUSY ? 'F' : '?');
}

TEST_F(loop, the_callback_cannot_run_the_loop_even_between_rounds)
{
	const struct emstar_event_opts opts = { .free_data = run_loop };

	ASSERT_EQ(0, emstar_notify_add(self->loop,
				       EMSTAR_OPTS(notify, .event = opts, .handler = probe_event,
						   .data = self->loop),
				       &self->a.ref));
	ASSERT_EQ(0, emstar_composite_add(self->loop,
					  EMSTAR_OPTS(composite, .event = opts, .kind = &group,
						      .data = self->loop),
					  &self->b.ref));
	emstar_event_destroy(self->a.ref);
	emstar_event_destroy(self->b.ref);
	EXPECT_STREQ("FRF", trace);
}

static struct emstar_cont pending_call;

static int start_call(struct emstar_cont cont)
{
	pending_call = cont;
	return 0;
}

static void probe_progress(struct emstar_event *flow, const struct emstar_result *report,
			   void *probe)
{
	probe_event(flow, probe);
}

static int await_call(struct emstar_event *flow, void *data)
{
	EMSTAR_FLOW_BEGIN(flow);
	EMSTAR_FLOW_CALL(flow, start_call(emstar_flow_cont(flow, probe_progress)), EMSTAR_FOREVER);
	return 0;
}

/* Starts a flow that makes a call, and gives it one progress report from outside the loop. */
static int report_to_flow(struct emstar_loop *loop, struct probe *probe)
{
	int err = emstar_flow_add(loop,
				  EMSTAR_OPTS(flow, .event = { .free_data = note_free },
					      .handler = await_call, .data = probe),
				  &probe->ref);

	if (err || emstar_loop_run_once(loop, PATIENCE) != 1)
		return -1;
	emstar_cont_call(pending_call, EMSTAR_LABEL_NIL,
			 &(struct emstar_result){ .flags = EMSTAR_RESULT_PROGRESS });
	return 0;
}

TEST_F(loop, a_progress_handler_that_destroys_its_flow_keeps_the_data_until_it_returns)
{
	self->a.action = destroy_self;
	ASSERT_EQ(0, report_to_flow(self->loop, &self->a));
	EXPECT_STREQ("a.F", trace);
	emstar_cont_call(pending_call, EMSTAR_LABEL_NIL, &(struct emstar_result){});
}

static void cancel_self(struct probe *probe)
{
	emstar_flow_cancel(probe->ref);
}

TEST_F(loop, a_flow_that_its_progress_handler_cancels_ends_in_the_next_round)
{
	self->a.action = cancel_self;
	ASSERT_EQ(0, report_to_flow(self->loop, &self->a));
	EXPECT_STREQ("a", trace);
	EXPECT_EQ(1, emstar_loop_run_once(self->loop, PATIENCE));
	EXPECT_STREQ("aF", trace);
	emstar_cont_call(pending_call, EMSTAR_LABEL_NIL, &(struct emstar_result){});
}

struct connection {
	struct emstar_event *input, *timeout;
};

static void free_connection(void *data)
{
	struct connection *connection = data;

	emstar_event_destroy(connection->timeout);
	free(connection);
	trace_add('F');
}

static int hang_up(struct emstar_event *event, int fd, uint32_t revents, void *data)
{
	return EMSTAR_DONE;
}

TEST_F(loop, the_data_may_hold_references_and_the_callback_may_destroy_their_events)
{
	struct connection *connection = calloc(1, sizeof(*connection));

	/* The timer is due in the same round as the fd, and comes after it. */
	ASSERT_EQ(0, emstar_timer_add(self->loop,
				      EMSTAR_OPTS(timer, .handler = probe_event, .data = &self->a),
				      &connection->timeout));
	ASSERT_EQ(0, emstar_fd_add(self->loop,
				   EMSTAR_OPTS(fd, .event = { .free_data = free_connection },
					       .fd = self->pair[0], .events = POLLOUT,
					       .handler = hang_up, .data = connection),
				   &connection->input));
	ASSERT_EQ(1, emstar_loop_run_once(self->loop, PATIENCE));
	EXPECT_STREQ("F", trace);
}

TEST_HARNESS_MAIN
