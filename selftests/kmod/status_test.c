// SPDX-License-Identifier: MIT
/* Reading a status: snapshots, offsets, ends of file and POLLIN. */
#include <sys/epoll.h>

#include "helpers.h"
#include "kselftest_harness.h"

/* The device is passive, so that one process can be both its server and its reader. */
FIXTURE(status)
{
	int server;
	int fd;
};

FIXTURE_SETUP(status)
{
	enter_sandbox();
	self->server = must(create_status("dev", EMSTAR_DEVICE_PASSIVE, "first"));
	self->fd = must(open("dev", O_RDONLY));
}

FIXTURE_TEARDOWN(status)
{
}

TEST_F(status, read_gives_the_value_and_then_nothing_until_the_next)
{
	EXPECT_STREQ("first", read_text(self->fd, 64));
	EXPECT_STREQ("", read_text(self->fd, 64));
	EXPECT_STREQ("", read_text(self->fd, 64));

	must(publish(self->server, "lost"));
	must(publish(self->server, "second"));
	EXPECT_STREQ("second", read_text(self->fd, 64));
	EXPECT_STREQ("", read_text(self->fd, 64));
}

TEST_F(status, a_value_that_was_begun_is_read_whole_and_ended)
{
	must(publish(self->server, "second"));
	EXPECT_STREQ("se", read_text(self->fd, 2));
	must(publish(self->server, "a longer third"));
	EXPECT_STREQ("cond", read_text(self->fd, 64));
	must(publish(self->server, "4th"));
	EXPECT_STREQ("", read_text(self->fd, 64));
	EXPECT_STREQ("4th", read_text(self->fd, 64));
}

TEST_F(status, pread_at_0_takes_the_newest_and_other_offsets_index_it)
{
	EXPECT_STREQ("first", pread_text(self->fd, 64, 0));
	EXPECT_STREQ("first", pread_text(self->fd, 64, 0));

	must(publish(self->server, "second"));
	EXPECT_STREQ("rs", pread_text(self->fd, 2, 2));
	EXPECT_STREQ("second", pread_text(self->fd, 64, 0));
	EXPECT_STREQ("cond", pread_text(self->fd, 64, 2));
	EXPECT_STREQ("", pread_text(self->fd, 64, 6));
	EXPECT_STREQ("", pread_text(self->fd, 64, 1LL << 40));
}

TEST_F(status, lseek_indexes_the_snapshot)
{
	EXPECT_STREQ("fi", read_text(self->fd, 2));
	must(publish(self->server, "the second"));

	EXPECT_EQ(2, lseek(self->fd, 0, SEEK_CUR));
	EXPECT_EQ(3, lseek(self->fd, -2, SEEK_END));
	EXPECT_STREQ("st", read_text(self->fd, 64));
	EXPECT_EQ(1, lseek(self->fd, 1, SEEK_SET));
	EXPECT_STREQ("ir", read_text(self->fd, 2));
	EXPECT_EQ(-EINVAL, sys(lseek(self->fd, -1, SEEK_SET)));

	EXPECT_EQ(0, lseek(self->fd, 0, SEEK_SET));
	EXPECT_STREQ("the second", read_text(self->fd, 64));
	EXPECT_STREQ("", read_text(self->fd, 64));
	EXPECT_EQ(0, lseek(self->fd, 0, SEEK_SET));
	EXPECT_STREQ("the second", read_text(self->fd, 64));
}

TEST_F(status, each_open_file_has_its_own_snapshot)
{
	int other = must(open("dev", O_RDONLY));

	EXPECT_STREQ("fi", read_text(self->fd, 2));
	must(publish(self->server, "second"));
	EXPECT_STREQ("second", read_text(other, 64));
	EXPECT_STREQ("rst", read_text(must(dup(self->fd)), 64));
}

TEST_F(status, pollin_lasts_until_the_last_byte)
{
	int epoll = watch(self->fd, EPOLLIN);

	EXPECT_EQ(POLLIN, ready(self->fd, POLLIN));
	EXPECT_STREQ("firs", read_text(self->fd, 4));
	EXPECT_EQ(EPOLLIN, take_events(epoll));
	EXPECT_EQ(EPOLLIN, take_events(epoll));
	EXPECT_STREQ("t", read_text(self->fd, 1));
	EXPECT_EQ(0, ready(self->fd, POLLIN));
	EXPECT_EQ(0, take_events(epoll));

	/* The same text is a new value, and the old one's end of file still comes first. */
	must(publish(self->server, "first"));
	EXPECT_EQ(EPOLLIN, take_events(epoll));
	EXPECT_STREQ("", read_text(self->fd, 64));
	EXPECT_EQ(EPOLLIN, take_events(epoll));
	EXPECT_STREQ("first", read_text(self->fd, 64));
	EXPECT_EQ(0, take_events(epoll));
}

