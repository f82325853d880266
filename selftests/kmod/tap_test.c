// SPDX-License-Identifier: MIT
/* What a tap gets, and what it loses. A peer serves, and the test is the client and the tapper. */
#include <sys/epoll.h>
#include <sys/mman.h>

#include "flight.h"
#include "kselftest_harness.h"
#include "records.h"
#include "taps.h"

#define TAP_SIZE (EMSTAR_TAP_DEPTH * ENTRY_SIZE(EMSTAR_SIZE_DEFAULT))

#define EXPECT_REQUEST(tap, number, expected)                          \
	do {                                                           \
		struct entry entry_ = tap_take(tap);                   \
                                                                       \
		EXPECT_EQ(EMSTAR_ENTRY_REQUEST, entry_.head.type);     \
		EXPECT_EQ(number, entry_.head.request);                \
		EXPECT_EQ(0, entry_.head.error | entry_.head.outcome); \
		EXPECT_STREQ(expected, entry_.text);                   \
	} while (0)

#define EXPECT_OUTCOME(tap, number, errnum, flags, expected)       \
	do {                                                       \
		struct entry entry_ = tap_take(tap);               \
                                                                   \
		EXPECT_EQ(EMSTAR_ENTRY_OUTCOME, entry_.head.type); \
		EXPECT_EQ(number, entry_.head.request);            \
		EXPECT_EQ(errnum, entry_.head.error);              \
		EXPECT_EQ(flags, entry_.head.outcome);             \
		EXPECT_STREQ(expected, entry_.text);               \
	} while (0)

#define EXPECT_EMPTY(tap) EXPECT_STREQ("(EAGAIN)", read_text(tap, 64))

static _Alignas(8) char buffer[EMSTAR_TAP_DEPTH * ENTRY_SIZE(EMSTAR_SIZE_MAX)];

FIXTURE(tap)
{
	struct remote server;
	int fd, tap;
};

FIXTURE_SETUP(tap)
{
	enter_sandbox();
	stay_on_one_cpu();
	remote_start(&self->server, EMSTAR_KIND_REQUEST, 0);
	self->fd = must(open("dev", O_RDWR));
	self->tap = must(tap_open("dev"));
}

FIXTURE_TEARDOWN(tap)
{
}

static void answer(struct remote *server, unsigned int error, const char *text)
{
	must(remote_reply(server, remote_await(server).head.label, error, text));
}

TEST_F(tap, gets_requests_however_they_are_sent)
{
	struct remote *server = &self->server;

	peer_begin(&server->peer, do_answer, server->fd, .text = "first");
	must(write_text(self->fd, "written"));
	must(peer_finish(&server->peer));
	peer_begin(&server->peer, do_answer, server->fd, EIO, .text = "why");
	ASSERT_EQ(-EIO, call_text(self->fd, "called"));
	must(peer_finish(&server->peer));
	flight_send(self->fd, "submitted");
	answer(server, ENODEV, "");

	EXPECT_REQUEST(self->tap, 1, "written");
	EXPECT_OUTCOME(self->tap, 1, 0, ANSWERED, "first");
	EXPECT_REQUEST(self->tap, 2, "called");
	EXPECT_OUTCOME(self->tap, 2, EIO, ANSWERED, "why");
	EXPECT_REQUEST(self->tap, 3, "submitted");
	EXPECT_OUTCOME(self->tap, 3, ENODEV, ANSWERED, "");
	EXPECT_EMPTY(self->tap);
}

TEST_F(tap, both_entries_say_who_sent_the_request_and_when)
{
	int64_t before = now();
	struct peer client;
	int fd;

	/* The user is the opener's, and the process is the sender. */
	act_as(BOB, BOB);
	fd = must(open("dev", O_RDWR));
	act_as(0, 0);
	peer_fork_heir(&client);
	must(peer_do(&client, do_flight_send, fd));
	peer_kill(&client);
	answer(&self->server, 0, "");

	for (uint64_t number = 1; number <= 2; number++) {
		struct entry entry = tap_take(self->tap);

		EXPECT_EQ(number, entry.record.sequence);
		EXPECT_EQ(sizeof(entry.head), entry.record.len);
		EXPECT_EQ(info_of(fd).connection, entry.head.connection);
		EXPECT_EQ(client.pid, entry.head.pid);
		EXPECT_EQ(BOB, entry.head.uid);
		EXPECT_EQ(0, entry.record.reserved | entry.head.reserved);
		EXPECT_LE(before, entry.record.time);
		EXPECT_LE(entry.record.time, now());
		before = entry.record.time;
	}
}

