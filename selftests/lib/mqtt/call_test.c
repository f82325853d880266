// SPDX-License-Identifier: MIT
/* Callers, services and the task board's adapter. */
#include "fixture.h"

#define ANSWERED (EMSTAR_RESULT_DELIVERED | EMSTAR_RESULT_ANSWERED)

static struct witness service, caller;
static struct emstar_label deferred;
static int64_t time_left;

static int on_request(struct emstar_event *event, const struct emstar_mqtt_msg *msg,
		      struct emstar_label label, struct emstar_buf *reply, void *data)
{
	witness_message(event, msg, data);
	time_left = msg->deadline - emstar_now();
	deferred = label;
	if (!strcmp(msg->data, "later"))
		return EMSTAR_DEFER;
	emstar_buf_printf(reply, "%s#%d", (const char *)msg->data, service.messages);
	return strcmp(msg->data, "bad") ? 0 : -ERANGE;
}

static int serve(struct rig *rig, struct witness *mqtt, const char *filter)
{
	return emstar_mqtt_service_add(rig->loop,
				       EMSTAR_OPTS(mqtt_service, .mqtt = mqtt->ref,
						   .filter = filter, .handler = on_request,
						   .report = witness_report, .data = &service,
						   .capacity = 2),
				       &service.ref);
}

/* The caller is on @mqtt. */
static int connect_both(struct rig *rig, struct witness *mqtt, struct witness *other)
{
	rig_start_broker(rig, NULL);
	if (rig_connect(rig, mqtt, DEFAULTS) || rig_connect(rig, other, DEFAULTS))
		return -1;
	return emstar_mqtt_caller_add(rig->loop, EMSTAR_OPTS(mqtt_caller, .mqtt = mqtt->ref),
				      &caller.ref);
}

static int start_call(const char *topic, const char *text, int64_t timeout, struct witness *result)
{
	*result = (struct witness){};
	return emstar_mqtt_call(caller.ref, topic, text, strlen(text), timeout,
				witness_cont(result), NULL);
}

static int call(struct rig *rig, const char *topic, const char *text, struct witness *result)
{
	if (start_call(topic, text, PATIENCE, result) || !run_until(rig, result->results))
		return 1;
	return result->error;
}

static int send_raw(struct witness *mqtt, const char *text, const char *response_topic,
		    const char *id)
{
	return emstar_mqtt_publish(
		mqtt->ref, EMSTAR_OPTS(mqtt_publish, .topic = "ask", .data = text,
				       .len = strlen(text), .response_topic = response_topic,
				       .correlation = id, .correlation_len = strlen(id)));
}

static void note_property(struct emstar_label me, struct emstar_label you,
			  const struct emstar_result *result, void *seen)
{
	const struct emstar_mqtt_msg *reply = emstar_mqtt_caller_get_reply(caller.ref);

	sprintf(seen, "%d %s", result->error,
		reply ? emstar_mqtt_get_property(reply, "colour") : "none");
}

TEST_F(mqtt, a_reply_can_have_properties_of_its_own)
{
	struct emstar_result failure = { -ERANGE };
	char seen[32] = "";
	struct emstar_cont cont = { .fn = note_property, .data = seen };
	const char *many[19] = {};

	for (int i = 0; i < 18; i++)
		many[i] = i % 2 ? "red" : "colour";
	ASSERT_EQ(0, connect_both(RIG, &self->mqtt, &self->other));
	ASSERT_EQ(0, serve(RIG, &self->other, "ask"));
	ASSERT_EQ(0, emstar_mqtt_call(caller.ref, "ask", "later", 5, PATIENCE, cont, NULL));
	ASSERT_TRUE(run_until(RIG, service.messages));
	EXPECT_EQ(-E2BIG, emstar_mqtt_relay_with(service.ref, deferred, &failure, many));
	EXPECT_EQ(-EINVAL, emstar_mqtt_relay_with(service.ref, deferred, &failure, many + 3));
	ASSERT_EQ(0, emstar_mqtt_relay_with(service.ref, deferred, &failure, many + 2));
	ASSERT_TRUE(run_until(RIG, *seen));
	EXPECT_STREQ("-34 red", seen);
	EXPECT_EQ(NULL, emstar_mqtt_caller_get_reply(caller.ref));
}

