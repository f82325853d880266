// SPDX-License-Identifier: MIT
/* Who pays for what a mount holds. Alice serves, and Bob is her client. */
#include <sys/vfs.h>

#include "kselftest_harness.h"
#include "records.h"

#define QUOTA (100 << 10)
/* Two of these fit in the quota, and three do not. */
#define LARGE (40 << 10)
/* More than the kernel's own structures for a device or a request */
#define OVERHEAD 4096

static char bytes[QUOTA + 1], got[QUOTA];

static int create_as_alice(const char *path, unsigned int kind, uint32_t ring_size)
{
	struct emstar_ioc_create args = {
		.kind = kind,
		.flags = kind == EMSTAR_KIND_REQUEST ? 0 : EMSTAR_DEVICE_PASSIVE,
		.mode = 0666,
		.max_size = ring_size ? 0 : EMSTAR_SIZE_MAX,
		.timeout = LONG_TIMEOUT,
		.ring_size = ring_size,
	};

	act_as(ALICE, ALICE);
	return create_with(path, args);
}

static int open_as(uid_t uid, const char *path, int flags)
{
	act_as(uid, uid);
	return must(open(path, flags));
}

static int publish_filled(int server, char filling, size_t len)
{
	memset(bytes, filling, len);
	bytes[len] = '\0';
	return publish(server, bytes);
}

/* Reads to the end of file, and returns how many bytes were @filling. */
static long count_rest(int fd, char filling)
{
	long count = 0, len;

	while ((len = sys(read(fd, got, sizeof(got)))) > 0)
		for (long i = 0; i < len; i++)
			count += got[i] == filling;
	return len ?: count;
}

/* The longest value that can be published. It is left in place. */
static size_t fill_quota(int server)
{
	size_t len = 0;

	for (size_t step = 1 << 16; step; step /= 2)
		if (len + step <= QUOTA && !publish_filled(server, 'f', len + step))
			len += step;
	return len;
}

/* Leaves Bob too little for another LARGE, until the fd that it returns is closed. */
static int burden_bob(void)
{
	struct emstar_ioc_create args = { .kind = EMSTAR_KIND_STREAM, .ring_size = 2 * LARGE };

	act_as(BOB, BOB);
	return must(create_with("burden", args));
}

FIXTURE(quota){};

FIXTURE_SETUP(quota)
{
	enter_sandbox();
	must(mount_emstar(SECOND_MOUNT, "quota=100k,mode=777"));
	must(chdir(SECOND_MOUNT));
}

FIXTURE_TEARDOWN(quota)
{
}

TEST_F(quota, a_server_may_fill_it_to_the_byte)
{
	int server = must(create_as_alice("dev", EMSTAR_KIND_STATUS, 0));
	size_t len = fill_quota(server);

	EXPECT_LT(QUOTA - OVERHEAD, len);
	EXPECT_GT(QUOTA, len);
	EXPECT_EQ(0, publish_filled(server, 'a', len));
	EXPECT_EQ(-EDQUOT, publish_filled(server, 'b', len + 1));
	EXPECT_EQ(-EDQUOT, create_request("more"));
	EXPECT_FALSE(exists("more"));
	EXPECT_EQ(len, count_rest(open_as(BOB, "dev", O_RDONLY), 'a'));

	act_as(0, 0);
	must(mount(NULL, SECOND_MOUNT, NULL, MS_REMOUNT, "quota=102401"));
	EXPECT_EQ(0, publish_filled(server, 'c', len + 1));
	EXPECT_EQ(-EDQUOT, publish_filled(server, 'd', len + 2));
}

TEST_F(quota, a_ring_counts_and_each_user_has_its_own)
{
	int server = must(create_as_alice("a", EMSTAR_KIND_STREAM, QUOTA - OVERHEAD));

	EXPECT_EQ(-EDQUOT, create_as_alice("b", EMSTAR_KIND_STREAM, OVERHEAD));
	burden_bob();
	close(server);
	EXPECT_EQ(-EDQUOT, create_as_alice("b", EMSTAR_KIND_STREAM, QUOTA));
	EXPECT_LE(0, create_as_alice("b", EMSTAR_KIND_STREAM, QUOTA - OVERHEAD));
}

