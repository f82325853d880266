// SPDX-License-Identifier: MIT
#include "fixture.h"

/* An ear hears a record as its first byte, and before it a '-' for a loss. */
static int hear_record(struct emstar_event *event, const struct emstar_record *record, void *data)
{
	if (record->lost)
		hear(data, '-');
	return hear(data, *(const char *)record->data);
}

#define FOLLOW(ear, ...)                                                                   \
	emstar_follow_add(self->loop,                                                      \
			  EMSTAR_OPTS(follow, .name = "s", .handler = hear_record,         \
				      .report = hear_report, .data = &(ear), __VA_ARGS__), \
			  &(ear).ref)

static struct emstar_event *stream;

#define STREAM(...)                                                                     \
	emstar_stream_add(self->loop,                                                   \
			  EMSTAR_OPTS(stream, .name = "s", .flags = EMSTAR_DEV_PASSIVE, \
				      __VA_ARGS__),                                     \
			  &stream)

/* A record for each letter */
static void append(const char *letters)
{
	for (; *letters; letters++)
		RIG_CHECK(!emstar_stream_append(stream, letters, 1, 0));
}

static void append_in_child(void *loop)
{
	RIG_CHECK(emstar_stream_append(stream, "x", 1, 0) == -ECHILD);
	emstar_loop_free(loop);
}

TEST_F(events, records_go_at_the_end_of_the_round_or_of_the_event)
{
	const struct emstar_record *record;
	struct emstar_client *client;

	ASSERT_EQ(0, STREAM());
	client = rig_open("s", 0);
	ASSERT_EQ(0, emstar_stream_append(stream, "a", 1, 42));
	ASSERT_EQ(0, emstar_stream_printf(stream, "%s", "100%"));
	ASSERT_EQ(0, rig_join(rig_fork(append_in_child, self->loop)));
	ASSERT_EQ(-EAGAIN, emstar_client_next_record(client, &record));
	ASSERT_EQ(1, emstar_loop_run_once(self->loop, 0));
	ASSERT_EQ(0, emstar_client_next_record(client, &record));
	ASSERT_EQ(42, record->time);
	ASSERT_EQ(0, emstar_client_next_record(client, &record));
	ASSERT_STREQ("100%\n", record->data);

	for (int i = 0; i < 500; i++)
		append("abc");
	emstar_event_destroy(stream);
	for (int i = 0; i < 1500; i++) {
		ASSERT_EQ(0, emstar_client_next_record(client, &record));
		ASSERT_EQ("abc"[i % 3], *(const char *)record -> data);
	}
	ASSERT_EQ(-ENODEV, emstar_client_next_record(client, &record));
	ASSERT_EQ(-ENOENT, emstar_stream_append(stream, "x", 1, 0));
	emstar_client_close(client);
}

TEST_F(events, a_backlog_is_for_the_first_device_and_later_ones_are_read_whole)
{
	static struct ear early, all;

	ASSERT_EQ(0, FOLLOW(early));
	ASSERT_EQ(0, STREAM());
	append("abc");
	ASSERT_EQ(0, emstar_stream_flush(stream));
	ASSERT_EQ(0, FOLLOW(self->a));
	ASSERT_EQ(0, FOLLOW(self->b, .backlog = 2));
	ASSERT_EQ(0, FOLLOW(all, .backlog = EMSTAR_BACKLOG_ALL));
	ASSERT_HEARS(early, "Uabc");
	append("d");
	emstar_event_destroy(stream);
	ASSERT_EQ(0, STREAM());
	append("ef");
	ASSERT_EQ(0, emstar_stream_flush(stream));
	ASSERT_HEARS(self->a, "UdLUef");
	ASSERT_HEARS(self->b, "UbcdLUef");
	ASSERT_HEARS(all, "UabcdLUef");
	ASSERT_EQ(0, emstar_follow_get_lost(all.ref));
	ASSERT_TRUE(is_idle(self->loop));
}

TEST_F(events, a_sensor_keeps_its_history_and_a_slow_reader_counts_the_rest)
{
	ASSERT_EQ(-EINVAL, STREAM(.record_size = 1, .max_size = 1));
	ASSERT_EQ(-EMSGSIZE, STREAM(.record_size = 8, .history = SIZE_MAX / 32 + 2));
	ASSERT_EQ(0, STREAM(.type = "v2", .record_size = 1, .history = 3));
	ASSERT_EQ(-EMSGSIZE, emstar_stream_append(stream, "", 0, 0));
	ASSERT_EQ(0, FOLLOW(self->a, .type = "v2", .record_size = 1));
	ASSERT_EQ(0, FOLLOW(self->b, .type = "v1"));
	append("abcdefg");
	ASSERT_HEARS(self->a, "U-efg");
	ASSERT_EQ(4, emstar_follow_get_lost(self->a.ref));
	ASSERT_HEARS(self->b, "R");
	ASSERT_EQ(-EPROTOTYPE, self->b.error);
}