TEST_F(mqtt, a_reply_an_errno_and_a_deadline_cross)
{
	ASSERT_EQ(0, connect_both(RIG, &self->mqtt, &self->other));
	ASSERT_EQ(0, serve(RIG, &self->other, "ask"));
	EXPECT_EQ(0, call(RIG, "ask", "good", &self->a));
	EXPECT_STREQ("good#1 ", self->a.text);
	EXPECT_LT(0, time_left);
	EXPECT_GE(PATIENCE, time_left);
	EXPECT_EQ(-ERANGE, call(RIG, "ask", "bad", &self->a));
	EXPECT_STREQ("bad#2 ", self->a.text);
	EXPECT_EQ(ANSWERED, self->a.flags);
}

TEST_F(mqtt, a_call_waits_for_a_service_or_is_known_not_to_have_run)
{
	ASSERT_EQ(0, connect_both(RIG, &self->mqtt, &self->other));
	ASSERT_EQ(0, start_call("ask", "patient", PATIENCE, &self->b));
	/* A deadline that falls while the broker has yet to answer leaves the outcome open. */
	for (int i = 0; i < 20 && self->a.error != -ETIME; i++) {
		ASSERT_EQ(0, start_call("ask", "hasty", EMSTAR_MS(400), &self->a));
		ASSERT_SOON(self->a.results);
	}
	EXPECT_EQ(-ETIME, self->a.error);
	EXPECT_EQ(0, self->a.flags);
	ASSERT_EQ(0, serve(RIG, &self->other, "ask"));
	ASSERT_SOON(self->b.results);
	EXPECT_STREQ("patient#1 ", self->b.text);
}

TEST_F(mqtt, a_caller_tells_its_reply_topic)
{
	ASSERT_EQ(0, connect_both(RIG, &self->mqtt, &self->other));
	ASSERT_EQ(0, serve(RIG, &self->other, "ask"));
	ASSERT_EQ(0, rig_subscribe(RIG, &self->other, &self->b,
				   emstar_mqtt_caller_get_topic(caller.ref)));
	EXPECT_EQ(0, call(RIG, "ask", "good", &self->a));
	ASSERT_SOON(self->b.messages);
	EXPECT_STREQ("good#1 ", self->b.text);
	EXPECT_EQ(NULL, emstar_mqtt_caller_get_topic(self->mqtt.ref));
}

TEST_F(mqtt, a_cancelled_call_is_not_sent)
{
	struct emstar_label label;

	ASSERT_EQ(0, connect_both(RIG, &self->mqtt, &self->other));
	ASSERT_EQ(0, serve(RIG, &self->mqtt, "ask"));
	ASSERT_EQ(0, emstar_mqtt_call(caller.ref, "ask", "no", 2, PATIENCE, witness_cont(&self->b),
				      &label));
	EXPECT_EQ(0, emstar_mqtt_cancel(caller.ref, label));
	EXPECT_EQ(-EALREADY, emstar_mqtt_cancel(caller.ref, label));
	EXPECT_EQ(0, call(RIG, "ask", "yes", &self->a));
	EXPECT_STREQ("yes ", service.text);
	EXPECT_EQ(1, self->b.results);
	EXPECT_EQ(-ECANCELED, self->b.error);
	EXPECT_EQ(-ESTALE, emstar_mqtt_cancel(caller.ref, label));
}

TEST_F(mqtt, a_reply_outlasts_a_restart_of_the_broker)
{
	ASSERT_EQ(0, connect_both(RIG, &self->mqtt, &self->other));
	ASSERT_EQ(0, serve(RIG, &self->other, "ask"));
	ASSERT_EQ(0, start_call("ask", "later", PATIENCE, &self->a));
	ASSERT_SOON(service.messages);
	rig_stop_broker(RIG, SIGKILL);
	ASSERT_SOON(self->mqtt.losses && self->other.losses);
	EXPECT_EQ(0, emstar_mqtt_reply(service.ref, deferred, 0, "done", 4));
	EXPECT_EQ(-ESTALE, emstar_mqtt_reply(service.ref, deferred, 0, "again", 5));

	/* The service is back first, when no one listens for the reply. */
	emstar_event_pause(self->mqtt.ref);
	rig_start_broker(RIG, NULL);
	ASSERT_SOON(service.ups == 2);
	emstar_event_resume(self->mqtt.ref);
	ASSERT_SOON(self->a.results);
	EXPECT_STREQ("done ", self->a.text);
	EXPECT_EQ(1, service.messages);
}

