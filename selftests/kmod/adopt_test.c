// SPDX-License-Identifier: MIT
/* Only the owner serves, and how another holder of the server fd becomes the owner. */
#include "helpers.h"
#include "kselftest_harness.h"

/* A peer owns the device, and the test holds its server fd too. */
FIXTURE(adopt)
{
	struct peer owner, client;
	int owner_fd;
	int server;
};

FIXTURE_SETUP(adopt)
{
	enter_sandbox();
	peer_fork(&self->owner);
	peer_fork(&self->client);
	self->owner_fd = must(peer_create_status(&self->owner, "dev", EMSTAR_DEVICE_WRITABLE));
	self->server = peer_take_fd(&self->owner, self->owner_fd);
}

FIXTURE_TEARDOWN(adopt)
{
}

static int adopt(int server)
{
	return sys(ioctl(server, EMSTAR_IOC_ADOPT, 0));
}

static int send_request(struct peer *client)
{
	int fd = must(peer_open(client, "dev", O_RDWR | O_NONBLOCK));

	must(peer_do(client, do_write, fd, .text = "ask"));
	return fd;
}

TEST_F(adopt, only_the_owner_receives)
{
	struct message message;

	send_request(&self->client);
	EXPECT_EQ(-EPERM, receive(self->server, 0, &message));
	EXPECT_EQ(0, publish(self->server, "any holder may"));

	EXPECT_EQ(0, adopt(self->server));
	EXPECT_EQ(getpid(), info_of(self->server).owner);
	EXPECT_EQ(-EPERM, peer_do(&self->owner, do_receive, self->owner_fd));
	EXPECT_EQ(1, receive(self->server, 0, &message));
	EXPECT_EQ(0, adopt(self->server));
	EXPECT_EQ(0, reply(self->server, message.head.label, 0, ""));
}

TEST_F(adopt, a_former_owner_stops_waiting)
{
	peer_begin(&self->owner, do_receive, self->owner_fd);
	ASSERT_TRUE(peer_blocks(&self->owner));
	EXPECT_EQ(0, adopt(self->server));
	EXPECT_EQ(-EPERM, peer_finish(&self->owner));
}

TEST_F(adopt, edges_move_to_the_new_owner)
{
	must(peer_create_request(&self->client, "client"));
	must(peer_open(&self->client, "dev", O_RDONLY));
	EXPECT_EQ(-EDEADLK, peer_open(&self->owner, "client", O_RDWR));

	EXPECT_EQ(0, adopt(self->server));
	EXPECT_EQ(-EDEADLK, sys(open("client", O_RDWR)));
	EXPECT_EQ(-EDEADLK, sys(open("dev", O_RDONLY)));
	EXPECT_LE(0, peer_open(&self->owner, "client", O_RDWR));
	EXPECT_LE(0, peer_open(&self->owner, "dev", O_RDONLY));
}

TEST_F(adopt, is_refused_if_it_would_close_a_cycle)
{
	int fd = must(open("dev", O_RDONLY));

	EXPECT_EQ(-EDEADLK, adopt(self->server));
	close(fd);

	must(peer_create_request(&self->client, "client"));
	must(peer_open(&self->client, "dev", O_RDONLY));
	fd = must(open("client", O_RDWR));
	EXPECT_EQ(-EDEADLK, adopt(self->server));
	EXPECT_EQ(self->owner.pid, info_of(self->server).owner);
	EXPECT_EQ(-EDEADLK, peer_open(&self->owner, "client", O_RDWR));

	close(fd);
	EXPECT_EQ(0, adopt(self->server));
}

TEST_F(adopt, checks_the_edges_of_borrowed_fds)
{
	int fd = must(peer_open(&self->client, "dev", O_RDWR | O_NONBLOCK));

	must(write_text(peer_take_fd(&self->client, fd), "ask"));
	EXPECT_EQ(-EDEADLK, adopt(self->server));
	must(peer_do(&self->owner, do_answer, self->owner_fd));
	EXPECT_EQ(0, adopt(self->server));
}

TEST_F(adopt, moves_the_edges_of_borrowed_fds)
{
	int fd = must(peer_open(&self->client, "dev", O_RDWR | O_NONBLOCK));
	struct peer sender;

	fd = peer_take_fd(&self->client, fd);
	peer_fork_heir(&sender);
	must(peer_create_request(&sender, "sender"));
	must(peer_do(&sender, do_write, fd, .text = "ask"));

	EXPECT_EQ(0, adopt(self->server));
	EXPECT_EQ(-EDEADLK, sys(open("sender", O_RDWR)));
	EXPECT_LE(0, peer_open(&self->owner, "sender", O_RDWR));
}

TEST_F(adopt, waits_its_turn_while_a_living_owner_holds_a_request)
{
	uint64_t label;

	send_request(&self->client);
	must(peer_do(&self->owner, do_receive, self->owner_fd));
	label = self->owner.last.message.head.label;

	EXPECT_EQ(-EBUSY, adopt(self->server));
	EXPECT_EQ(-EPERM, reply(self->server, label, 0, ""));
	for (uint32_t count = 0; count <= 2; count++) {
		struct emstar_ioc_reply replies[2] = { { .label = label }, { .label = label } };
		struct emstar_ioc_serve args = { .replies = (uintptr_t)replies,
						 .nr_replies = count };

		EXPECT_EQ(-EPERM, serve(self->server, args));
		EXPECT_EQ(0, replies[0].result);
	}
	must(peer_do(&self->owner, do_reply, self->owner_fd, .label = label));
	EXPECT_EQ(0, adopt(self->server));
}

TEST_F(adopt, ends_the_requests_that_a_dead_owner_held)
{
	int held = send_request(&self->client);
	struct message message;
	int queued;

	must(peer_do(&self->owner, do_receive, self->owner_fd));
	queued = send_request(&self->client);
	peer_kill(&self->owner);

	EXPECT_EQ(0, adopt(self->server));
	EXPECT_EQ(-ECONNRESET, peer_do(&self->client, do_fsync, held));
	EXPECT_EQ(1, receive(self->server, EMSTAR_IOC_NOWAIT, &message));
	EXPECT_EQ(0, reply(self->server, message.head.label, 0, ""));
	EXPECT_EQ(0, peer_do(&self->client, do_fsync, queued));
	EXPECT_EQ(-EEXIST, peer_create_request(&self->client, "dev"));
}

TEST_HARNESS_MAIN
