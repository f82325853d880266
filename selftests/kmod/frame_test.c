// SPDX-License-Identifier: MIT
/* Borrowing, publishing, taking and releasing frames. */
#include <sys/epoll.h>

#include "frames.h"
#include "kselftest_harness.h"

#define SIZE 10000
#define NOWAIT EMSTAR_IOC_NOWAIT
#define IN_ORDER EMSTAR_RESERVE_IN_ORDER

FIXTURE(frames)
{
	struct peer peer;
	struct side server;
};

FIXTURE_SETUP(frames)
{
	enter_sandbox();
	peer_fork(&self->peer);
	self->server = frames_serve("cam", SIZE);
}

FIXTURE_TEARDOWN(frames)
{
}

static long nr_buffers(void)
{
	return list_number(".devices", "cam", "buffers");
}

TEST_F(frames, a_reader_sees_the_servers_own_pages)
{
	struct side reader = frames_open("cam", 0, 0);
	uint8_t *buffer = frames_buffer(&self->server, self->server.borrowed);
	struct emstar_ioc_frame frame;
	int64_t before = now();

	EXPECT_EQ(-EAGAIN, frames_take(reader.fd, 0, NOWAIT, NULL));
	EXPECT_EQ(0, ready(reader.fd, POLLIN));
	memcpy(buffer, "abc", 4);
	must(frames_exchange(self->server.fd, self->server.borrowed, 4, "head"));
	EXPECT_EQ(POLLIN, ready(reader.fd, POLLIN));

	ASSERT_EQ(1, frames_take(reader.fd, 0, 0, &frame));
	EXPECT_EQ(0, ready(reader.fd, POLLIN));
	EXPECT_EQ(4, frame.len);
	EXPECT_STREQ("head", (char *)frame.header);
	EXPECT_TRUE(frame.time >= before && frame.time == info_of(reader.fd).time);
	EXPECT_STREQ("abc", (char *)frames_buffer(&reader, frame.buffer));
	buffer[0] = 'x';
	EXPECT_STREQ("xbc", (char *)frames_buffer(&reader, frame.buffer));
}

TEST_F(frames, a_frame_may_be_older_than_its_publication_but_not_newer)
{
	struct emstar_ioc_exchange args = { .buffer = self->server.borrowed, .time = -5 };
	struct side reader = frames_open("cam", 0, 0);
	struct emstar_ioc_frame frame;

	args.buffer = must(ioctl(self->server.fd, EMSTAR_IOC_EXCHANGE, &args));
	must(frames_take(reader.fd, 0, 0, &frame));
	EXPECT_EQ(-5, frame.time);
	args.time = INT64_MAX;
	must(ioctl(self->server.fd, EMSTAR_IOC_EXCHANGE, &args));
	must(frames_take(reader.fd, 0, 0, &frame));
	EXPECT_LE(frame.time, now());
}

TEST_F(frames, a_server_has_only_the_buffers_that_it_asked_for)
{
	int server = must(frames_create("three", 1, 3));

	for (int i = 0; i < 3; i++)
		EXPECT_EQ(i, sys(ioctl(server, EMSTAR_IOC_BORROW, 0)));
	EXPECT_EQ(-ENOBUFS, sys(ioctl(server, EMSTAR_IOC_BORROW, 0)));
	EXPECT_EQ(3, frames_exchange(server, 1, 1, ""));
	EXPECT_EQ(-ESTALE, frames_exchange(server, 1, 1, ""));
	EXPECT_EQ(1, frames_exchange(server, 0, 1, ""));
	must(ioctl(server, EMSTAR_IOC_DESTROY, 0));
	EXPECT_EQ(-ENODEV, frames_exchange(server, 1, 1, ""));
}

TEST_F(frames, a_reader_holds_two_unless_it_asks_for_more)
{
	struct side reader = frames_open("cam", 0, 0);
	struct emstar_ioc_frame held[2];
	int epoll = watch(reader.fd, EPOLLIN);

	EXPECT_EQ(2, nr_buffers());
	for (int i = 0; i < 2; i++) {
		frames_publish(&self->server, 3);
		ASSERT_EQ(3 * i + 3, frames_take(reader.fd, 0, 0, &held[i]));
	}
	EXPECT_EQ(4, nr_buffers());
	EXPECT_EQ(-EBUSY, frames_reserve(reader.fd, 3, 0));

	frames_publish(&self->server, 50);
	EXPECT_TRUE(frame_is_whole(&reader, &held[0]) && frame_is_whole(&reader, &held[1]));
	EXPECT_EQ(EPOLLIN, take_events(epoll));
	EXPECT_EQ(-ENOBUFS, frames_take(reader.fd, 0, 0, NULL));
	EXPECT_EQ(0, take_events(epoll));
	EXPECT_EQ(0, frames_release(reader.fd, 3));
	EXPECT_EQ(EPOLLIN, take_events(epoll));
	EXPECT_EQ(-ESTALE, frames_release(reader.fd, 3));
	EXPECT_EQ(56, frames_take(reader.fd, 0, 0, NULL));
	EXPECT_EQ(0, info_of(reader.fd).lost);
}

