// SPDX-License-Identifier: MIT
/* A handler forks in the middle of a batch, and the child returns to the loop. */
#include "fixture.h"

static pid_t child = -1;
static int handled;

static void fork_at_first(void)
{
	if (!handled++)
		child = fork();
}

/* Returns the child's wait status, which is 0 if it handled nothing more. */
static int run_both(struct emstar_loop *loop)
{
	RIG_CHECK(RUN_UNTIL(loop, handled));
	if (!child)
		_exit(handled - 1);
	RIG_CHECK(child > 0);
	return rig_join(child);
}

static int on_request(struct emstar_event *event, const struct emstar_msg *msg,
		      struct emstar_buf *reply, void *data)
{
	fork_at_first();
	return EMSTAR_RENEW;
}

static void submit_two(void *name)
{
	struct emstar_client *client = rig_open(name, EMSTAR_ACCESS_CALL);

	for (int i = 0; i < 2; i++)
		RIG_CHECK(!emstar_client_submit(client, "x", 1, PATIENCE, EMSTAR_LABEL_NIL, NULL));
	rig_pause();
}

TEST_F(events, a_child_leaves_the_other_requests_to_its_parent)
{
	pid_t client;

	ASSERT_EQ(0, emstar_request_add(self->loop,
					EMSTAR_OPTS(request, .name = "ask", .handler = on_request,
						    .batch = 2),
					NULL));
	client = rig_fork(submit_two, "ask");
	rig_await(client);
	EXPECT_EQ(0, run_both(self->loop));
	EXPECT_EQ(2, handled);
	rig_kill(client);
}

static void on_result(struct emstar_label me, struct emstar_label you,
		      const struct emstar_result *result, void *data)
{
	fork_at_first();
}

TEST_F(events, a_child_leaves_the_other_results_to_its_parent)
{
	const struct emstar_cont cont = { .fn = on_result };
	pid_t server = start_server("ask");
	struct emstar_label you;

	ASSERT_EQ(0, add_caller(self->loop, &self->a, "ask"));
	for (int i = 0; i < 2; i++) {
		ASSERT_EQ(0, emstar_call_send(self->a.ref, "hold", 4, PATIENCE, cont, &you));
		ASSERT_EQ(0, emstar_call_cancel(self->a.ref, you));
	}
	EXPECT_EQ(0, run_both(self->loop));
	EXPECT_EQ(2, handled);
	rig_kill(server);
}

TEST_HARNESS_MAIN
