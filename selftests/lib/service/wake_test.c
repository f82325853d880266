// SPDX-License-Identifier: MIT
/* A server in the loop is woken for every request that waits, and for no other. */
#include "fixture.h"

#define BACKLOG 5

static int count_request(struct emstar_event *event, const struct emstar_msg *msg,
			 struct emstar_buf *reply, void *handled)
{
	++*(int *)handled;
	return EMSTAR_DEFER;
}

static int add_server(struct emstar_loop *loop, int *handled)
{
	return emstar_request_add(loop,
				  EMSTAR_OPTS(request, .name = "r", .batch = 1,
					      .handler = count_request, .data = handled),
				  NULL);
}

static struct emstar_label send_one(struct emstar_client *client)
{
	struct emstar_label you;

	RIG_CHECK(!emstar_client_submit(client, "x", 1, EMSTAR_FOREVER, EMSTAR_LABEL_NIL, &you));
	return you;
}

static void send_backlogs(void *unused)
{
	struct emstar_client *client = rig_open("r", EMSTAR_ACCESS_CALL);

	for (;;) {
		for (int i = 0; i < BACKLOG; i++)
			send_one(client);
		rig_pause();
	}
}

TEST_F(events, each_round_takes_from_a_backlog_until_it_is_empty)
{
	int handled = 0;
	pid_t client;

	ASSERT_EQ(0, add_server(self->loop, &handled));
	client = rig_fork(send_backlogs, NULL);
	for (int backlog = 0; backlog < 2; backlog++) {
		rig_await(client);
		for (int i = 1; i <= BACKLOG; i++) {
			ASSERT_EQ(1, emstar_loop_run_once(self->loop, 0));
			ASSERT_EQ(backlog * BACKLOG + i, handled);
		}
		ASSERT_EQ(0, emstar_loop_run_once(self->loop, 0));
		rig_resume(client);
	}
}

static void send_and_then_withdraw(void *unused)
{
	struct emstar_client *client = rig_open("r", EMSTAR_ACCESS_CALL);

	send_one(client);
	rig_pause();
	RIG_CHECK(!emstar_client_cancel(client, send_one(client)));
	rig_pause();
	send_one(client);
	rig_pause();
}

TEST_F(events, a_request_that_is_withdrawn_between_rounds_is_no_event)
{
	static const int served[] = { 1, 0, 1 };
	int handled = 0;
	pid_t client;

	ASSERT_EQ(0, add_server(self->loop, &handled));
	client = rig_fork(send_and_then_withdraw, NULL);
	for (int step = 0; step < 3; step++) {
		if (step)
			rig_resume(client);
		rig_await(client);
		ASSERT_EQ(served[step], emstar_loop_run_once(self->loop, 0));
		ASSERT_EQ(0, emstar_loop_run_once(self->loop, 0));
	}
	ASSERT_EQ(2, handled);
}

TEST_HARNESS_MAIN
