// SPDX-License-Identifier: MIT
/* Device events allocate nothing once they are running. */
#include "allocator.h"
#include "event_fixture.h"

/* A relay passes each request on to another server, and counts the answers in a status. */
static struct {
	struct emstar_event *status, *request, *caller, *stream, *follow;
	int answers, records;
	long warm; /* the allocations once it had warmed up */
} relay;

static void print(struct emstar_event *event, struct emstar_buf *buf, void *data)
{
	emstar_buf_printf(buf, "%d", relay.answers);
}

static int accept_write(struct emstar_event *event, const struct emstar_msg *msg, void *data)
{
	return EMSTAR_RENEW;
}

static void pass_back(struct emstar_label me, struct emstar_label you,
		      const struct emstar_result *result, void *data)
{
	RIG_CHECK(
		!emstar_request_reply(relay.request, me, result->error, result->data, result->len));
	RIG_CHECK(!emstar_stream_printf(relay.stream, "answered"));
	if (++relay.answers == 3)
		relay.warm = allocator.calls;
	emstar_status_notify(relay.status);
}

static int pass_on(struct emstar_event *event, const struct emstar_msg *msg,
		   struct emstar_buf *reply, void *data)
{
	const struct emstar_cont cont = { pass_back, msg->label };

	return emstar_call_send(relay.caller, msg->data, msg->len, PATIENCE, cont, NULL) ?:
		       EMSTAR_DEFER;
}

static int count_record(struct emstar_event *event, const struct emstar_record *record, void *data)
{
	relay.records++;
	return EMSTAR_RENEW;
}

static int add_relay(struct emstar_loop *loop, struct ear *ear)
{
	int err = emstar_status_add(loop,
				    EMSTAR_OPTS(status, .name = "count", .print = print,
						.type = "t", .pack = print, .write = accept_write,
						.flags = EMSTAR_DEV_PASSIVE,
						.text_interval = EMSTAR_MS(1)),
				    &relay.status);

	if (!err)
		err = emstar_request_add(loop,
					 EMSTAR_OPTS(request, .name = "relay", .handler = pass_on,
						     .state_size = 8),
					 &relay.request);
	if (!err)
		err = emstar_stream_add(
			loop, EMSTAR_OPTS(stream, .name = "trace", .flags = EMSTAR_DEV_PASSIVE),
			&relay.stream);
	if (!err)
		err = emstar_follow_add(loop,
					EMSTAR_OPTS(follow, .name = "trace",
						    .handler = count_record, .max_age = PATIENCE),
					&relay.follow);
	if (!err)
		err = emstar_call_add(loop, EMSTAR_OPTS(call, .name = "echo"), &relay.caller);
	return err ?: add_watch(loop, ear, "count", PATIENCE);
}

static void use_relay(void *arg)
{
	struct emstar_client *request = rig_open("relay", EMSTAR_ACCESS_CALL);
	struct emstar_client *status = rig_open("count", EMSTAR_ACCESS_WRITE);
	struct emstar_result result;

	for (int i = 0; i < 100; i++) {
		RIG_CHECK(!emstar_client_call(request, "hello", 5, PATIENCE, &result));
		RIG_CHECK(strcmp(result.data, "hello") == 0);
		RIG_CHECK(!emstar_client_call(status, "x", 1, PATIENCE, NULL));
	}
}

TEST_F(events, running_device_events_do_not_allocate)
{
	pid_t server = start_server("echo");

	ASSERT_EQ(0, add_relay(self->loop, &self->a));
	ASSERT_EQ(0, add_link(self->loop, &self->b, "never", 0));
	ASSERT_EQ(0, run_with_child(self->loop, use_relay, NULL));
	ASSERT_TRUE(RUN_UNTIL(self->loop, strcmp(self->a.value, "100\n") == 0));
	ASSERT_TRUE(RUN_UNTIL(self->loop, relay.records == 100));
	ASSERT_GT(relay.warm, 0);
	ASSERT_EQ(relay.warm, (long)allocator.calls);
	rig_kill(server);
}

TEST_HARNESS_MAIN
