// SPDX-License-Identifier: MIT
/* A server with several clients: its state for each, and their turns. */
#include "fixture.h"

static struct emstar_event *server;
static uint64_t last_connection;

/* The state is the letter that the client last sent, which the ear hears when it is forgotten. */
static int remember(struct emstar_event *event, const struct emstar_msg *msg,
		    struct emstar_buf *reply, void *ear)
{
	char *letter = msg->state;

	last_connection = msg->connection;
	emstar_buf_append(reply, letter, 1);
	if (*(const char *)msg->data == '!')
		emstar_event_destroy(event);
	*letter = *(const char *)msg->data;
	return EMSTAR_RENEW;
}

static void forget(void *letter, void *ear)
{
	hear(ear, *(char *)letter);
}

static char swap(struct emstar_client *client, const char *letter)
{
	struct emstar_result result;

	RIG_CHECK(!emstar_client_call(client, letter, 1, PATIENCE, &result));
	return *(const char *)result.data;
}

static void come_and_go(void *unused)
{
	struct emstar_client *one = rig_open("r", EMSTAR_ACCESS_CALL);
	struct emstar_client *two = rig_open("r", EMSTAR_ACCESS_CALL);

	RIG_CHECK(!swap(one, "a") && !swap(two, "b") && swap(one, "c") == 'a');
	emstar_client_close(one);
	RIG_CHECK(swap(two, "d") == 'b');
	pause();
}

static void end_server(void *unused)
{
	struct emstar_client *client = rig_open("r", EMSTAR_ACCESS_CALL);

	swap(client, "e");
	RIG_CHECK(emstar_client_call(client, "!", 1, PATIENCE, NULL) == -ECONNRESET);
}

static void free_loop(void *arg)
{
	struct ear *ear = emstar_event_get_data(server);

	emstar_loop_free(arg);
	RIG_CHECK(ear->count == 1);
}

static char last_letter(void)
{
	const char *letter = emstar_request_get_state(server, last_connection);

	return (char)(letter ? *letter : 0);
}

TEST_F(events, state_is_forgotten_once_when_its_client_or_the_device_ends)
{
	pid_t client;

	ASSERT_EQ(0, emstar_request_add(self->loop,
					EMSTAR_OPTS(request, .name = "r", .handler = remember,
						    .data = &self->a, .state_size = 1,
						    .forget = forget),
					&server));
	client = rig_fork(come_and_go, NULL);
	ASSERT_HEARS(self->a, "c");
	ASSERT_TRUE(RUN_UNTIL(self->loop, last_letter() == 'd'));
	ASSERT_EQ(NULL, emstar_request_get_state(server, last_connection + 1));
	ASSERT_EQ(0, rig_join(rig_fork(free_loop, self->loop)));
	ASSERT_EQ(0, run_with_child(self->loop, end_server, NULL));
	ASSERT_STREQ("cde", self->a.heard);
	rig_kill(client);
}

TEST(state_without_a_loop_lasts_through_the_disconnect)
{
	struct emstar_client *clients[2];
	struct emstar_server *status;
	const struct emstar_msg *msg;
	struct ear ear = { 0 };

	rig_mount();
	status = rig_create(EMSTAR_OPTS(server, .name = "s", .kind = EMSTAR_STATUS,
					.flags = EMSTAR_DEV_PASSIVE, .state_size = 1,
					.forget = forget, .data = &ear));
	for (int i = 0; i < 2; i++) {
		clients[i] = rig_open("s", 0);
		ASSERT_EQ(0, emstar_server_next(status, &msg));
		*(char *)msg->state = "ab"[i];
	}
	emstar_client_close(clients[1]);
	ASSERT_EQ(0, emstar_server_next(status, &msg));
	ASSERT_EQ('b', *(char *)msg->state);
	ASSERT_STREQ("", ear.heard);
	ASSERT_TRUE(emstar_server_has_msg(status));
	ASSERT_EQ(-EAGAIN, emstar_server_next(status, &msg));
	ASSERT_STREQ("b", ear.heard);
	emstar_server_destroy(status);
	ASSERT_STREQ("ba", ear.heard);
	emstar_client_close(clients[0]);
}

static void flood_then_ask(void *unused)
{
	struct emstar_client *flooder = rig_open("r", EMSTAR_ACCESS_CALL);
	struct emstar_client *polite = rig_open("r", EMSTAR_ACCESS_CALL);
	static struct emstar_submission flood[1024];

	for (size_t i = 0; i < ARRAY_SIZE(flood); i++)
		flood[i] = (struct emstar_submission){ "f", 1, EMSTAR_FOREVER };
	RIG_CHECK(emstar_client_submit_many(flooder, flood, 200) == 200);
	RIG_CHECK(emstar_client_submit_many(flooder, flood, 1024) == 824);
	RIG_CHECK(flood[823].you.value && !flood[824].you.value);
	RIG_CHECK(emstar_client_submit_many(flooder, flood, 1) == -EAGAIN);
	rig_pause();
	RIG_CHECK(!emstar_client_submit(polite, "p", 1, EMSTAR_FOREVER, EMSTAR_LABEL_NIL, NULL));
	rig_pause();
}

/* The polite client asks at the worst moment: just after a batch has been taken. */
static int let_polite_in(struct emstar_event *event, const struct emstar_msg *msg,
			 struct emstar_buf *reply, void *ear)
{
	if (!((struct ear *)ear)->count) {
		rig_resume(msg->pid);
		rig_await(msg->pid);
	}
	return hear(ear, *(const char *)msg->data);
}

TEST_F(events, a_flood_costs_a_polite_client_the_batch_in_hand_and_one_turn)
{
	for (uint32_t batch = 1; batch <= 8; batch += 7) {
		struct ear ear = { .last = 'p' };
		pid_t clients;

		ASSERT_EQ(0,
			  emstar_request_add(self->loop,
					     EMSTAR_OPTS(request, .name = "r", .data = &ear,
							 .handler = let_polite_in, .batch = batch),
					     &server));
		clients = rig_fork(flood_then_ask, NULL);
		rig_await(clients);
		ASSERT_TRUE(RUN_UNTIL(self->loop, !server));
		ASSERT_LE(ear.count, batch + 2);
		rig_kill(clients);
	}
}

TEST_HARNESS_MAIN
