// SPDX-License-Identifier: MIT
/* Publishing and subscribing, and what is held while there is no broker. */
#include "fixture.h"

static int check_all_parts(struct emstar_event *event, const struct emstar_mqtt_msg *msg,
			   void *witness)
{
	int64_t left = msg->deadline - emstar_now();

	if (!strcmp(msg->topic, "a/b") && msg->len == 3 && !memcmp(msg->data, "x\0y", 4) &&
	    !strcmp(msg->response_topic, "back") && msg->correlation_len == 2 &&
	    !memcmp(msg->correlation, "\0\1", 2) &&
	    !strcmp(emstar_mqtt_get_property(msg, "unit"), "m/s") &&
	    !emstar_mqtt_get_property(msg, "Unit") && left > EMSTAR_SEC(3000) &&
	    left <= EMSTAR_SEC(3600))
		witness_message(event, msg, witness);
	return EMSTAR_DONE;
}

TEST_F(mqtt, a_message_arrives_whole)
{
	static const char *const properties[] = { "unit", "m/s", NULL };

	rig_start_broker(RIG, NULL);
	ASSERT_EQ(0, rig_connect(RIG, &self->mqtt, DEFAULTS));
	ASSERT_EQ(0, emstar_mqtt_subscription_add(
			     RIG->loop,
			     EMSTAR_OPTS(mqtt_subscription, .mqtt = self->mqtt.ref, .filter = "a/+",
					 .handler = check_all_parts, .data = &self->a),
			     &self->a.ref));
	ASSERT_EQ(0, emstar_mqtt_publish(self->mqtt.ref,
					 EMSTAR_OPTS(mqtt_publish, .topic = "a/b", .data = "x\0y",
						     .len = 3, .response_topic = "back",
						     .correlation = "\0\1", .correlation_len = 2,
						     .properties = properties,
						     .deadline = emstar_now() + EMSTAR_SEC(3600),
						     .cont = witness_cont(&self->b))));
	EXPECT_EQ(0, self->b.results);
	ASSERT_SOON(!self->a.ref && self->b.results);
	EXPECT_EQ(1, self->a.messages);
	EXPECT_EQ(0, self->b.error);
}

TEST_F(mqtt, overlapping_subscriptions_each_get_it_once)
{
	rig_start_broker(RIG, NULL);
	ASSERT_EQ(0, rig_connect(RIG, &self->mqtt, DEFAULTS));
	ASSERT_EQ(0, rig_subscribe(RIG, &self->mqtt, &self->a, "a/#"));
	ASSERT_EQ(0, rig_subscribe(RIG, &self->mqtt, &self->b, "+/b"));
	EXPECT_EQ(-EEXIST, rig_subscribe(RIG, &self->mqtt, &self->other, "+/b"));
	publish(&self->mqtt, "a/b", "both", 0);
	publish(&self->mqtt, "a/c", "a", 0);
	publish(&self->mqtt, "c/b", "b", EMSTAR_MQTT_RETAIN);
	publish(&self->mqtt, "a/b", "end", EMSTAR_MQTT_NO_ACK);
	ASSERT_SOON(strstr(self->a.text, "end") && strstr(self->b.text, "end"));
	EXPECT_STREQ("both a end ", self->a.text);
	EXPECT_STREQ("both b end ", self->b.text);
}

TEST_F(mqtt, offline_it_keeps_the_newest_and_counts_the_rest)
{
	ASSERT_EQ(0, rig_connect(RIG, &self->mqtt, (struct emstar_mqtt_opts){ .capacity = 4 }));
	ASSERT_EQ(0, rig_subscribe(RIG, &self->mqtt, &self->a, "t"));
	ASSERT_SOON(self->mqtt.refusals);
	EXPECT_EQ(-ECONNREFUSED, self->mqtt.error);
	for (char digit[] = "0"; *digit <= '9'; ++*digit)
		ASSERT_EQ(0, publish(&self->mqtt, "t", digit, 0));
	EXPECT_EQ(6, emstar_mqtt_get_dropped(self->mqtt.ref));
	EXPECT_TRUE(rig_logged(RIG, "dropping MQTT messages"));
	EXPECT_EQ(-ENOTCONN, publish(&self->mqtt, "t", "now", EMSTAR_MQTT_NO_HOLD));

	rig_start_broker(RIG, NULL);
	ASSERT_SOON(self->a.messages == 4);
	EXPECT_STREQ("6 7 8 9 ", self->a.text);
	EXPECT_EQ(6, emstar_mqtt_get_dropped(self->mqtt.ref));
}

