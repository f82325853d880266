// SPDX-License-Identifier: MIT
/* Brokers that are set up to accept less than MQTT allows. */
#include "fixture.h"

static struct emstar_event *caller;

/* The request is the length of the reply. */
static int reply_at_length(struct emstar_event *event, const struct emstar_mqtt_msg *msg,
			   struct emstar_label label, struct emstar_buf *reply, void *data)
{
	return emstar_buf_printf(reply, "%*s", (int)strtol(msg->data, NULL, 10), "");
}

/* The connection gets a caller, and a service on "ask". */
static bool start(struct rig *rig, struct witness *mqtt, const char *setting)
{
	rig_configure_broker(rig, setting);
	rig_start_broker(rig, NULL);
	return !rig_connect(rig, mqtt, DEFAULTS) &&
	       !emstar_mqtt_caller_add(rig->loop, EMSTAR_OPTS(mqtt_caller, .mqtt = mqtt->ref),
				       &caller) &&
	       !emstar_mqtt_service_add(rig->loop,
					EMSTAR_OPTS(mqtt_service, .mqtt = mqtt->ref,
						    .filter = "ask", .handler = reply_at_length),
					NULL);
}

static int call(struct rig *rig, const char *request, size_t len, struct witness *result)
{
	int err;

	*result = (struct witness){};
	err = emstar_mqtt_call(caller, "ask", request, len, PATIENCE, witness_cont(result), NULL);
	return err ?: run_until(rig, result->results) ? result->error : 1;
}

/* Around its payload, the packet has 3 bytes of header, 3 of topic, 2 of id and 1 of properties. */
TEST_F(mqtt, the_maximum_packet_size_is_met_to_the_byte)
{
	ASSERT_TRUE(start(RIG, &self->mqtt, "max_packet_size 1000"));
	ASSERT_EQ(0, publish_zeroes(&self->mqtt, "t", 992, 0, &self->a));
	ASSERT_SOON(self->a.results);
	EXPECT_EQ(-EMSGSIZE, self->a.error);
	EXPECT_EQ(1000, emstar_mqtt_get_limits(self->mqtt.ref)->max_packet);
	EXPECT_EQ(-EMSGSIZE, publish_zeroes(&self->mqtt, "t", 992, 0, NULL));
	EXPECT_EQ(-EMSGSIZE, publish_zeroes(&self->mqtt, "t", 994, EMSTAR_MQTT_NO_ACK, NULL));
	EXPECT_EQ(0, publish_zeroes(&self->mqtt, "t", 993, EMSTAR_MQTT_NO_ACK, NULL));
	EXPECT_EQ(0, publish_zeroes(&self->mqtt, "t", 991, 0, &self->a));
	ASSERT_SOON(self->a.results == 2);
	EXPECT_EQ(0, self->a.error);
	EXPECT_EQ(0, self->mqtt.losses);
}

/* 3 + 5 + 2 + 1 bytes as above; 48 + 19 for the reply's topic and id; 5 + 20 for the deadline. */
TEST_F(mqtt, a_call_over_the_maximum_packet_size_fails_with_emsgsize)
{
	static const char request[1000] = "1";

	ASSERT_TRUE(start(RIG, &self->mqtt, "max_packet_size 1000"));
	EXPECT_EQ(0, call(RIG, request, 1000 - 103, &self->a));
	EXPECT_EQ(-EMSGSIZE, call(RIG, request, 1000 - 102, &self->a));
	EXPECT_EQ(0, self->a.results);
	EXPECT_EQ(-EMSGSIZE, call(RIG, "1000", 4, &self->a));
	EXPECT_EQ(EMSTAR_RESULT_DELIVERED | EMSTAR_RESULT_ANSWERED, self->a.flags);
	EXPECT_EQ(0, self->mqtt.losses);
}

