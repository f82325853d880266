// SPDX-License-Identifier: MIT
/* Passive readers, which open a device with EMSTAR_O_PASSIVE and make no edge. */
#include "flight.h"
#include "kselftest_harness.h"
#include "records.h"

/* A peer owns three devices that are not passive, and depends on the test's device "mine". */
FIXTURE(passive)
{
	struct peer owner;
	int status, stream, request;
	int back_edge;
};

static long do_create_stream(struct step *step)
{
	struct emstar_ioc_create args = { .kind = EMSTAR_KIND_STREAM,
					  .flags = EMSTAR_DEVICE_WRITABLE,
					  .mode = 0666 };

	return create_with("stream", args);
}

FIXTURE_SETUP(passive)
{
	enter_sandbox();
	peer_fork(&self->owner);
	self->status = must(peer_create_status(&self->owner, "status", EMSTAR_DEVICE_WRITABLE));
	self->stream = must(peer_do(&self->owner, do_create_stream));
	self->request = must(peer_create_request(&self->owner, "request"));
	must(create_request("mine"));
	self->back_edge = must(peer_open(&self->owner, "mine", O_RDWR));
}

FIXTURE_TEARDOWN(passive)
{
}

static const char *const devices[] = { "status", "stream", "request" };

TEST_F(passive, follows_a_status_that_a_plain_open_is_refused)
{
	int fd = sys(open("status", EMSTAR_O_PASSIVE));

	ASSERT_LE(0, fd);
	EXPECT_EQ(-EDEADLK, sys(open("status", O_RDONLY)));
	EXPECT_STREQ("first", pread_text(fd, 64, 0));
	EXPECT_EQ(0, ready(fd, POLLIN));
	must(peer_do(&self->owner, do_publish, self->status, .text = "second"));
	EXPECT_EQ(POLLIN, ready(fd, POLLIN));
	EXPECT_STREQ("second", pread_text(fd, 64, 0));

	must(peer_close(&self->owner, self->status));
	EXPECT_STREQ("(ENODEV)", pread_text(fd, 64, 0));
}

TEST_F(passive, follows_a_stream_that_a_plain_open_is_refused)
{
	int fd = sys(open("stream", EMSTAR_O_PASSIVE | O_NONBLOCK));

	ASSERT_LE(0, fd);
	EXPECT_EQ(-EDEADLK, sys(open("stream", O_RDONLY | O_NONBLOCK)));
	EXPECT_STREQ("(EAGAIN)", read_text(fd, 64));
	must(peer_do(&self->owner, do_stream_append, self->stream, .text = "one"));
	EXPECT_STREQ("one", read_text(fd, 64));
}

TEST_F(passive, reads_the_usage_of_a_request_device)
{
	EXPECT_EQ(-EDEADLK, sys(open("request", O_RDONLY)));
	EXPECT_STREQ("usage", read_text(sys(open("request", EMSTAR_O_PASSIVE)), 64));
}

TEST_F(passive, reads_its_own_device)
{
	must(create_status("own", 0, "value"));
	EXPECT_EQ(-EDEADLK, sys(open("own", O_RDONLY)));
	EXPECT_STREQ("value", read_text(sys(open("own", EMSTAR_O_PASSIVE)), 64));
}

TEST_F(passive, is_listed_with_no_edge_and_lets_the_owner_connect_back)
{
	must(peer_close(&self->owner, self->back_edge));
	for (size_t i = 0; i < ARRAY_SIZE(devices); i++) {
		must(open(devices[i], EMSTAR_O_PASSIVE));
		EXPECT_STREQ("r", list_text(".connections", devices[i], "access"));
		EXPECT_EQ(0, list_number(".connections", devices[i], "edge"));
		EXPECT_EQ(1, list_number(".devices", devices[i], "clients"));
	}
	EXPECT_LE(0, peer_open(&self->owner, "mine", O_RDWR));
	EXPECT_EQ(0, list_length(".refusals"));
}

TEST_F(passive, does_not_stand_in_the_way_of_adoption)
{
	int server = peer_take_fd(&self->owner, self->status);
	int fd = must(open("status", EMSTAR_O_PASSIVE));

	EXPECT_EQ(0, sys(ioctl(server, EMSTAR_IOC_ADOPT, 0)));
	must(publish(server, "adopted"));
	EXPECT_STREQ("adopted", read_text(fd, 64));
}

TEST_F(passive, can_never_send_a_request)
{
	static const int new_flags[] = { EMSTAR_O_PASSIVE, O_RDWR, O_WRONLY | O_NONBLOCK, 0 };
	struct emstar_ioc_submission entry = { (uintptr_t) "ask", 3 };

	for (size_t i = 0; i < ARRAY_SIZE(devices); i++) {
		int fd = must(open(devices[i], EMSTAR_O_PASSIVE));

		for (size_t j = 0; j < ARRAY_SIZE(new_flags); j++) {
			must(fcntl(fd, F_SETFL, new_flags[j]));
			EXPECT_EQ(-EBADF, write_text(fd, "ask"));
			EXPECT_EQ(-EBADF, call_text(fd, "ask"));
			EXPECT_EQ(-EBADF, flight_submit(fd, &entry, 1, 0));
			EXPECT_EQ(0, ready(fd, POLLOUT));
			EXPECT_EQ(0, list_number(".connections", devices[i], "edge"));
		}
		EXPECT_EQ(0, list_number(".devices", devices[i], "requests"));
	}
}

TEST_F(passive, is_not_passed_on_by_reopening_the_fd)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/self/fd/%ld", must(open("status", EMSTAR_O_PASSIVE)));
	EXPECT_EQ(-EDEADLK, sys(open(path, O_RDONLY)));
	EXPECT_EQ(-EDEADLK, sys(open(path, O_RDWR | O_DSYNC)));
	EXPECT_LE(0, sys(open(path, EMSTAR_O_PASSIVE)));
}

TEST_F(passive, cannot_be_chosen_after_the_open)
{
	must(peer_close(&self->owner, self->back_edge));
	must(fcntl(must(open("status", O_RDONLY)), F_SETFL, EMSTAR_O_PASSIVE));
	EXPECT_EQ(1, list_number(".connections", "status", "edge"));
	EXPECT_EQ(-EDEADLK, peer_open(&self->owner, "mine", O_RDWR));
}

/* O_SYNC contains the bit of O_DSYNC. The access mode O_ACCMODE is for ioctls alone. */
static const int look_alikes[] = { O_RDONLY | O_SYNC, O_RDWR | O_DSYNC, O_WRONLY | O_DSYNC,
				   O_ACCMODE | O_DSYNC };

TEST_F(passive, flags_that_look_alike_are_refused)
{
	for (size_t i = 0; i < ARRAY_SIZE(devices); i++)
		for (size_t j = 0; j < ARRAY_SIZE(look_alikes); j++)
			EXPECT_EQ(-EDEADLK, sys(open(devices[i], look_alikes[j])));
}

TEST_F(passive, flags_that_look_alike_make_an_edge)
{
	must(peer_close(&self->owner, self->back_edge));
	for (size_t i = 0; i < ARRAY_SIZE(look_alikes); i++) {
		int fd = must(open("status", look_alikes[i]));

		EXPECT_EQ(1, list_number(".connections", "status", "edge"));
		EXPECT_EQ(-EDEADLK, peer_open(&self->owner, "mine", O_RDWR));
		close(fd);
	}
}

TEST_HARNESS_MAIN
