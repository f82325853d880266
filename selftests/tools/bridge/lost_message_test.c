// SPDX-License-Identifier: MIT
/* A broker may drop a session's frame or ask on a connection that stays up. */
#include "proxied_bridge.h"

#define FRAMES "emstar-sync/car/frame/"
#define ASKS "emstar-sync/car/ask/"

/* A burst takes many frames, and more than a new session's window. */
#define BURST 40
#define RECORD_SIZE 400

static const char *_Atomic doomed_topic, *_Atomic doomed_text;

static bool drop_doomed(struct packet *packet)
{
	const char *topic = doomed_topic;

	if (!topic || (packet->type & 0xf0) != CMD_PUBLISH || !packet_contains(packet, topic) ||
	    !packet_contains(packet, doomed_text))
		return true;
	doomed_topic = NULL;
	return false;
}

/* Drops the next message on this topic that contains this text. */
static void drop_next(const char *topic, const char *text)
{
	doomed_text = text;
	doomed_topic = topic;
}

static bool has_dropped(void)
{
	return !doomed_topic;
}

static int start(FIXTURE_DATA(bridge) * self, uint32_t kind)
{
	self->proxies[EXPORTER].edit = drop_doomed;
	self->proxies[IMPORTER].edit = drop_doomed;
	return bridge_device(self, kind);
}

/* It repeats "<NUMBER>", so that a frame can be found by that wherever the record is cut. */
static const char *record_text(int number)
{
	static char text[RECORD_SIZE + 16];

	for (int len = 0; len < RECORD_SIZE;)
		len += sprintf(text + len, "<%d>", number);
	return text;
}

static int append(FIXTURE_DATA(bridge) * self, int first, int last)
{
	int err = 0;

	for (int i = first; i <= last && !err; i++)
		err = emstar_server_append(self->server, record_text(i), RECORD_SIZE, 0);
	return err;
}

/* Returns the number of the last record that came whole, in its turn and with no loss before it. */
static int receive(FIXTURE_DATA(bridge) * self, int first, int last)
{
	for (int i = first; i <= last; i++) {
		const struct emstar_record *record = NULL;

		if (emstar_client_has_record(self->client) ||
		    becomes_ready(emstar_client_get_fd(self->client), POLLIN))
			emstar_client_next_record(self->client, &record);
		if (!record || record->lost || record->len != RECORD_SIZE ||
		    memcmp(record->data, record_text(i), RECORD_SIZE))
			return i - 1;
	}
	return last;
}

static int pass(FIXTURE_DATA(bridge) * self, int first, int last)
{
	return append(self, first, last) ?: receive(self, first, last);
}

TEST_F(bridge, records_outlast_a_lost_frame_within_a_burst)
{
	ASSERT_EQ(0, start(self, EMSTAR_STREAM));
	drop_next(FRAMES, "<20>");
	ASSERT_EQ(BURST, pass(self, 1, BURST));
	EXPECT_TRUE(has_dropped());
	EXPECT_EQ(BURST + 1, pass(self, BURST + 1, BURST + 1));
}

/* No later record shows the gap. */
TEST_F(bridge, records_outlast_the_loss_of_the_last_frame)
{
	ASSERT_EQ(0, start(self, EMSTAR_STREAM));
	ASSERT_EQ(BURST - 1, pass(self, 1, BURST - 1));
	drop_next(FRAMES, "<40>");
	ASSERT_EQ(BURST, pass(self, BURST, BURST));
	EXPECT_TRUE(has_dropped());
	EXPECT_EQ(BURST + 1, pass(self, BURST + 1, BURST + 1));
}

TEST_F(bridge, records_outlast_a_lost_ask_within_a_burst)
{
	ASSERT_EQ(0, start(self, EMSTAR_STREAM));
	drop_next(ASKS, "");
	ASSERT_EQ(BURST, pass(self, 1, BURST));
	EXPECT_TRUE(has_dropped());
	EXPECT_EQ(BURST + 1, pass(self, BURST + 1, BURST + 1));
}

/* The exporter does not know that the record has arrived, and must not cause a repeat of it. */
TEST_F(bridge, records_outlast_the_loss_of_the_last_ask)
{
	ASSERT_EQ(0, start(self, EMSTAR_STREAM));
	ASSERT_EQ(BURST - 1, pass(self, 1, BURST - 1));
	drop_next(ASKS, "");
	ASSERT_EQ(BURST, pass(self, BURST, BURST));
	ASSERT_TRUE(SOON(has_dropped()));
	for (int i = BURST + 1; i <= 2 * BURST; i++)
		ASSERT_EQ(i, pass(self, i, i));
}