TEST_F(events, a_refusal_names_its_real_cause)
{
	ASSERT_EQ(-EMSGSIZE, STREAM(.record_size = 921600, .history = 73));
	ASSERT_LOGGED("the ring is over the limit of 64 MiB, which holds 72 records of 921600");
	ASSERT_EQ(0, STREAM(.type = "v2"));
	ASSERT_EQ(0, FOLLOW(self->a, .type = "v1"));
	ASSERT_HEARS(self->a, "R");
	ASSERT_NE(NULL, strstr(self->a.message, "has the type 'v2', and the client expects 'v1'"));
	ASSERT_EQ(0, add_watch(self->loop, &self->b, "s", 0));
	ASSERT_HEARS(self->b, "R");
	ASSERT_NE(NULL,
		  strstr(self->b.message, "a stream device, and the client expects a status"));
}

/* The ring keeps the last three. */
static void overrun_new_stream(struct emstar_loop *loop, const char *type, const char *letters)
{
	emstar_event_destroy(stream);
	RIG_CHECK(
		!emstar_stream_add(loop,
				   EMSTAR_OPTS(stream, .name = "s", .type = type, .record_size = 1,
					       .history = 3, .flags = EMSTAR_DEV_PASSIVE),
				   &stream));
	append(letters);
	RIG_CHECK(!emstar_stream_flush(stream));
}

TEST_F(events, a_follower_that_waited_counts_its_losses_from_the_first_record)
{
	ASSERT_EQ(0, FOLLOW(self->a));
	ASSERT_HEARS(self->a, "W");
	overrun_new_stream(self->loop, NULL, "abcde");
	ASSERT_HEARS(self->a, "WU-cde");
	ASSERT_EQ(2, emstar_follow_get_lost(self->a.ref));
	overrun_new_stream(self->loop, NULL, "fghi");
	ASSERT_HEARS(self->a, "WU-cdeLU-ghi");
	ASSERT_EQ(3, emstar_follow_get_lost(self->a.ref));

	ASSERT_EQ(0, FOLLOW(self->b, .backlog = EMSTAR_BACKLOG_ALL));
	ASSERT_HEARS(self->b, "Ughi");
	emstar_event_destroy(self->b.ref);
	ASSERT_EQ(0, FOLLOW(self->b, .backlog = EMSTAR_BACKLOG_FROM_FIRST));
	ASSERT_HEARS(self->b, "UghiU-ghi");
}

TEST_F(events, a_follower_that_was_refused_reads_the_next_device_whole)
{
	overrun_new_stream(self->loop, "old", "abc");
	ASSERT_EQ(0, FOLLOW(self->a, .type = "new"));
	ASSERT_HEARS(self->a, "R");
	overrun_new_stream(self->loop, "new", "defg");
	ASSERT_HEARS(self->a, "RU-efg");
}

TEST_F(events, a_follower_that_was_refused_starts_where_it_would_have)
{
	ASSERT_EQ(0, STREAM(.mode = 0600));
	append("abc");
	ASSERT_EQ(0, emstar_stream_flush(stream));
	ASSERT_EQ(0, seteuid(RIG_USER));
	ASSERT_EQ(0, FOLLOW(self->a));
	ASSERT_EQ(0, FOLLOW(self->b, .backlog = 1));
	ASSERT_HEARS(self->a, "R");
	ASSERT_HEARS(self->b, "R");
	ASSERT_EQ(0, seteuid(0));
	append("de");
	ASSERT_EQ(0, emstar_stream_flush(stream));
	ASSERT_EQ(0, chmod(RIG_ROOT "/s", 0644));
	ASSERT_HEARS(self->a, "RUde");
	ASSERT_HEARS(self->b, "RUcde");
}

TEST_F(events, a_stream_that_ends_before_it_is_opened_is_reported)
{
	ASSERT_EQ(0, FOLLOW(self->a));
	ASSERT_HEARS(self->a, "W");
	overrun_new_stream(self->loop, NULL, "a");
	overrun_new_stream(self->loop, NULL, "b");
	ASSERT_HEARS(self->a, "WMUb");
	emstar_event_destroy(stream);
	ASSERT_HEARS(self->a, "WMUbL");
	ASSERT_TRUE(is_idle(self->loop));
	overrun_new_stream(self->loop, NULL, "c");
	emstar_event_destroy(stream);
	ASSERT_HEARS(self->a, "WMUbLM");
}

