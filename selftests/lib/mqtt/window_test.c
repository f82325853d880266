// SPDX-License-Identifier: MIT
/* The order in which messages are sent and concluded, and how they meet TCP. */
#include <linux/tcp.h>
#include <netinet/in.h>

#include "entries.h"
#include "fixture.h"

static int next_message, next_result, disorders;

static int check_message_order(struct emstar_event *event, const struct emstar_mqtt_msg *msg,
			       void *data)
{
	disorders += strtol(msg->data, NULL, 10) != next_message++;
	return EMSTAR_RENEW;
}

static void check_result_order(struct emstar_label me, struct emstar_label you,
			       const struct emstar_result *result, void *data)
{
	disorders += result->error || (int)me.value != next_result;
	next_result += 2;
}

TEST_F(mqtt, no_message_overtakes_one_that_waits_for_the_window)
{
	rig_start_broker(RIG, NULL);
	ASSERT_EQ(0, rig_connect(RIG, &self->mqtt, DEFAULTS));
	ASSERT_EQ(0, emstar_mqtt_subscription_add(RIG->loop,
						  EMSTAR_OPTS(mqtt_subscription,
							      .mqtt = self->mqtt.ref, .filter = "t",
							      .handler = check_message_order),
						  NULL));
	for (int i = 0; i < 400; i++) {
		struct emstar_cont cont = { i % 2 ? NULL : check_result_order, { i } };
		char text[16];

		ASSERT_EQ(0, emstar_mqtt_publish(
				     self->mqtt.ref,
				     EMSTAR_OPTS(mqtt_publish, .topic = "t", .data = text,
						 .len = sprintf(text, "%d", i), .cont = cont,
						 .flags = i % 2 ? EMSTAR_MQTT_NO_ACK : 0)));
	}
	ASSERT_SOON(next_message == 400 && next_result == 400);
	EXPECT_EQ(0, disorders);
}

TEST_F(mqtt, messages_without_acknowledgement_pass_a_full_window)
{
	rig_configure_broker(RIG, "max_inflight_messages 5");
	rig_start_broker(RIG, NULL);
	ASSERT_EQ(0, rig_connect(RIG, &self->mqtt, DEFAULTS));
	EXPECT_EQ(20, emstar_mqtt_get_limits(self->mqtt.ref)->max_unacknowledged);
	ASSERT_SOON(self->mqtt.ups);
	EXPECT_EQ(5, emstar_mqtt_get_limits(self->mqtt.ref)->max_unacknowledged);
	rig_freeze_broker(RIG);
	for (int i = 0; i < 5; i++)
		publish_zeroes(&self->mqtt, "t", 1, 0, &self->a);
	for (int i = 0; i < 1000; i++)
		publish_zeroes(&self->mqtt, "t", 1, EMSTAR_MQTT_NO_ACK, &self->b);
	ASSERT_SOON(self->b.results == 1000);
	EXPECT_EQ(0, self->b.error);
	EXPECT_EQ(0, self->a.results);
}

TEST_F(mqtt, a_broker_with_no_window_gets_the_widest)
{
	rig_configure_broker(RIG, "max_inflight_messages 0");
	rig_start_broker(RIG, NULL);
	ASSERT_EQ(0, rig_connect(RIG, &self->mqtt, DEFAULTS));
	ASSERT_EQ(0, rig_subscribe(RIG, &self->mqtt, &self->a, "t"));
	for (int i = 0; i < 64; i++)
		publish(&self->mqtt, "t", "", 0);
	publish(&self->mqtt, "t", "end", EMSTAR_MQTT_NO_ACK);
	ASSERT_SOON(self->a.messages == 65);
	EXPECT_STREQ("end ", self->a.text + 64);
	EXPECT_EQ(64, emstar_mqtt_get_limits(self->mqtt.ref)->max_unacknowledged);
	EXPECT_EQ(NULL, emstar_mqtt_get_limits(self->a.ref));
}

