// SPDX-License-Identifier: MIT
/* Restart policies, the back-off and the watchdog. */

#include <sys/param.h>

#include "fixture.h"

TEST_F(run, each_policy_restarts_what_it_should)
{
	add_actor("always-0", "ready wait exit=0", "restart = always");
	add_actor("always-1", "ready wait exit=1", "restart = always");
	add_actor("failure-0", "ready wait exit=0", "restart = on-failure");
	add_actor("failure-1", "ready wait exit=1", "restart = on-failure");
	add_actor("failure-kill", "ready", "restart = on-failure");
	add_actor("never-1", "ready wait exit=1", "restart = never");
	add_actor("never-kill", "ready", "restart = never");
	launch();
	ASSERT_TRUE(says(ALL_READY));
	ASSERT_TRUE(cue("failure-0") && cue("never-1") && signal_actor("never-kill", SIGKILL));
	ASSERT_TRUE(cue("always-0") && cue("always-1") && cue("failure-1"));
	ASSERT_TRUE(signal_actor("failure-kill", SIGKILL));

	EXPECT_TRUE(await("always-0", READY, 2));
	EXPECT_TRUE(await("always-1", READY, 2));
	EXPECT_TRUE(await("failure-1", READY, 2));
	EXPECT_TRUE(await("failure-kill", READY, 2));
	EXPECT_TRUE(says("never-1: exited with status 1"));
	EXPECT_TRUE(says("never-kill: killed by SIGKILL"));
	nap(A_WHILE);
	EXPECT_EQ(7 + 4, count(NULL, STARTED));
}

/* One case, so that the two long waits overlap. */
TEST_F(run, ten_failures_back_off_to_a_cap_and_a_long_life_forgives)
{
	add_actor("flaky", "fork=daemon fail=10 ready", "");
	add_actor("steady", "fail=3 ready", "");
	launch();
	ASSERT_TRUE(says("steady: ready"));
	int64_t forgiven = now() + 10100 * MS;

	for (int life = 1; life <= 10; life++) {
		ASSERT_TRUE(await("flaky", STARTED, life + 1));
		EXPECT_GE(entry_of("flaky", STARTED, life + 1).time -
				  entry_of("flaky", EXITED, life).time,
			  MIN(10 << (life - 1), 2000) * MS);
		EXPECT_FALSE(is_alive(entry_of("flaky", FORKED, life).pid));
	}
	ASSERT_TRUE(says(ALL_READY));
	EXPECT_EQ(2, times_said("flaky: restarting in 2s"));

	nap(MAX(forgiven - now(), 0));
	ASSERT_TRUE(signal_actor("steady", SIGKILL) && await("steady", READY, 2));
	EXPECT_TRUE(eventually(times_said("steady: restarting in 10ms") == 2));

	EXPECT_EQ(11, count("flaky", STARTED));
	EXPECT_TRUE(is_alive(pid_of("flaky")) && is_alive(entry_of("flaky", FORKED, 11).pid));
	EXPECT_EQ(0, stop_with(SIGTERM));
	EXPECT_TRUE(nothing_is_left());
}

TEST_F(run, a_short_life_does_not_reset_the_back_off)
{
	add_actor("a", "ready exit=1", "");
	launch();
	EXPECT_TRUE(says("a: restarting in 80ms"));
}

TEST_F(run, dependents_live_on_but_wait_at_their_own_next_start)
{
	add_actor("base", "wait ready", "");
	add_actor("top", "ready", "needs = base");
	launch();
	ASSERT_TRUE(cue("base") && says(ALL_READY));
	ASSERT_TRUE(signal_actor("base", SIGKILL) && await("base", STARTED, 2));
	EXPECT_EQ(0, count("top", TERMINATED));

	ASSERT_TRUE(signal_actor("top", SIGKILL));
	nap(A_WHILE);
	EXPECT_EQ(1, count("top", STARTED));
	EXPECT_TRUE(cue("base") && await("top", READY, 2));
}

TEST_F(run, a_module_lives_while_it_feeds_its_watchdog)
{
	char expected[64];

	add_actor("dog", "ready feed", "watchdog = 500ms\nrestart = on-failure");
	launch();
	ASSERT_TRUE(await("dog", FED, 35));
	ASSERT_EQ(1, count("dog", STARTED));
	snprintf(expected, sizeof(expected), "\nWATCHDOG_PID=%d\n", pid_of("dog"));
	EXPECT_NE(NULL, strstr(proc_file(pid_of("dog"), "environ"), expected));
	EXPECT_NE(NULL, strstr(proc_file(pid_of("dog"), "environ"), "\nWATCHDOG_USEC=500000\n"));

	int64_t fed = entry_of("dog", FED, 35).time;

	ASSERT_TRUE(cue("dog") && await("dog", STARTED, 2));
	EXPECT_GE(entry_of("dog", STARTED, 2).time - fed, 500 * MS);
	EXPECT_TRUE(says("dog: missed its watchdog"));
}

TEST_F(run, a_missed_watchdog_aborts_the_module_and_then_kills_it)
{
	add_actor("plain", "fork ready", "watchdog = 50ms\nrestart = never\nstop-timeout = 1h");
	add_actor("deaf", "ignore=6 ready", "watchdog = 50ms\nrestart = never\nstop-timeout = 1h");
	launch();
	EXPECT_TRUE(says("plain: killed by SIGABRT"));
	EXPECT_FALSE(is_alive(entry_of("plain", FORKED, 1).pid));
	EXPECT_TRUE(says("deaf: killed by SIGKILL"));
}

TEST_F(run, the_watchdog_runs_from_readiness)
{
	add_actor("dog", "wait ready", "watchdog = 50ms");
	launch();
	ASSERT_TRUE(await("dog", STARTED, 1));
	nap(A_WHILE);
	ASSERT_EQ(1, count("dog", STARTED));
	EXPECT_TRUE(cue("dog") && await("dog", STARTED, 2));
}

TEST_F(run, a_frozen_module_misses_its_watchdog)
{
	add_actor("dog", "ready feed", "watchdog = 200ms\nstop-timeout = 1h");
	launch();
	ASSERT_TRUE(says(ALL_READY) && signal_actor("dog", SIGSTOP));
	ASSERT_TRUE(await("dog", READY, 2));
	EXPECT_FALSE(is_alive(entry_of("dog", STARTED, 1).pid));
}

TEST_F(run, a_late_supervisor_judges_a_module_by_how_it_ended)
{
	add_actor("bad", "ready wait notify=WATCHDOG=trigger exit=0",
		  "watchdog = 1s\nrestart = on-failure");
	add_actor("good", "ready wait exit=0", "watchdog = 1s\nrestart = on-failure");
	launch();
	ASSERT_TRUE(says(ALL_READY) && freeze_supervisor());
	ASSERT_TRUE(cue("good") && cue("bad") && await(NULL, EXITED, 2));
	nap(1000 * MS);
	ASSERT_EQ(0, kill(supervisor, SIGCONT));
	EXPECT_TRUE(says("good: exited with status 0"));
	EXPECT_TRUE(await("bad", READY, 2));
}

TEST_F(run, a_module_can_trigger_its_watchdog)
{
	add_actor("dog", "ready wait notify=WATCHDOG=trigger", "watchdog = 1h");
	launch();
	ASSERT_TRUE(says(ALL_READY) && cue("dog"));
	EXPECT_TRUE(await("dog", READY, 2));
}

TEST_HARNESS_MAIN