TEST_F(tap, gets_cancellations_and_no_progress_reports)
{
	uint64_t delivered = flight_send(self->fd, "one"), queued = flight_send(self->fd, "two");

	must(remote_report(&self->server, remote_await(&self->server).head.label, "half"));
	must(flight_cancel(self->fd, queued));
	must(flight_cancel(self->fd, delivered));
	EXPECT_EQ(-ESTALE, remote_reply(&self->server, delivered, 0, "late"));

	EXPECT_REQUEST(self->tap, 1, "one");
	EXPECT_REQUEST(self->tap, 2, "two");
	EXPECT_OUTCOME(self->tap, 2, ECANCELED, 0, "");
	EXPECT_OUTCOME(self->tap, 1, ECANCELED, EMSTAR_OUTCOME_DELIVERED, "");
	EXPECT_EMPTY(self->tap);
}

TEST_F(tap, gets_timeouts)
{
	struct emstar_ioc_submission late = { .deadline = 1 }, soon = { .deadline = now() + MS(5) };

	must(flight_submit(self->fd, &late, 1, 0));
	must(flight_submit(self->fd, &soon, 1, 0));
	for (uint64_t number = 1; number <= 2; number++) {
		ASSERT_EQ(ETIME, flight_await(self->fd).head.error);
		EXPECT_REQUEST(self->tap, number, "");
		EXPECT_OUTCOME(self->tap, number, ETIME, 0, "");
	}
}

TEST_F(tap, gets_the_death_of_a_caller)
{
	struct peer client;

	peer_fork(&client);
	peer_begin(&client, do_call, must(peer_open(&client, "dev", O_RDWR)), .text = "ask");
	remote_await(&self->server);
	peer_kill(&client);

	EXPECT_REQUEST(self->tap, 1, "ask");
	EXPECT_OUTCOME(self->tap, 1, ECANCELED, EMSTAR_OUTCOME_DELIVERED, "");
}

TEST_F(tap, gets_the_answer_to_a_write_that_outlasts_its_file)
{
	struct peer client;

	peer_fork(&client);
	must(peer_do(&client, do_write, must(peer_open(&client, "dev", O_WRONLY | O_NONBLOCK)),
		     .text = "ask"));
	peer_kill(&client);
	answer(&self->server, 0, "done");

	EXPECT_REQUEST(self->tap, 1, "ask");
	EXPECT_OUTCOME(self->tap, 1, 0, ANSWERED, "done");
}

TEST_F(tap, gets_every_outcome_before_the_end_of_the_device)
{
	flight_send(self->fd, "one");
	remote_await(&self->server);
	flight_send(must(open("dev", O_RDWR)), "two");
	peer_kill(&self->server.peer);

	EXPECT_EQ(POLLIN | POLLRDHUP, ready(self->tap, POLLIN | POLLRDHUP));
	EXPECT_REQUEST(self->tap, 1, "one");
	EXPECT_REQUEST(self->tap, 2, "two");
	EXPECT_OUTCOME(self->tap, 1, ECONNRESET, EMSTAR_OUTCOME_DELIVERED, "");
	EXPECT_OUTCOME(self->tap, 2, ENODEV, 0, "");
	EXPECT_EQ(POLLHUP | POLLRDHUP, ready(self->tap, POLLIN | POLLRDHUP));
	EXPECT_STREQ("(ENODEV)", read_text(self->tap, 64));
}

TEST_F(tap, a_request_that_is_refused_at_once_has_no_entry_and_no_number)
{
	struct emstar_ioc_submission entry = { .data = BAD_ADDRESS, .len = 1 };

	EXPECT_EQ(-EMSGSIZE, sys(write(self->fd, buffer, EMSTAR_SIZE_DEFAULT + 1)));
	EXPECT_EQ(-EFAULT, flight_submit(self->fd, &entry, 1, 0));
	flight_send(self->fd, "ask");
	EXPECT_REQUEST(self->tap, 1, "ask");
	EXPECT_EMPTY(self->tap);
}

TEST_F(tap, a_later_tap_gets_nothing_of_earlier_requests)
{
	int later;

	flight_send(self->fd, "one");
	later = must(tap_open("dev"));
	flight_send(self->fd, "two");
	answer(&self->server, 0, "1");
	answer(&self->server, 0, "2");

	EXPECT_EQ(0, info_of(self->tap).untapped);
	EXPECT_EQ(1, info_of(later).untapped);
	EXPECT_REQUEST(later, 2, "two");
	EXPECT_OUTCOME(later, 2, 0, ANSWERED, "2");
	EXPECT_EMPTY(later);
	EXPECT_EQ(0, info_of(later).lost);
	EXPECT_EQ(4 * ENTRY_SIZE(1), read(self->tap, buffer, sizeof(buffer)));
}

