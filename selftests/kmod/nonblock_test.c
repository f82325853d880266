// SPDX-License-Identifier: MIT
/* Requests by write with O_NONBLOCK, and what else never waits for the server. */
#include <sys/epoll.h>

#include "helpers.h"
#include "kselftest_harness.h"

#define IN_OUT (POLLIN | POLLOUT)

/* The test is the client of a request device and of a writable status. */
FIXTURE(nonblock)
{
	struct peer server;
	int request_server, status_server;
	int request, status;
};

FIXTURE_SETUP(nonblock)
{
	enter_sandbox();
	peer_fork(&self->server);
	self->request_server = must(peer_create_request(&self->server, "request"));
	self->status_server =
		must(peer_create_status(&self->server, "status", EMSTAR_DEVICE_WRITABLE));
	self->request = must(open("request", O_RDWR | O_NONBLOCK));
	self->status = must(open("status", O_RDWR | O_NONBLOCK));
}

FIXTURE_TEARDOWN(nonblock)
{
}

TEST_F(nonblock, pollin_announces_the_answer)
{
	EXPECT_EQ(POLLOUT, ready(self->request, POLLOUT));
	EXPECT_EQ(3, write_text(self->request, "one"));
	EXPECT_EQ(0, ready(self->request, IN_OUT));
	EXPECT_STREQ("(EAGAIN)", read_text(self->request, 64));
	EXPECT_EQ(-EAGAIN, write_text(self->request, "two"));

	must(peer_do(&self->server, do_answer, self->request_server, .text = "answer"));
	EXPECT_STREQ("one", self->server.last.message.text);
	EXPECT_EQ(IN_OUT, ready(self->request, IN_OUT));
	EXPECT_STREQ("answer", read_text(self->request, 64));
	EXPECT_STREQ("", read_text(self->request, 64));
	EXPECT_EQ(POLLOUT, ready(self->request, IN_OUT));
}

TEST_F(nonblock, pollin_announces_an_empty_answer_too)
{
	must(write_text(self->request, "ask"));
	must(peer_do(&self->server, do_answer, self->request_server));
	EXPECT_EQ(POLLIN, ready(self->request, POLLIN));
	EXPECT_STREQ("", read_text(self->request, 64));
	EXPECT_EQ(0, ready(self->request, POLLIN));
}

TEST_F(nonblock, the_first_read_fails_with_the_servers_errno)
{
	must(write_text(self->request, "ask"));
	must(peer_do(&self->server, do_answer, self->request_server, ERANGE));
	EXPECT_EQ(POLLIN, ready(self->request, POLLIN));
	EXPECT_STREQ("(ERANGE)", read_text(self->request, 64));
	EXPECT_STREQ("", read_text(self->request, 64));

	must(write_text(self->request, "ask"));
	must(peer_do(&self->server, do_answer, self->request_server, EAGAIN));
	EXPECT_STREQ("(EREMOTEIO)", read_text(self->request, 64));
}

TEST_F(nonblock, each_answer_is_an_edge)
{
	int in = watch(self->request, EPOLLIN | EPOLLET);
	int out = watch(self->request, EPOLLOUT | EPOLLET);

	for (int i = 0; i < 2; i++) {
		must(write_text(self->request, "ask"));
		EXPECT_EQ(0, take_events(in));
		EXPECT_EQ(0, take_events(out));
		must(peer_do(&self->server, do_answer, self->request_server, .text = "unread"));
		EXPECT_EQ(EPOLLIN, take_events(in));
		EXPECT_EQ(EPOLLOUT, take_events(out));
	}
}

TEST_F(nonblock, pollerr_announces_a_failed_write_to_a_status)
{
	EXPECT_STREQ("first", read_text(self->status, 64));
	must(write_text(self->status, "good"));
	EXPECT_EQ(0, ready(self->status, IN_OUT));
	must(peer_do(&self->server, do_answer, self->status_server));
	EXPECT_EQ(POLLOUT, ready(self->status, IN_OUT));

	must(write_text(self->status, "bad"));
	must(peer_do(&self->server, do_answer, self->status_server, ERANGE));
	EXPECT_EQ(POLLOUT | POLLERR, ready(self->status, IN_OUT));
	EXPECT_STREQ("first", pread_text(self->status, 64, 0));
	EXPECT_EQ(-ERANGE, sys(fsync(self->status)));
	EXPECT_EQ(POLLOUT, ready(self->status, IN_OUT));
}

TEST_F(nonblock, fsync_waits_for_the_answer)
{
	struct peer waiter;

	EXPECT_EQ(0, sys(fsync(self->request)));
	must(write_text(self->request, "ask"));
	peer_fork_heir(&waiter);
	peer_begin(&waiter, do_fsync, self->request);
	ASSERT_TRUE(peer_blocks(&waiter));

	must(peer_do(&self->server, do_answer, self->request_server, ERANGE));
	EXPECT_EQ(-ERANGE, peer_finish(&waiter));
}

TEST_F(nonblock, disconnecting_ends_an_unanswered_request)
{
	struct peer *server = &self->server;
	uint64_t label;

	must(write_text(self->status, "queued"));
	must(ioctl(self->status, EMSTAR_IOC_DISCONNECT, 0));
	EXPECT_EQ(-EAGAIN, peer_do(server, do_receive, self->status_server, EMSTAR_IOC_NOWAIT));

	must(write_text(self->request, "delivered"));
	must(peer_do(server, do_receive, self->request_server));
	label = server->last.message.head.label;
	must(ioctl(self->request, EMSTAR_IOC_DISCONNECT, 0));
	EXPECT_EQ(-ESTALE, peer_do(server, do_reply, self->request_server, .label = label));
}

TEST_F(nonblock, a_stopped_server_holds_no_one_up)
{
	int fd;

	must(write_text(self->request, "held"));
	must(peer_do(&self->server, do_receive, self->request_server));
	peer_stop(&self->server);

	fd = must(open("status", O_RDWR));
	EXPECT_EQ(IN_OUT, ready(fd, IN_OUT));
	EXPECT_EQ(EPOLLIN, take_events(watch(fd, EPOLLIN)));
	EXPECT_STREQ("first", read_text(fd, 64));
	EXPECT_STREQ("", read_text(fd, 64));
	EXPECT_EQ(0, close(fd));

	EXPECT_STREQ("usage", read_file("request"));
	EXPECT_EQ(6, write_text(self->status, "queued"));
	EXPECT_EQ(0, take_events(watch(self->request, EPOLLIN)));
	must(ioctl(self->status, EMSTAR_IOC_DISCONNECT, 0));
	EXPECT_EQ(0, close(self->status));
}

TEST_HARNESS_MAIN
