// SPDX-License-Identifier: MIT
/* Submitted requests in the list of those that wait. */
#include "flight.h"
#include "kselftest_harness.h"

FIXTURE(waiting)
{
	struct remote server;
	int fd;
};

FIXTURE_SETUP(waiting)
{
	enter_sandbox();
	remote_start(&self->server, EMSTAR_KIND_REQUEST, 0);
	self->fd = must(open("dev", O_RDWR));
}

FIXTURE_TEARDOWN(waiting)
{
}

TEST_F(waiting, a_request_has_a_row_until_it_ends_and_a_report_has_none)
{
	uint64_t first = flight_send(self->fd, "first"), second = flight_send(self->fd, "2nd");

	EXPECT_EQ(2, list_rows(".requests", "dev"));
	EXPECT_EQ(2, list_number(".connections", "dev", "waiting"));
	remote_take(&self->server);
	must(remote_report(&self->server, first, "half"));
	EXPECT_EQ(2, list_rows(".requests", "dev"));
	EXPECT_STREQ("delivered", list_text(".requests", "dev", "state"));
	EXPECT_EQ(5, list_number(".requests", "dev", "bytes"));

	must(remote_reply(&self->server, first, 0, ""));
	EXPECT_STREQ("queued", list_text(".requests", "dev", "state"));
	EXPECT_EQ(3, list_number(".requests", "dev", "bytes"));
	must(flight_cancel(self->fd, second));
	EXPECT_EQ(0, list_rows(".requests", "dev"));
	EXPECT_EQ(0, list_number(".devices", "dev", "waiting"));
	EXPECT_EQ(1, list_number(".devices", "dev", "failures"));
}

TEST_F(waiting, a_row_says_who_is_stuck_on_whom_and_for_how_long)
{
	int64_t before = now(), age, left;
	struct peer heir;

	peer_fork_heir(&heir);
	must(peer_do(&heir, do_flight_send, self->fd));
	EXPECT_EQ(heir.pid, list_number(".requests", "dev", "pid"));
	EXPECT_EQ(self->server.peer.pid, list_number(".requests", "dev", "owner_pid"));

	age = list_number(".requests", "dev", "age");
	left = list_number(".requests", "dev", "left");
	EXPECT_LT(0, age);
	EXPECT_LE(age, now() - before);
	EXPECT_LT(left, LONG_TIMEOUT - age);
	EXPECT_LE(before + LONG_TIMEOUT - now(), left);
}

TEST_F(waiting, a_long_list_is_whole)
{
	must(flight_fill(self->fd, 200, 0));
	must(flight_fill(must(open("dev", O_RDWR)), 200, 0));
	EXPECT_EQ(400, list_rows(".requests", "dev"));
	must(ioctl(self->fd, EMSTAR_IOC_DISCONNECT, 0));
	EXPECT_EQ(200, list_rows(".requests", "dev"));
}

/* Says whether @list was readable, and reads it. */
TEST_F(waiting, the_list_is_readable_anew_at_each_step)
{
	int list = must(open(".requests", O_RDONLY));
	uint64_t label;

	EXPECT_TRUE(list_changed(list));
	label = flight_send(self->fd, "ask");
	EXPECT_TRUE(list_changed(list));
	remote_take(&self->server);
	EXPECT_TRUE(list_changed(list));
	must(flight_cancel(self->fd, label));
	EXPECT_TRUE(list_changed(list));
	flight_take(self->fd);
	EXPECT_FALSE(list_changed(list));
}

TEST_HARNESS_MAIN