/* Makes @count requests of @len bytes, each followed by an outcome with none. */
static void send_and_cancel(int fd, int count, size_t len)
{
	while (count--) {
		struct emstar_ioc_submission entry = { (uintptr_t)buffer, len };

		must(flight_submit(fd, &entry, 1, 0));
		must(flight_cancel(fd, entry.label));
		flight_await(fd);
	}
}

TEST_F(tap, a_full_tap_counts_what_it_loses_and_where)
{
	const size_t pair = ENTRY_SIZE(EMSTAR_SIZE_DEFAULT) + ENTRY_SIZE(0);
	const int whole = EMSTAR_TAP_DEPTH - 1;
	struct entry entry;

	/* The outcomes leave no room for the eighth request or the ninth, but do fit themselves. */
	send_and_cancel(self->fd, whole + 2, EMSTAR_SIZE_DEFAULT);
	EXPECT_EQ(2, info_of(self->tap).lost);
	ASSERT_EQ(whole * pair, read(self->tap, buffer, whole * pair));
	EXPECT_EQ(2 * whole + 1, info_of(self->tap).position);
	for (int i = 1; i <= 2; i++) {
		entry = tap_take(self->tap);
		EXPECT_EQ(2 * (whole + i), entry.record.sequence);
		EXPECT_EQ(whole + i, entry.head.request);
		EXPECT_EQ(EMSTAR_ENTRY_OUTCOME, entry.head.type);
	}
	EXPECT_EMPTY(self->tap);

	send_and_cancel(self->fd, 1, EMSTAR_SIZE_DEFAULT);
	EXPECT_EQ(pair, read(self->tap, buffer, sizeof(buffer)));
	EXPECT_EQ(2, info_of(self->tap).lost);
}

TEST_F(tap, a_tap_that_is_never_read_delays_no_one_and_counts_its_last_losses)
{
	int other, bytes = 0;

	ASSERT_EQ(EMSTAR_TAP_DEPTH, flight_fill(self->fd, EMSTAR_TAP_DEPTH, EMSTAR_SIZE_DEFAULT));
	must(ioctl(self->tap, FIONREAD, &bytes));
	EXPECT_EQ(TAP_SIZE, bytes);
	EXPECT_EQ(0, info_of(self->tap).lost);
	must(close(self->fd));

	other = must(tap_open("dev"));
	peer_begin(&self->server.peer, do_answer, self->server.fd, .text = "done");
	EXPECT_EQ(0, call_text(must(open("dev", O_RDWR)), "ask"));
	EXPECT_LE(0, peer_finish(&self->server.peer));
	EXPECT_REQUEST(other, EMSTAR_TAP_DEPTH + 1, "ask");
	EXPECT_OUTCOME(other, EMSTAR_TAP_DEPTH + 1, 0, ANSWERED, "done");

	peer_kill(&self->server.peer);
	EXPECT_EQ(TAP_SIZE, read(self->tap, buffer, sizeof(buffer)));
	EXPECT_EQ(EMSTAR_TAP_DEPTH + 2, info_of(self->tap).lost);
	EXPECT_NE(NULL, strstr(read_file("/proc/self/fdinfo/%d", self->tap),
			       "emstar-side:\ttap\nemstar-ended:\t1\nemstar-lost:\t10\n"));
}

TEST_F(tap, entries_stay_whole_as_the_ring_wraps)
{
	static char sent[EMSTAR_SIZE_DEFAULT], got[ENTRY_SIZE(sizeof(sent))];
	const size_t headers = ENTRY_SIZE(0);

	for (size_t total = 0, len = 1; total < 4 * TAP_SIZE; total += len) {
		len = (len * 31 + 7919) % sizeof(sent);
		for (size_t i = 0; i < len; i++)
			sent[i] = 1 + (i + len) % 251;
		must(flight_submit(self->fd,
				   &(struct emstar_ioc_submission){ (uintptr_t)sent, len }, 1, 0));
		memset(got, 0xff, sizeof(got));
		ASSERT_EQ(ENTRY_SIZE(len), read(self->tap, got, sizeof(got)));
		ASSERT_EQ(0, memcmp(got + headers, sent, len));
		for (size_t i = headers + len; i < ENTRY_SIZE(len); i++)
			ASSERT_EQ(0, got[i]);
	}
}

