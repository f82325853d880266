// SPDX-License-Identifier: MIT
/* What a flooding client cannot do to other clients, or to the server. */
#include "flight.h"
#include "kselftest_harness.h"

FIXTURE(flood)
{
	struct remote server;
	int fd;
};

FIXTURE_SETUP(flood)
{
	enter_sandbox();
	remote_start(&self->server, EMSTAR_KIND_REQUEST, 0);
	self->fd = must(open("dev", O_RDWR));
}

FIXTURE_TEARDOWN(flood)
{
}

TEST_F(flood, connections_take_turns_and_keep_their_own_order)
{
	static const char *const expected[] = { "a1", "b1", "c1", "a2", "c2", "a3" };
	int b = must(open("dev", O_RDWR)), c = must(open("dev", O_RDWR));

	flight_send(self->fd, "a1");
	flight_send(self->fd, "a2");
	flight_send(self->fd, "a3");
	flight_send(b, "b1");
	flight_send(c, "c1");
	flight_send(c, "c2");
	for (size_t i = 0; i < ARRAY_SIZE(expected); i++) {
		struct message message = remote_take(&self->server);

		EXPECT_STREQ(expected[i], message.text);
	}
}

TEST_F(flood, delays_a_polite_client_by_one_turn_at_most)
{
	int polite = must(open("dev", O_RDWR));

	ASSERT_EQ(EMSTAR_FLIGHT_REQUESTS, flight_fill(self->fd, EMSTAR_FLIGHT_REQUESTS, 0));
	for (int round = 0; round < 20; round++) {
		uint64_t label = flight_send(polite, "please");
		int turns = 0;

		do {
			must(peer_do(&self->server.peer, do_answer, self->server.fd));
			if (flight_take(self->fd).head.label) {
				ASSERT_EQ(1, flight_fill(self->fd, 2, 0));
				ASSERT_LE(++turns, 1);
			}
		} while (flight_take(polite).head.label != label);
	}
}

TEST(cancellations_do_not_jump_the_turn)
{
	struct remote server;
	int flooder, polite;
	uint64_t labels[4], label;

	enter_sandbox();
	remote_start(&server, EMSTAR_KIND_REQUEST, EMSTAR_DEVICE_CANCELS);
	flooder = must(open("dev", O_RDWR));
	polite = must(open("dev", O_RDWR));
	must(flight_fill(flooder, 8, 0));
	for (int i = 0; i < 4; i++)
		labels[i] = remote_take(&server).head.label;

	label = flight_send(polite, "please");
	for (int i = 0; i < 4; i++)
		must(flight_cancel(flooder, labels[i]));
	EXPECT_EQ(EMSTAR_MESSAGE_CANCEL, remote_take(&server).head.type);
	EXPECT_EQ(label, remote_take(&server).head.label);
}

static long do_publish_longest(struct step *step)
{
	static char text[EMSTAR_SIZE_DEFAULT + 1];

	memset(text, 'x', EMSTAR_SIZE_DEFAULT);
	return publish(step->fd, text);
}

TEST_F(flood, cannot_fail_a_server_of_the_same_user)
{
	int status = must(peer_create_status(&self->server.peer, "status", 0));
	struct emstar_ioc_completion done[64];
	uint64_t first, second, others;
	int other;

	must(mount(NULL, FIRST_MOUNT, NULL, MS_REMOUNT, "quota=512k"));
	act_as(BOB, BOB);
	other = must(open("dev", O_RDWR));
	act_as(0, 0);

	first = flight_send(self->fd, "");
	second = flight_send(self->fd, "");
	remote_take(&self->server);
	remote_take(&self->server);
	flight_send(self->fd, "next in turn");
	must(flight_fill(self->fd, 64, 32 << 10));
	flight_fill(self->fd, 512, 0);
	ASSERT_EQ(-EDQUOT, flight_fill(self->fd, 1, 0));

	EXPECT_EQ(0, peer_do(&self->server.peer, do_publish_longest, status));
	EXPECT_EQ(0, remote_report(&self->server, first, "dropped"));
	EXPECT_EQ(0, remote_reply_zeros(&self->server, first, EMSTAR_SIZE_DEFAULT, 0));
	EXPECT_EQ(0, remote_reply(&self->server, second, 0, ""));
	ASSERT_EQ(2, flight_collect(self->fd, done, sizeof(done), 0, 0));
	EXPECT_EQ(ENOBUFS, done[0].error);
	EXPECT_EQ(ANSWERED, done[1].outcome);

	others = flight_send(other, "please");
	remote_take(&self->server);
	EXPECT_EQ(others, remote_take(&self->server).head.label);
	EXPECT_EQ(0, remote_reply_zeros(&self->server, others, 1024, 0));
	ASSERT_EQ(1, flight_collect(other, done, sizeof(done), 0, 0));
	EXPECT_EQ(1024, done[0].len);
}

TEST_HARNESS_MAIN