static void append_and_exit(void *unused)
{
	struct emstar_loop *loop;

	RIG_CHECK(!emstar_loop_new(NULL, &loop));
	RIG_CHECK(!emstar_stream_add(loop, EMSTAR_OPTS(stream, .name = "s"), &stream));
	rig_pause();
	append("ab");
	exit(0);
}

static void exit_at_once(void *unused)
{
	exit(0);
}

TEST_F(events, records_go_at_exit_but_not_at_the_exit_of_a_child)
{
	pid_t server;

	fflush(NULL);
	server = rig_fork(append_and_exit, NULL);
	rig_await(server);
	ASSERT_EQ(0, FOLLOW(self->a));
	rig_resume(server);
	ASSERT_EQ(0, rig_join(server));
	ASSERT_HEARS(self->a, "UabL");

	ASSERT_EQ(0, STREAM());
	append("c");
	ASSERT_EQ(0, rig_join(rig_fork(exit_at_once, NULL)));
	append("d");
	ASSERT_HEARS(self->a, "UabLUcd");
}

TEST_F(events, records_of_another_size_count_as_lost)
{
	ASSERT_EQ(0, STREAM());
	ASSERT_EQ(0, FOLLOW(self->a, .record_size = 2));
	append("a");
	ASSERT_EQ(0, emstar_stream_append(stream, "bb", 2, 0));
	append("cd");
	emstar_event_destroy(stream);
	ASSERT_HEARS(self->a, "U-bL");
	ASSERT_EQ(3, emstar_follow_get_lost(self->a.ref));
	ASSERT_LOGGED("s: dropping records of 1 bytes, not 2");
}

TEST_F(events, silence_is_reported_once_and_counts_from_the_records_time)
{
	const int64_t max_age = EMSTAR_MS(30);
	int64_t before = emstar_now();

	ASSERT_EQ(0, STREAM());
	ASSERT_EQ(0, FOLLOW(self->a, .max_age = max_age));
	ASSERT_HEARS(self->a, "US");
	ASSERT_GE(emstar_now() - before, max_age);
	before = emstar_now();
	ASSERT_EQ(0, emstar_stream_append(stream, "a", 1, before + EMSTAR_SEC(1000)));
	ASSERT_HEARS(self->a, "USaS");
	ASSERT_GE(emstar_now() - before, max_age);
	ASSERT_TRUE(is_idle(self->loop));

	ASSERT_EQ(0, FOLLOW(self->b, .max_age = emstar_now() / 2));
	ASSERT_EQ(0, emstar_stream_append(stream, "b", 1, 1));
	ASSERT_EQ(0, emstar_stream_flush(stream));
	for (int i = 0; i < 5; i++)
		emstar_loop_run_once(self->loop, 0);
	ASSERT_STREQ("UbS", self->b.heard);
}

TEST_F(events, a_handler_may_end_its_event_within_a_batch)
{
	self->a.last = 'b';
	self->b.last = 'b';
	self->b.destroys = true;
	ASSERT_EQ(0, STREAM());
	ASSERT_EQ(0, FOLLOW(self->a, .max_age = PATIENCE));
	ASSERT_EQ(0, FOLLOW(self->b, .max_age = PATIENCE));
	append("abc");
	ASSERT_TRUE(RUN_UNTIL(self->loop, !self->a.ref && !self->b.ref));
	ASSERT_STREQ("Uab", self->a.heard);
	ASSERT_STREQ("Uab", self->b.heard);
}

/* Echoes a packet, and then has no room for another. */
static int take_packet(struct emstar_event *event, const struct emstar_msg *msg, void *ear)
{
	hear(ear, *(const char *)msg->data);
	return emstar_stream_append(event, msg->data, msg->len, 0) ?:
		       emstar_stream_pause_writes(event);
}

static void send_packets(void *unused)
{
	struct emstar_client *client = rig_open("s", EMSTAR_ACCESS_CALL);
	struct emstar_submission packets[] = { { "a", 1, EMSTAR_FOREVER },
					       { "b", 1, EMSTAR_FOREVER } };
	const struct emstar_record *record;
	struct emstar_result result;

	RIG_CHECK(emstar_client_submit_many(client, packets, 2) == 2);
	rig_pause();
	RIG_CHECK(emstar_client_call(client, "x", 1, EMSTAR_MS(10), NULL) == -ETIME);
	RIG_CHECK(!emstar_client_submit(client, "c", 1, EMSTAR_FOREVER, EMSTAR_LABEL_NIL, NULL));
	rig_pause();
	for (const char *letter = "abc"; *letter; letter++) {
		RIG_CHECK(!emstar_client_next_result(client, NULL, NULL, &result) && !result.error);
		RIG_CHECK(!emstar_client_next_record(client, &record));
		RIG_CHECK(*(const char *)record->data == *letter);
	}
}

