// SPDX-License-Identifier: MIT
/* Copies of frames, through read(). */
#include <sys/epoll.h>
#include <sys/syscall.h>

#include "frames.h"
#include "kselftest_harness.h"
#include "records.h"

#define SIZE 10000

static uint8_t bytes[2 * SIZE];

FIXTURE(copies)
{
	struct peer peer;
	struct side server;
	int fd;
};

FIXTURE_SETUP(copies)
{
	enter_sandbox();
	peer_fork(&self->peer);
	self->server = frames_serve("cam", SIZE);
	self->fd = must(open("cam", O_RDONLY | O_NONBLOCK));
}

FIXTURE_TEARDOWN(copies)
{
}

static int available(int fd)
{
	int count;

	must(ioctl(fd, FIONREAD, &count));
	return count;
}

static bool is_all(const uint8_t *from, size_t len, uint8_t byte)
{
	return from[0] == byte && memcmp(from, from + 1, len - 1) == 0;
}

TEST_F(copies, a_file_gives_one_whole_frame_until_it_is_rewound)
{
	EXPECT_STREQ("(EAGAIN)", read_text(self->fd, 1));
	frames_publish(&self->server, 2);
	EXPECT_EQ(SIZE, available(self->fd));
	ASSERT_EQ(5000, read(self->fd, bytes, 5000));
	EXPECT_EQ(POLLIN, ready(self->fd, POLLIN));
	frames_publish(&self->server, 7);
	EXPECT_EQ(SIZE - 5000, available(self->fd));
	ASSERT_EQ(SIZE - 5000, read(self->fd, bytes + 5000, SIZE));
	EXPECT_TRUE(is_all(bytes, SIZE, 2));
	for (int i = 0; i < 2; i++)
		EXPECT_EQ(0, read(self->fd, bytes, SIZE));
	EXPECT_EQ(1, list_number(".connections", "cam", "buffers"));

	EXPECT_EQ(POLLIN, ready(self->fd, POLLIN));
	EXPECT_EQ(-EINVAL, sys(lseek(self->fd, 0, SEEK_END)));
	must(lseek(self->fd, 0, SEEK_SET));
	ASSERT_EQ(SIZE, read(self->fd, bytes, sizeof(bytes)));
	EXPECT_TRUE(is_all(bytes, SIZE, 9));
	EXPECT_EQ(0, ready(self->fd, POLLIN));
	EXPECT_EQ(SIZE, pread(self->fd, bytes, sizeof(bytes), 0));
}

TEST_F(copies, a_read_waits_for_the_first_frame)
{
	peer_begin(&self->peer, do_read, must(peer_open(&self->peer, "cam", O_RDONLY)));
	ASSERT_TRUE(peer_blocks(&self->peer));
	memcpy(frames_buffer(&self->server, self->server.borrowed), "abc", 3);
	must(frames_exchange(self->server.fd, self->server.borrowed, 3, "head"));
	must(peer_finish(&self->peer));
	EXPECT_STREQ("abc", self->peer.last.text);
}

TEST_F(copies, a_frame_can_be_finished_after_the_device_has_ended)
{
	int epoll;

	frames_publish(&self->server, 1);
	ASSERT_EQ(1, read(self->fd, bytes, 1));
	frames_close(&self->server);
	EXPECT_EQ(POLLIN, ready(self->fd, POLLIN));
	ASSERT_EQ(SIZE - 1, read(self->fd, bytes + 1, SIZE));
	EXPECT_EQ(POLLHUP, ready(self->fd, POLLIN));
	EXPECT_TRUE(is_all(bytes, SIZE, 1));
	epoll = watch(self->fd, EPOLLIN | EPOLLET);
	EXPECT_EQ(EPOLLHUP, take_events(epoll));
	EXPECT_EQ(0, read(self->fd, bytes, SIZE));
	EXPECT_EQ(0, take_events(epoll));
	EXPECT_STREQ("(ENODEV)", pread_text(self->fd, 1, 0));
}

TEST_F(copies, a_fault_loses_nothing)
{
	frames_publish(&self->server, 1);
	EXPECT_EQ(-EFAULT, sys(syscall(SYS_read, self->fd, BAD_ADDRESS, SIZE)));
	ASSERT_EQ(SIZE, read(self->fd, bytes, sizeof(bytes)));
	EXPECT_TRUE(is_all(bytes, SIZE, 1));
}

TEST_F(copies, a_fault_in_order_loses_nothing)
{
	must(frames_reserve(self->fd, 4, EMSTAR_RESERVE_IN_ORDER));
	frames_publish(&self->server, 2);
	EXPECT_EQ(-EFAULT, sys(syscall(SYS_read, self->fd, BAD_ADDRESS, SIZE)));
	for (int i = 1; i <= 2; i++) {
		ASSERT_EQ(SIZE, pread(self->fd, bytes, sizeof(bytes), 0));
		EXPECT_TRUE(is_all(bytes, SIZE, i));
	}
	EXPECT_STREQ("(EAGAIN)", pread_text(self->fd, 1, 0));
}

TEST_F(copies, the_framed_view_gives_one_frame_after_another_with_its_header)
{
	struct emstar_ioc_frame frame;

	must(frames_reserve(self->fd, 4, EMSTAR_RESERVE_IN_ORDER));
	must(view_select(self->fd, EMSTAR_VIEW_FRAMED, ""));
	self->server.borrowed = must(frames_exchange(self->server.fd, 0, 0, "a long header"));
	self->server.published++;
	ASSERT_EQ(sizeof(frame), read(self->fd, &frame, sizeof(frame)));
	EXPECT_STREQ("a long header", (char *)frame.header);
	EXPECT_EQ(-EBUSY, view_select(self->fd, EMSTAR_VIEW_TEXT, ""));

	for (int i = 2; i <= 7; i++) {
		if (i % 3 == 2)
			frames_publish(&self->server, 3);
		EXPECT_EQ(sizeof(frame) + SIZE, available(self->fd));
		ASSERT_EQ(8, read(self->fd, &frame, 8));
		ASSERT_EQ(sizeof(frame) - 8, read(self->fd, (char *)&frame + 8, sizeof(frame) - 8));
		EXPECT_EQ(i, frame.sequence);
		EXPECT_TRUE(frame.header[0] == 'h' && is_all(frame.header + 1, 255, 0));
		ASSERT_EQ(frame.len, read(self->fd, bytes, sizeof(bytes)));
		EXPECT_TRUE(is_all(bytes, SIZE, i));
	}
	EXPECT_STREQ("(EAGAIN)", read_text(self->fd, 1));
	frames_close(&self->server);
	EXPECT_STREQ("(ENODEV)", read_text(self->fd, 1));
}

TEST_F(copies, in_the_framed_view_a_finished_frame_does_not_come_again)
{
	must(view_select(self->fd, EMSTAR_VIEW_FRAMED, ""));
	for (int i = 1; i <= 2; i++) {
		frames_publish(&self->server, 1);
		must(pread(self->fd, bytes, sizeof(bytes), 0));
		EXPECT_EQ(i, bytes[sizeof(struct emstar_ioc_frame)]);
	}
}

TEST_HARNESS_MAIN