TEST_F(tap, a_read_that_fails_takes_nothing)
{
	long page = sysconf(_SC_PAGESIZE);
	char *edge = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1,
			  0);

	must(munmap(edge + page, page));
	flight_send(self->fd, "one");
	flight_send(self->fd, "two");
	EXPECT_EQ(0, read(self->tap, buffer, 0));
	EXPECT_EQ(-EMSGSIZE, sys(read(self->tap, buffer, ENTRY_SIZE(3) - 1)));
	EXPECT_EQ(-EFAULT, sys(read(self->tap, edge + page - ENTRY_SIZE(0), page)));
	EXPECT_EQ(ENTRY_SIZE(3), sys(read(self->tap, edge + page - ENTRY_SIZE(3) - 8, page)));
	EXPECT_REQUEST(self->tap, 2, "two");
}

static long do_take_entry(struct step *step)
{
	struct entry entry = {};

	return sys(read(step->fd, &entry, sizeof(entry)));
}

TEST_F(tap, a_read_waits_for_an_entry_or_for_the_end)
{
	struct peer tapper;
	int fd;

	peer_fork(&tapper);
	fd = must(peer_open(&tapper, "dev", EMSTAR_O_TAP));
	peer_begin(&tapper, do_take_entry, fd);
	ASSERT_TRUE(peer_blocks(&tapper));
	send_and_cancel(self->fd, 1, 0);
	EXPECT_EQ(ENTRY_SIZE(0), peer_finish(&tapper));
	EXPECT_EQ(ENTRY_SIZE(0), peer_do(&tapper, do_take_entry, fd));

	peer_begin(&tapper, do_take_entry, fd);
	ASSERT_TRUE(peer_blocks(&tapper));
	peer_kill(&self->server.peer);
	EXPECT_EQ(-ENODEV, peer_finish(&tapper));
}

TEST_F(tap, an_edge_triggered_poller_is_told_of_each_change)
{
	int epoll = watch(self->tap, EPOLLIN | EPOLLRDHUP | EPOLLET);

	EXPECT_EQ(0, take_events(epoll));
	flight_send(self->fd, "ask");
	EXPECT_EQ(EPOLLIN, take_events(epoll));
	EXPECT_EQ(0, take_events(epoll));
	peer_kill(&self->server.peer);
	EXPECT_EQ(EPOLLIN | EPOLLRDHUP, take_events(epoll));
	must(read(self->tap, buffer, sizeof(buffer)));
	EXPECT_EQ(EPOLLHUP | EPOLLRDHUP, take_events(epoll));
}

TEST_F(tap, a_disconnected_tap_keeps_what_it_has)
{
	flight_send(self->fd, "one");
	EXPECT_EQ(-EINVAL, sys(ioctl(self->tap, EMSTAR_IOC_DISCONNECT, 1)));
	EXPECT_EQ(0, sys(ioctl(self->tap, EMSTAR_IOC_DISCONNECT, 0)));
	EXPECT_EQ(0, sys(ioctl(self->tap, EMSTAR_IOC_DISCONNECT, 0)));
	flight_send(self->fd, "two");
	EXPECT_REQUEST(self->tap, 1, "one");
	EXPECT_STREQ("(ENODEV)", read_text(self->tap, 64));
	EXPECT_EQ(0, info_of(self->tap).lost);
}

TEST_F(tap, can_do_nothing_to_a_request)
{
	uint64_t label = flight_send(self->fd, "ask"), features = 0;

	EXPECT_EQ(-ENOTTY, flight_cancel(self->tap, label));
	EXPECT_EQ(-ENOTTY, call_text(self->tap, "ask"));
	EXPECT_EQ(-EBADF, write_text(self->tap, "ask"));
	EXPECT_EQ(-ESPIPE, sys(lseek(self->tap, 0, SEEK_SET)));
	EXPECT_EQ(0, sys(ioctl(self->tap, EMSTAR_IOC_FEATURES, &features)));
	EXPECT_EQ(ALL_FEATURES, features);
}

TEST_F(tap, a_device_has_a_limited_number)
{
	for (int i = 1; i < EMSTAR_TAPS_MAX; i++)
		must(tap_open("dev"));
	EXPECT_EQ(-EBUSY, tap_open("dev"));
	must(close(self->tap));
	EXPECT_LE(0, tap_open("dev"));
}

