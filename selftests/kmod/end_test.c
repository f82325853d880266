// SPDX-License-Identifier: MIT
/* The end of a device, and of a connection. */
#include <sys/epoll.h>

#include "helpers.h"
#include "kselftest_harness.h"

/* The test is the client. */
FIXTURE(ending)
{
	struct peer server;
};

FIXTURE_VARIANT(ending)
{
	void (*end)(struct peer * server, int fd);
};

static void by_destroy(struct peer *server, int fd)
{
	must(peer_do(server, do_ioctl, fd, EMSTAR_IOC_DESTROY));
}

static void by_close(struct peer *server, int fd)
{
	must(peer_close(server, fd));
}

static void by_death(struct peer *server, int fd)
{
	peer_kill(server);
}

FIXTURE_VARIANT_ADD(ending, destroy){ by_destroy };
FIXTURE_VARIANT_ADD(ending, close){ by_close };
FIXTURE_VARIANT_ADD(ending, death){ by_death };

FIXTURE_SETUP(ending)
{
	enter_sandbox();
	peer_fork(&self->server);
}

FIXTURE_TEARDOWN(ending)
{
}

TEST_F(ending, a_reader_first_gets_what_it_has_not_read)
{
	int server = must(peer_create_status(&self->server, "dev", 0));
	int fd = must(open("dev", O_RDONLY));
	int epoll = watch(fd, EPOLLIN | EPOLLET);

	EXPECT_STREQ("fi", read_text(fd, 2));
	must(peer_do(&self->server, do_publish, server, .text = "last"));
	variant->end(&self->server, server);
	EXPECT_FALSE(exists("dev"));

	EXPECT_EQ(POLLIN, ready(fd, POLLIN));
	EXPECT_STREQ("rst", read_text(fd, 64));
	EXPECT_STREQ("", read_text(fd, 64));
	EXPECT_EQ(EPOLLIN, take_events(epoll));
	EXPECT_STREQ("last", read_text(fd, 64));
	EXPECT_STREQ("", read_text(fd, 64));

	EXPECT_EQ(POLLHUP, ready(fd, POLLIN));
	EXPECT_EQ(EPOLLHUP, take_events(epoll));
	EXPECT_STREQ("(ENODEV)", read_text(fd, 64));
	EXPECT_STREQ("(ENODEV)", pread_text(fd, 64, 0));
}

TEST_F(ending, each_request_learns_whether_it_may_have_run)
{
	int server = must(peer_create_request(&self->server, "dev"));
	int answered = must(open("dev", O_RDWR | O_NONBLOCK));
	int delivered = must(open("dev", O_RDWR | O_NONBLOCK));
	int queued = must(open("dev", O_RDWR | O_NONBLOCK));

	must(write_text(answered, "ask"));
	must(peer_do(&self->server, do_answer, server, .text = "answer"));
	must(write_text(delivered, "ask"));
	must(peer_do(&self->server, do_receive, server));
	must(write_text(queued, "ask"));
	variant->end(&self->server, server);

	EXPECT_EQ(POLLIN, ready(answered, POLLIN));
	EXPECT_STREQ("answer", read_text(answered, 64));
	EXPECT_STREQ("", read_text(answered, 64));
	EXPECT_EQ(POLLHUP, ready(answered, POLLIN));
	EXPECT_STREQ("(ENODEV)", read_text(answered, 64));
	EXPECT_EQ(-ENODEV, write_text(answered, "ask"));

	EXPECT_STREQ("(ECONNRESET)", read_text(delivered, 64));
	EXPECT_STREQ("(ENODEV)", read_text(queued, 64));
}

TEST(an_old_fd_never_reaches_a_later_device)
{
	struct peer server;
	int server_fd, old, new, path;
	char reopen[32];

	enter_sandbox();
	peer_fork(&server);
	server_fd = must(peer_create_request(&server, "dev"));
	old = must(open("dev", O_RDWR));
	path = must(open("dev", O_PATH));
	must(peer_close(&server, server_fd));
	must(peer_create_request(&server, "dev"));
	new = must(open("dev", O_RDWR));

	EXPECT_EQ(-ENODEV, write_text(old, "ask"));
	EXPECT_EQ(-ENODEV, call_text(old, "ask"));
	EXPECT_NE(info_of(old).instance, info_of(new).instance);
	EXPECT_EQ(0, info_of(old).owner);
	EXPECT_EQ(server.pid, info_of(new).owner);

	snprintf(reopen, sizeof(reopen), "/proc/self/fd/%d", path);
	EXPECT_EQ(-ENODEV, sys(open(reopen, O_RDWR)));
}

