// SPDX-License-Identifier: MIT
/* Acknowledgements that the broker drops, and links that are only slow. */
#include <signal.h>
#include <sys/prctl.h>

#include "proxy_fixture.h"

static int to_drop, seen;

static bool drop_second(struct packet *packet)
{
	return packet->type != to_drop || ++seen != 2;
}

static void note_result(struct emstar_label me, struct emstar_label you,
			const struct emstar_result *result, void *data)
{
	struct witness *witness = data;

	witness->results++;
	sprintf(strchr(witness->text, '\0'), "%c:%s ", (int)me.value,
		result->error ? strerrorname_np(-result->error) : "ok");
}

static int publish_letter(struct witness *mqtt, char letter, uint64_t flags, struct witness *result)
{
	return emstar_mqtt_publish(
		mqtt->ref,
		EMSTAR_OPTS(mqtt_publish, .topic = "t", .data = &letter, .len = 1,
			    .cont = { note_result, { letter }, result }, .flags = flags));
}

TEST_F(proxied, after_a_lost_puback_the_messages_go_again_in_order)
{
	to_drop = CMD_PUBACK;
	self->proxy.edit = drop_second;
	ASSERT_EQ(0, rig_connect(RIG, &self->other, DEFAULTS));
	ASSERT_EQ(0, rig_subscribe(RIG, &self->other, &self->a, "t"));
	ASSERT_SOON(self->a.ups);
	ASSERT_EQ(0, connect_through(RIG, &self->proxy, &self->mqtt));
	for (int letter = 'a'; letter <= 'd'; letter++)
		publish_letter(&self->mqtt, letter, letter == 'c' ? EMSTAR_MQTT_NO_RESEND : 0,
			       &self->b);
	ASSERT_SOON(self->b.results == 4 && self->a.messages == 6);
	EXPECT_STREQ("a:ok c:ECONNRESET b:ok d:ok ", self->b.text);
	EXPECT_STREQ("a b c d b d ", self->a.text);
	EXPECT_EQ(1, self->mqtt.losses);
}

TEST_F(proxied, after_a_lost_suback_the_subscription_goes_again)
{
	to_drop = CMD_SUBACK;
	self->proxy.edit = drop_second;
	ASSERT_EQ(0, connect_through(RIG, &self->proxy, &self->mqtt));
	ASSERT_EQ(0, rig_subscribe(RIG, &self->mqtt, &self->a, "a"));
	ASSERT_EQ(0, rig_subscribe(RIG, &self->mqtt, &self->b, "b"));
	ASSERT_SOON(self->b.ups);
	EXPECT_EQ(1, self->a.ups);
	EXPECT_EQ(0, self->mqtt.losses);
}

/* As a flood on a slow link does, whatever the client's handlers do. */
static bool drop_all_but_messages_at_first(struct packet *packet)
{
	seen += packet->type == CMD_CONNACK;
	return seen > 1 || packet->type == CMD_CONNACK || (packet->type & 0xf0) == CMD_PUBLISH;
}

static int publish_tick(struct emstar_event *timer, void *mqtt)
{
	publish(mqtt, "flood", "", EMSTAR_MQTT_NO_ACK);
	return EMSTAR_RENEW;
}

TEST_F(proxied, a_loss_is_found_though_only_messages_get_through)
{
	self->proxy.edit = drop_all_but_messages_at_first;
	ASSERT_EQ(0, rig_connect(RIG, &self->other, DEFAULTS));
	ASSERT_EQ(0, emstar_timer_add(RIG->loop,
				      EMSTAR_OPTS(timer, .interval = EMSTAR_MS(50),
						  .handler = publish_tick, .data = &self->other),
				      NULL));
	ASSERT_EQ(0, connect_through(RIG, &self->proxy, &self->mqtt));
	ASSERT_EQ(0, rig_subscribe(RIG, &self->mqtt, &self->a, "flood"));
	ASSERT_SOON(self->a.messages);
	EXPECT_EQ(1, self->a.ups);
	ASSERT_EQ(0, publish_zeroes(&self->mqtt, "t", 1, 0, &self->b));
	ASSERT_SOON(self->b.results);
	EXPECT_EQ(0, self->b.error);
	EXPECT_EQ(1, self->mqtt.losses);
}

static int read_slowly(struct emstar_event *event, const struct emstar_mqtt_msg *msg, void *data)
{
	((struct witness *)data)->messages++;
	usleep(2000);
	return EMSTAR_RENEW;
}