TEST_F(quota, a_held_snapshot_counts_against_its_reader_and_never_fails_the_server)
{
	int server = must(create_as_alice("dev", EMSTAR_KIND_STATUS, 0));
	int fds[3];

	for (int i = 0; i < 3; i++) {
		fds[i] = open_as(BOB, "dev", O_RDONLY);
		ASSERT_EQ(0, publish_filled(server, 'a' + i, LARGE));
		EXPECT_EQ(i < 2 ? 1 : -EDQUOT, sys(read(fds[i], got, 1)));
	}
	EXPECT_EQ(LARGE - 1, count_rest(fds[0], 'a'));
	close(fds[0]);
	EXPECT_EQ(LARGE, count_rest(fds[2], 'c'));

	/* Nor does a reader that is the server's own user. */
	EXPECT_EQ(LARGE, count_rest(open_as(ALICE, "dev", O_RDONLY), 'c'));
	EXPECT_EQ(-EDQUOT, count_rest(open_as(ALICE, "dev", O_RDONLY), 'c'));
	EXPECT_EQ(0, publish_filled(server, 'd', QUOTA - OVERHEAD));
}

TEST(readers_that_hoard_more_than_a_device_lends_get_whole_values)
{
	int server, fds[24];

	enter_sandbox();
	server = must(create_status("dev", EMSTAR_DEVICE_PASSIVE, ""));
	for (size_t i = 0; i < ARRAY_SIZE(fds); i++) {
		ASSERT_EQ(0, publish_filled(server, 'a' + i, 8000 + i));
		fds[i] = must(open("dev", O_RDONLY));
		ASSERT_EQ(1, read(fds[i], got, 1));
	}
	ASSERT_EQ(0, publish_filled(server, 'z', 9000));
	close(server);
	for (size_t i = 0; i < ARRAY_SIZE(fds); i++) {
		EXPECT_EQ(8000 + i - 1, count_rest(fds[i], 'a' + i));
		EXPECT_EQ(9000, count_rest(fds[i], 'z'));
		EXPECT_EQ(-ENODEV, count_rest(fds[i], 'z'));
	}
}

static long do_create_as_alice(struct step *step)
{
	return create_as_alice("dev", EMSTAR_KIND_REQUEST, 0);
}

static long do_answer_large(struct step *step)
{
	must(receive(step->fd, 0, &step->message));
	memset(bytes, 'r', LARGE);
	return reply(step->fd, step->message.head.label, 0, bytes);
}

TEST_F(quota, a_client_pays_for_its_requests_and_replies)
{
	struct peer peer;
	int server, fd, burden;

	peer_fork(&peer);
	server = must(peer_do(&peer, do_create_as_alice));
	burden = burden_bob();
	fd = open_as(BOB, "dev", O_RDWR);

	EXPECT_EQ(-EDQUOT, sys(write(fd, got, LARGE)));
	peer_begin(&peer, do_answer_large, server);
	EXPECT_EQ(-ENOBUFS, write_text(fd, "ask"));
	EXPECT_EQ(0, peer_finish(&peer));
	EXPECT_STREQ("ask", peer.last.message.text);

	close(burden);
	for (int i = 0; i < 5; i++) {
		peer_begin(&peer, do_answer_large, server);
		EXPECT_EQ(3, write_text(fd, "ask"));
		EXPECT_EQ(0, peer_finish(&peer));
		EXPECT_EQ(LARGE, count_rest(fd, 'r'));
	}
}

TEST_F(quota, an_ended_device_costs_its_server_nothing_whoever_pins_it)
{
	int server = must(create_as_alice("dev", EMSTAR_KIND_STATUS, 0));
	size_t room = fill_quota(server);
	int stalled;

	must(publish_filled(server, 'a', LARGE));
	open_as(BOB, "dev", O_PATH);
	stalled = open_as(BOB, "dev", O_RDONLY);
	close(server);

	server = must(create_as_alice("dev", EMSTAR_KIND_STATUS, 0));
	EXPECT_EQ(room, fill_quota(server));

	/* The reader pays instead. */
	act_as(BOB, BOB);
	EXPECT_EQ(-EDQUOT, count_rest(must(open("dev", O_RDONLY)), 'f'));
	EXPECT_EQ(LARGE, count_rest(stalled, 'a'));
	close(stalled);
	EXPECT_EQ(room, count_rest(must(open("dev", O_RDONLY)), 'f'));
}

TEST_F(quota, a_reader_with_no_room_for_an_ended_status_does_without)
{
	int server = must(create_as_alice("dev", EMSTAR_KIND_STATUS, 0));
	int poor = open_as(BOB, "dev", O_RDONLY);
	int rich = open_as(0, "dev", O_RDONLY);

	must(publish_filled(server, 'a', LARGE));
	burden_bob();
	close(server);
	EXPECT_EQ(POLLHUP, ready(poor, POLLIN));
	EXPECT_EQ(-ENODEV, count_rest(poor, 'a'));
	EXPECT_EQ(LARGE, count_rest(rich, 'a'));
}