TEST(destroy_acts_at_once_whoever_holds_the_fd)
{
	struct message message;
	struct peer heir;
	int server;

	enter_sandbox();
	server = must(create_status("dev", EMSTAR_DEVICE_WRITABLE, ""));
	peer_fork_heir(&heir);
	close(must(dup(server)));
	EXPECT_EQ(-EINVAL, sys(ioctl(server, EMSTAR_IOC_DESTROY, 1)));
	EXPECT_TRUE(exists("dev"));

	EXPECT_EQ(0, peer_do(&heir, do_ioctl, server, EMSTAR_IOC_DESTROY));
	EXPECT_FALSE(exists("dev"));
	EXPECT_EQ(POLLHUP, ready(server, POLLIN));
	EXPECT_EQ(-ENODEV, publish(server, "more"));
	EXPECT_EQ(-ENODEV, receive(server, 0, &message));
	EXPECT_EQ(-ENODEV, peer_do(&heir, do_ioctl, server, EMSTAR_IOC_ADOPT));
	EXPECT_EQ(0, sys(ioctl(server, EMSTAR_IOC_DESTROY, 0)));
}

TEST(destroy_wakes_a_server_that_waits)
{
	struct peer server;
	int fd, copy;

	enter_sandbox();
	peer_fork(&server);
	fd = must(peer_create_request(&server, "dev"));
	copy = peer_take_fd(&server, fd);
	peer_begin(&server, do_receive, fd);
	ASSERT_TRUE(peer_blocks(&server));

	must(ioctl(copy, EMSTAR_IOC_DESTROY, 0));
	EXPECT_EQ(-ENODEV, peer_finish(&server));
}

TEST(a_device_ends_under_a_mount_on_its_node)
{
	int server;

	enter_sandbox();
	server = must(create_request("dev"));
	must(mount("/dev/null", "dev", NULL, MS_BIND, NULL));
	close(server);
	EXPECT_FALSE(exists("dev"));

	must(chdir("/"));
	EXPECT_EQ(0, sys(umount2(FIRST_MOUNT, MNT_DETACH)));
}

TEST(disconnect_acts_at_once_whoever_holds_the_fd)
{
	struct peer server, delivered, queued;
	int server_fd, fd;
	uint64_t label;

	enter_sandbox();
	peer_fork(&server);
	server_fd = must(peer_create_request(&server, "dev"));
	fd = must(open("dev", O_RDWR));
	peer_fork_heir(&delivered);
	peer_fork_heir(&queued);
	peer_begin(&delivered, do_write, fd, .text = "ask");
	must(peer_do(&server, do_receive, server_fd));
	label = server.last.message.head.label;
	peer_begin(&queued, do_call, fd, .text = "ask");
	wait_until(list_rows(".requests", "dev") == 2);

	EXPECT_EQ(0, sys(ioctl(fd, EMSTAR_IOC_DISCONNECT, 0)));
	EXPECT_EQ(0, list_rows(".requests", "dev"));
	EXPECT_EQ(0, list_rows(".connections", "dev"));
	EXPECT_EQ(-ECONNRESET, peer_finish(&delivered));
	EXPECT_EQ(-ENODEV, peer_finish(&queued));
	EXPECT_EQ(-ESTALE, peer_do(&server, do_reply, server_fd, .label = label));

	EXPECT_EQ(-ENODEV, write_text(fd, "ask"));
	EXPECT_EQ(POLLHUP, ready(fd, POLLIN));
	EXPECT_EQ(0, sys(ioctl(fd, EMSTAR_IOC_DISCONNECT, 0)));
	EXPECT_STREQ("usage", read_file("dev"));
}

TEST(a_disconnected_reader_gets_no_later_value)
{
	int server, fd;

	enter_sandbox();
	server = must(create_status("dev", EMSTAR_DEVICE_PASSIVE, "first"));
	fd = must(open("dev", O_RDONLY));
	EXPECT_STREQ("first", read_text(fd, 64));
	EXPECT_STREQ("", read_text(fd, 64));

	must(ioctl(fd, EMSTAR_IOC_DISCONNECT, 0));
	must(publish(server, "second"));
	EXPECT_EQ(POLLHUP, ready(fd, POLLIN));
	EXPECT_STREQ("(ENODEV)", read_text(fd, 64));
}

TEST_HARNESS_MAIN