TEST_F(mqtt, a_full_service_refuses_and_one_that_ends_says_so)
{
	struct witness third;

	ASSERT_EQ(0, connect_both(RIG, &self->mqtt, &self->other));
	ASSERT_EQ(0, serve(RIG, &self->other, "ask"));
	ASSERT_SOON(service.ups);
	ASSERT_EQ(0, start_call("ask", "later", PATIENCE, &self->a));
	ASSERT_EQ(0, start_call("ask", "later", PATIENCE, &self->b));
	EXPECT_EQ(-EAGAIN, call(RIG, "ask", "later", &third));
	EXPECT_EQ(0, third.flags);
	emstar_event_destroy(service.ref);
	ASSERT_SOON(self->a.results && self->b.results);
	EXPECT_EQ(-ECONNRESET, self->a.error);
	EXPECT_EQ(EMSTAR_RESULT_DELIVERED, self->a.flags);
}

TEST_F(mqtt, a_retained_request_is_not_run)
{
	ASSERT_EQ(0, connect_both(RIG, &self->mqtt, &self->other));
	ASSERT_EQ(0, rig_subscribe(RIG, &self->mqtt, &self->b, "ask"));
	publish(&self->mqtt, "ask", "before", EMSTAR_MQTT_RETAIN);
	ASSERT_SOON(self->b.messages);
	ASSERT_EQ(0, serve(RIG, &self->other, "ask"));
	ASSERT_SOON(rig_logged(RIG, "dropped a request on ask: it is retained"));
	publish(&self->mqtt, "ask", "after", EMSTAR_MQTT_RETAIN);
	EXPECT_EQ(0, call(RIG, "ask", "live", &self->a));
	EXPECT_STREQ("live ", service.text);
}

TEST_F(mqtt, a_repeated_id_runs_once)
{
	ASSERT_EQ(0, connect_both(RIG, &self->mqtt, &self->other));
	ASSERT_EQ(0, serve(RIG, &self->other, "ask"));
	ASSERT_EQ(0, rig_subscribe(RIG, &self->mqtt, &self->a, "back/+"));
	ASSERT_SOON(service.ups);
	send_raw(&self->mqtt, "a", "back/1", "id");
	send_raw(&self->mqtt, "a", "back/1", "id");
	send_raw(&self->mqtt, "later", "back/1", "slow");
	send_raw(&self->mqtt, "later", "back/1", "slow");
	/* Another caller's ids are its own. */
	send_raw(&self->mqtt, "b", "back/2", "id");
	ASSERT_SOON(self->a.messages == 3);
	EXPECT_STREQ("a later b ", service.text);
	EXPECT_STREQ("a#1 a#1 b#3 ", self->a.text);
}

TEST_F(mqtt, a_reply_cannot_be_aimed_at_a_device)
{
	ASSERT_EQ(0, connect_both(RIG, &self->mqtt, &self->other));
	ASSERT_EQ(0, serve(RIG, &self->other, "ask"));
	ASSERT_SOON(service.ups);
	send_raw(&self->mqtt, "a", "emstar-call/car/brake", "id");
	EXPECT_EQ(0, call(RIG, "ask", "b", &self->a));
	EXPECT_STREQ("b ", service.text);
	EXPECT_TRUE(rig_logged(RIG, "its response topic is not allowed"));
}

