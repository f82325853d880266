// SPDX-License-Identifier: MIT
/* Where modules are told to save their options. Other users are in guest/run_test.sh. */

#include <limits.h>
#include <sys/stat.h>

#include "fixture.h"

/* Returns the module's $STATE_DIRECTORY, or "". */
static char *state_of(const char *name, char path[PATH_MAX])
{
	const char *line = strstr(proc_file(pid_of(name), "environ"), "\nSTATE_DIRECTORY=");

	*path = '\0';
	if (line)
		sscanf(line, " STATE_DIRECTORY=%4095[^\n]", path);
	return path;
}

/* Runs a system from start to end. */
static bool find_state(char path[PATH_MAX])
{
	int lives = count("a", STARTED);

	add_actor("a", "ready", "");
	launch();
	return await("a", READY, lives + 1) && *state_of("a", path) && !stop_with(SIGTERM);
}

TEST_F(run, each_system_has_a_directory_that_stays_the_same)
{
	char first[PATH_MAX], again[PATH_MAX], other[PATH_MAX];

	ASSERT_TRUE(find_state(first) && find_state(again));
	EXPECT_STREQ(first, again);
	EXPECT_EQ(&first[0], strstr(first, getcwd(again, sizeof(again)) ?: "?"));
	EXPECT_EQ(0, access(first, W_OK | X_OK));

	ASSERT_EQ(0, mkdir("a:b", 0700));
	ASSERT_EQ(0, chdir("a:b"));
	ASSERT_TRUE(find_state(other));
	EXPECT_STRNE(first, other);
	EXPECT_EQ(NULL, strchr(other, ':'));

	ASSERT_EQ(0, chdir(".."));
	setenv("EMSTAR_ROOT", "a:b", 1);
	ASSERT_TRUE(find_state(other));
	EXPECT_STRNE(first, other);
}

TEST_F(run, the_directory_outlasts_the_switch_of_a_link)
{
	char current[PATH_MAX + 16], paths[2][PATH_MAX];

	ASSERT_NE(NULL, getcwd(paths[0], PATH_MAX));
	snprintf(current, sizeof(current), "%s/current", paths[0]);
	setenv("PWD", current, 1);
	for (int i = 0; i < 2; i++) {
		const char *release = i ? "new" : "old";

		ASSERT_EQ(0, mkdir(release, 0700) || symlink(release, current) || chdir(current));
		ASSERT_TRUE(find_state(paths[i]));
		ASSERT_EQ(0, chdir("..") || unlink(current));
	}
	EXPECT_STREQ(paths[0], paths[1]);
}

TEST_F(run, the_directory_is_in_the_home_by_default)
{
	char path[PATH_MAX], home[PATH_MAX];

	ASSERT_NE(NULL, getcwd(home, sizeof(home)));
	setenv("HOME", home, 1);
	setenv("XDG_STATE_HOME", "relative", 1);
	setenv("STATE_DIRECTORY", "", 1);
	ASSERT_TRUE(find_state(path));
	EXPECT_EQ(path + strlen(home), strstr(path, "/.local/state/emstar/systems/"));
}

TEST_F(run, a_directory_that_is_set_keeps_its_meaning)
{
	char path[PATH_MAX];

	setenv("STATE_DIRECTORY", "/nonexistent/a:/nonexistent/b", 1);
	add_actor("plain", "ready", "");
	add_actor("own", "ready", "env = STATE_DIRECTORY=state");
	launch();
	ASSERT_TRUE(says(ALL_READY));
	EXPECT_STREQ("/nonexistent/a:/nonexistent/b", state_of("plain", path));
	EXPECT_STREQ("state", state_of("own", path));
}

TEST_HARNESS_MAIN
