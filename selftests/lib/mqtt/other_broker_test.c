// SPDX-License-Identifier: MIT
/* Brokers that answer as no mosquitto can be set up to. A proxy edits mosquitto's packets. */
#include "proxy_fixture.h"

/* The properties of a CONNACK follow two bytes and their length. */
static bool deny_wildcards_and_sharing(struct packet *packet)
{
	const unsigned char properties[] = { MQTT_PROP_WILDCARD_SUB_AVAILABLE, 0,
					     MQTT_PROP_SHARED_SUB_AVAILABLE, 0 };

	if (packet->type == CMD_CONNACK) {
		memcpy(packet->body + packet->len, properties, sizeof(properties));
		packet->body[2] += sizeof(properties);
		packet->len += sizeof(properties);
	}
	return true;
}

TEST_F(proxied, a_subscription_that_the_broker_cannot_have_is_refused)
{
	self->proxy.edit = deny_wildcards_and_sharing;
	ASSERT_EQ(0, connect_through(RIG, &self->proxy, &self->mqtt));
	ASSERT_EQ(0, emstar_mqtt_subscription_add(
			     RIG->loop,
			     EMSTAR_OPTS(mqtt_subscription, .mqtt = self->mqtt.ref,
					 .filter = "$share/group/t", .handler = witness_message),
			     NULL));
	ASSERT_EQ(0, rig_subscribe(RIG, &self->mqtt, &self->a, "t/+"));
	ASSERT_EQ(0, rig_subscribe(RIG, &self->mqtt, &self->b, "t"));
	ASSERT_SOON(self->b.ups);
	EXPECT_EQ(1, self->a.refusals);
	EXPECT_EQ(-EOPNOTSUPP, self->a.error);
	EXPECT_TRUE(rig_logged(RIG, "is refused: the broker has no shared subscriptions"));
}

static bool exceed_quota(struct packet *packet)
{
	if (packet->type == CMD_PUBACK) {
		packet->body[2] = MQTT_RC_QUOTA_EXCEEDED;
		packet->len = 3;
	}
	return true;
}

TEST_F(proxied, the_reason_for_a_refusal_is_logged)
{
	self->proxy.edit = exceed_quota;
	ASSERT_EQ(0, connect_through(RIG, &self->proxy, &self->mqtt));
	ASSERT_EQ(0, publish_zeroes(&self->mqtt, "t", 1, 0, &self->a));
	ASSERT_SOON(self->a.results);
	EXPECT_EQ(-EREMOTEIO, self->a.error);
	EXPECT_TRUE(rig_logged(RIG, "refuses a message on t: Quota exceeded"));
}

/* Every libmosquitto takes the id 0 as newer ones take the reason "packet too large". */
static bool spoil_even_pubacks(struct packet *packet)
{
	if (packet->type == CMD_PUBACK && packet->body[1] % 2 == 0)
		packet->body[1] = 0;
	return true;
}

TEST_F(proxied, a_protocol_error_is_blamed_only_on_the_longest_message_yet)
{
	self->proxy.edit = spoil_even_pubacks;
	ASSERT_EQ(0, connect_through(RIG, &self->proxy, &self->mqtt));
	ASSERT_EQ(0, publish_zeroes(&self->mqtt, "t", 10, 0, NULL));
	ASSERT_EQ(0, publish_zeroes(&self->mqtt, "t", 10, 0, &self->a));
	ASSERT_SOON(self->a.results);
	EXPECT_EQ(0, self->a.error);
	ASSERT_EQ(0, publish_zeroes(&self->mqtt, "t", 11, 0, &self->b));
	ASSERT_SOON(self->b.results);
	EXPECT_EQ(-EMSGSIZE, self->b.error);
	EXPECT_EQ(EMSTAR_RESULT_DELIVERED, self->b.flags);
	EXPECT_EQ(2, self->mqtt.losses);
}

/* The packet's id follows the topic, which is of one letter. */
static bool use_two_ids(struct packet *packet)
{
	if ((packet->type & 0xf0) == CMD_PUBLISH)
		packet->body[4] = 2 - packet->body[4] % 2;
	return true;
}

TEST_F(proxied, packet_ids_that_are_reused_do_not_pass_for_drops)
{
	self->proxy.edit = use_two_ids;
	ASSERT_EQ(0, connect_through(RIG, &self->proxy, &self->mqtt));
	ASSERT_EQ(0, rig_subscribe(RIG, &self->mqtt, &self->a, "t"));
	for (int i = 0; i < 10; i++)
		publish(&self->mqtt, "t", "", 0);
	ASSERT_SOON(self->a.messages == 10 || self->mqtt.losses);
	EXPECT_EQ(0, self->mqtt.losses);
}

static _Atomic int pubacks;

static bool hide_missing_subscribers(struct packet *packet)
{
	if (packet->type == CMD_PUBACK) {
		packet->len = 2;
		pubacks++;
	}
	return true;
}

static int count_request(struct emstar_event *event, const struct emstar_mqtt_msg *msg,
			 struct emstar_label label, struct emstar_buf *reply, void *witness)
{
	witness_message(event, msg, witness);
	return 0;
}

TEST_F(proxied, a_call_cannot_wait_if_the_broker_does_not_tell_of_subscribers)
{
	struct emstar_event *caller = NULL;

	self->proxy.edit = hide_missing_subscribers;
	ASSERT_EQ(0, connect_through(RIG, &self->proxy, &self->mqtt));
	ASSERT_EQ(0, emstar_mqtt_caller_add(
			     RIG->loop, EMSTAR_OPTS(mqtt_caller, .mqtt = self->mqtt.ref), &caller));
	ASSERT_SOON(self->mqtt.ups);
	ASSERT_EQ(0, emstar_mqtt_call(caller, "ask", "early", 5, EMSTAR_SEC(1),
				      witness_cont(&self->a), NULL));
	ASSERT_SOON(pubacks);
	ASSERT_EQ(0, emstar_mqtt_service_add(RIG->loop,
					     EMSTAR_OPTS(mqtt_service, .mqtt = self->mqtt.ref,
							 .filter = "ask", .handler = count_request,
							 .data = &self->b),
					     NULL));
	ASSERT_SOON(self->a.results);
	EXPECT_EQ(-ETIMEDOUT, self->a.error);
	EXPECT_EQ(EMSTAR_RESULT_DELIVERED, self->a.flags);
	ASSERT_EQ(0, emstar_mqtt_call(caller, "ask", "late", 4, PATIENCE, witness_cont(&self->a),
				      NULL));
	ASSERT_SOON(self->a.results == 2);
	EXPECT_EQ(0, self->a.error);
	EXPECT_STREQ("late ", self->b.text);
}

TEST_HARNESS_MAIN
