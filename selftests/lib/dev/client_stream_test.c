// SPDX-License-Identifier: MIT
/* Streams without a loop, on both sides. */
#include <errno.h>
#include <poll.h>
#include <sys/mman.h>

#include "kselftest_harness.h"
#include "rig.h"

/* The records of one to eight bytes that the ring holds */
#define KEPT 10

FIXTURE(stream)
{
	struct emstar_server *server;
	struct emstar_client *client;
};

FIXTURE_SETUP(stream)
{
	rig_mount();
	self->server = rig_create(EMSTAR_OPTS(server, .name = "s", .kind = EMSTAR_STREAM,
					      .flags = EMSTAR_DEV_PASSIVE, .type = "v2",
					      .max_size = 8, .ring_size = KEPT * (size_t)32));
	self->client = rig_open("s", 0);
}

FIXTURE_TEARDOWN(stream)
{
	emstar_client_close(self->client);
	emstar_server_destroy(self->server);
}

static void append(struct emstar_server *server, int count)
{
	while (count--)
		RIG_CHECK(!emstar_server_queue_append(server, "x", 1, 0));
	RIG_CHECK(!emstar_server_flush(server));
}

#define ASSERT_NEXT(client, number, missed)                                \
	do {                                                               \
		const struct emstar_record *record_;                       \
                                                                           \
		ASSERT_EQ(0, emstar_client_next_record(client, &record_)); \
		ASSERT_EQ(number, record_->sequence);                      \
		ASSERT_EQ(missed, record_->lost);                          \
	} while (0)

TEST_F(stream, records_keep_their_bounds_and_times_and_outlive_the_server)
{
	const struct emstar_record *record;
	int64_t before = emstar_now();

	ASSERT_EQ(POLLIN, emstar_client_get_events(self->client));
	ASSERT_EQ(-EAGAIN, emstar_client_next_record(self->client, &record));
	ASSERT_EQ(0, emstar_server_append(self->server, "now", 3, 0));
	ASSERT_EQ(0, emstar_client_next_record(self->client, &record));
	ASSERT_STREQ("now", record->data);
	ASSERT_GE(record->time, before);

	for (size_t len = 8; len; len--)
		ASSERT_EQ(0, emstar_server_queue_append(self->server, "12345678", len, len));
	ASSERT_EQ(0, rig_peek(emstar_client_get_fd(self->client), POLLIN));
	emstar_server_destroy(self->server);
	self->server = NULL;
	for (size_t len = 8; len; len--) {
		ASSERT_EQ(0, emstar_client_next_record(self->client, &record));
		ASSERT_EQ(len, record->len);
		ASSERT_EQ(len, strlen(record->data));
		ASSERT_EQ(len, record->time);
		ASSERT_EQ(len > 1, emstar_client_has_record(self->client));
	}
	ASSERT_EQ(-ENODEV, emstar_client_next_record(self->client, &record));
}

TEST_F(stream, a_reader_that_stops_counts_its_loss_and_delays_no_other)
{
	struct emstar_client *eager = rig_open("s", 0);

	for (int i = 1; i <= 25; i++) {
		append(self->server, 1);
		ASSERT_NEXT(eager, i, 0);
	}
	ASSERT_NEXT(self->client, 16, 15);
	append(self->server, 3000);
	for (int i = 17; i <= 25; i++)
		ASSERT_NEXT(self->client, i, 0);
	ASSERT_NEXT(self->client, 3026 - KEPT, 3000 - KEPT);
	emstar_client_close(eager);
}

TEST_F(stream, what_is_skipped_or_was_never_there_is_not_lost)
{
	const struct emstar_record *record;
	struct emstar_client *late;

	append(self->server, 30);
	late = rig_open("s", 0);
	ASSERT_NEXT(late, 21, 0);
	emstar_client_close(late);

	ASSERT_EQ(0, emstar_client_seek(self->client, 3));
	ASSERT_NEXT(self->client, 28, 0);
	ASSERT_EQ(0, emstar_client_seek(self->client, EMSTAR_BACKLOG_ALL));
	ASSERT_NEXT(self->client, 21, 0);
	ASSERT_EQ(0, emstar_client_seek(self->client, 0));
	ASSERT_EQ(-EAGAIN, emstar_client_next_record(self->client, &record));
	append(self->server, KEPT + 2);
	ASSERT_NEXT(self->client, 33, 2);
}

TEST_F(stream, bad_records_types_and_kinds_are_refused)
{
	struct emstar_server *status = rig_create(EMSTAR_OPTS(
		server, .name = "t", .kind = EMSTAR_STATUS, .flags = EMSTAR_DEV_PASSIVE));
	struct emstar_client *other = rig_open("t", 0);
	const struct emstar_record *record;

	for (int queued = 0; queued < 2; queued++) {
		__auto_type put = queued ? emstar_server_queue_append : emstar_server_append;

		ASSERT_EQ(-EMSGSIZE, put(self->server, "123456789", 9, 0));
		ASSERT_EQ(-EINVAL, put(self->server, "", 0, 0));
		ASSERT_EQ(-EINVAL, put(self->server, NULL, 1, 0));
		ASSERT_EQ(-EINVAL, put(self->server, "x", 1, INT64_MIN));
		ASSERT_EQ(-EMEDIUMTYPE, put(status, "x", 1, 0));
	}
	ASSERT_EQ(-EMEDIUMTYPE, emstar_client_next_record(other, &record));
	ASSERT_EQ(-EMEDIUMTYPE, emstar_client_seek(other, 0));
	ASSERT_EQ(-EPROTOTYPE, emstar_client_select(self->client, "v1"));
	ASSERT_EQ(0, emstar_client_select(self->client, "v2"));
	emstar_client_close(other);
	emstar_server_destroy(status);
}