TEST_F(status, pread_clears_pollin_only_if_it_reaches_the_last_byte)
{
	EXPECT_STREQ("firs", pread_text(self->fd, 4, 0));
	EXPECT_EQ(POLLIN, ready(self->fd, POLLIN));
	EXPECT_STREQ("first", pread_text(self->fd, 5, 0));
	EXPECT_EQ(0, ready(self->fd, POLLIN));

	must(publish(self->server, "second"));
	EXPECT_EQ(POLLIN, ready(self->fd, POLLIN));
	EXPECT_STREQ("second", pread_text(self->fd, 64, 0));
	EXPECT_EQ(0, ready(self->fd, POLLIN));
}

TEST_F(status, an_end_of_file_wakes_edge_triggered_pollers_if_a_value_waits)
{
	int epoll = watch(self->fd, EPOLLIN | EPOLLET);

	EXPECT_EQ(EPOLLIN, take_events(epoll));
	EXPECT_STREQ("fi", read_text(self->fd, 2));
	must(publish(self->server, "second"));
	EXPECT_EQ(EPOLLIN, take_events(epoll));
	EXPECT_STREQ("rst", read_text(self->fd, 64));
	EXPECT_EQ(0, take_events(epoll));

	EXPECT_STREQ("", read_text(self->fd, 64));
	EXPECT_EQ(EPOLLIN, take_events(epoll));
	EXPECT_STREQ("second", read_text(self->fd, 64));
	EXPECT_STREQ("", read_text(self->fd, 64));
	EXPECT_EQ(0, take_events(epoll));

	must(publish(self->server, "third"));
	EXPECT_EQ(EPOLLIN, take_events(epoll));
}

TEST_F(status, an_empty_value_is_read_by_one_read)
{
	EXPECT_STREQ("first", read_text(self->fd, 64));
	must(publish(self->server, ""));
	EXPECT_STREQ("", read_text(self->fd, 64));
	EXPECT_EQ(POLLIN, ready(self->fd, POLLIN));
	EXPECT_STREQ("", read_text(self->fd, 64));
	EXPECT_EQ(0, ready(self->fd, POLLIN));

	must(publish(self->server, "third"));
	EXPECT_STREQ("third", read_text(self->fd, 64));

	must(publish(self->server, ""));
	EXPECT_STREQ("", pread_text(self->fd, 64, 0));
	EXPECT_EQ(0, ready(self->fd, POLLIN));
}

TEST_F(status, a_read_that_copies_nothing_takes_nothing)
{
	void *bad = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	EXPECT_EQ(-EFAULT, sys(read(self->fd, bad, 64)));
	EXPECT_STREQ("", read_text(self->fd, 0));
	EXPECT_EQ(POLLIN, ready(self->fd, POLLIN));
	EXPECT_STREQ("first", read_text(self->fd, 64));
}

TEST_F(status, a_publication_wakes_every_poller)
{
	struct peer readers[2];

	for (size_t i = 0; i < ARRAY_SIZE(readers); i++) {
		int fd;

		peer_fork(&readers[i]);
		fd = must(peer_open(&readers[i], "dev", O_RDONLY));
		must(peer_do(&readers[i], do_read, fd));
		peer_begin(&readers[i], do_poll, fd, POLLIN);
		ASSERT_TRUE(peer_blocks(&readers[i]));
	}
	must(publish(self->server, "second"));
	EXPECT_EQ(POLLIN, peer_finish(&readers[0]));
	EXPECT_EQ(POLLIN, peer_finish(&readers[1]));
}

TEST_F(status, fetch_gives_the_value_with_its_number_and_time)
{
	char text[8] = {};
	struct emstar_ioc_fetch fetch = { .data = (uintptr_t)text, .size = 5 };
	int64_t before = now();

	EXPECT_EQ(1, info_of(self->fd).sequence);
	must(publish(self->server, "second"));
	EXPECT_EQ(-EMSGSIZE, sys(ioctl(self->fd, EMSTAR_IOC_FETCH, &fetch)));
	EXPECT_EQ(6, fetch.len);
	EXPECT_EQ(POLLIN, ready(self->fd, POLLIN));

	fetch.size = fetch.len;
	EXPECT_LE(0, sys(ioctl(self->fd, EMSTAR_IOC_FETCH, &fetch)));
	EXPECT_STREQ("second", text);
	EXPECT_EQ(2, fetch.sequence);
	EXPECT_LE(before, fetch.time);
	EXPECT_LE(fetch.time, now());
	EXPECT_EQ(fetch.time, info_of(self->server).time);
	EXPECT_EQ(0, ready(self->fd, POLLIN));

	fetch.flags = 1;
	EXPECT_EQ(-EINVAL, sys(ioctl(self->fd, EMSTAR_IOC_FETCH, &fetch)));
}