TEST_F(bridge, a_device_appears_though_the_opening_is_lost)
{
	drop_next(ASKS, "");
	ASSERT_EQ(0, start(self, EMSTAR_STREAM));
	EXPECT_TRUE(has_dropped());
	EXPECT_EQ(BURST, pass(self, 1, BURST));
}

TEST_F(bridge, a_device_appears_though_its_offer_is_lost)
{
	drop_next(FRAMES, "device");
	ASSERT_EQ(0, start(self, EMSTAR_STREAM));
	EXPECT_TRUE(has_dropped());
	EXPECT_EQ(BURST, pass(self, 1, BURST));
}

TEST_F(bridge, a_device_appears_though_the_answer_to_its_offer_is_lost)
{
	drop_next(ASKS, "device");
	ASSERT_EQ(0, start(self, EMSTAR_STREAM));
	EXPECT_TRUE(has_dropped());
	EXPECT_EQ(BURST, pass(self, 1, BURST));
}

static int change(FIXTURE_DATA(bridge) * self, const char *text)
{
	return emstar_server_publish(self->server, text, strlen(text));
}

static bool shows(FIXTURE_DATA(bridge) * self, const char *text)
{
	const struct emstar_value *value;

	return !emstar_client_get_value(self->client, &value) && !strcmp(text, value->data);
}

TEST_F(bridge, a_status_gets_the_value_of_a_lost_frame)
{
	ASSERT_EQ(0, start(self, EMSTAR_STATUS));
	drop_next(FRAMES, "newest");
	ASSERT_EQ(0, change(self, "newest"));
	EXPECT_TRUE(SOON(shows(self, "newest")));
	EXPECT_TRUE(has_dropped());
}

TEST_F(bridge, a_status_gets_its_newest_value_after_a_lost_ask)
{
	const char *const values[] = { "second", "third", "newest" };

	ASSERT_EQ(0, start(self, EMSTAR_STATUS));
	drop_next(ASKS, "");
	ASSERT_EQ(0, change(self, "first"));
	ASSERT_TRUE(SOON(has_dropped()));
	for (int i = 0; i < ARRAY_SIZE(values); i++) {
		ASSERT_EQ(0, change(self, values[i]));
		ASSERT_TRUE(SOON(shows(self, values[i])));
	}
}

/* The server changes its status and then answers. The change must show once the call has ended. */
static void call_for_change(struct __test_metadata *_metadata, FIXTURE_DATA(bridge) * self,
			    const char *text)
{
	const struct emstar_msg *msg;

	ASSERT_EQ(0, submit(self, "request", PATIENCE));
	msg = next_request(self);
	ASSERT_NE(NULL, msg);
	ASSERT_EQ(0, change(self, text));
	ASSERT_EQ(0, emstar_server_reply(self->server, msg->label, 0, NULL, 0));
	ASSERT_EQ(0, next_result(self));
	ASSERT_TRUE(shows(self, text));
}

TEST_F(bridge, an_answer_does_not_overtake_a_change_whose_frame_is_lost)
{
	ASSERT_EQ(0, start(self, EMSTAR_STATUS));
	drop_next(FRAMES, "changed");
	call_for_change(_metadata, self, "changed");
	EXPECT_TRUE(has_dropped());
}

/* The change is in the frame that shows the gap, which the importer therefore discards. */
TEST_F(bridge, an_answer_does_not_overtake_a_change_that_follows_a_lost_frame)
{
	ASSERT_EQ(0, start(self, EMSTAR_STATUS));
	drop_next(FRAMES, "earlier");
	ASSERT_EQ(0, change(self, "earlier"));
	ASSERT_TRUE(SOON(has_dropped()));
	call_for_change(_metadata, self, "changed");
}

/* The calls go on while the exporter finds the gap and the session starts again. */
TEST_F(bridge, an_answer_does_not_overtake_a_change_that_follows_a_lost_ask)
{
	ASSERT_EQ(0, start(self, EMSTAR_STATUS));
	drop_next(ASKS, "");
	for (char text[] = "a"; *text <= 'z'; ++*text)
		call_for_change(_metadata, self, text);
	EXPECT_TRUE(has_dropped());
}

TEST_HARNESS_MAIN
