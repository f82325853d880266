// SPDX-License-Identifier: MIT
/* Gaps that a stream's server declares, and the counter that EMSTAR_IOC_ADVANCE adds to. */
#include <sys/epoll.h>
#include <sys/mman.h>

#include "kselftest_harness.h"
#include "records.h"

/* A stream with room for eight short records, and a framed reader */
FIXTURE(gaps)
{
	int server;
	int fd;
};

FIXTURE_SETUP(gaps)
{
	enter_sandbox();
	self->server = must(stream_create("dev", 0, 8 * SLOT));
	self->fd = view_open("dev", EMSTAR_VIEW_FRAMED);
}

FIXTURE_TEARDOWN(gaps)
{
}

/* Leaves the records 1, 12 and 113, and the last number used is 1113. */
static void make_three_gaps(int server)
{
	for (int gap = 10; gap <= 1000; gap *= 10) {
		stream_count(server, 1);
		must(stream_skip(server, gap));
	}
}

TEST_F(gaps, a_gap_uses_numbers_and_is_counted_at_once)
{
	int plain = view_open("dev", EMSTAR_VIEW_TEXT);

	stream_count(self->server, 1);
	ASSERT_EQ(0, stream_skip(self->server, 3));
	ASSERT_EQ(1, stream_advance(self->server, 2, "7", NULL));
	EXPECT_EQ(7, info_of(self->fd).sequence);
	EXPECT_EQ(5, info_of(self->fd).lost);
	EXPECT_EQ(7, list_number(".devices", "dev", "updates"));
	EXPECT_EQ(10, list_number(".devices", "dev", "lost"));
	EXPECT_EQ(5, list_number(".connections", "dev", "lost"));

	EXPECT_EQ(1, stream_next(self->fd));
	EXPECT_EQ(2, info_of(self->fd).position);
	EXPECT_EQ(7, stream_next(self->fd));
	EXPECT_EQ(8, info_of(self->fd).position);
	EXPECT_EQ(5, info_of(self->fd).lost);
	EXPECT_STREQ("17", read_text(plain, 64));
	EXPECT_EQ(5, info_of(plain).lost);
}

TEST_F(gaps, a_trailing_gap_is_nothing_to_read_and_makes_nothing_fresh)
{
	int epoll = watch(self->fd, EPOLLIN | EPOLLET), unread = -1;
	int64_t before;

	must(stream_skip(self->server, 3));
	EXPECT_EQ(0, ready(self->fd, POLLIN));
	EXPECT_EQ(0, take_events(epoll));
	EXPECT_EQ(-EAGAIN, stream_next(self->fd));
	must(ioctl(self->fd, FIONREAD, &unread));
	EXPECT_EQ(0, unread);
	EXPECT_EQ(1, info_of(self->fd).position);
	EXPECT_EQ(0, info_of(self->fd).time);
	EXPECT_STREQ("-", list_text(".devices", "dev", "age"));

	ASSERT_EQ(1, stream_advance(self->server, 1, "5", NULL));
	EXPECT_EQ(EPOLLIN, take_events(epoll));
	before = now();
	usleep(20000);
	must(stream_skip(self->server, 1));
	before = now() - before;
	EXPECT_LE(before, list_number(".devices", "dev", "age"));
}

TEST_F(gaps, a_new_reader_counts_from_just_before_the_oldest_record)
{
	int fd;

	must(stream_skip(self->server, 5));
	EXPECT_EQ(5, info_of(view_open("dev", EMSTAR_VIEW_TEXT)).lost);

	/* This overwrites record 6, so the gap before it no longer counts. */
	stream_count(self->server, 1);
	must(stream_skip(self->server, 10));
	stream_count(self->server, 8);
	fd = view_open("dev", EMSTAR_VIEW_FRAMED);
	EXPECT_EQ(10, info_of(fd).lost);
	EXPECT_EQ(7, info_of(fd).position);
	EXPECT_EQ(17, stream_next(fd));
}

TEST_F(gaps, overwritten_gaps_count_once)
{
	make_three_gaps(self->server);
	stream_count(self->server, 9);
	EXPECT_EQ(1114, info_of(self->fd).lost);
	EXPECT_EQ(1, info_of(self->fd).position);
	EXPECT_EQ(1115, stream_next(self->fd));
	EXPECT_EQ(1114, info_of(self->fd).lost);
}

TEST_F(gaps, a_seek_before_the_first_read_chooses_which_gaps_count)
{
	make_three_gaps(self->server);
	must(lseek(self->fd, 0, SEEK_END));
	EXPECT_EQ(0, info_of(self->fd).lost);
	EXPECT_EQ(1114, info_of(self->fd).position);

	must(lseek(self->fd, 0, SEEK_SET));
	EXPECT_EQ(1110, info_of(self->fd).lost);

	must(lseek(self->fd, -1, SEEK_END));
	EXPECT_EQ(1100, info_of(self->fd).lost);
	EXPECT_EQ(13, info_of(self->fd).position);
	EXPECT_EQ(113, stream_next(self->fd));
}

TEST_F(gaps, later_seeks_neither_repeat_nor_forget_a_gap)
{
	make_three_gaps(self->server);
	EXPECT_EQ(1, stream_next(self->fd));
	must(lseek(self->fd, 0, SEEK_END));
	EXPECT_EQ(1110, info_of(self->fd).lost);

	must(lseek(self->fd, -2, SEEK_END));
	EXPECT_EQ(12, stream_next(self->fd));
	EXPECT_EQ(113, stream_next(self->fd));
	EXPECT_EQ(1110, info_of(self->fd).lost);
}