TEST_F(quota, a_reader_with_no_room_for_an_ended_stream_counts_it_as_lost)
{
	int server = must(create_as_alice("dev", EMSTAR_KIND_STREAM, 2 * LARGE));
	int poor = open_as(BOB, "dev", O_RDONLY);
	int rich = open_as(0, "dev", O_RDONLY);

	must(stream_append(server, "begun"));
	stream_count(server, 3);
	EXPECT_STREQ("be", read_text(poor, 2));
	burden_bob();
	close(server);
	EXPECT_LE(0, create_as_alice("dev", EMSTAR_KIND_STREAM, 2 * LARGE));

	EXPECT_STREQ("begun234", read_text(rich, 64));
	close(rich);
	EXPECT_STREQ("gun", read_text(poor, 64));
	EXPECT_STREQ("(ENODEV)", read_text(poor, 64));
	EXPECT_EQ(3, info_of(poor).lost);
}

static int create_with_schema(const char *path, uint32_t len)
{
	struct emstar_ioc_create args = {
		.kind = EMSTAR_KIND_STATUS,
		.flags = EMSTAR_DEVICE_PASSIVE,
		.mode = 0666,
		.max_size = EMSTAR_SIZE_MAX,
		.schema = (uintptr_t)bytes,
		.schema_len = len,
	};

	act_as(ALICE, ALICE);
	return create_with(path, args);
}

TEST_F(quota, a_schema_counts_against_its_server_and_is_given_back)
{
	int server = must(create_with_schema("a", 1));
	size_t room = fill_quota(server);

	close(server);
	server = must(create_with_schema("a", 1 + LARGE));
	EXPECT_LT(LARGE, list_number(".devices", "a", "bytes"));
	EXPECT_EQ(-EDQUOT, create_with_schema("b", EMSTAR_SCHEMA_MAX));
	EXPECT_FALSE(exists("b"));
	EXPECT_EQ(-EEXIST, create_with_schema("a", LARGE));
	EXPECT_EQ(room - LARGE, fill_quota(server));

	close(server);
	EXPECT_EQ(room, fill_quota(must(create_with_schema("a", 1))));
}

TEST_F(quota, reading_a_schema_needs_no_room)
{
	must(create_with_schema("dev", LARGE));
	burden_bob();
	EXPECT_EQ(LARGE, read_schema(open_as(BOB, "dev", O_RDONLY), got, sizeof(got)));
}

TEST_F(quota, a_reader_that_keeps_an_ended_device_pays_for_its_schema)
{
	int server = must(create_with_schema("dev", LARGE));
	int fd = open_as(BOB, "dev", O_RDONLY);
	struct statfs fs;

	close(server);
	must(statfs(".", &fs));
	EXPECT_EQ(QUOTA - LARGE - fs.f_bsize, fs.f_bavail * fs.f_bsize);
	EXPECT_EQ(LARGE, read_schema(fd, got, sizeof(got)));
	close(fd);
	must(statfs(".", &fs));
	EXPECT_EQ(QUOTA, fs.f_bavail * fs.f_bsize);
}

TEST_F(quota, a_reader_with_no_room_for_an_ended_schema_does_without)
{
	int server = must(create_with_schema("dev", LARGE));
	int fd = open_as(BOB, "dev", O_RDONLY);

	burden_bob();
	close(server);
	EXPECT_EQ(-ENODEV, read_schema(fd, got, sizeof(got)));
}

TEST_F(quota, the_lists_and_statfs_explain_a_full_quota)
{
	int server = must(create_as_alice("dev", EMSTAR_KIND_STATUS, 0));
	struct statfs fs;

	fill_quota(server);
	must(open_as(ALICE, "dev", O_RDONLY));
	EXPECT_EQ(ALICE, list_number(".devices", "dev", "uid"));
	EXPECT_EQ(QUOTA, list_number(".devices", "dev", "bytes"));
	EXPECT_EQ(1, list_rows(".connections", "dev"));
	EXPECT_EQ(0, list_rows(".requests", "dev"));

	must(statfs(".", &fs));
	EXPECT_EQ(QUOTA, fs.f_blocks * fs.f_bsize);
	EXPECT_EQ(0, fs.f_bfree);
	EXPECT_EQ(1, fs.f_files - fs.f_ffree);
}

TEST_F(quota, statfs_counts_what_a_client_holds)
{
	int server = must(create_as_alice("dev", EMSTAR_KIND_STATUS, 0));
	struct statfs fs;

	must(publish_filled(server, 'a', LARGE));
	read_text(open_as(BOB, "dev", O_RDONLY), 1);
	must(statfs(".", &fs));
	EXPECT_EQ(QUOTA, fs.f_bfree * fs.f_bsize);
	EXPECT_EQ(QUOTA - LARGE - fs.f_bsize, fs.f_bavail * fs.f_bsize);
}

TEST_HARNESS_MAIN