TEST_F(mqtt, a_message_can_need_a_subscriber)
{
	rig_start_broker(RIG, NULL);
	ASSERT_EQ(0, rig_connect(RIG, &self->mqtt, DEFAULTS));
	publish_zeroes(&self->mqtt, "t", 1, EMSTAR_MQTT_NEED_SUBSCRIBER | EMSTAR_MQTT_RETAIN,
		       &self->b);
	ASSERT_SOON(self->b.results);
	EXPECT_EQ(-ENXIO, self->b.error);
	ASSERT_EQ(0, rig_subscribe(RIG, &self->mqtt, &self->a, "t"));
	publish_zeroes(&self->mqtt, "t", 1, EMSTAR_MQTT_NEED_SUBSCRIBER, &self->b);
	ASSERT_SOON(self->b.results == 2 && self->a.messages == 2);
	EXPECT_EQ(0, self->b.error);
}

static unsigned int count_segments(void)
{
	struct tcp_info info = {};
	socklen_t len = sizeof(info);

	getsockopt(find_socket(RIG_PORT), IPPROTO_TCP, TCP_INFO, &info, &len);
	return info.tcpi_data_segs_out;
}

TEST_F(mqtt, the_packets_of_a_round_share_segments)
{
	unsigned int before;

	rig_start_broker(RIG, NULL);
	ASSERT_EQ(0, rig_connect(RIG, &self->mqtt, DEFAULTS));
	ASSERT_SOON(self->mqtt.ups);
	before = count_segments();
	for (int i = 0; i < 60; i++)
		publish_zeroes(&self->mqtt, "t", 1, EMSTAR_MQTT_NO_ACK, &self->a);
	ASSERT_SOON(self->a.results == 60);
	EXPECT_LT(before, count_segments());
	EXPECT_GE(before + 3, count_segments());
}

/* Linux starts to delay its ACKs once data goes back and forth. */
TEST_F(mqtt, tcp_does_not_delay_its_acks)
{
	socklen_t len = sizeof(int);
	int is_quick = false;

	rig_start_broker(RIG, NULL);
	ASSERT_EQ(0, rig_connect(RIG, &self->mqtt, DEFAULTS));
	ASSERT_EQ(0, rig_subscribe(RIG, &self->mqtt, &self->a, "t"));
	for (int i = 1; i <= 20; i++) {
		publish(&self->mqtt, "t", "", 0);
		ASSERT_SOON(self->a.messages == i);
	}
	getsockopt(find_socket(RIG_PORT), IPPROTO_TCP, TCP_QUICKACK, &is_quick, &len);
	EXPECT_TRUE(is_quick);
}

TEST_F(mqtt, tcp_does_not_back_off_at_the_first_losses)
{
	socklen_t len = sizeof(int);
	int is_linear = false;

	rig_start_broker(RIG, NULL);
	ASSERT_EQ(0, rig_connect(RIG, &self->mqtt, DEFAULTS));
	ASSERT_SOON(self->mqtt.ups);
	getsockopt(find_socket(RIG_PORT), IPPROTO_TCP, TCP_THIN_LINEAR_TIMEOUTS, &is_linear, &len);
	EXPECT_TRUE(is_linear);
}

/* The broker echoes each message to its sender, who has closed the connection by then. */
TEST_F(mqtt, last_messages_arrive_though_the_broker_still_sends)
{
	int fds;

	rig_start_broker(RIG, NULL);
	ASSERT_EQ(0, rig_connect(RIG, &self->mqtt, DEFAULTS));
	ASSERT_EQ(0, rig_subscribe(RIG, &self->mqtt, &self->a, "t"));
	ASSERT_SOON(self->a.ups);
	fds = count_entries("/proc/self/fd");
	ASSERT_EQ(0, rig_connect(RIG, &self->other, DEFAULTS));
	ASSERT_EQ(0, rig_subscribe(RIG, &self->other, &self->b, "t"));
	ASSERT_SOON(self->b.ups);
	rig_freeze_broker(RIG);
	for (int i = 0; i < 100; i++)
		publish(&self->other, "t", "x", 0);
	emstar_event_destroy(self->other.ref);
	kill(RIG->broker, SIGCONT);
	ASSERT_SOON(self->a.messages == 100);
	rig_start_ticks(RIG, &self->b);
	ASSERT_SOON(count_entries("/proc/self/fd") == fds);
}

TEST_HARNESS_MAIN