TEST_F(mqtt, a_filter_over_the_maximum_packet_size_is_refused)
{
	char filter[1000] = "";

	ASSERT_TRUE(start(RIG, &self->mqtt, "max_packet_size 1000"));
	ASSERT_EQ(0, rig_subscribe(RIG, &self->mqtt, &self->a, memset(filter, 'x', 989)));
	ASSERT_EQ(0, rig_subscribe(RIG, &self->mqtt, &self->b, memset(filter, 'x', 990)));
	ASSERT_SOON(self->a.ups && self->b.refusals);
	EXPECT_EQ(-EMSGSIZE, self->b.error);
	EXPECT_EQ(0, self->mqtt.losses);
}

/* The broker does not announce it, but answers "packet too large". libmosquitto may disconnect. */
TEST_F(mqtt, a_limit_on_payloads_gives_emsgsize)
{
	static const char request[101] = "1";

	ASSERT_TRUE(start(RIG, &self->mqtt, "message_size_limit 100"));
	EXPECT_EQ(-EMSGSIZE, call(RIG, request, 101, &self->a));
	EXPECT_EQ(self->mqtt.losses ? EMSTAR_RESULT_DELIVERED : 0, self->a.flags);
	EXPECT_EQ(-EMSGSIZE, call(RIG, "101", 3, &self->a));
	EXPECT_EQ(0, call(RIG, "100", 3, &self->a));
}

TEST_F(mqtt, with_only_qos_0_a_barrier_confirms_a_message)
{
	ASSERT_TRUE(start(RIG, &self->mqtt, "max_qos 0"));
	EXPECT_EQ(0, call(RIG, "1", 1, &self->a));
	rig_freeze_broker(RIG);
	for (int i = 0; i < 100; i++) {
		ASSERT_EQ(0, publish_zeroes(&self->mqtt, "t", 1, 0, &self->b));
		while (emstar_loop_run_once(RIG->loop, 0) > 0)
			;
	}
	EXPECT_EQ(0, self->b.results);
	kill(RIG->broker, SIGCONT);
	ASSERT_SOON(self->b.results == 100);
	EXPECT_EQ(0, self->b.error);
	EXPECT_EQ(0, self->mqtt.losses);
}

TEST_F(mqtt, with_only_qos_0_the_will_still_goes_out)
{
	ASSERT_TRUE(start(RIG, &self->mqtt, "max_qos 0"));
	ASSERT_EQ(0, rig_subscribe(RIG, &self->mqtt, &self->a, "t"));
	ASSERT_EQ(0,
		  rig_connect(RIG, &self->other, (struct emstar_mqtt_opts){ .will_topic = "t" }));
	ASSERT_SOON(self->a.ups && (self->other.ups || self->other.refusals));
	ASSERT_EQ(0, self->other.refusals);
	emstar_event_destroy(self->other.ref);
	ASSERT_SOON(self->a.messages);
}

TEST_F(mqtt, without_retained_messages_one_is_refused)
{
	struct emstar_mqtt_opts opts = { .will_topic = "t", .flags = EMSTAR_MQTT_RETAIN_WILL };

	ASSERT_TRUE(start(RIG, &self->mqtt, "retain_available false"));
	ASSERT_EQ(0, publish_zeroes(&self->mqtt, "t", 1, EMSTAR_MQTT_RETAIN, &self->a));
	ASSERT_SOON(self->a.results);
	EXPECT_EQ(-EOPNOTSUPP, self->a.error);
	EXPECT_TRUE(rig_logged(RIG, "refuses a message on t: it has no retained messages"));
	EXPECT_EQ(-EOPNOTSUPP, publish(&self->mqtt, "t", "", EMSTAR_MQTT_RETAIN));

	ASSERT_EQ(0, rig_connect(RIG, &self->other, opts));
	ASSERT_SOON(self->other.refusals);
	EXPECT_EQ(-EOPNOTSUPP, self->other.error);
}

TEST_HARNESS_MAIN
