// SPDX-License-Identifier: MIT
/* Values that are older than their publication, from the server to a watch and the listing. */
#include <linux/emstar.h>

#include "fixture.h"

#define HOUR EMSTAR_SEC(3600)

static int64_t measured_at;

static void print_measured(struct emstar_event *event, struct emstar_buf *buf, void *data)
{
	RIG_CHECK(!emstar_status_set_time(event, measured_at));
	emstar_buf_puts(buf, "x");
}

static int64_t time_of(struct emstar_client *client)
{
	const struct emstar_value *value;

	RIG_CHECK(!emstar_client_get_value(client, &value));
	return value->time;
}

static int64_t listed_age(void)
{
	struct emstar_listing *listing;
	int64_t age;

	RIG_CHECK(!emstar_listing_open(NULL, EMSTAR_LISTING_DEVICES, &listing));
	age = emstar_listing_device(listing, 0)->age;
	emstar_listing_close(listing);
	return age;
}

TEST_F(events, an_old_value_is_stale_from_the_start)
{
	struct emstar_server *server =
		rig_create(EMSTAR_OPTS(server, .name = "s", .kind = EMSTAR_STATUS,
				       .flags = EMSTAR_DEV_PASSIVE, .time = -HOUR));

	ASSERT_EQ(0, add_watch(self->loop, &self->a, "s", HOUR));
	ASSERT_EQ(0, add_watch(self->loop, &self->b, "s", EMSTAR_FOREVER));
	ASSERT_HEARS(self->a, "UvS");
	ASSERT_EQ(NULL, emstar_watch_get_value(self->a.ref));
	ASSERT_HEARS(self->b, "Uv");
	ASSERT_EQ(-HOUR, emstar_watch_get_value(self->b.ref)->time);
	ASSERT_LT(HOUR, listed_age());

	ASSERT_EQ(0, emstar_server_publish_at(server, "x", 1, NULL, 0, emstar_now() - HOUR / 2));
	ASSERT_HEARS(self->a, "UvSv");
	ASSERT_NE(NULL, emstar_watch_get_value(self->a.ref));
	ASSERT_TRUE(is_idle(self->loop));

	ASSERT_EQ(-EINVAL, emstar_server_publish_at(server, "x", 1, NULL, 0, EMSTAR_TIME_MIN - 1));
	ASSERT_EQ(0, emstar_server_publish_at(server, "x", 1, NULL, 0, EMSTAR_TIME_MIN));
	ASSERT_HEARS(self->a, "UvSvvS");
	ASSERT_HEARS(self->b, "Uvvv");
	ASSERT_LT(-EMSTAR_TIME_MIN, listed_age());
	emstar_server_destroy(server);
}

TEST_F(events, a_status_event_gives_each_value_the_time_that_it_was_printed_with)
{
	struct emstar_client *client;
	int64_t before;

	measured_at = -HOUR;
	ASSERT_EQ(0,
		  emstar_status_add(self->loop,
				    EMSTAR_OPTS(status, .name = "s", .print = print_measured,
						.flags = EMSTAR_DEV_PASSIVE, .text_interval = HOUR),
				    &self->a.ref));
	client = rig_open("s", 0);
	ASSERT_EQ(-HOUR, time_of(client));

	measured_at = 0;
	before = emstar_now();
	ASSERT_EQ(0, emstar_status_publish(self->a.ref));
	ASSERT_LE(before, time_of(client));

	/* This text is held back, and must not take the time that is set for the next. */
	measured_at = -5;
	ASSERT_EQ(0, emstar_status_notify(self->a.ref));
	ASSERT_EQ(1, emstar_loop_run_once(self->loop, 0));
	ASSERT_LE(before, time_of(client));
	ASSERT_EQ(0, emstar_status_set_time(self->a.ref, -1));
	ASSERT_EQ(-EINVAL, emstar_status_set_time(self->a.ref, INT64_MIN));
	emstar_event_destroy(self->a.ref);
	ASSERT_EQ(-5, time_of(client));
	ASSERT_EQ(-ENOENT, emstar_status_set_time(self->a.ref, 1));
	emstar_client_close(client);
}

TEST_HARNESS_MAIN
