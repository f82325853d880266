// SPDX-License-Identifier: MIT
/* What a server hears of connects, disconnects and cancellations. */
#include "flight.h"
#include "kselftest_harness.h"

FIXTURE(notice)
{
	struct remote server;
	int fd;
};

FIXTURE_SETUP(notice)
{
	enter_sandbox();
	remote_start(&self->server, EMSTAR_KIND_REQUEST,
		     EMSTAR_DEVICE_CONNECTIONS | EMSTAR_DEVICE_CANCELS);
	self->fd = must(open("dev", O_RDWR));
}

FIXTURE_TEARDOWN(notice)
{
}

/* Takes every message, and gives a sign for each: + connect, ? request, x cancel, - disconnect. */
static const char *heard(struct remote *server)
{
	static char signs[32];
	size_t len = 0;
	int type;

	while (len < sizeof(signs) - 1 && (type = remote_take(server).head.type))
		signs[len++] = " ?+-x"[type];
	signs[len] = '\0';
	return signs;
}

TEST_F(notice, a_connect_and_a_disconnect_name_the_opener)
{
	struct peer client;
	int fd;

	EXPECT_STREQ("+", heard(&self->server));
	peer_fork(&client);
	peer_act_as(&client, ALICE, BOB);
	fd = must(peer_open(&client, "dev", O_RDONLY));
	for (int type = EMSTAR_MESSAGE_CONNECT; type <= EMSTAR_MESSAGE_DISCONNECT; type++) {
		struct emstar_ioc_message head = remote_take(&self->server).head;

		EXPECT_EQ(type, head.type);
		EXPECT_EQ(info_of(self->fd).connection + 1, head.connection);
		EXPECT_EQ(0, head.label);
		EXPECT_EQ(client.pid, head.pid);
		EXPECT_EQ(ALICE, head.uid);
		EXPECT_EQ(BOB, head.gid);
		if (type == EMSTAR_MESSAGE_CONNECT)
			must(peer_close(&client, fd));
	}
}

TEST_F(notice, the_connect_comes_first_and_the_disconnect_last_and_once)
{
	must(flight_fill(self->fd, 2, 0));
	EXPECT_STREQ("+??", heard(&self->server));
	flight_send(self->fd, "never received");
	must(ioctl(self->fd, EMSTAR_IOC_DISCONNECT, 0));
	must(ioctl(self->fd, EMSTAR_IOC_DISCONNECT, 0));
	close(self->fd);
	EXPECT_STREQ("xx-", heard(&self->server));
}

TEST_F(notice, what_came_and_went_unreceived_is_never_heard_of)
{
	EXPECT_STREQ("+", heard(&self->server));
	for (int i = 0; i < 20; i++) {
		int fd = must(open("dev", O_RDWR));

		flight_send(fd, "ask");
		close(fd);
		must(flight_cancel(self->fd, flight_send(self->fd, "ask")));
	}
	EXPECT_STREQ("", heard(&self->server));
}

TEST_F(notice, a_cancel_names_its_request_and_overtakes_later_ones)
{
	uint64_t label = flight_send(self->fd, "ask");
	struct emstar_ioc_message head;

	EXPECT_STREQ("+?", heard(&self->server));
	flight_send(self->fd, "later");
	must(flight_cancel(self->fd, label));
	flight_take(self->fd);

	head = remote_take(&self->server).head;
	EXPECT_EQ(EMSTAR_MESSAGE_CANCEL, head.type);
	EXPECT_EQ(label, head.label);
	EXPECT_EQ(info_of(self->fd).connection, head.connection);
	EXPECT_EQ(0, head.len);
	EXPECT_STREQ("?", heard(&self->server));
}

TEST_F(notice, a_deadline_cancels)
{
	struct emstar_ioc_submission entry = {};

	EXPECT_STREQ("+", heard(&self->server));
	/* On a slow machine the server may miss some. */
	do {
		entry.deadline = now() + MS(30);
		must(flight_submit(self->fd, &entry, 1, 0));
	} while (!remote_take(&self->server).head.type);
	EXPECT_EQ(entry.label, remote_await(&self->server).head.label);
	EXPECT_EQ(EMSTAR_MESSAGE_CANCEL, self->server.peer.last.message.head.type);
}

TEST_F(notice, a_senders_death_cancels)
{
	long (*const ways[])(struct step *) = { do_write, do_call };
	struct peer heir;

	EXPECT_STREQ("+", heard(&self->server));
	for (size_t i = 0; i < ARRAY_SIZE(ways); i++) {
		peer_fork_heir(&heir);
		peer_begin(&heir, ways[i], self->fd, .text = "ask");
		remote_await(&self->server);
		peer_kill(&heir);
		EXPECT_STREQ("x", heard(&self->server));
	}
}

static long do_receive_badly(struct step *step)
{
	return serve(step->fd, (struct emstar_ioc_serve){ .buffer = BAD_ADDRESS, .size = 1024 });
}

TEST_F(notice, a_bad_buffer_loses_none)
{
	flight_send(self->fd, "ask");
	EXPECT_EQ(-EFAULT, peer_do(&self->server.peer, do_receive_badly, self->server.fd));
	EXPECT_STREQ("+?", heard(&self->server));
	close(self->fd);
	EXPECT_EQ(-EFAULT, peer_do(&self->server.peer, do_receive_badly, self->server.fd));
	EXPECT_EQ(EMSTAR_MESSAGE_CANCEL, remote_take(&self->server).head.type);
	EXPECT_EQ(-EFAULT, peer_do(&self->server.peer, do_receive_badly, self->server.fd));
	EXPECT_STREQ("-", heard(&self->server));
}

TEST_F(notice, they_go_with_the_device)
{
	flight_send(self->fd, "ask");
	EXPECT_STREQ("+?", heard(&self->server));
	close(self->fd);
	must(open("dev", O_RDWR));
	must(peer_do(&self->server.peer, do_ioctl, self->server.fd, EMSTAR_IOC_DESTROY));
	EXPECT_EQ(-ENODEV, peer_do(&self->server.peer, do_receive, self->server.fd));
}

TEST(a_server_hears_only_what_it_asked_for)
{
	static const struct {
		unsigned int flags;
		const char *before, *after;
	} cases[] = {
		{ 0, "?", "" },
		{ EMSTAR_DEVICE_CONNECTIONS, "+?", "-" },
		{ EMSTAR_DEVICE_CANCELS, "?", "x" },
	};
	struct remote server;

	enter_sandbox();
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		int fd;

		remote_start(&server, EMSTAR_KIND_STATUS, EMSTAR_DEVICE_WRITABLE | cases[i].flags);
		fd = must(open("dev", O_WRONLY));
		flight_send(fd, "ask");
		EXPECT_STREQ(cases[i].before, heard(&server));
		close(fd);
		EXPECT_STREQ(cases[i].after, heard(&server));
		peer_kill(&server.peer);
	}
}

TEST_HARNESS_MAIN
