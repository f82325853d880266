// SPDX-License-Identifier: MIT
/* A reader that falls behind a stream loses whole records, and knows how many. */
#include <pthread.h>

#include "kselftest_harness.h"
#include "records.h"

TEST(the_count_is_exact_before_and_after_reading)
{
	int server, fd;

	enter_sandbox();
	server = must(stream_create("dev", 0, 8 * SLOT));
	fd = view_open("dev", EMSTAR_VIEW_FRAMED);

	stream_count(server, 8);
	EXPECT_EQ(0, info_of(fd).lost);
	stream_count(server, 1);
	EXPECT_EQ(1, info_of(fd).lost);
	EXPECT_EQ(2, stream_next(fd));
	EXPECT_EQ(1, info_of(fd).lost);

	stream_count(server, 100);
	EXPECT_EQ(100, info_of(fd).lost);
	EXPECT_EQ(102, stream_next(fd));
	EXPECT_EQ(100, list_number(".connections", "dev", "lost"));
	EXPECT_EQ(100, list_number(".devices", "dev", "lost"));
	close(fd);
	EXPECT_EQ(100, list_number(".devices", "dev", "lost"));
	EXPECT_EQ(0, info_of(view_open("dev", EMSTAR_VIEW_FRAMED)).lost);
}

TEST(a_record_that_was_begun_is_finished)
{
	int server, fd;

	enter_sandbox();
	server = must(stream_create("dev", 0, 2 * SLOT));
	fd = view_open("dev", EMSTAR_VIEW_TEXT);
	must(stream_append(server, "first"));
	EXPECT_STREQ("fi", read_text(fd, 2));
	stream_count(server, 5);
	EXPECT_STREQ("rst56", read_text(fd, 64));
	EXPECT_EQ(3, info_of(fd).lost);
}

TEST(a_seek_adds_no_loss_and_hides_none)
{
	int server, fd;

	enter_sandbox();
	server = must(stream_create("dev", 0, 8 * SLOT));
	fd = view_open("dev", EMSTAR_VIEW_FRAMED);

	/* On a busy stream, this much may come between an open and the seek that follows it. */
	stream_count(server, 10);
	must(lseek(fd, -1, SEEK_END));
	EXPECT_EQ(10, stream_next(fd));
	EXPECT_EQ(0, info_of(fd).lost);

	stream_count(server, 10);
	must(lseek(fd, 0, SEEK_END));
	EXPECT_EQ(2, info_of(fd).lost);
}

TEST(a_seek_finds_its_place_among_thousands)
{
	static struct emstar_ioc_append entries[1000];
	int server, fd;

	enter_sandbox();
	server = must(stream_create("dev", 0, 2500 * SLOT));
	for (size_t i = 0; i < ARRAY_SIZE(entries); i++)
		entries[i] = (struct emstar_ioc_append){ .data = (uintptr_t) "x", .len = 1 };
	for (int i = 0; i < 3; i++)
		must(stream_append_batch(server, entries, ARRAY_SIZE(entries)));

	fd = view_open("dev", EMSTAR_VIEW_FRAMED);
	EXPECT_EQ(501, stream_next(fd));
	must(lseek(fd, -3, SEEK_END));
	EXPECT_EQ(2998, stream_next(fd));
}

TEST(a_stopped_reader_holds_up_no_one_and_counts_its_loss)
{
	struct peer stopped;
	int server, fd, slow;

	enter_sandbox();
	peer_fork(&stopped);
	server = must(stream_create("dev", 0, 8 * SLOT));
	fd = view_open("dev", EMSTAR_VIEW_FRAMED);
	slow = must(peer_open(&stopped, "dev", O_RDONLY));
	peer_begin(&stopped, do_read, slow);
	ASSERT_TRUE(peer_blocks(&stopped));
	peer_stop(&stopped);

	for (int i = 1; i <= 99; i++) {
		stream_count(server, 1);
		ASSERT_EQ(i, stream_next(fd));
	}
	must(kill(stopped.pid, SIGCONT));
	EXPECT_EQ(16, peer_finish(&stopped));
	EXPECT_STREQ("9293949596979899", stopped.last.text);
	EXPECT_EQ(91, info_of(peer_take_fd(&stopped, slow)).lost);
	EXPECT_EQ(0, info_of(fd).lost);
}

#define RACE_RECORDS 6000
#define RACE_WORDS 60

/* A record of the race is its sequence number, repeated this many times. */
static unsigned int words_in(uint64_t sequence)
{
	return 1 + sequence * 7 % RACE_WORDS;
}

struct racer {
	pthread_t thread;
	int fd;
	bool framed;
	size_t words_per_read;

	uint64_t sequence;
	unsigned int words_left;
	uint64_t records;
	uint64_t faults;
	int error;
};

static void check_word(struct racer *racer, uint64_t word)
{
	if (!racer->words_left) {
		racer->faults += word <= racer->sequence;
		racer->sequence = word;
		racer->words_left = words_in(word);
		racer->records++;
	}
	racer->faults += word != racer->sequence;
	racer->words_left--;
}

static void *race(void *data)
{
	struct racer *racer = data;
	uint64_t words[1024];
	ssize_t len;

	while ((len = read(racer->fd, words, racer->words_per_read * 8)) > 0) {
		for (size_t i = 0; i < len / 8; i++) {
			if (racer->framed && !racer->words_left) {
				struct emstar_ioc_record head;

				memcpy(&head, &words[i], sizeof(head));
				i += sizeof(head) / 8;
				racer->faults += head.sequence != words[i] ||
						 head.len != words_in(words[i]) * 8;
			}
			check_word(racer, words[i]);
		}
	}
	racer->error = errno;
	return NULL;
}

TEST(racing_readers_see_no_torn_record_and_no_uncounted_loss)
{
	struct racer racers[] = {
		{ .words_per_read = 5 },
		{ .words_per_read = 1024 },
		{ .words_per_read = RACE_WORDS + 3, .framed = true },
		{ .words_per_read = 1024, .framed = true },
	};
	int server;

	enter_sandbox();
	server = must(stream_create("dev", 0, 2048));
	for (struct racer *racer = racers; racer < racers + ARRAY_SIZE(racers); racer++) {
		racer->fd = must(open("dev", O_RDONLY));
		if (racer->framed)
			must(view_select(racer->fd, EMSTAR_VIEW_FRAMED, ""));
		ASSERT_EQ(0, pthread_create(&racer->thread, NULL, race, racer));
	}

	for (uint64_t sequence = 1; sequence <= RACE_RECORDS; sequence++) {
		uint64_t words[RACE_WORDS];
		struct emstar_ioc_append entry = { (uintptr_t)words, words_in(sequence) * 8 };

		for (size_t i = 0; i < RACE_WORDS; i++)
			words[i] = sequence;
		ASSERT_EQ(1, stream_append_batch(server, &entry, 1));
	}
	close(server);

	for (struct racer *racer = racers; racer < racers + ARRAY_SIZE(racers); racer++) {
		ASSERT_EQ(0, pthread_join(racer->thread, NULL));
		EXPECT_EQ(ENODEV, racer->error);
		EXPECT_EQ(0, racer->faults);
		EXPECT_EQ(0, racer->words_left);
		EXPECT_EQ(RACE_RECORDS, racer->sequence);
		EXPECT_EQ(RACE_RECORDS, racer->records + info_of(racer->fd).lost);
	}
}

TEST_HARNESS_MAIN
