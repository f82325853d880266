// SPDX-License-Identifier: MIT
/* What only the library's clients can see of an imported device. One mount serves both nodes. */
#include <time.h>

#include "proxied_bridge.h"

static bool has_news(struct emstar_client *client)
{
	return becomes_ready(emstar_client_get_fd(client), emstar_client_get_events(client));
}

TEST_F(bridge, a_status_keeps_its_binary_view_and_its_options)
{
	const struct emstar_dev_info *info;
	const struct emstar_value *value;

	ASSERT_EQ(0,
		  emstar_server_create(EMSTAR_OPTS(server, .name = "device", .kind = EMSTAR_STATUS,
						   .flags = EMSTAR_DEV_PASSIVE, .type = "pose/1",
						   .text = "text", .binary = "\0\1",
						   .binary_len = 2, .max_size = 1 << 20),
				       &self->server));
	ASSERT_EQ(0, open_import(self, "pose/1", 0));
	info = emstar_client_get_info(self->client);
	EXPECT_EQ(EMSTAR_DEV_PASSIVE, info->flags);
	EXPECT_EQ(1 << 20, info->max_size);
	ASSERT_EQ(0, emstar_client_next_value(self->client, &value));
	EXPECT_EQ(0, memcmp("\0\1", value->data, 3));

	ASSERT_EQ(0, emstar_server_publish_views(self->server, NULL, 0, "\2", 1));
	ASSERT_TRUE(has_news(self->client));
	ASSERT_EQ(0, emstar_client_next_value(self->client, &value));
	EXPECT_STREQ("\2", value->data);
	ASSERT_EQ(0, emstar_client_select(self->client, NULL));
	ASSERT_EQ(0, emstar_client_next_value(self->client, &value));
	EXPECT_STREQ("text", value->data);
}

/* The error is at most half of a round trip, and one was made while the import was opened. */
TEST_F(bridge, a_record_keeps_its_age)
{
	const struct emstar_record *record;
	int64_t started = emstar_now(), error, sent;

	ASSERT_EQ(0, emstar_server_create(EMSTAR_OPTS(server, .name = "device",
						      .kind = EMSTAR_STREAM, .type = "tilt/1"),
					  &self->server));
	ASSERT_EQ(0, open_import(self, "tilt/1", 0));
	error = (emstar_now() - started) / 2;
	/* The simulator may not be that old yet. */
	clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &(struct timespec){ .tv_sec = 3 }, NULL);
	sent = emstar_now();
	ASSERT_EQ(0, emstar_server_append(self->server, "r", 1, sent - EMSTAR_SEC(2)));
	ASSERT_TRUE(has_news(self->client));
	ASSERT_EQ(0, emstar_client_next_record(self->client, &record));
	EXPECT_LE(sent - EMSTAR_SEC(2) - error, record->time);
	EXPECT_GE(emstar_now() - EMSTAR_SEC(2), record->time);
}

static const struct emstar_msg *pass_request(FIXTURE_DATA(bridge) * self, int64_t timeout)
{
	return submit(self, "go", timeout) ? NULL : next_request(self);
}

TEST_F(bridge, a_request_keeps_its_deadline_and_an_answer_its_errno)
{
	struct emstar_result result;
	const struct emstar_msg *msg;

	ASSERT_EQ(0, emstar_server_create(EMSTAR_OPTS(server, .name = "device",
						      .kind = EMSTAR_REQUEST),
					  &self->server));
	ASSERT_EQ(0, open_import(self, NULL, EMSTAR_ACCESS_CALL));
	msg = pass_request(self, EMSTAR_SEC(1000));
	ASSERT_NE(NULL, msg);
	EXPECT_EQ(2, msg->len);
	EXPECT_LT(EMSTAR_SEC(900), msg->deadline - emstar_now());
	EXPECT_GT(EMSTAR_SEC(1001), msg->deadline - emstar_now());
	ASSERT_EQ(0, emstar_server_reply(self->server, msg->label, -ETIMEDOUT, "why", 3));
	ASSERT_TRUE(has_news(self->client));
	ASSERT_EQ(0, emstar_client_next_result(self->client, NULL, NULL, &result));
	EXPECT_EQ(-ETIMEDOUT, result.error);
	EXPECT_TRUE(result.flags & EMSTAR_RESULT_ANSWERED);
	EXPECT_STREQ("why", result.data);

	/* A server that ends leaves no one waiting, even with no deadline. */
	msg = pass_request(self, EMSTAR_FOREVER);
	ASSERT_NE(NULL, msg);
	EXPECT_LT(EMSTAR_SEC(100000000), msg->deadline - emstar_now());
	emstar_server_shutdown(self->server);
	ASSERT_TRUE(has_news(self->client));
	ASSERT_EQ(0, emstar_client_next_result(self->client, NULL, NULL, &result));
	EXPECT_EQ(-ECONNRESET, result.error);
}

TEST_F(bridge, an_answer_does_not_overtake_a_change)
{
	const struct emstar_value *value;
	struct emstar_result result;

	ASSERT_EQ(0,
		  emstar_server_create(EMSTAR_OPTS(server, .name = "device", .kind = EMSTAR_STATUS,
						   .flags = EMSTAR_DEV_WRITABLE),
				       &self->server));
	ASSERT_EQ(0, open_import(self, NULL, EMSTAR_ACCESS_CALL));
	for (char text[] = "a"; *text <= 'z'; ++*text) {
		const struct emstar_msg *msg = pass_request(self, PATIENCE);

		ASSERT_NE(NULL, msg);
		/* The first is still on its way when the second comes. */
		kill(self->rig.broker, SIGSTOP);
		ASSERT_EQ(0, emstar_server_publish(self->server, "?", 1));
		usleep(10000);
		ASSERT_EQ(0, emstar_server_publish(self->server, text, 1));
		ASSERT_EQ(0, emstar_server_reply(self->server, msg->label, 0, NULL, 0));
		usleep(10000);
		kill(self->rig.broker, SIGCONT);
		ASSERT_TRUE(becomes_ready(emstar_client_get_fd(self->client), POLLPRI));
		ASSERT_EQ(0, emstar_client_get_value(self->client, &value));
		ASSERT_STREQ(text, value->data);
		ASSERT_EQ(0, emstar_client_next_result(self->client, NULL, NULL, &result));
	}
}

TEST_F(bridge, records_of_a_streams_earlier_type_are_counted_as_lost)
{
	const struct emstar_record *record;

	ASSERT_EQ(0, emstar_server_create(EMSTAR_OPTS(server, .name = "device",
						      .kind = EMSTAR_STREAM, .type = "old/1"),
					  &self->server));
	ASSERT_EQ(0, open_import(self, "old/1", 0));
	ASSERT_EQ(0, stop_end(self, IMPORTER, SIGTERM));
	emstar_client_close(self->client);
	self->client = NULL;
	ASSERT_EQ(0, emstar_server_append(self->server, "old", 3, 0));
	emstar_server_destroy(self->server);
	ASSERT_EQ(0, emstar_server_create(EMSTAR_OPTS(server, .name = "device",
						      .kind = EMSTAR_STREAM, .type = "new/1"),
					  &self->server));
	ASSERT_EQ(0, emstar_server_append(self->server, "new", 3, 0));

	ASSERT_EQ(0, open_import(self, "new/1", 0));
	ASSERT_TRUE(has_news(self->client));
	ASSERT_EQ(0, emstar_client_next_record(self->client, &record));
	EXPECT_STREQ("new", record->data);
	EXPECT_EQ(1, record->lost);
}

TEST_HARNESS_MAIN
