// SPDX-License-Identifier: MIT
/* A status whose text view goes out at a limited rate. */
#include "fixture.h"

static struct emstar_event *status;
static int number;

static void print(struct emstar_event *event, struct emstar_buf *buf, void *data)
{
	RIG_CHECK(emstar_event_is_alive(event));
	emstar_buf_printf(buf, "%d", number);
}

static int set(struct emstar_event *event, const struct emstar_msg *msg, void *data)
{
	number = (int)strtol(msg->data, NULL, 10);
	return EMSTAR_RENEW;
}

static int add_status(struct emstar_loop *loop, int64_t interval)
{
	return emstar_status_add(
		loop,
		EMSTAR_OPTS(status, .name = "s", .print = print, .type = "t", .pack = print,
			    .write = set, .flags = EMSTAR_DEV_PASSIVE, .text_interval = interval),
		&status);
}

static void count_to(struct emstar_loop *loop, int last)
{
	while (number < last) {
		number++;
		emstar_status_notify(status);
		emstar_loop_run_once(loop, 0);
	}
}

static const struct emstar_value *value_of(struct emstar_client *client)
{
	const struct emstar_value *value;

	RIG_CHECK(!emstar_client_get_value(client, &value));
	return value;
}

static void write_and_read(void *unused)
{
	struct emstar_client *client = rig_open("s", EMSTAR_ACCESS_CALL);

	RIG_CHECK(!emstar_client_call(client, "70", 2, PATIENCE, NULL));
	RIG_CHECK(strcmp(value_of(client)->data, "70\n") == 0);
}

TEST_F(events, held_text_goes_before_an_answer_and_at_the_end)
{
	struct emstar_client *text, *binary;

	ASSERT_EQ(-EINVAL, add_status(self->loop, -1));
	ASSERT_EQ(0, add_status(self->loop, EMSTAR_FOREVER));
	text = rig_open("s", 0);
	binary = rig_open("s", 0);
	ASSERT_EQ(0, emstar_client_select(binary, "t"));
	for (int i = 1; i <= 50; i++) {
		count_to(self->loop, i);
		ASSERT_EQ(i, strtol(value_of(binary)->data, NULL, 10));
		ASSERT_STREQ("1\n", value_of(text)->data);
	}
	ASSERT_EQ(0, run_with_child(self->loop, write_and_read, NULL));
	count_to(self->loop, 80);
	ASSERT_STREQ("70\n", value_of(text)->data);
	emstar_event_destroy(status);
	ASSERT_STREQ("80\n", value_of(text)->data);
	emstar_client_close(text);
	emstar_client_close(binary);
}

TEST_F(events, the_last_text_follows_when_its_time_is_up)
{
	const int64_t interval = EMSTAR_MS(20), before = emstar_now();

	ASSERT_EQ(0, add_status(self->loop, interval));
	ASSERT_EQ(0, add_watch(self->loop, &self->a, "s", 0));
	count_to(self->loop, 200);
	ASSERT_TRUE(RUN_UNTIL(self->loop, strcmp(self->a.value, "200\n") == 0));
	/* Besides the paced values it hears the link, the first value and the first change. */
	ASSERT_LE(self->a.count, 3 + (emstar_now() - before) / interval);
	ASSERT_TRUE(is_idle(self->loop));
}

TEST_HARNESS_MAIN
