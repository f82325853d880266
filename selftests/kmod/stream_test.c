// SPDX-License-Identifier: MIT
/* Streams: appending, reading, seeking, waiting, and the end. */
#include <sys/epoll.h>

#include "kselftest_harness.h"
#include "records.h"

/* A stream with room for eight short records, and a reader in each view */
FIXTURE(stream)
{
	int server;
	int plain;
	int framed;
};

FIXTURE_SETUP(stream)
{
	enter_sandbox();
	self->server = must(stream_create("dev", EMSTAR_DEVICE_WRITABLE, 8 * SLOT));
	self->plain = view_open("dev", EMSTAR_VIEW_TEXT);
	self->framed = view_open("dev", EMSTAR_VIEW_FRAMED);
}

FIXTURE_TEARDOWN(stream)
{
}

TEST_F(stream, plain_reads_join_records_at_any_buffer_size)
{
	EXPECT_STREQ("(EAGAIN)", read_text(self->plain, 64));
	must(stream_append(self->server, "one\n"));
	must(stream_append(self->server, "two\n"));
	must(stream_append(self->server, "three\n"));

	EXPECT_STREQ("", read_text(self->plain, 0));
	EXPECT_STREQ("o", read_text(self->plain, 1));
	EXPECT_STREQ("ne\ntw", read_text(self->plain, 5));
	EXPECT_STREQ("o\nthree\n", read_text(self->plain, 64));
	EXPECT_STREQ("(EAGAIN)", read_text(self->plain, 64));
	EXPECT_STREQ("one\ntwo\nthree\n", read_text(must(open("dev", O_RDONLY)), 64));
}

TEST_F(stream, framed_reads_give_whole_records_with_numbers_and_times)
{
	struct emstar_ioc_append entries[] = {
		{ .data = (uintptr_t) "now", .len = 3 },
		{ .data = (uintptr_t) "12345678", .len = 8, .time = 42 },
		{ .data = (uintptr_t) "x", .len = 1, .time = 7 },
	};
	struct short_record got[3];
	int64_t before = now();

	ASSERT_EQ(3, stream_append_batch(self->server, entries, 3));
	EXPECT_EQ(3, info_of(self->framed).sequence);
	EXPECT_EQ(7, info_of(self->framed).time);

	EXPECT_EQ(-EMSGSIZE, sys(read(self->framed, got, SLOT - 1)));
	ASSERT_EQ(2 * SLOT, read(self->framed, got, 3 * SLOT - 1));
	ASSERT_EQ(SLOT, read(self->framed, &got[2], SLOT));
	for (int i = 0; i < 3; i++) {
		EXPECT_EQ(i + 1, got[i].head.sequence);
		EXPECT_EQ(entries[i].len, got[i].head.len);
		EXPECT_EQ(0, got[i].head.reserved);
	}
	EXPECT_LE(before, got[0].head.time);
	EXPECT_GE(now(), got[0].head.time);
	EXPECT_EQ(42, got[1].head.time);
	EXPECT_STREQ("now", got[0].text);
	EXPECT_EQ(0, memcmp("12345678", got[1].text, 8));
}

/* The lengths make records, and their headers, start at every offset of the ring. */
TEST_F(stream, records_are_whole_and_zero_padded_wherever_they_wrap)
{
	for (int i = 0; i < 400; i++) {
		struct {
			struct emstar_ioc_record head;
			char text[232];
		} got;
		char text[sizeof(got.text) + 1] = {};
		int len = 1 + i * 37 % sizeof(got.text);

		for (int j = 0; j < len; j++)
			text[j] = 'a' + (i + j) % 26;
		ASSERT_EQ(1, stream_append(self->server, text));
		ASSERT_STREQ(text, read_text(self->plain, 255));
		ASSERT_EQ(EMSTAR_PACKED_SIZE(got.head, len), read(self->framed, &got, sizeof(got)));
		ASSERT_EQ(i + 1, got.head.sequence);
		ASSERT_EQ(0, memcmp(text, got.text, (len + 7) & ~7));
	}
	EXPECT_EQ(0, info_of(self->plain).lost);
}

