// SPDX-License-Identifier: MIT
/* What buffered readers ask of a file: its offset, a way back, and how much there is to read. */
#include "flight.h"
#include "kselftest_harness.h"
#include "records.h"

static long seek(int fd, off_t offset, int whence)
{
	return sys(lseek(fd, offset, whence));
}

static long available(int fd)
{
	int bytes = -1;

	return sys(ioctl(fd, FIONREAD, &bytes)) ?: bytes;
}

FIXTURE(stream)
{
	int server, fd;
};

FIXTURE_SETUP(stream)
{
	enter_sandbox();
	self->server = must(stream_create("dev", 0, 0));
	self->fd = view_open("dev", EMSTAR_VIEW_TEXT);
	stream_append(self->server, "one\n");
	stream_append(self->server, "two\n");
}

FIXTURE_TEARDOWN(stream)
{
}

TEST_F(stream, the_offset_counts_what_was_read_since_the_oldest)
{
	EXPECT_EQ(0, seek(self->fd, 0, SEEK_CUR));
	EXPECT_STREQ("one\nt", read_text(self->fd, 5));
	EXPECT_EQ(5, seek(self->fd, 0, SEEK_CUR));
	EXPECT_EQ(0, seek(self->fd, 0, SEEK_SET));
	EXPECT_EQ(0, seek(self->fd, 0, SEEK_CUR));
	EXPECT_EQ(-ESPIPE, seek(self->fd, -1, SEEK_CUR));
}

TEST_F(stream, the_offset_at_the_end_is_not_that_of_the_oldest)
{
	long end;

	EXPECT_EQ(0, seek(self->fd, 0, SEEK_END));
	end = must(seek(self->fd, 0, SEEK_CUR));
	stream_append(self->server, "new\n");
	EXPECT_STREQ("new\n", read_text(self->fd, 64));
	EXPECT_EQ(end, seek(self->fd, end, SEEK_SET));
	EXPECT_STREQ("new\n", read_text(self->fd, 64));
}

TEST_F(stream, the_last_read_can_be_given_back)
{
	EXPECT_STREQ("one\ntwo\n", read_text(self->fd, 64));
	EXPECT_STREQ("(EAGAIN)", read_text(self->fd, 64));
	EXPECT_EQ(-ESPIPE, seek(self->fd, -9, SEEK_CUR));
	EXPECT_EQ(2, seek(self->fd, -6, SEEK_CUR));
	EXPECT_EQ(POLLIN, ready(self->fd, POLLIN));
	EXPECT_EQ(4, seek(self->fd, 4, SEEK_SET));
	EXPECT_EQ(-ESPIPE, seek(self->fd, 9, SEEK_SET));
	EXPECT_STREQ("two\n", read_text(self->fd, 64));
}

TEST_F(stream, what_is_given_back_outlasts_the_ring_and_the_device)
{
	EXPECT_STREQ("one\ntwo\n", read_text(self->fd, 64));
	close(self->server);
	EXPECT_EQ(4, seek(self->fd, -4, SEEK_CUR));
	EXPECT_STREQ("two\n", read_text(self->fd, 64));
	EXPECT_STREQ("(ENODEV)", read_text(self->fd, 64));
}

/* Reads as a shell does: a buffer at a time, of which it keeps only the start. */
TEST_F(stream, any_buffer_can_be_given_back_again_and_again)
{
	static char all[200000], record[1001], got[128 << 10];
	static const size_t sizes[] = { 128, 4096, 8192, 8193, sizeof(got) };
	size_t len = 8;

	strcpy(all, "one\ntwo\n");
	for (int i = 0; len + 1000 < sizeof(all); i++, len += strlen(record)) {
		snprintf(record, sizeof(record), "%*d\n", 900 + i % 99, i);
		stream_append(self->server, record);
		memcpy(all + len, record, strlen(record) + 1);
	}
	for (size_t at = 0, turn = 0; at < len; turn++) {
		size_t size = sizes[turn % ARRAY_SIZE(sizes)];
		long count = must(read(self->fd, got, size)), kept = count / 50 + 1;

		ASSERT_EQ(size < len - at ? size : len - at, count);
		ASSERT_EQ(0, memcmp(got, all + at, count));
		at += kept;
		ASSERT_EQ(at, seek(self->fd, kept - count, SEEK_CUR));
	}
	EXPECT_EQ(0, info_of(self->fd).lost);
}

