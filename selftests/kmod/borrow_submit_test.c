// SPDX-License-Identifier: MIT
/* Cycle refusal for a process that submits or collects on an fd which another opened. */
#include "flight.h"
#include "kselftest_harness.h"

/* The test opens the server's device. Its heir, who owns "heir", uses the fd. */
FIXTURE(borrow)
{
	struct remote server;
	struct peer heir;
	int fd;
};

FIXTURE_SETUP(borrow)
{
	enter_sandbox();
	remote_start(&self->server, EMSTAR_KIND_REQUEST, EMSTAR_DEVICE_CANCELS);
	self->fd = must(open("dev", O_RDWR));
	peer_fork_heir(&self->heir);
	must(peer_create_request(&self->heir, "heir"));
}

FIXTURE_TEARDOWN(borrow)
{
}

static bool heir_has_edge(struct remote *server)
{
	int fd = peer_open(&server->peer, "heir", O_RDWR);

	if (fd == -EDEADLK)
		return true;
	must(peer_close(&server->peer, must(fd)));
	return false;
}

TEST_F(borrow, submitting_and_waiting_are_refused_but_not_taking_what_is_there)
{
	uint64_t label = flight_send(self->fd, "ask");

	must(peer_open(&self->server.peer, "heir", O_RDWR));
	EXPECT_EQ(-EDEADLK, peer_do(&self->heir, do_flight_send, self->fd));
	EXPECT_EQ(-EDEADLK, peer_do(&self->heir, do_flight_collect, self->fd));
	EXPECT_EQ(-EAGAIN, peer_do(&self->heir, do_flight_collect, self->fd, EMSTAR_IOC_NOWAIT));
	EXPECT_EQ(1, list_rows(".requests", "dev"));

	must(flight_cancel(self->fd, label));
	EXPECT_EQ(1, peer_do(&self->heir, do_flight_collect, self->fd));
	EXPECT_EQ(label, self->heir.last.label);
}

TEST_F(borrow, the_edge_lasts_until_the_last_submission_ends_collected_or_not)
{
	must(peer_do(&self->heir, do_flight_send, self->fd));
	must(peer_do(&self->heir, do_flight_send, self->fd));
	EXPECT_TRUE(heir_has_edge(&self->server));

	must(peer_do(&self->server.peer, do_answer, self->server.fd));
	must(remote_report(&self->server, remote_take(&self->server).head.label, "half"));
	EXPECT_TRUE(heir_has_edge(&self->server));
	must(flight_cancel(self->fd, self->heir.last.label));
	EXPECT_FALSE(heir_has_edge(&self->server));
}

TEST_F(borrow, waiting_to_collect_is_an_edge)
{
	flight_send(self->fd, "ask");
	peer_begin(&self->heir, do_flight_collect, self->fd);
	ASSERT_TRUE(peer_blocks(&self->heir));
	EXPECT_TRUE(heir_has_edge(&self->server));

	must(peer_do(&self->server.peer, do_answer, self->server.fd));
	EXPECT_EQ(1, peer_finish(&self->heir));
	EXPECT_FALSE(heir_has_edge(&self->server));
}

TEST_F(borrow, waiting_for_room_is_an_edge)
{
	must(flight_fill(self->fd, EMSTAR_FLIGHT_REQUESTS, 0));
	EXPECT_EQ(-EAGAIN, peer_do(&self->heir, do_flight_send, self->fd, EMSTAR_IOC_NOWAIT));
	EXPECT_FALSE(heir_has_edge(&self->server));

	peer_begin(&self->heir, do_flight_send, self->fd);
	ASSERT_TRUE(peer_blocks(&self->heir));
	EXPECT_TRUE(heir_has_edge(&self->server));
	must(ioctl(self->fd, EMSTAR_IOC_DISCONNECT, 0));
	EXPECT_EQ(-ENODEV, peer_finish(&self->heir));
	EXPECT_FALSE(heir_has_edge(&self->server));
}

TEST_HARNESS_MAIN