TEST_F(gaps, the_count_outlasts_the_device)
{
	make_three_gaps(self->server);
	must(ioctl(self->server, EMSTAR_IOC_DESTROY, 0));
	EXPECT_EQ(-ENODEV, stream_skip(self->server, 1));
	EXPECT_EQ(1110, info_of(self->fd).lost);
	EXPECT_EQ(1, stream_next(self->fd));
	EXPECT_EQ(12, stream_next(self->fd));
	EXPECT_EQ(113, stream_next(self->fd));
	EXPECT_EQ(-ENODEV, stream_next(self->fd));
	EXPECT_EQ(1110, info_of(self->fd).lost);
	EXPECT_EQ(1113, info_of(self->fd).sequence);
}

TEST_F(gaps, a_reader_that_has_left_counts_no_later_gap)
{
	must(stream_skip(self->server, 3));
	must(ioctl(self->fd, EMSTAR_IOC_DISCONNECT, 0));
	must(stream_skip(self->server, 4));
	EXPECT_EQ(3, info_of(self->fd).lost);
	close(self->fd);
	EXPECT_EQ(3, list_number(".devices", "dev", "lost"));
}

TEST_F(gaps, no_gap_passes_the_highest_number)
{
	struct short_record record;

	ASSERT_EQ(0, stream_skip(self->server, EMSTAR_SEQUENCE_MAX - 1));
	EXPECT_EQ(-EOVERFLOW, stream_advance(self->server, 2, "x", NULL));
	ASSERT_EQ(1, stream_advance(self->server, 1, "x", NULL));
	EXPECT_EQ(-EOVERFLOW, stream_skip(self->server, 1));
	EXPECT_EQ(-EOVERFLOW, stream_skip(self->server, EMSTAR_SEQUENCE_MAX));
	must(read(self->fd, &record, sizeof(record)));
	EXPECT_EQ(EMSTAR_SEQUENCE_MAX + 1, record.head.sequence);
}

TEST_F(gaps, the_counter_is_true_after_a_short_count_or_an_error)
{
	struct emstar_ioc_append entries[] = { { (uintptr_t) "a", 1 }, { BAD_ADDRESS, 1 } };
	uint64_t counter = 100;
	struct emstar_ioc_advance args = { { (uintptr_t)entries, 2 }, 5, (uintptr_t)&counter };

	EXPECT_EQ(1, sys(ioctl(self->server, EMSTAR_IOC_ADVANCE, &args)));
	EXPECT_EQ(106, counter);

	/* The gap has been declared, so an empty record cannot make the call fail. */
	EXPECT_EQ(0, stream_advance(self->server, 3, "", &counter));
	EXPECT_EQ(-EINVAL, stream_advance(self->server, 0, "", &counter));
	EXPECT_EQ(109, counter);

	must(ioctl(self->server, EMSTAR_IOC_DESTROY, 0));
	EXPECT_EQ(-ENODEV, stream_advance(self->server, 3, "x", &counter));
	EXPECT_EQ(109, counter);
	EXPECT_EQ(9, info_of(self->server).sequence);
}

static uint64_t *map_counter(int file)
{
	void *counter = mmap(NULL, sizeof(uint64_t), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);

	must(counter == MAP_FAILED ? -1 : 0);
	return counter;
}

static uint64_t read_counter(int file)
{
	uint64_t counter;

	must(pread(file, &counter, sizeof(counter), 0));
	return counter;
}

TEST_F(gaps, a_counter_past_the_end_of_its_file_is_refused)
{
	int file = must(open("/tmp/counter", O_RDWR | O_CREAT, 0600));

	EXPECT_EQ(-EFAULT, stream_advance(self->server, 1, "x", map_counter(file)));
	EXPECT_EQ(0, info_of(self->server).sequence);
}

/* Long batches, so that a signal nearly always comes in the middle of a call */
static long do_relay(struct step *step)
{
	static struct emstar_ioc_append entries[EMSTAR_BATCH_MAX];
	struct emstar_ioc_advance args = { { (uintptr_t)entries, ARRAY_SIZE(entries) } };

	args.counter = (uintptr_t)map_counter(step->arg);
	for (size_t i = 0; i < ARRAY_SIZE(entries); i++)
		entries[i] = (struct emstar_ioc_append){ (uintptr_t) "x", 1 };
	while (ioctl(step->fd, EMSTAR_IOC_ADVANCE, &args) > 0)
		args.gap = (args.gap + 1) % 3;
	return -errno;
}

TEST_F(gaps, sigkill_never_separates_records_from_their_count)
{
	int file = must(open("/tmp/counter", O_RDWR | O_CREAT, 0600));

	must(ftruncate(file, sizeof(uint64_t)));
	for (int i = 0; i < 50; i++) {
		uint64_t before = read_counter(file);
		struct peer relay;

		peer_fork_heir(&relay);
		peer_begin(&relay, do_relay, self->server, file);
		wait_until(info_of(self->server).sequence > before);
		peer_kill(&relay);
		ASSERT_EQ(info_of(self->server).sequence, read_counter(file));
	}
}

TEST_HARNESS_MAIN
