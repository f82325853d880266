// SPDX-License-Identifier: MIT
/* Cancelling by label, and labels that name nothing. */
#include "flight.h"
#include "kselftest_harness.h"

FIXTURE(label)
{
	struct remote server;
	int fd;
};

FIXTURE_SETUP(label)
{
	enter_sandbox();
	remote_start(&self->server, EMSTAR_KIND_REQUEST, 0);
	self->fd = must(open("dev", O_RDWR));
}

FIXTURE_TEARDOWN(label)
{
}

TEST_F(label, a_request_that_is_cancelled_in_the_queue_is_never_received)
{
	uint64_t label = flight_send(self->fd, "ask");
	struct completion done;

	EXPECT_EQ(0, flight_cancel(self->fd, label));
	EXPECT_EQ(-ESTALE, flight_cancel(self->fd, label));
	done = flight_take(self->fd);
	EXPECT_EQ(label, done.head.label);
	EXPECT_EQ(ECANCELED, done.head.error);
	EXPECT_EQ(0, done.head.outcome);
	EXPECT_EQ(0, remote_take(&self->server).head.type);
}

TEST_F(label, of_a_cancellation_and_an_answer_the_first_wins)
{
	uint64_t cancelled = flight_send(self->fd, ""), answered = flight_send(self->fd, "");
	struct completion done;

	remote_take(&self->server);
	remote_take(&self->server);
	EXPECT_EQ(0, flight_cancel(self->fd, cancelled));
	EXPECT_EQ(-ESTALE, remote_reply(&self->server, cancelled, 0, "late"));
	EXPECT_EQ(0, remote_reply(&self->server, answered, 0, "in time"));
	EXPECT_EQ(-ESTALE, flight_cancel(self->fd, answered));

	done = flight_take(self->fd);
	EXPECT_EQ(ECANCELED, done.head.error);
	EXPECT_EQ(EMSTAR_OUTCOME_DELIVERED, done.head.outcome);
	done = flight_take(self->fd);
	EXPECT_STREQ("in time", done.text);
	EXPECT_EQ(0, flight_take(self->fd).head.label);
}

/* Tries every use of a label. */
static bool names_nothing(struct remote *server, int fd, uint64_t label)
{
	struct emstar_ioc_call call = { .label = label };

	return flight_cancel(fd, label) == -ESTALE &&
	       remote_reply(server, label, 0, "wrong") == -ESTALE &&
	       remote_report(server, label, "wrong") == -ESTALE &&
	       (!label || sys(ioctl(fd, EMSTAR_IOC_CALL, &call)) == -ESTALE);
}

TEST_F(label, a_made_up_one_reaches_no_request)
{
	uint64_t label = flight_send(self->fd, "ask");

	must(flight_fill(self->fd, 8, 0));
	while (remote_take(&self->server).head.type)
		;
	EXPECT_TRUE(names_nothing(&self->server, self->fd, 0));
	EXPECT_TRUE(names_nothing(&self->server, self->fd, UINT64_MAX));
	for (int bit = 0; bit < 64; bit++)
		EXPECT_TRUE(names_nothing(&self->server, self->fd, label ^ 1ULL << bit));
	EXPECT_EQ(0, flight_take(self->fd).head.label);
	EXPECT_EQ(9, list_rows(".requests", "dev"));
}

TEST_F(label, a_stale_one_reaches_no_later_request)
{
	uint64_t stale[32];

	for (size_t i = 0; i < ARRAY_SIZE(stale); i++) {
		stale[i] = flight_send(self->fd, "ask");
		remote_take(&self->server);
		if (i) {
			EXPECT_TRUE(names_nothing(&self->server, self->fd, stale[0]));
			EXPECT_TRUE(names_nothing(&self->server, self->fd, stale[i - 1]));
		}
		EXPECT_EQ(0, remote_reply(&self->server, stale[i], 0, ""));
		EXPECT_EQ(stale[i], flight_take(self->fd).head.label);
	}
}

TEST_F(label, one_from_before_a_restart_reaches_no_request)
{
	uint64_t old = flight_send(self->fd, "ask");

	peer_kill(&self->server.peer);
	remote_start(&self->server, EMSTAR_KIND_REQUEST, 0);
	self->fd = must(open("dev", O_RDWR));
	flight_send(self->fd, "ask");
	remote_take(&self->server);
	EXPECT_TRUE(names_nothing(&self->server, self->fd, old));
}

TEST_F(label, a_true_one_works_only_where_it_belongs)
{
	struct emstar_ioc_call call = { .label = flight_send(self->fd, "ask") };
	uint64_t label = call.label;

	EXPECT_EQ(-ESTALE, flight_cancel(must(open("dev", O_RDWR)), label));
	EXPECT_EQ(-ESTALE, sys(ioctl(self->fd, EMSTAR_IOC_CALL, &call)));
	EXPECT_EQ(-ESTALE, remote_reply(&self->server, label, 0, "not yet received"));
	EXPECT_EQ(label, remote_take(&self->server).head.label);

	must(fcntl(self->fd, F_SETFL, O_NONBLOCK));
	must(write_text(self->fd, "plain"));
	EXPECT_EQ(-ESTALE, flight_cancel(self->fd, remote_take(&self->server).head.label));
	EXPECT_EQ(2, list_rows(".requests", "dev"));
}

TEST_HARNESS_MAIN
