// SPDX-License-Identifier: MIT
/* MQTT, with each allocation failing in turn. Those of libmosquitto are its own affair. */
#include "fixture.h"
#include "shortage.h"

struct setting {
	struct rig *rig;
	const char *backend;
};

static int echo(struct emstar_event *event, const struct emstar_mqtt_msg *msg,
		struct emstar_label label, struct emstar_buf *reply, void *data)
{
	witness_message(event, msg, data);
	emstar_buf_puts(reply, long_text());
	return 0;
}

static void open_connection(struct rig *rig, struct witness *mqtt)
{
	RETRY(rig_connect(rig, mqtt,
			  (struct emstar_mqtt_opts){ .client_id = "short",
						     .user = "tester",
						     .password_file = rig_path(rig, "secret"),
						     .will_topic = "will",
						     .will = "gone",
						     .will_len = 4 }));
	RUN_TO(rig->loop, mqtt->ups);
}

static void send_a_message(const void *arg)
{
	const struct setting *setting = arg;
	struct witness mqtt = {}, subscription = {};
	struct rig rig = *setting->rig;

	rig.loop = new_loop(setting->backend, 0);
	open_connection(&rig, &mqtt);
	RETRY(rig_subscribe(&rig, &mqtt, &subscription, "news"));
	RUN_TO(rig.loop, subscription.ups);
	RETRY(publish(&mqtt, "news", "once", 0));
	RUN_TO(rig.loop, subscription.messages || trial_logged("dropping received"));
	REQUIRE(subscription.messages + emstar_mqtt_get_dropped_incoming(mqtt.ref) == 1);
	REQUIRE(!subscription.messages || !strcmp(subscription.text, "once "));
	emstar_loop_free(rig.loop);
}

/* A request that its service had no memory to note is logged, and its caller would time out. */
static void make_a_call(const void *arg)
{
	const struct setting *setting = arg;
	struct witness mqtt = {}, service = {}, result = {};
	struct emstar_event *caller = NULL;
	struct rig rig = *setting->rig;

	rig.loop = new_loop(setting->backend, 0);
	open_connection(&rig, &mqtt);
	RETRY(emstar_mqtt_service_add(rig.loop,
				      EMSTAR_OPTS(mqtt_service, .mqtt = mqtt.ref, .filter = "ask",
						  .handler = echo, .report = witness_report,
						  .data = &service),
				      NULL));
	RUN_TO(rig.loop, service.ups);
	RETRY(emstar_mqtt_caller_add(rig.loop, EMSTAR_OPTS(mqtt_caller, .mqtt = mqtt.ref),
				     &caller));
	RETRY(emstar_mqtt_call(caller, "ask", "once", 4, PATIENCE, witness_cont(&result), NULL));
	RUN_TO(rig.loop, result.results || trial_logged("dropped a request") ||
				 trial_logged("cannot reply") || trial_logged("dropping received"));

	REQUIRE(service.messages <= 1);
	if (result.results && !result.error)
		REQUIRE(!strncmp(result.text, long_text(), strlen(long_text())));
	else
		REQUIRE(allocator.failures);
	emstar_loop_free(rig.loop);
	REQUIRE(result.results <= 1);
}

static long try_with_a_broker(struct rig *rig, const char *backend, void (*scenario)(const void *))
{
	FILE *secret = fopen(rig_path(rig, "secret"), "w");

	REQUIRE(secret && fputs("any\n", secret) >= 0 && !fclose(secret));
	rig_start_broker(rig, NULL);
	return fail_each_allocation(scenario, &(struct setting){ rig, backend });
}

TEST_F(mqtt, a_message_is_refused_or_counted_or_arrives_once)
{
	ASSERT_LT(0, try_with_a_broker(RIG, variant->backend, send_a_message));
}

TEST_F(mqtt, a_call_runs_at_most_once_and_its_failure_is_told)
{
	ASSERT_LT(0, try_with_a_broker(RIG, variant->backend, make_a_call));
}

TEST_HARNESS_MAIN