TEST_F(mqtt, a_message_with_a_continuation_is_never_dropped)
{
	struct emstar_mqtt_publish_opts opts = *EMSTAR_OPTS(mqtt_publish, .topic = "t", .data = RIG,
							    .len = 40,
							    .cont = witness_cont(&self->a));

	ASSERT_EQ(0, rig_connect(RIG, &self->mqtt, (struct emstar_mqtt_opts){ .max_bytes = 100 }));
	ASSERT_EQ(0, emstar_mqtt_publish(self->mqtt.ref, &opts));
	opts.deadline = emstar_now() + EMSTAR_MS(500);
	ASSERT_EQ(0, emstar_mqtt_publish(self->mqtt.ref, &opts));
	opts.deadline = 0;
	EXPECT_EQ(-EAGAIN, emstar_mqtt_publish(self->mqtt.ref, &opts));
	ASSERT_SOON(self->a.results);
	EXPECT_EQ(-ETIME, self->a.error);
	emstar_event_destroy(self->mqtt.ref);
	EXPECT_EQ(2, self->a.results);
	EXPECT_EQ(-ECANCELED, self->a.error);
	EXPECT_EQ(0, self->a.flags);
}

TEST_F(mqtt, what_the_broker_had_not_acknowledged_goes_again)
{
	rig_start_broker(RIG, NULL);
	ASSERT_EQ(0, rig_connect(RIG, &self->mqtt, DEFAULTS));
	ASSERT_EQ(0, rig_subscribe(RIG, &self->mqtt, &self->a, "t"));
	ASSERT_SOON(self->a.ups);
	rig_freeze_broker(RIG);
	publish(&self->mqtt, "t", "1", 0);
	publish(&self->mqtt, "t", "once", EMSTAR_MQTT_NO_RESEND);
	publish(&self->mqtt, "t", "2", 0);
	while (emstar_loop_run_once(RIG->loop, 0) > 0)
		;
	rig_stop_broker(RIG, SIGKILL);
	rig_start_broker(RIG, NULL);
	ASSERT_SOON(self->a.messages == 2);
	EXPECT_STREQ("1 2 ", self->a.text);
	EXPECT_EQ(1, emstar_mqtt_get_dropped(self->mqtt.ref));
}

TEST_F(mqtt, oversized_and_malformed_messages_are_logged_and_dropped)
{
	static const char *const properties[] = { "timeout-ms", "soon", NULL };

	rig_start_broker(RIG, NULL);
	ASSERT_EQ(0, rig_connect(RIG, &self->mqtt, (struct emstar_mqtt_opts){ .max_size = 4 }));
	ASSERT_EQ(0, rig_connect(RIG, &self->other, DEFAULTS));
	ASSERT_EQ(0, rig_subscribe(RIG, &self->mqtt, &self->a, "#"));
	ASSERT_SOON(self->a.ups);
	EXPECT_EQ(-EMSGSIZE, publish(&self->mqtt, "t", "12345", 0));
	publish(&self->other, "%s%n", "12345", 0);
	emstar_mqtt_publish(self->other.ref,
			    EMSTAR_OPTS(mqtt_publish, .topic = "t", .properties = properties));
	publish(&self->other, "t", "1234", 0);
	ASSERT_SOON(self->a.messages);
	EXPECT_STREQ("1234 ", self->a.text);
	EXPECT_TRUE(rig_logged(RIG, "5 bytes on %s%n: it is too long"));
	EXPECT_TRUE(rig_logged(RIG, "its timeout-ms is not"));
	EXPECT_EQ(2, emstar_mqtt_get_dropped_incoming(self->mqtt.ref));
	EXPECT_EQ(0, self->mqtt.losses);
}

TEST_F(mqtt, the_broker_keeps_back_what_is_much_too_long)
{
	rig_start_broker(RIG, NULL);
	ASSERT_EQ(0, rig_connect(RIG, &self->mqtt, (struct emstar_mqtt_opts){ .max_size = 4 }));
	ASSERT_EQ(0, rig_connect(RIG, &self->other, DEFAULTS));
	ASSERT_EQ(0, rig_subscribe(RIG, &self->mqtt, &self->a, "t"));
	ASSERT_SOON(self->a.ups);
	publish_zeroes(&self->other, "t", 200000, EMSTAR_MQTT_NO_ACK, NULL);
	publish(&self->other, "t", "end", 0);
	ASSERT_SOON(self->a.messages);
	EXPECT_EQ(0, emstar_mqtt_get_dropped_incoming(self->mqtt.ref));
}

TEST_F(mqtt, a_long_message_fills_the_socket_and_arrives)
{
	const size_t size = 16 << 20;
	char *payload = calloc(1, size);

	rig_start_broker(RIG, NULL);
	EXPECT_EQ(0, rig_connect(RIG, &self->mqtt, (struct emstar_mqtt_opts){ .max_size = size }));
	EXPECT_EQ(0, rig_subscribe(RIG, &self->mqtt, &self->a, "t"));
	EXPECT_EQ(0,
		  emstar_mqtt_publish(self->mqtt.ref, EMSTAR_OPTS(mqtt_publish, .topic = "t",
								  .data = payload, .len = size)));
	free(payload);
	ASSERT_SOON(self->a.messages);
}