TEST_F(stream, a_batch_stops_at_its_first_bad_record)
{
	struct emstar_ioc_append entries[] = {
		{ .data = (uintptr_t) "a", .len = 1 },
		{ .data = BAD_ADDRESS, .len = 1 },
		{ .data = (uintptr_t) "c", .len = 1 },
	};

	EXPECT_EQ(0, stream_append_batch(self->server, entries, 0));
	EXPECT_EQ(1, stream_append_batch(self->server, entries, 3));
	EXPECT_EQ(-EFAULT, stream_append_batch(self->server, entries + 1, 2));
	EXPECT_EQ(1, stream_append_batch(self->server, entries + 2, 1));
	EXPECT_STREQ("ac", read_text(self->plain, 64));
	EXPECT_EQ(2, info_of(self->server).sequence);
}

TEST_F(stream, a_read_that_faults_takes_nothing)
{
	void *volatile nowhere = (void *)BAD_ADDRESS;

	stream_count(self->server, 3);
	EXPECT_EQ(-EFAULT, sys(read(self->plain, nowhere, 64)));
	EXPECT_STREQ("123", read_text(self->plain, 64));

	EXPECT_EQ(-EFAULT, sys(read(self->framed, nowhere, 3 * SLOT)));
	EXPECT_STREQ("(EMSGSIZE)", read_text(self->framed, SLOT - 1));
	for (int i = 1; i <= 3; i++)
		EXPECT_EQ(i, stream_next(self->framed));
}

TEST_F(stream, the_view_changes_only_between_records)
{
	must(stream_append(self->server, "ab"));
	must(stream_append(self->server, "cd"));
	EXPECT_STREQ("a", read_text(self->plain, 1));
	EXPECT_EQ(-EBUSY, view_select(self->plain, EMSTAR_VIEW_FRAMED, ""));
	EXPECT_STREQ("b", read_text(self->plain, 1));
	EXPECT_EQ(0, view_select(self->plain, EMSTAR_VIEW_FRAMED, ""));
	EXPECT_EQ(2, stream_next(self->plain));
}

TEST_F(stream, seeks_reach_the_oldest_the_next_and_the_last_few)
{
	stream_count(self->server, 10);
	EXPECT_EQ(0, lseek(self->plain, -2, SEEK_END));
	EXPECT_STREQ("910", read_text(self->plain, 64));
	EXPECT_EQ(0, lseek(self->plain, 0, SEEK_SET));
	EXPECT_STREQ("345678910", read_text(self->plain, 64));
	EXPECT_EQ(0, lseek(self->plain, INT64_MIN, SEEK_END));
	EXPECT_STREQ("3456789", read_text(self->plain, 7));

	/* The rest of a record that was begun is skipped too. */
	EXPECT_STREQ("1", read_text(self->plain, 1));
	EXPECT_EQ(0, lseek(self->plain, 0, SEEK_END));
	EXPECT_EQ(0, ready(self->plain, POLLIN));
	stream_count(self->server, 1);
	EXPECT_STREQ("11", read_text(self->plain, 64));

	EXPECT_EQ(-ESPIPE, sys(lseek(self->plain, 1, SEEK_CUR)));
	EXPECT_EQ(-ESPIPE, sys(lseek(self->plain, 100, SEEK_SET)));
	EXPECT_EQ(-ESPIPE, sys(lseek(self->plain, 1, SEEK_END)));
	EXPECT_STREQ("(ESPIPE)", pread_text(self->plain, 64, 0));
}

TEST_F(stream, pollin_lasts_until_the_last_byte_and_each_record_is_an_edge)
{
	int epoll = watch(self->plain, EPOLLIN | EPOLLET);

	EXPECT_EQ(0, take_events(epoll));
	for (int i = 0; i < 2; i++) {
		must(stream_append(self->server, "ab"));
		EXPECT_EQ(EPOLLIN, take_events(epoll));
		EXPECT_EQ(0, take_events(epoll));
	}
	EXPECT_STREQ("aba", read_text(self->plain, 3));
	EXPECT_EQ(POLLIN, ready(self->plain, POLLIN | POLLOUT));
	EXPECT_STREQ("b", read_text(self->plain, 3));
	EXPECT_EQ(0, ready(self->plain, POLLIN));

	must(lseek(self->plain, 0, SEEK_SET));
	EXPECT_EQ(EPOLLIN, take_events(epoll));
}