/* About 4,000 messages a second, or eight times what read_slowly() takes. */
static int flood(struct emstar_event *timer, void *mqtt)
{
	for (int i = 0; i < 20; i++)
		publish_zeroes(mqtt, "flood", 4096, EMSTAR_MQTT_NO_ACK, NULL);
	return EMSTAR_RENEW;
}

static pid_t start_flood(struct rig rig)
{
	struct witness mqtt = {};
	pid_t pid = fork();

	if (pid)
		return pid;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (!emstar_loop_new(NULL, &rig.loop) && !rig_connect(&rig, &mqtt, DEFAULTS) &&
	    !emstar_timer_add(rig.loop,
			      EMSTAR_OPTS(timer, .interval = EMSTAR_MS(5), .handler = flood,
					  .data = &mqtt),
			      NULL))
		emstar_loop_run(rig.loop);
	_exit(1);
}

static bool broker_drops(struct rig *rig)
{
	char text[4096] = "";
	FILE *log = fopen(rig_path(rig, "broker.log"), "re");
	bool drops = fread(text, 1, sizeof(text) - 1, log) && strstr(text, "are being dropped");

	fclose(log);
	return drops;
}

static void count_success(struct emstar_label me, struct emstar_label you,
			  const struct emstar_result *result, void *data)
{
	((struct witness *)data)->results += !result->error;
}

TEST_F_TIMEOUT(proxied, publishing_goes_on_while_a_flood_is_read_slowly, 90)
{
	pid_t flooder = start_flood(*RIG);

	ASSERT_EQ(0, rig_connect(RIG, &self->mqtt, (struct emstar_mqtt_opts){ .max_size = 65536 }));
	ASSERT_EQ(0,
		  emstar_mqtt_subscription_add(
			  RIG->loop,
			  EMSTAR_OPTS(mqtt_subscription, .mqtt = self->mqtt.ref, .filter = "flood",
				      .handler = read_slowly, .data = &self->a),
			  NULL));
	ASSERT_SOON(broker_drops(RIG));
	for (int i = 0; i < 1000; i++)
		ASSERT_EQ(0, emstar_mqtt_publish(self->mqtt.ref,
						 EMSTAR_OPTS(mqtt_publish, .topic = "t",
							     .cont = { .fn = count_success,
								       .data = &self->b })));
	ASSERT_SOON(self->b.results == 1000);
	ASSERT_SOON(rig_logged(RIG, "the handlers are too slow"));
	EXPECT_LT(0, emstar_mqtt_get_dropped_incoming(self->mqtt.ref));
	kill(flooder, SIGKILL);
	waitpid(flooder, NULL, 0);
}

static bool publish_many(struct rig *rig, struct witness *mqtt, int count, size_t len,
			 uint64_t flags)
{
	for (; count; count -= 500) {
		struct witness sent = {};

		for (int i = 0; i < 500; i++)
			publish_zeroes(mqtt, "flood", len, flags, &sent);
		if (!run_until(rig, sent.results == 500))
			return false;
	}
	return true;
}

static int publish_mark(struct emstar_event *timer, void *mqtt)
{
	publish(mqtt, "mark", "", 0);
	return EMSTAR_RENEW;
}

/* Messages of QoS 0 fill the broker's queue, so it drops those of QoS 1: more than a window. */
TEST_F_TIMEOUT(proxied, receiving_goes_on_however_many_messages_the_broker_drops, 120)
{
	struct emstar_mqtt_opts opts = { .keepalive = EMSTAR_SEC(3600) };
	struct emstar_event *timer = NULL;

	ASSERT_EQ(0, rig_connect(RIG, &self->other, DEFAULTS));
	ASSERT_EQ(0, rig_connect(RIG, &self->mqtt, opts));
	ASSERT_EQ(0, rig_subscribe(RIG, &self->mqtt, &self->a, "flood"));
	ASSERT_SOON(self->a.ups);
	for (int i = 0; i < 3; i++) {
		ASSERT_SOON(self->a.ups > self->a.losses);
		emstar_event_pause(self->mqtt.ref);
		ASSERT_TRUE(publish_many(RIG, &self->other, 3000, 8192, EMSTAR_MQTT_NO_ACK));
		ASSERT_TRUE(publish_many(RIG, &self->other, 22000, 0, 0));
		emstar_event_resume(self->mqtt.ref);

		self->b = (struct witness){};
		ASSERT_EQ(0, rig_subscribe(RIG, &self->mqtt, &self->b, "mark"));
		ASSERT_EQ(0, emstar_timer_add(RIG->loop,
					      EMSTAR_OPTS(timer, .interval = EMSTAR_MS(50),
							  .handler = publish_mark,
							  .data = &self->other),
					      &timer));
		ASSERT_SOON(self->b.messages);
		emstar_event_destroy(timer);
		emstar_event_destroy(self->b.ref);
	}
	EXPECT_EQ(1, self->mqtt.losses);
}

