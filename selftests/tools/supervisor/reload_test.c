// SPDX-License-Identifier: MIT
/* SIGHUP. */

#include <sys/stat.h>

#include "fixture.h"

TEST_F(run, a_reload_touches_only_what_changed)
{
	add_actor("same", "ready", "");
	add_actor("changed", "ready", "env = RATE=1");
	add_actor("client", "ready", "needs = changed, same");
	add_actor("removed", "ready", "needs = changed");
	launch();
	ASSERT_TRUE(says(ALL_READY));

	add_actor("added", "ready", "needs = changed");
	add_actor("client", "ready", "# Only the spelling is new.\r\nNEEDS = same,changed\r");
	add_actor("changed", "ready", "env = RATE=2");
	add_actor("same", "ready", "");
	reload();
	ASSERT_TRUE(eventually(times_said(ALL_READY) == 2));
	EXPECT_TRUE(says("system.ini: 1 added, 1 changed, 1 removed"));
	EXPECT_TRUE(precedes("removed", EXITED, "changed", TERMINATED));
	EXPECT_GE(entry_of("added", STARTED, 1).time, entry_of("changed", READY, 2).time);
	EXPECT_NE(NULL, strstr(proc_file(pid_of("changed"), "environ"), "\nRATE=2\n"));
	EXPECT_EQ(2, count(NULL, TERMINATED));
	EXPECT_EQ(4 + 2, count(NULL, STARTED));

	EXPECT_TRUE(signal_actor("client", SIGKILL) && await("client", READY, 2));
	EXPECT_EQ(0, stop_with(SIGTERM));
	EXPECT_TRUE(precedes("client", EXITED, "same", TERMINATED));
}

TEST_F(run, a_bad_or_missing_file_changes_nothing)
{
	add_actor("a", "ready", "");
	launch();
	ASSERT_TRUE(says(ALL_READY));

	add_actor("b", "ready", "");
	add_actor("c", "ready", "needs = c");
	reload();
	ASSERT_TRUE(says("not reloaded: "));
	ASSERT_EQ(0, unlink("system.ini"));
	ASSERT_EQ(0, kill(supervisor, SIGHUP));
	ASSERT_TRUE(eventually(times_said("not reloaded: ") == 2));
	ASSERT_TRUE(signal_actor("a", SIGKILL) && await("a", READY, 2));

	add_actor("a", "ready", "");
	reload();
	ASSERT_TRUE(says("0 added, 0 changed, 0 removed"));
	EXPECT_EQ(0, count(NULL, TERMINATED));
	EXPECT_EQ(2, count(NULL, STARTED));
}

TEST_F(run, a_reload_does_not_wait_for_a_pipe)
{
	add_actor("a", "ready", "");
	launch();
	ASSERT_TRUE(says(ALL_READY));
	ASSERT_EQ(0, mkfifo("next.ini", 0600));
	reload();
	EXPECT_TRUE(says("not reloaded: system.ini: it is not a regular file"));
}

TEST_F(run, a_reload_mends_a_module_that_had_failed)
{
	add_actor("base", "exit=1", "restart = never");
	add_actor("top", "ready", "needs = base");
	launch();
	ASSERT_TRUE(says("base: exited with status 1"));
	add_actor("base", "ready", "restart = never");
	add_actor("top", "ready", "needs = base");
	reload();
	EXPECT_TRUE(says(ALL_READY));
}

TEST_F(run, a_module_that_returns_waits_for_its_old_self)
{
	add_actor("a", "linger ready", "stop-timeout = 1h");
	launch();
	ASSERT_TRUE(says(ALL_READY));
	add_actor("b", "ready", "");
	reload();
	ASSERT_TRUE(await("a", TERMINATED, 1));

	add_actor("a", "ready", "");
	add_actor("b", "ready", "");
	reload();
	nap(A_WHILE);
	ASSERT_EQ(1, count("a", STARTED));
	EXPECT_TRUE(cue("a") && await("a", READY, 2) && await("b", READY, 1));
}

TEST_F(run, a_reload_can_turn_a_dependency_around)
{
	add_actor("a", "ready", "");
	add_actor("b", "ready", "needs = a");
	launch();
	ASSERT_TRUE(says(ALL_READY));
	add_actor("a", "ready", "needs = b");
	add_actor("b", "ready", "");
	reload();
	ASSERT_TRUE(await(NULL, READY, 4));
	EXPECT_TRUE(precedes("b", EXITED, "a", TERMINATED));
	EXPECT_GE(entry_of("a", STARTED, 2).time, entry_of("b", READY, 2).time);
}

TEST_F(run, stopping_waits_for_a_module_that_was_removed)
{
	add_actor("base", "ready", "");
	add_actor("old", "linger ready", "needs = base\nstop-timeout = 1h");
	launch();
	ASSERT_TRUE(says(ALL_READY));
	add_actor("base", "ready", "");
	reload();
	ASSERT_TRUE(await("old", TERMINATED, 1));
	ASSERT_EQ(0, kill(supervisor, SIGTERM));
	nap(A_WHILE);
	ASSERT_TRUE(cue("old"));
	EXPECT_EQ(0, finish());
	EXPECT_TRUE(precedes("old", EXITED, "base", TERMINATED));
}

TEST_HARNESS_MAIN