static void destroy_server(void *server)
{
	emstar_server_destroy(server);
}

TEST_F(stream, a_child_does_not_send_its_parents_queue)
{
	ASSERT_EQ(0, emstar_server_queue_append(self->server, "x", 1, 0));
	ASSERT_EQ(0, rig_join(rig_fork(destroy_server, self->server)));
	ASSERT_EQ(0, emstar_server_flush(self->server));
	ASSERT_EQ(1, emstar_client_get_info(self->client)->sequence);
}

TEST_F(stream, a_gap_follows_the_queued_records)
{
	ASSERT_EQ(0, emstar_server_queue_append(self->server, "x", 1, 0));
	ASSERT_EQ(0, emstar_server_skip(self->server, 0));
	ASSERT_EQ(0, emstar_server_get_info(self->server)->sequence);
	ASSERT_EQ(0, emstar_server_skip(self->server, 3));
	ASSERT_EQ(-EOVERFLOW, emstar_server_skip(self->server, UINT64_MAX));
	append(self->server, 1);
	ASSERT_NEXT(self->client, 1, 0);
	ASSERT_NEXT(self->client, 5, 3);
	ASSERT_EQ(3, emstar_client_get_info(self->client)->lost);
}

TEST_F(stream, a_new_client_counts_the_gap_before_its_first_record_unless_it_seeks_to_the_end)
{
	struct emstar_client *late;

	ASSERT_EQ(0, emstar_server_skip(self->server, 3));
	late = rig_open("s", 0);
	ASSERT_EQ(0, emstar_client_seek(self->client, 0));
	append(self->server, 1);
	ASSERT_NEXT(late, 4, 3);
	ASSERT_EQ(3, emstar_client_get_info(late)->lost);
	ASSERT_NEXT(self->client, 4, 0);
	ASSERT_EQ(0, emstar_client_get_info(self->client)->lost);
	emstar_client_close(late);
}

TEST_F(stream, a_counter_gets_what_is_sent_until_it_is_removed)
{
	static const uint64_t read_only = 1;
	uint64_t counter = 100;

	ASSERT_EQ(0, emstar_server_set_counter(self->server, &counter));
	ASSERT_EQ(-EFAULT, emstar_server_set_counter(self->server, (uint64_t *)&read_only));
	ASSERT_EQ(0, emstar_server_append(self->server, "x", 1, 0));
	ASSERT_EQ(-EMSGSIZE, emstar_server_append(self->server, "123456789", 9, 0));
	ASSERT_EQ(0, emstar_server_queue_append(self->server, "x", 1, 0));
	ASSERT_EQ(101, counter);
	ASSERT_EQ(0, emstar_server_skip(self->server, 8));
	ASSERT_EQ(110, counter);
	append(self->server, 3000);
	ASSERT_EQ(3110, counter);

	ASSERT_EQ(0, emstar_server_set_counter(self->server, NULL));
	append(self->server, 1);
	ASSERT_EQ(0, emstar_server_skip(self->server, 1));
	ASSERT_EQ(3110, counter);
}

TEST_F(stream, only_a_stream_has_gaps_and_only_a_status_has_a_time)
{
	struct emstar_server *status =
		rig_create(EMSTAR_OPTS(server, .name = "status", .kind = EMSTAR_STATUS));
	uint64_t counter = 0;

	EXPECT_EQ(-EMEDIUMTYPE, emstar_server_skip(status, 1));
	EXPECT_EQ(-EMEDIUMTYPE, emstar_server_set_counter(status, &counter));
	EXPECT_EQ(-EMEDIUMTYPE, emstar_server_publish_at(self->server, "x", 1, NULL, 0, -1));
	emstar_server_destroy(status);
	EXPECT_EQ(-EINVAL, emstar_server_create(EMSTAR_OPTS(server, .name = "t",
							    .kind = EMSTAR_STREAM, .time = 1),
						&status));
}

/* Each record holds its number at the source, which loses every hundredth. */
static void relay(void *counter)
{
	struct emstar_server *server =
		rig_create(EMSTAR_OPTS(server, .name = "relay", .kind = EMSTAR_STREAM));

	RIG_CHECK(!emstar_server_set_counter(server, counter));
	rig_pause();
	for (uint64_t number = *(uint64_t *)counter + 1;; number++) {
		if (number % 100)
			RIG_CHECK(!emstar_server_queue_append(server, &number, sizeof(number), 0));
		else
			RIG_CHECK(!emstar_server_skip(server, 1));
	}
}

TEST_F(stream, a_relay_that_is_killed_continues_with_no_repeat_and_no_hole)
{
	uint64_t *counter = mmap(NULL, sizeof(*counter), PROT_READ | PROT_WRITE,
				 MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	const struct emstar_record *record;

	ASSERT_NE(MAP_FAILED, counter);
	for (int i = 0; i < 30; i++) {
		uint64_t before = *counter, received = 0;
		pid_t pid = rig_fork(relay, counter);
		struct emstar_client *client;

		rig_await(pid);
		client = rig_open("relay", 0);
		rig_resume(pid);
		rig_poll(emstar_client_get_fd(client), POLLIN);
		rig_kill(pid);
		for (; !emstar_client_next_record(client, &record); received++)
			ASSERT_EQ(before + record->sequence, *(const uint64_t *)record->data);
		ASSERT_EQ(*counter - before, emstar_client_get_info(client)->sequence);
		ASSERT_EQ(*counter - before, received + emstar_client_get_info(client)->lost);
		emstar_client_close(client);
	}
}

TEST_HARNESS_MAIN