/* They fill the broker's queue anew on each connection, just as the first message arrives. */
TEST_F(proxied, a_burst_of_retained_messages_does_not_keep_a_message_out)
{
	ASSERT_EQ(0, rig_connect(RIG, &self->other,
				 (struct emstar_mqtt_opts){ .max_bytes = 64 << 20 }));
	for (int i = 0; i < 2500; i++) {
		char topic[16];

		sprintf(topic, "old/%d", i);
		ASSERT_EQ(0,
			  publish_zeroes(&self->other, topic, 8192, EMSTAR_MQTT_RETAIN, &self->b));
	}
	ASSERT_SOON(self->b.results == 2500);
	self->proxy.down_rate = 100 << 20;
	ASSERT_EQ(0, connect_through(RIG, &self->proxy, &self->mqtt));
	ASSERT_EQ(0, rig_subscribe(RIG, &self->mqtt, &self->a, "old/#"));
	ASSERT_EQ(0, publish_zeroes(&self->mqtt, "t", 1, 0, &self->b));
	ASSERT_SOON(self->b.results == 2501);
	EXPECT_EQ(0, self->b.error);
}

static int handle_first_slowly(struct emstar_event *event, const struct emstar_mqtt_msg *msg,
			       void *data)
{
	usleep(((struct witness *)data)->messages++ ? 11000 : 300000);
	return EMSTAR_RENEW;
}

/* The acknowledgement is behind them, but they are too few for the broker to drop any. */
TEST_F(proxied, long_messages_are_not_dropped_to_reach_an_acknowledgement)
{
	ASSERT_EQ(0, rig_connect(RIG, &self->other, DEFAULTS));
	for (int i = 0; i < 30; i++) {
		char topic[16];

		sprintf(topic, "old/%d", i);
		ASSERT_EQ(0, publish_zeroes(&self->other, topic, 500000, EMSTAR_MQTT_RETAIN,
					    &self->b));
	}
	ASSERT_SOON(self->b.results == 30);
	ASSERT_EQ(0,
		  rig_connect(RIG, &self->mqtt, (struct emstar_mqtt_opts){ .max_bytes = 1 << 20 }));
	ASSERT_EQ(0,
		  emstar_mqtt_subscription_add(
			  RIG->loop,
			  EMSTAR_OPTS(mqtt_subscription, .mqtt = self->mqtt.ref, .filter = "old/#",
				      .handler = handle_first_slowly, .data = &self->a),
			  NULL));
	ASSERT_EQ(0, publish_zeroes(&self->mqtt, "t", 1, 0, &self->b));
	ASSERT_SOON(self->a.messages == 30 && self->b.results == 31);
	EXPECT_EQ(0, self->mqtt.losses);
}

/*
 * Each takes 12 s, which is more than two keep-alive times, so they run together. The download is
 * of more than 1,000 messages, and an acknowledgement waits behind it.
 */
TEST_F(proxied, neither_a_slow_upload_nor_a_slow_download_costs_the_connection)
{
	struct witness source = {}, stored = {}, uploaded = {};

	ASSERT_EQ(0, rig_connect(RIG, &source, DEFAULTS));
	for (int i = 0; i < 1200; i++) {
		char topic[16];

		sprintf(topic, "old/%04d", i);
		ASSERT_EQ(0, publish_zeroes(&source, topic, 10, EMSTAR_MQTT_RETAIN, &stored));
	}
	ASSERT_SOON(stored.results == 1200);
	self->proxy.down_rate = 2500;
	self->second.up_rate = 20000;
	ASSERT_EQ(0, connect_through(RIG, &self->proxy, &self->mqtt));
	ASSERT_EQ(0, connect_through(RIG, &self->second, &self->other));
	ASSERT_EQ(0, rig_subscribe(RIG, &self->mqtt, &self->a, "old/#"));
	ASSERT_EQ(0, publish_zeroes(&self->mqtt, "t", 1, 0, &self->b));
	ASSERT_EQ(0, publish_zeroes(&self->other, "t", 240000, 0, &uploaded));
	ASSERT_SOON((self->b.results && uploaded.results) || self->mqtt.losses ||
		    self->other.losses);
	EXPECT_EQ(0, self->mqtt.losses);
	EXPECT_EQ(0, self->other.losses);
	EXPECT_EQ(0, self->b.error ?: uploaded.error);
	EXPECT_EQ(1200, self->a.messages);
}

TEST_HARNESS_MAIN