TEST(a_tap_is_no_connection_and_no_dependency)
{
	struct emstar_ioc_create args = {
		.kind = EMSTAR_KIND_REQUEST,
		.flags = EMSTAR_DEVICE_CONNECTIONS,
		.mode = 0666,
		.schema = (uintptr_t) "schema",
		.schema_len = 6,
	};
	int server, tap;

	enter_sandbox();
	server = must(create_with("own", args));
	ASSERT_EQ(-EDEADLK, sys(open("own", O_RDONLY)));
	tap = must(tap_open("own"));
	EXPECT_EQ(0, ready(server, POLLIN));
	EXPECT_EQ(0, list_rows(".connections", "own"));
	EXPECT_EQ(0, list_number(".devices", "own", "clients"));
	EXPECT_EQ(info_of(server).instance, info_of(tap).instance);
	EXPECT_EQ(0, info_of(tap).connection);
	EXPECT_EQ(1, info_of(tap).position);
	EXPECT_EQ(6, read_schema(tap, buffer, 6));
	must(close(tap));
	EXPECT_EQ(0, ready(server, POLLIN));
}

TEST(any_device_that_takes_writes_can_be_tapped_and_no_other)
{
	const char *const names[] = { "status", "stream" };
	struct peer server;
	int fds[2];

	enter_sandbox();
	peer_fork(&server);
	fds[0] = must(peer_create_status(&server, "status", EMSTAR_DEVICE_WRITABLE));
	fds[1] = must(peer_do(&server, do_stream_create, .arg = EMSTAR_DEVICE_WRITABLE,
			      .text = "stream"));
	for (int i = 0; i < 2; i++) {
		int tap = must(tap_open(names[i]));

		peer_begin(&server, do_answer, fds[i], ERANGE);
		EXPECT_EQ(-ERANGE, write_text(must(open(names[i], O_WRONLY)), "21"));
		must(peer_finish(&server));
		EXPECT_REQUEST(tap, 1, "21");
		EXPECT_OUTCOME(tap, 1, ERANGE, ANSWERED, "");
	}

	must(create_status("plain", 0, "value"));
	EXPECT_EQ(-EMEDIUMTYPE, tap_open("plain"));
	EXPECT_EQ(-EMEDIUMTYPE, tap_open(".requests"));
	EXPECT_STREQ("first", open_and_read("status", O_RDONLY | O_NOATIME));
	EXPECT_STREQ("first", open_and_read("status", O_RDONLY | O_NOATIME | O_SYNC));
	EXPECT_STREQ("first", open_and_read("status", O_RDWR | O_NOATIME | O_DSYNC));
}

static long do_create_roomy(struct step *step)
{
	struct emstar_ioc_create args = { .kind = EMSTAR_KIND_REQUEST,
					  .mode = 0666,
					  .max_size = EMSTAR_SIZE_MAX,
					  .timeout = LONG_TIMEOUT };

	return create_with("dev", args);
}

static long do_echo_scrambled(struct step *step)
{
	const struct emstar_ioc_message *message = (void *)buffer;
	struct emstar_ioc_reply entry = { .data = (uintptr_t)(message + 1) };

	must(serve(step->fd, (struct emstar_ioc_serve){ .buffer = (uintptr_t)buffer,
							.size = sizeof(buffer) }));
	entry.label = message->label;
	entry.len = message->len;
	memfrob((void *)(message + 1), message->len);
	return serve(step->fd,
		     (struct emstar_ioc_serve){ .replies = (uintptr_t)&entry, .nr_replies = 1 });
}

TEST(the_longest_request_and_reply_are_tapped_whole)
{
	static char sent[EMSTAR_SIZE_MAX];
	struct peer server;
	int fd, tap;

	for (size_t i = 0; i < sizeof(sent); i++)
		sent[i] = i % 251;
	enter_sandbox();
	peer_fork(&server);
	fd = must(peer_do(&server, do_create_roomy));
	tap = must(tap_open("dev"));
	peer_begin(&server, do_echo_scrambled, fd);
	ASSERT_EQ(sizeof(sent), write(must(open("dev", O_RDWR)), sent, sizeof(sent)));

	for (int i = 0; i < 2; i++) {
		ASSERT_EQ(ENTRY_SIZE(sizeof(sent)), read(tap, buffer, ENTRY_SIZE(sizeof(sent))));
		EXPECT_EQ(0, memcmp(buffer + ENTRY_SIZE(0), sent, sizeof(sent)));
		memfrob(sent, sizeof(sent));
	}
}

TEST_HARNESS_MAIN