static int reply_badly_first(struct emstar_event *event, const struct emstar_mqtt_msg *msg,
			     void *mqtt)
{
	struct emstar_mqtt_publish_opts reply =
		*EMSTAR_OPTS(mqtt_publish, .topic = msg->response_topic, .data = "wrong", .len = 5);

	emstar_mqtt_publish(mqtt, &reply);
	reply.correlation = "0123456789abcdef";
	reply.correlation_len = 16;
	emstar_mqtt_publish(mqtt, &reply);
	reply.correlation = msg->correlation;
	reply.correlation_len = msg->correlation_len;
	reply.data = "right";
	emstar_mqtt_publish(mqtt, &reply);
	reply.data = "twice";
	return emstar_mqtt_publish(mqtt, &reply);
}

TEST_F(mqtt, a_reply_with_an_unknown_id_is_ignored)
{
	ASSERT_EQ(0, connect_both(RIG, &self->mqtt, &self->other));
	ASSERT_EQ(0,
		  emstar_mqtt_subscription_add(
			  RIG->loop,
			  EMSTAR_OPTS(mqtt_subscription, .mqtt = self->other.ref, .filter = "ask",
				      .handler = reply_badly_first, .data = self->other.ref),
			  NULL));
	EXPECT_EQ(0, call(RIG, "ask", "", &self->a));
	EXPECT_EQ(0, call(RIG, "ask", "", &self->b));
	EXPECT_STREQ("right ", self->a.text);
	EXPECT_STREQ("right ", self->b.text);
}

static int consult(struct emstar_task *task, struct emstar_buf *reply, void *arg)
{
	size_t len;
	const void *request = emstar_task_get_request(task, &len);
	struct emstar_result result;
	int err = emstar_task_tell(task, "hello", 5, PATIENCE, EMSTAR_CONT_NIL) ?:
			  emstar_task_ask(task, request, len, PATIENCE, &result);

	return err ?: emstar_buf_append(reply, result.data, result.len);
}

TEST_F(mqtt, tasks_are_started_and_talk_to_their_controller)
{
	static struct witness last;
	struct emstar_board *board;

	ASSERT_EQ(0, connect_both(RIG, &self->mqtt, &self->other));
	ASSERT_EQ(0, serve(RIG, &self->mqtt, "emstar-controller/a%2B"));
	ASSERT_EQ(0, emstar_board_new(EMSTAR_OPTS(board, .secondaries = 1), &board));
	ASSERT_EQ(0, emstar_board_register(board,
					   EMSTAR_OPTS(function, .name = "x/#", .fn = consult)));
	ASSERT_EQ(0, emstar_board_start(board));
	ASSERT_EQ(0, emstar_mqtt_remote_add(RIG->loop,
					    EMSTAR_OPTS(mqtt_remote, .mqtt = self->other.ref,
							.board = board, .pool = "a+"),
					    &self->b.ref));
	EXPECT_EQ(0, call(RIG, "emstar-task/a%2B/x%2F%23", "why", &self->a));
	EXPECT_STREQ("why#2 ", self->a.text);
	EXPECT_STREQ("hello why ", service.text);
	EXPECT_EQ(-ERANGE, call(RIG, "emstar-task/a%2B/x%2F%23", "bad", &self->a));
	EXPECT_EQ(-ENOSYS, call(RIG, "emstar-task/a%2B/system", "", &self->a));
	EXPECT_EQ(0, self->a.flags);

	/* A worker that stops in good order says what became of its tasks. */
	ASSERT_EQ(0, start_call("emstar-task/a%2B/x%2F%23", "later", PATIENCE, &self->a));
	ASSERT_SOON(strstr(service.text, "later"));
	/* Its last words are sure to get out only if it has read all that the broker has for it. */
	ASSERT_EQ(0, rig_subscribe(RIG, &self->other, &last, "last"));
	ASSERT_EQ(0, publish(&self->mqtt, "last", "", 0));
	ASSERT_SOON(last.messages);
	emstar_event_destroy(self->other.ref);
	EXPECT_EQ(NULL, self->b.ref);
	emstar_board_free(board);
	ASSERT_SOON(self->a.results);
	EXPECT_EQ(-ECANCELED, self->a.error);
	EXPECT_EQ(EMSTAR_RESULT_DELIVERED, self->a.flags);
}

TEST_HARNESS_MAIN
