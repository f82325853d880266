// SPDX-License-Identifier: MIT
/* No wait keeps the system from suspending, and none notices that it did. */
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

TEST_HARNESS_MAIN
