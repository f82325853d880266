// SPDX-License-Identifier: MIT
/* Cycle refusal among connections: which opens make an edge, and when it goes. */
#include <pthread.h>
#include <stdatomic.h>

#include "helpers.h"
#include "kselftest_harness.h"

#define LONG_CYCLE 1000
#define RACES 1000

/* The test owns "mine", and a peer owns "theirs". */
FIXTURE(pair)
{
	struct peer peer;
	int mine, theirs;
};

FIXTURE_SETUP(pair)
{
	enter_sandbox();
	peer_fork(&self->peer);
	self->mine = must(create_request("mine"));
	self->theirs = must(peer_create_request(&self->peer, "theirs"));
}

FIXTURE_TEARDOWN(pair)
{
}

static void *open_mine(void *result)
{
	*(int *)result = sys(open("mine", O_RDONLY));
	return NULL;
}

TEST(no_thread_of_the_owner_may_open_its_device)
{
	pthread_t thread;
	int result;

	enter_sandbox();
	must(create_status("mine", EMSTAR_DEVICE_WRITABLE, ""));
	EXPECT_EQ(-EDEADLK, sys(open("mine", O_RDONLY)));
	EXPECT_EQ(-EDEADLK, sys(open("mine", O_WRONLY | O_NONBLOCK)));

	must(-pthread_create(&thread, NULL, open_mine, &result));
	must(-pthread_join(thread, NULL));
	EXPECT_EQ(-EDEADLK, result);
	EXPECT_EQ(0, list_rows(".connections", "mine"));
}

TEST_F(pair, closing_the_last_connection_makes_the_opposite_one_legal)
{
	int first = must(open("theirs", O_RDWR));
	int second = must(open("theirs", O_RDONLY));

	EXPECT_EQ(-EDEADLK, peer_open(&self->peer, "mine", O_RDWR));
	close(first);
	EXPECT_EQ(-EDEADLK, peer_open(&self->peer, "mine", O_RDWR));
	close(second);
	EXPECT_LE(0, peer_open(&self->peer, "mine", O_RDWR));
	EXPECT_EQ(-EDEADLK, sys(open("theirs", O_RDWR)));
}

TEST_F(pair, an_edge_goes_when_its_connection_disconnects)
{
	int fd = must(open("theirs", O_RDWR | O_NONBLOCK));

	must(write_text(fd, "ask"));
	must(ioctl(fd, EMSTAR_IOC_DISCONNECT, 0));
	EXPECT_LE(0, peer_open(&self->peer, "mine", O_RDWR));
	EXPECT_EQ(-EAGAIN, peer_do(&self->peer, do_receive, self->theirs, EMSTAR_IOC_NOWAIT));
}

TEST_F(pair, an_edge_goes_when_its_device_ends)
{
	must(peer_open(&self->peer, "mine", O_RDWR));
	EXPECT_EQ(-EDEADLK, sys(open("theirs", O_RDWR)));
	must(ioctl(self->mine, EMSTAR_IOC_DESTROY, 0));
	EXPECT_LE(0, sys(open("theirs", O_RDWR)));
}

TEST_F(pair, all_mounts_share_one_graph)
{
	must(mount_emstar(SECOND_MOUNT, NULL));
	must(create_request(SECOND_MOUNT "/mine"));
	must(open("theirs", O_RDWR));
	EXPECT_EQ(-EDEADLK, peer_open(&self->peer, SECOND_MOUNT "/mine", O_RDWR));
}

TEST_F(pair, only_read_only_opens_of_a_passive_device_make_no_edge)
{
	unsigned int flags = EMSTAR_DEVICE_PASSIVE | EMSTAR_DEVICE_WRITABLE;

	must(create_status("my option", flags, ""));
	must(peer_create_status(&self->peer, "their option", flags));
	EXPECT_LE(0, sys(open("my option", O_RDONLY)));
	EXPECT_EQ(-EDEADLK, sys(open("my option", O_RDWR)));

	/* They watch each other, and one calls the other that watches it. */
	EXPECT_LE(0, sys(open("their option", O_RDONLY)));
	EXPECT_LE(0, peer_open(&self->peer, "my option", O_RDONLY));
	EXPECT_LE(0, sys(open("their option", O_WRONLY)));

	EXPECT_LE(0, peer_open(&self->peer, "my option", O_RDONLY));
	EXPECT_EQ(-EDEADLK, peer_open(&self->peer, "my option", O_WRONLY));
}