TEST_F(frames, a_frame_is_replaced_only_by_a_take_that_succeeds)
{
	struct side reader = frames_open("cam", 1, 0), other = frames_open("cam", 1, 0);
	struct emstar_ioc_take late = { .replace = 1, .deadline = now() + MS(1) };
	struct emstar_ioc_frame frame;

	frames_publish(&self->server, 1);
	must(frames_take(reader.fd, 0, 0, &frame));
	EXPECT_EQ(-EAGAIN, frames_take(reader.fd, 1, NOWAIT, NULL));
	EXPECT_EQ(-ETIME, sys(ioctl(reader.fd, EMSTAR_IOC_TAKE, &late)));
	EXPECT_EQ(-ESTALE, frames_release(other.fd, 1));
	frames_publish(&self->server, 9);
	EXPECT_EQ(-ESTALE, frames_take(reader.fd, 2, 0, NULL));
	EXPECT_TRUE(frame_is_whole(&reader, &frame));
	EXPECT_EQ(10, frames_take(reader.fd, 1, 0, NULL));
	EXPECT_EQ(-ESTALE, frames_release(reader.fd, 1));
}

TEST_F(frames, a_frame_that_cannot_be_described_is_released_and_counted)
{
	struct emstar_ioc_take *args = mmap(NULL, sizeof(*args), PROT_READ,
					    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct side reader = frames_open("cam", 1, IN_ORDER);

	frames_publish(&self->server, 2);
	EXPECT_EQ(-EFAULT, sys(ioctl(reader.fd, EMSTAR_IOC_TAKE, args)));
	EXPECT_EQ(1, info_of(reader.fd).lost);
	EXPECT_EQ(2, frames_take(reader.fd, 0, 0, NULL));
}

TEST_F(frames, in_order_every_frame_is_taken_or_counted)
{
	struct side reader = frames_open("cam", 3, IN_ORDER);
	struct emstar_ioc_frame frame = {};
	long taken = 0;

	for (int burst = 1; burst <= 8; burst++) {
		frames_publish(&self->server, burst);
		while (frames_take(reader.fd, frame.sequence, NOWAIT, &frame) > 0) {
			ASSERT_TRUE(frame_is_whole(&reader, &frame));
			taken++;
		}
		ASSERT_EQ(self->server.published, frame.sequence);
		ASSERT_EQ(self->server.published, taken + info_of(reader.fd).lost);
	}
	/* Beside the one that it holds, two can wait, and the device has the newest. */
	EXPECT_EQ(1 + 2 + 6 * 3, taken);
	EXPECT_EQ(36 - taken, list_number(".connections", "cam", "lost"));
	frames_close(&reader);
	EXPECT_EQ(36 - taken, list_number(".devices", "cam", "lost"));
}

static long do_take(struct step *step)
{
	return frames_take(step->fd, 0, 0, NULL);
}

TEST_F(frames, a_take_waits_for_a_frame_or_the_end)
{
	int fd = must(peer_open(&self->peer, "cam", O_RDONLY));

	peer_begin(&self->peer, do_take, fd);
	ASSERT_TRUE(peer_blocks(&self->peer));
	frames_publish(&self->server, 1);
	EXPECT_EQ(1, peer_finish(&self->peer));
	peer_begin(&self->peer, do_take, fd);
	ASSERT_TRUE(peer_blocks(&self->peer));
	frames_close(&self->server);
	EXPECT_EQ(-ENODEV, peer_finish(&self->peer));
}

TEST_F(frames, the_last_frames_outlive_the_server)
{
	struct side ordered = frames_open("cam", 2, IN_ORDER), newest = frames_open("cam", 1, 0);
	struct side idle = frames_open("cam", 0, 0);
	struct emstar_ioc_frame frame = {};
	int epoll = watch(ordered.fd, EPOLLIN | EPOLLET);

	frames_publish(&self->server, 4);
	frames_close(&self->server);
	EXPECT_EQ(POLLIN | POLLRDHUP, ready(ordered.fd, POLLIN | POLLRDHUP));
	for (int i = 2; i <= 4; i++) {
		take_events(epoll);
		ASSERT_EQ(i, frames_take(ordered.fd, frame.sequence, 0, &frame));
		EXPECT_TRUE(frame_is_whole(&ordered, &frame));
	}
	EXPECT_EQ(EPOLLHUP, take_events(epoll));
	EXPECT_EQ(-ENODEV, frames_take(ordered.fd, 0, 0, NULL));
	EXPECT_EQ(1, info_of(ordered.fd).lost);
	EXPECT_EQ(4, frames_take(newest.fd, 0, 0, NULL));
	EXPECT_EQ(-ENODEV, frames_take(idle.fd, 0, 0, NULL));
}

TEST_F(frames, a_reader_with_no_room_is_not_hung_up_while_a_frame_waits)
{
	struct side reader = frames_open("cam", 1, 0);

	frames_publish(&self->server, 1);
	must(frames_take(reader.fd, 0, 0, NULL));
	frames_publish(&self->server, 1);
	frames_close(&self->server);
	EXPECT_EQ(-ENOBUFS, frames_take(reader.fd, 0, 0, NULL));
	EXPECT_EQ(POLLRDHUP, ready(reader.fd, POLLIN | POLLRDHUP));
	EXPECT_EQ(2, frames_take(reader.fd, 1, 0, NULL));
	EXPECT_EQ(POLLHUP, ready(reader.fd, POLLIN));
}

TEST_F(frames, a_disconnected_reader_keeps_only_what_it_has_taken)
{
	struct side reader = frames_open("cam", 3, IN_ORDER);
	struct emstar_ioc_frame frame;

	frames_publish(&self->server, 3);
	must(frames_take(reader.fd, 0, 0, &frame));
	must(ioctl(reader.fd, EMSTAR_IOC_DISCONNECT, 0));
	EXPECT_EQ(-ENODEV, frames_take(reader.fd, 0, 0, NULL));
	frames_publish(&self->server, 20);
	EXPECT_TRUE(frame_is_whole(&reader, &frame));
	EXPECT_NE(NULL, strstr(read_file("/proc/self/fdinfo/%d", reader.fd), "buffers:\t3\n"));

	must(frames_release(reader.fd, 1));
	frames_publish(&self->server, 2);
	EXPECT_EQ(2, nr_buffers());
}

static long do_borrow(struct step *step)
{
	return sys(ioctl(step->fd, EMSTAR_IOC_BORROW, 0));
}

TEST_F(frames, only_the_owner_borrows_and_adoption_takes_the_loans_back)
{
	struct peer heir;

	peer_fork_heir(&heir);
	EXPECT_EQ(-EPERM, peer_do(&heir, do_borrow, self->server.fd));
	must(peer_do(&heir, do_ioctl, self->server.fd, EMSTAR_IOC_ADOPT));
	EXPECT_EQ(-EPERM, frames_exchange(self->server.fd, self->server.borrowed, 1, ""));
	EXPECT_LE(0, peer_do(&heir, do_borrow, self->server.fd));
}

TEST_F(frames, readers_cannot_use_up_a_servers_quota)
{
	long size = getpagesize();
	char options[64];
	int fd, other;

	snprintf(options, sizeof(options), "frame_quota=%ld", 8 * size);
	must(mount_emstar(SECOND_MOUNT, options));
	must(chdir(SECOND_MOUNT));
	EXPECT_NE(NULL, strstr(read_file("/proc/self/mounts"), options));
	must(frames_create("cam", size, 1));
	fd = must(open("cam", O_RDONLY));
	other = must(open("cam", O_RDONLY));
	EXPECT_EQ(-EDQUOT, frames_reserve(fd, 7, 0));
	EXPECT_EQ(0, frames_reserve(fd, 6, 0));
	EXPECT_EQ(-EDQUOT, frames_take(other, 0, NOWAIT, NULL));
	EXPECT_STREQ("(EDQUOT)", read_text(other, 1));

	EXPECT_EQ(-EDQUOT, frames_create("more", size, 6));
	close(must(frames_create("more", size, 5)));
	close(fd);
	EXPECT_EQ(0, frames_reserve(other, 6, 0));
}

TEST_F(frames, a_device_has_a_limit_on_its_buffers)
{
	int fd, left = EMSTAR_BUFFERS_MAX - 2;

	must(frames_create("tiny", 1, 1));
	for (; left >= EMSTAR_HOLD_MAX; left -= EMSTAR_HOLD_MAX)
		must(frames_reserve(must(open("tiny", O_RDONLY)), EMSTAR_HOLD_MAX, 0));
	fd = must(open("tiny", O_RDONLY));
	EXPECT_EQ(-ENOSPC, frames_reserve(fd, left + 1, 0));
	EXPECT_EQ(0, frames_reserve(fd, left, 0));
	EXPECT_EQ(EMSTAR_BUFFERS_MAX, list_number(".devices", "tiny", "buffers"));
}

TEST_HARNESS_MAIN
