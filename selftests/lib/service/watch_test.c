// SPDX-License-Identifier: MIT
#include "fixture.h"

TEST_F(events, changes_coalesce_and_the_last_comes_before_the_end)
{
	struct emstar_server *server = own_status("dev", "one\n");
	uint64_t instance;

	ASSERT_EQ(0, add_watch(self->loop, &self->a, "dev", 0));
	ASSERT_EQ(NULL, emstar_watch_get_value(self->a.ref));
	ASSERT_HEARS(self->a, "Uv");
	ASSERT_STREQ("one\n", emstar_watch_get_value(self->a.ref)->data);
	ASSERT_TRUE(is_idle(self->loop));
	instance = self->a.instance;

	ASSERT_EQ(0, emstar_server_publish(server, "two\n", 4));
	ASSERT_EQ(0, emstar_server_publish(server, "three\n", 6));
	emstar_server_destroy(server);
	ASSERT_HEARS(self->a, "UvvL");
	ASSERT_STREQ("three\n", self->a.value);
	ASSERT_EQ(NULL, emstar_watch_get_value(self->a.ref));

	server = own_status("dev", "");
	ASSERT_HEARS(self->a, "UvvLUv");
	ASSERT_STREQ("", self->a.value);
	ASSERT_NE(instance, self->a.instance);
	emstar_server_destroy(server);
}

TEST_F(events, a_passive_watch_makes_no_dependency_even_after_a_restart)
{
	const struct emstar_server_opts *device =
		EMSTAR_OPTS(server, .name = "dev", .kind = EMSTAR_STATUS, .text = "one\n");
	struct emstar_server *server = rig_create(device);

	ASSERT_EQ(0, emstar_watch_add(self->loop,
				      EMSTAR_OPTS(watch, .name = "dev", .handler = hear_value,
						  .report = hear_report, .data = &self->a,
						  .flags = EMSTAR_CLIENT_PASSIVE),
				      &self->a.ref));
	ASSERT_HEARS(self->a, "Uv");
	emstar_server_destroy(server);
	ASSERT_HEARS(self->a, "UvL");
	server = rig_create(device);
	ASSERT_HEARS(self->a, "UvLUv");
	ASSERT_EQ(-EINVAL,
		  emstar_watch_add(self->loop, EMSTAR_OPTS(watch, .name = "dev", .flags = 1 << 20),
				   NULL));
	emstar_server_destroy(server);
}

static int add_typed(struct emstar_loop *loop, struct ear *ear, const char *type)
{
	return emstar_watch_add(loop,
				EMSTAR_OPTS(watch, .name = "dev", .type = type,
					    .handler = hear_value, .report = hear_report,
					    .data = ear),
				&ear->ref);
}

TEST_F(events, a_binary_view_must_have_the_type)
{
	struct emstar_server *server =
		rig_create(EMSTAR_OPTS(server, .name = "dev", .kind = EMSTAR_STATUS,
				       .flags = EMSTAR_DEV_PASSIVE, .type = "v2", .binary = "a\0b",
				       .binary_len = 3));

	ASSERT_EQ(0, add_typed(self->loop, &self->a, "v2"));
	ASSERT_EQ(0, add_typed(self->loop, &self->b, "v1"));
	ASSERT_HEARS(self->a, "Uv");
	ASSERT_EQ(3, self->a.len);
	ASSERT_EQ(0, memcmp("a\0b", self->a.value, 3));
	ASSERT_HEARS(self->b, "R");
	ASSERT_EQ(-EPROTOTYPE, self->b.error);
	emstar_server_destroy(server);
	ASSERT_HEARS(self->b, "RW");
}

TEST_F(events, a_request_device_is_refused_until_a_status_replaces_it)
{
	pid_t wrong = start_server("dev");
	struct emstar_server *server;

	ASSERT_EQ(0, add_watch(self->loop, &self->a, "dev", 0));
	ASSERT_HEARS(self->a, "R");
	ASSERT_EQ(-EMEDIUMTYPE, self->a.error);
	rig_kill(wrong);
	server = own_status("dev", "");
	ASSERT_HEARS(self->a, "RUv");
	emstar_server_destroy(server);
}

TEST_F(events, each_value_goes_stale_once_and_never_early)
{
	const int64_t max_age = EMSTAR_MS(30);
	struct emstar_server *server;
	int64_t before = emstar_now();

	ASSERT_EQ(0, add_watch(self->loop, &self->a, "dev", max_age));
	ASSERT_HEARS(self->a, "WS");
	ASSERT_GE(emstar_now() - before, max_age);

	before = emstar_now();
	server = own_status("dev", "1");
	ASSERT_HEARS(self->a, "WSUvS");
	ASSERT_GE(emstar_now() - before, max_age);
	ASSERT_EQ(NULL, emstar_watch_get_value(self->a.ref));
	ASSERT_EQ(0, emstar_loop_run_once(self->loop, 2 * max_age));

	ASSERT_EQ(0, emstar_server_publish(server, "2", 1));
	ASSERT_HEARS(self->a, "WSUvSvS");
	emstar_server_destroy(server);
}

TEST_F(events, age_counts_from_the_publication)
{
	struct emstar_server *server = own_status("dev", "old");

	ASSERT_EQ(0, emstar_loop_run_once(self->loop, EMSTAR_MS(50)));
	ASSERT_EQ(0, add_watch(self->loop, &self->a, "dev", EMSTAR_MS(50)));
	ASSERT_HEARS(self->a, "Uv");
	ASSERT_EQ(NULL, emstar_watch_get_value(self->a.ref));
	ASSERT_EQ(1, emstar_loop_run_once(self->loop, 0));
	ASSERT_STREQ("UvS", self->a.heard);
	emstar_server_destroy(server);
}

TEST_F(events, a_handler_may_end_its_watch_at_any_news)
{
	static const char story[] = "WSRUvL";
	static struct ear ears[2 * (sizeof(story) - 1)];
	struct emstar_server *server;

	for (size_t i = 0; i < ARRAY_SIZE(ears); i++) {
		ears[i] = (struct ear){ .last = story[i / 2], .destroys = i % 2 };
		ASSERT_EQ(0, add_watch(self->loop, &ears[i], "dev", story[i / 2] == 'S'));
	}
	ASSERT_EQ(0, add_watch(self->loop, &self->a, "dev", 0));
	ASSERT_HEARS(self->a, "W");
	ASSERT_TRUE(RUN_UNTIL(self->loop, !ears[2].ref && !ears[3].ref));
	ASSERT_EQ(0, mkdir(RIG_ROOT "/dev", 0755));
	ASSERT_HEARS(self->a, "WR");
	ASSERT_EQ(0, rmdir(RIG_ROOT "/dev"));
	server = own_status("dev", "1");
	ASSERT_HEARS(self->a, "WRUv");
	emstar_server_destroy(server);
	ASSERT_HEARS(self->a, "WRUvL");

	for (size_t i = 0; i < ARRAY_SIZE(ears); i++) {
		ASSERT_TRUE(RUN_UNTIL(self->loop, !ears[i].ref));
		ASSERT_EQ(story[i / 2], ears[i].heard[ears[i].count - 1]);
	}
	ASSERT_EQ(0, count_fds("/root/dev"));
}

TEST_HARNESS_MAIN