TEST_F(pair, a_cycle_of_three_is_refused_until_its_middle_dies)
{
	struct peer third;

	peer_fork(&third);
	must(peer_create_status(&third, "third", 0));
	must(open("theirs", O_RDWR));
	must(peer_open(&self->peer, "third", O_RDONLY));

	EXPECT_EQ(-EDEADLK, peer_open(&third, "mine", O_RDWR));
	peer_kill(&self->peer);
	EXPECT_LE(0, peer_open(&third, "mine", O_RDWR));
}

TEST(a_diamond_is_no_cycle)
{
	struct peer left, right, bottom;
	int via_left, via_right;

	enter_sandbox();
	peer_fork(&left);
	peer_fork(&right);
	peer_fork(&bottom);
	must(create_request("top"));
	must(peer_create_request(&left, "left"));
	must(peer_create_request(&right, "right"));
	must(peer_create_request(&bottom, "bottom"));

	ASSERT_LE(0, sys(open("left", O_RDWR)));
	ASSERT_LE(0, sys(open("right", O_RDWR)));
	ASSERT_LE(0, via_left = peer_open(&left, "bottom", O_RDWR));
	ASSERT_LE(0, via_right = peer_open(&right, "bottom", O_RDWR));

	EXPECT_EQ(-EDEADLK, peer_open(&bottom, "top", O_RDWR));
	must(peer_close(&left, via_left));
	EXPECT_EQ(-EDEADLK, peer_open(&bottom, "top", O_RDWR));
	must(peer_close(&right, via_right));
	EXPECT_LE(0, peer_open(&bottom, "top", O_RDWR));
}

static const char *link_name(int index)
{
	static char name[16];

	snprintf(name, sizeof(name), "%d", index);
	return name;
}

static int join_chain(int index)
{
	int server = create_request(link_name(index));

	return server < 0 ? server : sys(open(link_name(index - 1), O_RDWR));
}

TEST_F_TIMEOUT(pair, a_cycle_of_a_thousand_is_refused, 120)
{
	struct emstar_ioc_cycle cycle = {};
	pid_t links[LONG_CYCLE];

	stay_on_one_cpu();
	must(create_request(link_name(0)));
	for (int i = 1; i < LONG_CYCLE; i++)
		links[i] = start_idler(join_chain, i);

	EXPECT_EQ(-EDEADLK, sys(open(link_name(LONG_CYCLE - 1), O_RDWR)));
	cycle.name = (uintptr_t)link_name(LONG_CYCLE - 1);
	EXPECT_EQ(LONG_CYCLE, sys(ioctl(must(open(".", O_RDONLY)), EMSTAR_IOC_CYCLE, &cycle)));
	EXPECT_LE(0, peer_open(&self->peer, link_name(LONG_CYCLE - 1), O_RDWR));

	kill_and_reap(links[LONG_CYCLE / 2]);
	EXPECT_LE(0, sys(open(link_name(LONG_CYCLE - 1), O_RDWR)));

	for (int i = 1; i < LONG_CYCLE; i++)
		if (i != LONG_CYCLE / 2)
			kill_and_reap(links[i]);
}

static struct race {
	atomic_uint arrivals;
	int results[2][RACES];
} * race;

/* It spins, so that both sides leave together; and yields, in case they share a CPU. */
static void meet(void)
{
	unsigned int both = (atomic_fetch_add(&race->arrivals, 1) | 1) + 1;

	for (unsigned int spins = 1; atomic_load(&race->arrivals) < both; spins++)
		if (spins % 4096 == 0)
			sched_yield();
}

static long do_race(struct step *step)
{
	for (int i = 0; i < RACES; i++) {
		int fd;

		meet();
		fd = sys(open(step->text, O_RDWR));
		race->results[step->arg][i] = fd < 0 ? fd : 0;
		meet();
		if (fd >= 0)
			close(fd);
	}
	return 0;
}

TEST_F_TIMEOUT(pair, of_two_opposite_opens_exactly_one_loses, 120)
{
	struct peer rival;

	race = mmap(NULL, sizeof(*race), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	ASSERT_NE(MAP_FAILED, race);
	peer_fork(&rival);
	must(peer_create_request(&rival, "rival"));

	peer_begin(&rival, do_race, .arg = 0, .text = "mine");
	do_race(&(struct step){ .arg = 1, .text = "rival" });
	peer_finish(&rival);

	for (int i = 0; i < RACES; i++) {
		ASSERT_TRUE(!race->results[0][i] || !race->results[1][i]);
		ASSERT_EQ(-EDEADLK, race->results[0][i] + race->results[1][i]);
	}
}

TEST_HARNESS_MAIN
