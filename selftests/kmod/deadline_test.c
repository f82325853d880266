// SPDX-License-Identifier: MIT
/* Requests that are not answered in time, and replies that come late. */
#include "flight.h"
#include "kselftest_harness.h"

#define SHORT_TIMEOUT MS(50)

static long do_create_with_timeout(struct step *step)
{
	struct emstar_ioc_create args = { .kind = EMSTAR_KIND_REQUEST, .timeout = step->arg };

	return create_with("dev", args);
}

static int start_server(struct peer *server, int64_t timeout)
{
	enter_sandbox();
	peer_fork(server);
	return must(peer_do(server, do_create_with_timeout, .arg = timeout));
}

TEST(the_default_is_five_seconds)
{
	struct peer server;
	int server_fd = start_server(&server, 0);
	int64_t before = now();

	must(write_text(must(open("dev", O_RDWR | O_NONBLOCK)), "ask"));
	must(peer_do(&server, do_receive, server_fd));
	EXPECT_LE(before + MS(5000), server.last.message.head.deadline);
	EXPECT_LE(server.last.message.head.deadline, now() + MS(5000));
}

TEST(a_request_that_was_never_received_is_withdrawn)
{
	struct peer server;
	int server_fd = start_server(&server, SHORT_TIMEOUT);
	int fd = must(open("dev", O_RDWR));
	int64_t before = now();

	EXPECT_EQ(-ETIME, write_text(fd, "ask"));
	EXPECT_LE(before + SHORT_TIMEOUT, now());
	EXPECT_EQ(-ETIME, call_text(fd, "ask"));
	EXPECT_EQ(-EAGAIN, peer_do(&server, do_receive, server_fd, EMSTAR_IOC_NOWAIT));
}

TEST(a_request_expires_though_no_one_waits_for_it)
{
	struct peer server;
	struct pollfd entry = { .events = POLLIN };

	start_server(&server, SHORT_TIMEOUT);
	entry.fd = must(open("dev", O_RDWR | O_NONBLOCK));
	must(write_text(entry.fd, "ask"));
	EXPECT_EQ(1, poll(&entry, 1, -1));
	EXPECT_STREQ("(ETIME)", read_text(entry.fd, 64));
	EXPECT_EQ(0, list_rows(".requests", "dev"));
}

TEST(a_late_reply_reaches_no_one)
{
	struct peer server;
	int server_fd = start_server(&server, SHORT_TIMEOUT);
	int fd = must(open("dev", O_RDWR));
	uint64_t label;
	int result;

	/* On a slow machine the server may miss some. */
	peer_begin(&server, do_receive, server_fd);
	wait_until((result = write_text(fd, "ask")) != -ETIME);
	EXPECT_EQ(-ETIMEDOUT, result);
	must(peer_finish(&server));
	label = server.last.message.head.label;

	EXPECT_EQ(-ESTALE, peer_do(&server, do_reply, server_fd, .label = label, .text = "late"));
	EXPECT_STREQ("", read_text(fd, 64));
}

static int call_by(int fd, int64_t deadline, struct emstar_ioc_call *args)
{
	*args = (struct emstar_ioc_call){ .deadline = deadline };
	return sys(ioctl(fd, EMSTAR_IOC_CALL, args));
}

TEST(a_caller_may_set_an_earlier_deadline)
{
	struct peer server;
	int server_fd = start_server(&server, LONG_TIMEOUT);
	int fd = must(open("dev", O_RDWR));
	struct emstar_ioc_call args;
	int result;

	peer_begin(&server, do_receive, server_fd);
	ASSERT_TRUE(peer_blocks(&server));
	EXPECT_EQ(-ETIME, call_by(fd, 1, &args));
	EXPECT_EQ(ETIME, args.error);
	EXPECT_EQ(0, args.outcome);

	wait_until((result = call_by(fd, now() + SHORT_TIMEOUT, &args)) != -ETIME);
	EXPECT_EQ(-ETIMEDOUT, result);
	EXPECT_LE(args.deadline, now());
	EXPECT_EQ(ETIMEDOUT, args.error);
	EXPECT_EQ(EMSTAR_OUTCOME_DELIVERED, args.outcome);
	must(peer_finish(&server));
	EXPECT_EQ(args.deadline, server.last.message.head.deadline);
}

TEST(a_caller_may_set_a_later_deadline)
{
	struct peer server;
	int server_fd = start_server(&server, 1);
	struct emstar_ioc_call args;

	peer_begin(&server, do_answer, server_fd);
	EXPECT_EQ(0, call_by(must(open("dev", O_RDWR)), INT64_MAX, &args));
}

TEST(requests_expire_in_the_order_of_their_deadlines)
{
	/* Some are later than all before them, and some are not. */
	static const int ranks[] = { 1, 4, 0, 5, 2, 7, 6, 3 };
	struct emstar_ioc_submission entries[ARRAY_SIZE(ranks)] = {};
	struct peer server;
	int64_t first;
	int fd;

	start_server(&server, LONG_TIMEOUT);
	fd = must(open("dev", O_RDWR));
	first = now() + MS(500);
	for (size_t i = 0; i < ARRAY_SIZE(ranks); i++) {
		entries[i].deadline = first + ranks[i] * MS(1);
		entries[i].cookie = ranks[i];
	}
	ASSERT_EQ(ARRAY_SIZE(entries), flight_submit(fd, entries, ARRAY_SIZE(entries), 0));

	for (uint64_t rank = 0; rank < ARRAY_SIZE(ranks); rank++) {
		struct completion done = flight_await(fd);

		EXPECT_EQ(rank, done.head.cookie);
		EXPECT_EQ(ETIME, done.head.error);
		EXPECT_LE(first + (int64_t)rank * MS(1), now());
	}
}

TEST(the_longest_timeout_does_not_wrap)
{
	struct peer server;
	int server_fd = start_server(&server, INT64_MAX);

	peer_begin(&server, do_answer, server_fd);
	EXPECT_EQ(3, write_text(must(open("dev", O_RDWR)), "ask"));
}

TEST(a_stopped_servers_client_can_be_killed)
{
	long (*const ways[])(struct step *) = { do_write, do_call };
	struct peer server, client;
	int server_fd = start_server(&server, LONG_TIMEOUT);
	int bystander = must(open("dev", O_RDWR | O_NONBLOCK));

	for (size_t i = 0; i < ARRAY_SIZE(ways); i++) {
		uint64_t label;
		int fd;

		peer_fork(&client);
		fd = must(peer_open(&client, "dev", O_RDWR));
		peer_begin(&client, ways[i], fd, .text = "held");
		must(peer_do(&server, do_receive, server_fd));
		label = server.last.message.head.label;
		peer_stop(&server);
		ASSERT_TRUE(peer_blocks(&client));
		peer_kill(&client);

		must(write_text(bystander, "next"));
		must(kill(server.pid, SIGCONT));
		EXPECT_EQ(-ESTALE, peer_do(&server, do_reply, server_fd, 0, label, "late"));
		EXPECT_EQ(0, peer_do(&server, do_answer, server_fd, .text = "yours"));
		EXPECT_STREQ("yours", read_text(bystander, 64));
	}
}

TEST_HARNESS_MAIN