TEST_F(mqtt, bad_topics_are_refused_before_the_broker_sees_them)
{
	ASSERT_EQ(0, rig_connect(RIG, &self->mqtt, DEFAULTS));
	EXPECT_EQ(-EINVAL, publish(&self->mqtt, "a/#", "", 0));
	EXPECT_EQ(-EINVAL, publish(&self->mqtt, "", "", 0));
	EXPECT_EQ(-EINVAL, publish(&self->mqtt, "\xff", "", 0));
	EXPECT_EQ(-EINVAL, rig_subscribe(RIG, &self->mqtt, &self->a, "a/#/b"));
	EXPECT_EQ(-EINVAL, rig_subscribe(RIG, &self->mqtt, &self->a, "$share/group"));
	EXPECT_EQ(-ENOENT, publish(&self->other, "t", "", 0));
}

static int destroy_connection(struct emstar_event *event, const struct emstar_mqtt_msg *msg,
			      void *data)
{
	struct witness *mqtt = data;

	emstar_event_destroy(mqtt->ref);
	return witness_message(event, msg, mqtt);
}

TEST_F(mqtt, a_handler_may_destroy_the_connection)
{
	rig_start_broker(RIG, NULL);
	ASSERT_EQ(0, rig_connect(RIG, &self->mqtt, DEFAULTS));
	ASSERT_EQ(0, emstar_mqtt_subscription_add(
			     RIG->loop,
			     EMSTAR_OPTS(mqtt_subscription, .mqtt = self->mqtt.ref, .filter = "t",
					 .handler = destroy_connection, .data = &self->mqtt),
			     &self->a.ref));
	for (int i = 0; i < 100; i++)
		publish(&self->mqtt, "t", "x", 0);
	ASSERT_SOON(!self->mqtt.ref);
	EXPECT_EQ(NULL, self->a.ref);
	EXPECT_EQ(0, emstar_loop_run_once(RIG->loop, 0));
	EXPECT_STREQ("x ", self->mqtt.text);
}

TEST_F(mqtt, last_messages_go_out_though_a_caller_outlives_the_connection)
{
	static const struct emstar_event_kind owner = { .size = sizeof(owner), .name = "owner" };
	struct emstar_event *parent = NULL;

	rig_start_broker(RIG, NULL);
	ASSERT_EQ(0, rig_connect(RIG, &self->mqtt, DEFAULTS));
	ASSERT_EQ(0, rig_connect(RIG, &self->other, DEFAULTS));
	ASSERT_EQ(0, rig_subscribe(RIG, &self->mqtt, &self->a, "t"));
	ASSERT_EQ(0,
		  emstar_composite_add(RIG->loop, EMSTAR_OPTS(composite, .kind = &owner), &parent));
	ASSERT_EQ(0, emstar_mqtt_caller_add(RIG->loop,
					    EMSTAR_OPTS(mqtt_caller, .event.parent = parent,
							.mqtt = self->other.ref),
					    NULL));
	ASSERT_EQ(0, rig_subscribe(RIG, &self->other, &self->b, "last"));
	ASSERT_SOON(self->a.ups && self->b.ups);
	for (int i = 0; i < 100; i++)
		publish(&self->other, "t", "x", 0);
	emstar_event_destroy(self->other.ref);
	EXPECT_TRUE(run_until(RIG, self->a.messages == 100));
	emstar_event_destroy(parent);
}

TEST_F(mqtt, an_escaped_name_is_one_level_and_comes_back)
{
	static const char *const aliases[] = { "%2b", "%41", "+", "%", "%2", "$x", "\xff" };
	struct emstar_buf *topic, *name;
	char all[256];

	for (int i = 0; i < 256; i++)
		all[i] = (char)i;
	ASSERT_EQ(0, emstar_buf_new(0, &topic) ?: emstar_buf_new(0, &name));
	emstar_mqtt_escape(topic, "$a/+#%\xc3\xa9\xc3$", 10);
	EXPECT_STREQ("%24a%2F%2B%23%25\xc3\xa9%C3$", emstar_buf_data(topic));
	for (size_t i = 0; i < sizeof(aliases) / sizeof(*aliases); i++)
		EXPECT_EQ(-EBADMSG, emstar_mqtt_unescape(name, aliases[i], strlen(aliases[i])));

	emstar_buf_reset(topic);
	emstar_mqtt_escape(topic, all, sizeof(all));
	EXPECT_EQ(0, emstar_mqtt_unescape(name, emstar_buf_data(topic), emstar_buf_len(topic)));
	EXPECT_EQ(sizeof(all), emstar_buf_len(name));
	EXPECT_EQ(0, memcmp(all, emstar_buf_data(name), sizeof(all)));

	rig_start_broker(RIG, NULL);
	EXPECT_EQ(0, rig_connect(RIG, &self->mqtt, DEFAULTS));
	EXPECT_EQ(0, rig_subscribe(RIG, &self->mqtt, &self->a, "+"));
	EXPECT_EQ(0, publish(&self->mqtt, emstar_buf_data(topic), "x", 0));
	emstar_buf_free(topic);
	emstar_buf_free(name);
	ASSERT_SOON(self->a.messages);
}

TEST_HARNESS_MAIN
