// SPDX-License-Identifier: MIT
/* The order of stopping, and that no process outlives its module. */

#include "fixture.h"

/* One for each way in which a descendant can hide. */
static bool launch_trees(void)
{
	add_actor("group", "fork ready", "stop-timeout = 100ms");
	add_actor("session", "fork=session ready", "stop-timeout = 100ms");
	add_actor("daemon", "fork=daemon ready", "stop-timeout = 1h");
	launch();
	return says(ALL_READY) && count(NULL, FORKED) == 3;
}

TEST_F(run, each_stops_after_all_that_need_it_and_others_in_parallel)
{
	add_actor("base", "ready", "");
	add_actor("left", "linger ready", "needs = base\nstop-timeout = 1h");
	add_actor("right", "linger ready", "needs = base\nstop-timeout = 1h");
	launch();
	ASSERT_TRUE(says(ALL_READY));
	ASSERT_EQ(0, kill(supervisor, SIGINT));
	ASSERT_TRUE(await("left", TERMINATED, 1) && await("right", TERMINATED, 1));
	ASSERT_TRUE(cue("left") && says("left: stopped") && cue("right"));
	EXPECT_EQ(0, finish());
	EXPECT_TRUE(precedes("right", EXITED, "base", TERMINATED));
	EXPECT_EQ(3, count(NULL, STARTED));
}

TEST_F(run, the_order_holds_across_a_module_that_has_ended)
{
	add_actor("base", "ready", "");
	add_actor("setup", "exit=0", "needs = base\nrestart = never");
	add_actor("top", "linger ready", "needs = setup\nstop-timeout = 1h");
	launch();
	ASSERT_TRUE(says(ALL_READY));
	ASSERT_EQ(0, kill(supervisor, SIGTERM));
	ASSERT_TRUE(await("top", TERMINATED, 1));
	nap(A_WHILE);
	ASSERT_TRUE(cue("top"));
	EXPECT_EQ(0, finish());
	EXPECT_TRUE(precedes("top", EXITED, "base", TERMINATED));
}

TEST_F(run, one_that_will_not_stop_is_killed_after_its_time)
{
	add_actor("base", "ready", "");
	add_actor("mule", "linger ready", "needs = base\nstop-timeout = 200ms");
	launch();
	ASSERT_TRUE(says(ALL_READY));

	int64_t begun = now();

	EXPECT_EQ(0, stop_with(SIGTERM));
	EXPECT_GE(entry_of("base", TERMINATED, 1).time - begun, 200 * MS);
	EXPECT_EQ(0, count("mule", EXITED));
	EXPECT_TRUE(says("mule: still running after 200ms; killing it"));
	EXPECT_TRUE(nothing_is_left());
}

TEST_F(run, one_that_stopped_in_time_is_not_blamed_by_a_late_supervisor)
{
	add_actor("a", "linger ready", "stop-timeout = 1s");
	launch();
	ASSERT_TRUE(says(ALL_READY));

	pid_t keeper = (pid_t)proc_status(pid_of("a"), "PPid");

	ASSERT_EQ(0, kill(supervisor, SIGTERM));
	ASSERT_TRUE(await("a", TERMINATED, 1) && freeze_supervisor());
	ASSERT_TRUE(cue("a") && eventually(!is_alive(keeper)));
	nap(1000 * MS);
	EXPECT_EQ(0, stop_with(SIGCONT));
	EXPECT_EQ(0, times_said("still running"));
}

TEST_F(run, nothing_starts_once_the_system_stops)
{
	add_actor("base", "ready", "");
	add_actor("top", "linger ready", "needs = base\nstop-timeout = 1h");
	add_actor("slow", "", "");
	add_actor("waiting", "ready", "needs = slow");
	launch();
	ASSERT_TRUE(says("top: ready") && await("slow", STARTED, 1));
	ASSERT_EQ(0, kill(supervisor, SIGTERM));
	ASSERT_TRUE(await("top", TERMINATED, 1) && signal_actor("base", SIGKILL));
	add_actor("new", "ready", "");
	reload();
	nap(A_WHILE);
	ASSERT_TRUE(cue("top"));
	EXPECT_EQ(0, finish());
	EXPECT_EQ(3, count(NULL, STARTED));
}

TEST_F(run, stopping_ends_whole_trees)
{
	ASSERT_TRUE(launch_trees());
	EXPECT_EQ(0, stop_with(SIGTERM));
	EXPECT_TRUE(nothing_is_left());
}

TEST_F(run, a_crash_ends_its_own_tree_and_no_other)
{
	static const char *const names[] = { "group", "session", "daemon" };

	ASSERT_TRUE(launch_trees());
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		pid_t descendant = entry_of(names[i], FORKED, 1).pid;

		EXPECT_TRUE(is_alive(descendant));
		ASSERT_TRUE(signal_actor(names[i], SIGKILL) && await(names[i], READY, 2));
		EXPECT_FALSE(is_alive(descendant));
	}
}

TEST_F(run, whole_trees_end_when_the_supervisor_is_killed)
{
	ASSERT_TRUE(launch_trees());
	EXPECT_EQ(SIGKILL, stop_with(SIGKILL));
	EXPECT_TRUE(eventually(nothing_is_left()));
}

TEST_F(run, a_module_whose_keeper_is_killed_ends_and_comes_back)
{
	add_actor("a", "fork ready", "stop-timeout = 50ms");
	launch();
	ASSERT_TRUE(says(ALL_READY));

	pid_t first = pid_of("a"), keeper = (pid_t)proc_status(first, "PPid");

	ASSERT_EQ(supervisor, proc_status(keeper, "PPid"));
	ASSERT_EQ(0, kill(keeper, SIGKILL));
	ASSERT_TRUE(await("a", READY, 2));
	EXPECT_TRUE(eventually(!is_alive(first) && !is_alive(entry_of("a", FORKED, 1).pid)));
}

TEST_F(run, a_module_that_says_it_is_stopping_has_only_so_long)
{
	add_actor("a", "ready wait notify=STOPPING=1",
		  "stop-timeout = 100ms\nrestart = on-failure");
	launch();
	ASSERT_TRUE(says(ALL_READY) && cue("a"));
	EXPECT_TRUE(says("a: still running after 100ms") && await("a", READY, 2));
}

TEST_F(run, a_helper_that_says_it_is_stopping_speaks_only_for_itself)
{
	add_actor("a", "helper=STOPPING=1 helper=READY=1", "stop-timeout = 100ms");
	launch();
	EXPECT_TRUE(says(ALL_READY));
	EXPECT_EQ(1, count("a", STARTED));
}

TEST_HARNESS_MAIN
