// SPDX-License-Identifier: MIT
/* Cycle refusal for a process that uses an fd which another opened. */
#include "helpers.h"
#include "kselftest_harness.h"

/* The test opens the server's device. Its heir, who owns "heir", uses the fd. */
FIXTURE(borrow)
{
	struct peer server, heir;
	int server_fd;
	int fd;
};

FIXTURE_SETUP(borrow)
{
	enter_sandbox();
	peer_fork(&self->server);
	self->server_fd = must(peer_create_request(&self->server, "dev"));
	self->fd = must(open("dev", O_RDWR));
	peer_fork_heir(&self->heir);
	must(peer_create_request(&self->heir, "heir"));
}

FIXTURE_TEARDOWN(borrow)
{
}

static bool heir_has_edge(struct peer *server)
{
	int fd = peer_open(server, "heir", O_RDWR);

	if (fd == -EDEADLK)
		return true;
	must(peer_close(server, must(fd)));
	return false;
}

TEST_F(borrow, sending_is_refused_if_it_would_close_a_cycle)
{
	must(peer_open(&self->server, "heir", O_RDWR));
	EXPECT_EQ(-EDEADLK, peer_do(&self->heir, do_write, self->fd, .text = "ask"));
	EXPECT_EQ(-EDEADLK, peer_do(&self->heir, do_call, self->fd, .text = "ask"));
	must(fcntl(self->fd, F_SETFL, O_NONBLOCK));
	EXPECT_EQ(-EDEADLK, peer_do(&self->heir, do_write, self->fd, .text = "ask"));
	EXPECT_EQ(0, list_rows(".requests", "dev"));

	EXPECT_EQ(5, peer_do(&self->heir, do_read, self->fd));
	EXPECT_EQ(3, write_text(self->fd, "ask"));
}

TEST_F(borrow, the_edge_lasts_as_long_as_the_request)
{
	long (*const ways[])(struct step *) = { do_write, do_call };

	EXPECT_FALSE(heir_has_edge(&self->server));
	for (size_t i = 0; i < ARRAY_SIZE(ways); i++) {
		uint64_t label;

		peer_begin(&self->heir, ways[i], self->fd, .text = "ask");
		wait_until(list_rows(".requests", "dev") == 1);
		EXPECT_TRUE(heir_has_edge(&self->server));

		must(peer_do(&self->server, do_receive, self->server_fd));
		label = self->server.last.message.head.label;
		EXPECT_TRUE(heir_has_edge(&self->server));

		must(peer_do(&self->server, do_reply, self->server_fd, .label = label));
		must(peer_finish(&self->heir));
		EXPECT_FALSE(heir_has_edge(&self->server));
	}
}

TEST_F(borrow, a_request_that_is_not_waited_for_has_an_edge_too)
{
	must(fcntl(self->fd, F_SETFL, O_NONBLOCK));
	must(peer_do(&self->heir, do_write, self->fd, .text = "ask"));
	EXPECT_TRUE(heir_has_edge(&self->server));
	must(peer_do(&self->server, do_answer, self->server_fd));
	EXPECT_FALSE(heir_has_edge(&self->server));

	must(peer_do(&self->heir, do_write, self->fd, .text = "ask"));
	must(ioctl(self->fd, EMSTAR_IOC_DISCONNECT, 0));
	EXPECT_FALSE(heir_has_edge(&self->server));
}

/* Leaves a request of the opener's unanswered, on a blocking fd. */
static void leave_request(int fd)
{
	must(fcntl(fd, F_SETFL, O_NONBLOCK));
	must(write_text(fd, "ask"));
	must(fcntl(fd, F_SETFL, 0));
}

TEST_F(borrow, waiting_is_refused_if_it_would_close_a_cycle)
{
	leave_request(self->fd);
	must(peer_open(&self->server, "heir", O_RDWR));
	EXPECT_EQ(-EDEADLK, peer_do(&self->heir, do_read, self->fd));
	EXPECT_EQ(-EDEADLK, peer_do(&self->heir, do_fsync, self->fd));
	EXPECT_EQ(-EDEADLK, peer_do(&self->heir, do_write, self->fd, .text = "ask"));
	EXPECT_EQ(1, list_rows(".requests", "dev"));
}

TEST_F(borrow, waiting_for_an_answer_or_for_room_is_an_edge)
{
	long (*const ways[])(struct step *) = { do_read, do_fsync, do_write };

	for (size_t i = 0; i < ARRAY_SIZE(ways); i++) {
		leave_request(self->fd);
		peer_begin(&self->heir, ways[i], self->fd, .text = "ask");
		ASSERT_TRUE(peer_blocks(&self->heir));
		EXPECT_TRUE(heir_has_edge(&self->server));

		must(peer_do(&self->server, do_answer, self->server_fd));
		if (ways[i] == do_write)
			must(peer_do(&self->server, do_answer, self->server_fd));
		must(peer_finish(&self->heir));
		EXPECT_FALSE(heir_has_edge(&self->server));
	}
}

TEST(an_owner_cannot_call_itself_through_a_passed_fd)
{
	struct peer client;
	int fd;

	enter_sandbox();
	must(create_status("dev", EMSTAR_DEVICE_WRITABLE, "value"));
	peer_fork(&client);
	fd = peer_take_fd(&client, must(peer_open(&client, "dev", O_RDWR)));

	EXPECT_EQ(-EDEADLK, write_text(fd, "ask"));
	EXPECT_EQ(-EDEADLK, call_text(fd, "ask"));
	EXPECT_STREQ("value", read_text(fd, 64));
}

TEST_HARNESS_MAIN
