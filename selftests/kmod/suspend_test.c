// SPDX-License-Identifier: MIT
/* Requests survive the freezers, that of a suspend and that of a cgroup. */
#include "cgroup.h"
#include "flight.h"
#include "kselftest_harness.h"

/* Goes as far as freezing every process, which fails if one will not, and comes back. */
static void freeze_and_thaw(void)
{
	write_file("/sys/module/suspend/parameters/pm_test_delay", "0");
	write_file("/sys/power/pm_test", "freezer");
	write_file("/sys/power/state", "freeze");
	write_file("/sys/power/pm_test", "none");
}

static long do_submit_and_collect(struct step *step)
{
	flight_send(step->fd, "ask");
	return -(long)flight_await(step->fd).head.error;
}

static void begin_asking(struct peer *peer, long (*ask)(struct step *step))
{
	peer_fork(peer);
	peer_begin(peer, ask, must(peer_open(peer, "dev", O_RDWR)), .text = "ask");
	must(peer_blocks(peer) ? 0 : -1);
}

TEST(requests_in_flight_survive_and_run_once)
{
	long (*const ways[])(struct step * step) = { do_write, do_call, do_submit_and_collect };
	struct peer held[3], queued[3], idle;
	struct remote server;
	uint64_t labels[3];

	enter_sandbox();
	remote_start(&server, EMSTAR_KIND_REQUEST, 0);
	for (int i = 0; i < 3; i++) {
		begin_asking(&held[i], ways[i]);
		labels[i] = remote_await(&server).head.label;
	}
	for (int i = 0; i < 3; i++)
		begin_asking(&queued[i], ways[i]);
	peer_fork(&idle);
	peer_begin(&idle, do_receive, must(peer_create_request(&idle, "idle")));
	ASSERT_TRUE(peer_blocks(&idle));

	freeze_and_thaw();

	for (int i = 0; i < 3; i++) {
		ASSERT_EQ(0, remote_reply(&server, labels[i], EDOM, ""));
		ASSERT_EQ(0, remote_reply(&server, remote_await(&server).head.label, ERANGE, ""));
	}
	for (int i = 0; i < 3; i++) {
		EXPECT_EQ(-EDOM, peer_finish(&held[i]));
		EXPECT_EQ(-ERANGE, peer_finish(&queued[i]));
	}
	EXPECT_EQ(0, remote_take(&server).head.label);
	EXPECT_TRUE(peer_blocks(&idle));
}

#define FRIDGE "emstar-frozen"

/* A delivered write cannot be restarted, so it is the one wait that this freezer must sit out. */
TEST(requests_of_a_frozen_cgroup_run_once)
{
	long (*const ways[])(struct step * step) = { do_write, do_call, do_submit_and_collect };
	struct remote server;

	enter_sandbox();
	remote_start(&server, EMSTAR_KIND_REQUEST, 0);
	for (int i = 0; i < 6; i++) {
		bool delivered = i < 3;
		struct peer client;
		uint64_t label = 0;

		begin_asking(&client, ways[i % 3]);
		cgroup_enter(FRIDGE, client.pid);
		if (delivered)
			label = remote_await(&server).head.label;
		cgroup_freeze(FRIDGE, true);
		if (!delivered || ways[i % 3] != do_write)
			wait_until(cgroup_is_frozen(FRIDGE));
		if (delivered)
			ASSERT_EQ(0, remote_reply(&server, label, EDOM, ""));
		wait_until(cgroup_is_frozen(FRIDGE));

		cgroup_freeze(FRIDGE, false);
		if (!delivered)
			ASSERT_EQ(0, remote_reply(&server, remote_await(&server).head.label, EDOM,
						  ""));
		EXPECT_EQ(-EDOM, peer_finish(&client));
		EXPECT_EQ(0, remote_take(&server).head.label);
		cgroup_leave(FRIDGE, client.pid);
	}
}

TEST(a_frozen_server_answers_when_it_thaws)
{
	struct remote server;
	int fd;

	enter_sandbox();
	remote_start(&server, EMSTAR_KIND_REQUEST, 0);
	cgroup_enter(FRIDGE, server.peer.pid);
	peer_begin(&server.peer, do_answer, server.fd, .text = "answer");
	ASSERT_TRUE(peer_blocks(&server.peer));
	cgroup_freeze(FRIDGE, true);
	wait_until(cgroup_is_frozen(FRIDGE));

	fd = must(open("dev", O_RDWR));
	flight_send(fd, "ask");
	cgroup_freeze(FRIDGE, false);
	EXPECT_STREQ("answer", flight_await(fd).text);
	EXPECT_EQ(0, peer_finish(&server.peer));
	EXPECT_EQ(0, remote_take(&server).head.label);
	cgroup_leave(FRIDGE, server.peer.pid);
}

TEST_HARNESS_MAIN