TEST_F(events, a_paused_stream_holds_its_writers_back_and_loses_no_packet)
{
	pid_t writer;

	ASSERT_EQ(0, STREAM(.write = take_packet, .data = &self->a, .batch = 2));
	writer = rig_fork(send_packets, NULL);
	rig_await(writer);
	ASSERT_HEARS(self->a, "a");
	rig_resume(writer);
	rig_await(writer);
	ASSERT_TRUE(is_idle(self->loop));
	ASSERT_EQ(0, emstar_stream_resume_writes(stream));
	ASSERT_HEARS(self->a, "ab");
	ASSERT_TRUE(is_idle(self->loop));
	ASSERT_EQ(0, emstar_stream_resume_writes(stream));
	ASSERT_HEARS(self->a, "abc");
	rig_resume(writer);
	ASSERT_EQ(0, rig_join(writer));
}

static int count_record(struct emstar_event *event, const struct emstar_record *record, void *count)
{
	++*(int *)count;
	return EMSTAR_RENEW;
}

TEST_F(events, a_passive_follower_makes_no_dependency)
{
	struct emstar_server *server =
		rig_create(EMSTAR_OPTS(server, .name = "own", .kind = EMSTAR_STREAM));
	int count = 0;

	ASSERT_EQ(0, emstar_follow_add(self->loop,
				       EMSTAR_OPTS(follow, .name = "own", .handler = count_record,
						   .data = &count, .flags = EMSTAR_CLIENT_PASSIVE),
				       &self->a.ref));
	ASSERT_EQ(0, emstar_server_append(server, "one", 3, 0));
	ASSERT_TRUE(RUN_UNTIL(self->loop, count == 1));
	emstar_server_destroy(server);
}

TEST_F(events, a_trailing_gap_counts_once_whatever_comes_after_it)
{
	ASSERT_EQ(0, STREAM());
	ASSERT_EQ(0, FOLLOW(self->a));
	append("a");
	ASSERT_EQ(0, emstar_stream_skip(stream, 3));
	ASSERT_EQ(0, emstar_follow_get_lost(self->a.ref));
	ASSERT_HEARS(self->a, "Ua");
	ASSERT_EQ(3, emstar_follow_get_lost(self->a.ref));
	ASSERT_TRUE(is_idle(self->loop));

	append("b");
	ASSERT_EQ(0, emstar_stream_flush(stream));
	ASSERT_EQ(3, emstar_follow_get_lost(self->a.ref));
	ASSERT_HEARS(self->a, "Ua-b");
	ASSERT_EQ(3, emstar_follow_get_lost(self->a.ref));

	ASSERT_EQ(0, emstar_stream_skip(stream, 10));
	ASSERT_EQ(13, emstar_follow_get_lost(self->a.ref));
	ASSERT_EQ(0, emstar_stream_skip(stream, 100));
	emstar_event_destroy(stream);
	ASSERT_EQ(-ENOENT, emstar_stream_skip(stream, 1));
	ASSERT_HEARS(self->a, "Ua-bL");
	ASSERT_EQ(113, emstar_follow_get_lost(self->a.ref));

	ASSERT_EQ(0, STREAM());
	ASSERT_EQ(0, emstar_stream_skip(stream, 1000));
	append("c");
	ASSERT_HEARS(self->a, "Ua-bLU-c");
	ASSERT_EQ(1113, emstar_follow_get_lost(self->a.ref));
}

TEST_F(events, a_backlog_counts_real_records_and_the_gap_before_them)
{
	ASSERT_EQ(0, STREAM());
	for (int i = 0; i < 3; i++) {
		append((char[]){ (char)('a' + i), '\0' });
		ASSERT_EQ(0, emstar_stream_skip(stream, 10));
	}
	ASSERT_EQ(0, FOLLOW(self->a));
	ASSERT_EQ(0, FOLLOW(self->b, .backlog = 2));
	append("d");
	ASSERT_HEARS(self->a, "Ud");
	ASSERT_HEARS(self->b, "U-b-c-d");
	ASSERT_EQ(0, emstar_follow_get_lost(self->a.ref));
	ASSERT_EQ(30, emstar_follow_get_lost(self->b.ref));
}

TEST_HARNESS_MAIN