TEST_F(stream, the_framed_view_only_tells_its_offset)
{
	int fd = view_open("dev", EMSTAR_VIEW_FRAMED);

	EXPECT_EQ(2 * SLOT, available(fd));
	EXPECT_EQ(1, stream_next(fd));
	EXPECT_EQ(SLOT, seek(fd, 0, SEEK_CUR));
	EXPECT_EQ(-ESPIPE, seek(fd, -SLOT, SEEK_CUR));
	EXPECT_EQ(SLOT, available(fd));
}

TEST_F(stream, fionread_counts_the_text)
{
	EXPECT_EQ(8, available(self->fd));
	read_text(self->fd, 3);
	EXPECT_EQ(5, available(self->fd));
	read_text(self->fd, 64);
	EXPECT_EQ(0, available(self->fd));
}

TEST(fionread_leaves_out_what_a_full_ring_has_dropped)
{
	int server, text, framed;

	enter_sandbox();
	server = must(stream_create("dev", 0, 4 * SLOT));
	text = view_open("dev", EMSTAR_VIEW_TEXT);
	framed = view_open("dev", EMSTAR_VIEW_FRAMED);
	stream_count(server, 11);
	EXPECT_EQ(strlen("891011"), available(text));
	EXPECT_EQ(4 * SLOT, available(framed));
}

TEST(a_write_moves_a_streams_offset_as_it_would_a_files)
{
	struct remote remote;
	int fd;

	enter_sandbox();
	remote_start(&remote, EMSTAR_KIND_STREAM, EMSTAR_DEVICE_WRITABLE);
	must(peer_do(&remote.peer, do_stream_append, remote.fd, .text = "one\n"));
	EXPECT_EQ(0, seek(must(open("dev", O_WRONLY | O_APPEND)), 0, SEEK_END));

	fd = must(open("dev", O_RDWR | O_NONBLOCK));
	EXPECT_STREQ("on", read_text(fd, 2));
	must(write_text(fd, "ask"));
	EXPECT_EQ(5, seek(fd, 0, SEEK_CUR));
	EXPECT_EQ(-ESPIPE, seek(fd, -1, SEEK_CUR));
	EXPECT_STREQ("e\n", read_text(fd, 64));
}

TEST(fionread_on_a_status_is_what_comes_before_the_next_end_of_file)
{
	int server, fd;

	enter_sandbox();
	server = must(create_status("dev", EMSTAR_DEVICE_PASSIVE, "first"));
	fd = must(open("dev", O_RDONLY));
	EXPECT_EQ(5, available(fd));
	EXPECT_STREQ("fi", read_text(fd, 2));
	must(publish(server, "the second"));
	EXPECT_EQ(3, available(fd));
	EXPECT_STREQ("rst", read_text(fd, 64));
	EXPECT_EQ(0, available(fd));
	EXPECT_STREQ("", read_text(fd, 64));
	EXPECT_EQ(10, available(fd));
	EXPECT_STREQ("the second", read_text(fd, 64));

	EXPECT_EQ(strlen(read_file(".requests")), available(must(open(".requests", O_RDONLY))));
}

TEST(fionread_on_a_request_device_is_the_usage_or_the_reply)
{
	struct peer server;
	int server_fd, fd;

	enter_sandbox();
	peer_fork(&server);
	server_fd = must(peer_create_request(&server, "dev"));
	fd = must(open("dev", O_RDWR | O_NONBLOCK));
	EXPECT_EQ(strlen("usage"), available(fd));
	must(write_text(fd, "ask"));
	EXPECT_EQ(0, available(fd));
	must(peer_do(&server, do_answer, server_fd, .text = "answer"));
	EXPECT_STREQ("an", read_text(fd, 2));
	EXPECT_EQ(4, available(fd));
}

TEST_HARNESS_MAIN
