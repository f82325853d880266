// SPDX-License-Identifier: MIT
/* Reports on a request that is still in flight. */
#include "flight.h"
#include "kselftest_harness.h"

FIXTURE(progress)
{
	struct remote server;
	int fd;
};

FIXTURE_SETUP(progress)
{
	enter_sandbox();
	remote_start(&self->server, EMSTAR_KIND_REQUEST, 0);
	self->fd = must(open("dev", O_RDWR));
}

FIXTURE_TEARDOWN(progress)
{
}

TEST_F(progress, reports_come_in_order_and_before_the_answer)
{
	static const char *const texts[] = { "half", "", "done" };
	struct emstar_ioc_submission entry = { .cookie = 42 };

	must(flight_submit(self->fd, &entry, 1, 0));
	remote_take(&self->server);
	EXPECT_EQ(0, remote_report(&self->server, entry.label, texts[0]));
	EXPECT_EQ(0, remote_report(&self->server, entry.label, texts[1]));
	EXPECT_EQ(1, list_rows(".requests", "dev"));
	EXPECT_EQ(0, remote_reply(&self->server, entry.label, 0, texts[2]));
	EXPECT_EQ(-ESTALE, remote_report(&self->server, entry.label, "late"));

	for (int i = 0; i < 3; i++) {
		struct completion done = flight_take(self->fd);

		EXPECT_EQ(entry.label, done.head.label);
		EXPECT_EQ(42, done.head.cookie);
		EXPECT_EQ(i < 2 ? REPORTED : ANSWERED, done.head.outcome);
		EXPECT_STREQ(texts[i], done.text);
	}
	EXPECT_EQ(0, flight_take(self->fd).head.label);
}

TEST_F(progress, a_reported_request_can_be_cancelled)
{
	uint64_t label = flight_send(self->fd, "ask");

	remote_take(&self->server);
	must(remote_report(&self->server, label, "half"));
	EXPECT_EQ(0, flight_cancel(self->fd, label));
	EXPECT_EQ(REPORTED, flight_take(self->fd).head.outcome);
	EXPECT_EQ(ECANCELED, flight_take(self->fd).head.error);
}

TEST_F(progress, a_write_or_a_call_gets_no_reports)
{
	long (*const ways[])(struct step *) = { do_write, do_call };
	struct peer heir;

	peer_fork_heir(&heir);
	for (size_t i = 0; i < ARRAY_SIZE(ways); i++) {
		uint64_t label;

		peer_begin(&heir, ways[i], self->fd, .text = "ask");
		label = remote_await(&self->server).head.label;
		EXPECT_EQ(0, remote_report(&self->server, label, "half"));
		EXPECT_EQ(0, ready(self->fd, POLLIN | POLLPRI));
		EXPECT_EQ(0, remote_reply(&self->server, label, ERANGE, ""));
		EXPECT_EQ(-ERANGE, peer_finish(&heir));
	}
}

TEST_F(progress, reports_past_the_bound_are_dropped_but_not_the_answer)
{
	const int len = EMSTAR_SIZE_DEFAULT, bound = EMSTAR_FLIGHT_BYTES / len;
	static struct {
		struct emstar_ioc_completion head;
		char data[EMSTAR_SIZE_DEFAULT];
	} done;

	/* The second round shows that collecting gives the room back. */
	for (int round = 0; round < 2; round++) {
		uint64_t label = flight_send(self->fd, "ask");
		int reports = -1;

		remote_take(&self->server);
		for (int i = 0; i < bound + 2; i++)
			ASSERT_EQ(0, remote_reply_zeros(&self->server, label, len,
							EMSTAR_REPLY_PROGRESS));
		EXPECT_EQ(POLLOUT, ready(self->fd, POLLOUT));
		ASSERT_EQ(0, remote_reply_zeros(&self->server, label, len, 0));

		do {
			ASSERT_EQ(1, flight_collect(self->fd, &done, sizeof(done), 1, 0));
			EXPECT_EQ(len, done.head.len);
			reports++;
		} while (done.head.outcome == REPORTED);
		EXPECT_EQ(ANSWERED, done.head.outcome);
		/* Each report takes some room beyond its data. */
		EXPECT_EQ(bound - 1, reports);
	}
}

TEST_F(progress, closing_frees_the_reports)
{
	must(mount(NULL, FIRST_MOUNT, NULL, MS_REMOUNT, "quota=100k"));
	for (int round = 0; round < 3; round++) {
		int fd = must(open("dev", O_RDWR));
		uint64_t label = flight_send(fd, "ask");

		remote_take(&self->server);
		must(remote_reply_zeros(&self->server, label, 64 << 10, EMSTAR_REPLY_PROGRESS));
		EXPECT_EQ(POLLPRI, ready(fd, POLLPRI));
		close(fd);
	}
}

TEST_HARNESS_MAIN