static char big[EMSTAR_SIZE_MAX + 1];

static int publish_with(int server, const void *data, size_t len, unsigned int views)
{
	struct emstar_ioc_value value = { .text = (uintptr_t)data,
					  .text_len = len,
					  .views = views };

	return sys(ioctl(server, EMSTAR_IOC_PUBLISH, &value));
}

TEST_F(status, a_refused_publication_changes_nothing)
{
	EXPECT_STREQ("first", pread_text(self->fd, 64, 0));
	EXPECT_EQ(-EMSGSIZE,
		  publish_with(self->server, big, EMSTAR_SIZE_DEFAULT + 1, EMSTAR_VALUE_TEXT));
	EXPECT_EQ(-EFAULT, publish_with(self->server, NULL, 1, EMSTAR_VALUE_TEXT));
	EXPECT_EQ(-EINVAL, publish_with(self->server, NULL, 0, 0));
	EXPECT_EQ(-EINVAL, publish_with(self->server, "x", 1, EMSTAR_VALUE_TEXT | 1U << 31));

	EXPECT_EQ(0, ready(self->fd, POLLIN));
	EXPECT_EQ(1, info_of(self->fd).sequence);
	EXPECT_STREQ("first", pread_text(self->fd, 64, 0));
	EXPECT_EQ(0, publish_with(self->server, big, EMSTAR_SIZE_DEFAULT, EMSTAR_VALUE_TEXT));
}

TEST(a_device_may_choose_values_of_a_mebibyte)
{
	static char seen[sizeof(big)];
	struct emstar_ioc_create args = {
		.kind = EMSTAR_KIND_STATUS,
		.flags = EMSTAR_DEVICE_PASSIVE,
		.max_size = EMSTAR_SIZE_MAX,
	};
	int server;

	enter_sandbox();
	server = must(create_with("dev", args));
	for (size_t i = 0; i < sizeof(big); i++)
		big[i] = i % 251;

	EXPECT_EQ(-EMSGSIZE, publish_with(server, big, sizeof(big), EMSTAR_VALUE_TEXT));
	EXPECT_EQ(0, publish_with(server, big, EMSTAR_SIZE_MAX, EMSTAR_VALUE_TEXT));
	EXPECT_EQ(EMSTAR_SIZE_MAX, read(must(open("dev", O_RDONLY)), seen, sizeof(seen)));
	EXPECT_EQ(0, memcmp(big, seen, EMSTAR_SIZE_MAX));
}

#define LEN_OF_A (6 << 10)
#define LEN_OF_B (9 << 10)

static long do_alternate(struct step *step)
{
	static char a[LEN_OF_A], b[LEN_OF_B];

	memset(a, 'A', sizeof(a));
	memset(b, 'B', sizeof(b));
	for (;;) {
		must(publish_with(step->fd, a, sizeof(a), EMSTAR_VALUE_TEXT));
		must(publish_with(step->fd, b, sizeof(b), EMSTAR_VALUE_TEXT));
	}
	return 0;
}

/* Reads to the end of file, and after the first read lets the server publish at least twice. */
static bool reads_one_whole_value(int fd, size_t size)
{
	size_t len = must(read(fd, big, size));
	uint64_t sequence = info_of(fd).sequence;
	long got;

	wait_until(info_of(fd).sequence >= sequence + 2);
	while (len <= LEN_OF_B && (got = must(read(fd, big + len, size))))
		len += got;
	big[len] = '\0';
	return (len == LEN_OF_A && strspn(big, "A") == len) ||
	       (len == LEN_OF_B && strspn(big, "B") == len);
}

TEST(readers_get_whole_values_from_a_server_that_never_rests)
{
	struct peer server;
	int fd;

	enter_sandbox();
	peer_fork(&server);
	fd = must(peer_create_status(&server, "dev", 0));
	peer_begin(&server, do_alternate, fd);
	fd = must(open("dev", O_RDONLY));
	wait_until(info_of(fd).sequence > 1);

	EXPECT_TRUE(reads_one_whole_value(fd, 1));
	for (int i = 0; i < 2; i++) {
		EXPECT_TRUE(reads_one_whole_value(fd, 7));
	}
	for (int i = 0; i < 50; i++) {
		ASSERT_TRUE(reads_one_whole_value(fd, 4096));
	}
}

TEST_HARNESS_MAIN