TEST_F(stream, blocked_readers_wake_for_a_record_and_for_the_end)
{
	struct peer peers[2];
	int fds[2];

	for (int i = 0; i < 2; i++) {
		peer_fork(&peers[i]);
		fds[i] = must(peer_open(&peers[i], "dev", O_RDONLY));
		peer_begin(&peers[i], do_read, fds[i]);
		ASSERT_TRUE(peer_blocks(&peers[i]));
	}
	must(stream_append(self->server, "news"));
	for (int i = 0; i < 2; i++) {
		EXPECT_EQ(4, peer_finish(&peers[i]));
		EXPECT_STREQ("news", peers[i].last.text);
		peer_begin(&peers[i], do_read, fds[i]);
		ASSERT_TRUE(peer_blocks(&peers[i]));
	}
	peer_kill(&peers[0]);
	close(self->server);
	EXPECT_EQ(-ENODEV, peer_finish(&peers[1]));
}

TEST_F(stream, a_write_is_a_request_and_adds_no_record)
{
	struct message message;
	struct peer peer;
	int fd;

	peer_fork(&peer);
	fd = must(peer_open(&peer, "dev", O_RDWR));
	for (int error = 0; error <= ERANGE; error += ERANGE) {
		peer_begin(&peer, do_write, fd, .text = "packet");
		must(receive(self->server, 0, &message));
		EXPECT_STREQ("packet", message.text);
		EXPECT_EQ(-EINVAL, reply(self->server, message.head.label, 0, "words"));
		must(reply(self->server, message.head.label, error, ""));
		EXPECT_EQ(error ? -error : 6, peer_finish(&peer));
	}
	must(stream_append(self->server, "out"));
	EXPECT_EQ(3, peer_do(&peer, do_read, fd));
	EXPECT_STREQ("out", peer.last.text);

	must(stream_create("read-only", 0, 0));
	EXPECT_EQ(-EACCES, peer_open(&peer, "read-only", O_WRONLY));
}

TEST_F(stream, only_reading_a_passive_one_makes_no_edge)
{
	must(create_with("active",
			 (struct emstar_ioc_create){ .kind = EMSTAR_KIND_STREAM, .mode = 0666 }));
	EXPECT_EQ(-EDEADLK, sys(open("active", O_RDONLY)));
	EXPECT_EQ(-EDEADLK, sys(open("dev", O_RDWR)));
	EXPECT_EQ(0, list_number(".connections", "dev", "edge"));
}

TEST_F(stream, readers_get_what_is_left_after_the_end)
{
	int epoll = watch(self->plain, EPOLLIN | EPOLLET);

	stream_count(self->server, 3);
	EXPECT_STREQ("1", read_text(self->plain, 1));
	must(ioctl(self->server, EMSTAR_IOC_DESTROY, 0));
	EXPECT_EQ(-ENODEV, stream_append(self->server, "late"));
	close(self->server);

	EXPECT_EQ(EPOLLIN, take_events(epoll));
	EXPECT_EQ(POLLIN | POLLRDHUP, ready(self->plain, POLLIN | POLLRDHUP));
	EXPECT_EQ(-ENODEV, sys(lseek(self->plain, 0, SEEK_SET)));
	EXPECT_EQ(-ENODEV, view_select(self->plain, EMSTAR_VIEW_FRAMED, ""));
	EXPECT_STREQ("23", read_text(self->plain, 64));
	EXPECT_EQ(EPOLLHUP, take_events(epoll));
	EXPECT_STREQ("(ENODEV)", read_text(self->plain, 64));

	for (int i = 1; i <= 3; i++)
		EXPECT_EQ(i, stream_next(self->framed));
	EXPECT_EQ(-ENODEV, stream_next(self->framed));
	EXPECT_EQ(0, info_of(self->framed).lost);
}

TEST_F(stream, nothing_is_left_after_a_disconnect)
{
	stream_count(self->server, 1);
	must(ioctl(self->plain, EMSTAR_IOC_DISCONNECT, 0));
	EXPECT_EQ(POLLHUP, ready(self->plain, POLLIN));
	EXPECT_STREQ("(ENODEV)", read_text(self->plain, 64));

	stream_count(self->server, 20);
	EXPECT_EQ(0, info_of(self->plain).lost);
}

TEST_HARNESS_MAIN
