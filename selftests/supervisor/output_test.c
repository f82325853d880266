// SPDX-License-Identifier: MIT
/* How modules' output reaches standard error: split where it is long, counted where it is lost. */

#include <fcntl.h>

#include "fixture.h"

#define SPLIT 4096
#define LINES 50000

/* Returns how often the module relayed a line of @len zeros and then @tail. */
static int times_relayed(const char *name, int len, const char *tail)
{
	char line[SPLIT + 64];

	snprintf(line, sizeof(line), "\n%s: %0*d%s\n", name, len, 0, tail);
	return times_said(line);
}

/* The module prints @len zeros and then @tail, and ends. */
static void add_printer(const char *name, int len, const char *tail)
{
	add_text("[%s]\nexec = printf '%%0%dd%s' 0\nready = started\nrestart = never\n", name, len,
		 tail);
}

TEST_F(run, a_line_is_split_only_past_the_limit_and_loses_nothing)
{
	add_printer("fits", SPLIT, "\\nend\\n");
	add_printer("over", SPLIT + 1, "\\nend\\n");
	add_printer("unended", SPLIT + 10, "end");
	add_actor("other", "ready", "");
	launch();
	ASSERT_TRUE(says("fits: end\n") && says("over: end\n") && says("0end\n"));

	EXPECT_EQ(1, times_relayed("fits", SPLIT, ""));
	EXPECT_EQ(0, times_said("\nfits: \n"));
	EXPECT_EQ(1, times_relayed("over", SPLIT, ""));
	EXPECT_EQ(1, times_relayed("over", 1, ""));
	EXPECT_EQ(1, times_relayed("unended", SPLIT, ""));
	EXPECT_EQ(1, times_relayed("unended", 10, "end"));
}

/* Each line that is not shown is counted, so the two make up all that was written. */
TEST_F(run, lines_that_a_stalled_output_misses_are_counted)
{
	long shown = 0, dropped = 0, last = 0;
	char line[256], *rest;
	int output[2];
	FILE *reader;

	ASSERT_EQ(0, pipe2(output, O_CLOEXEC));
	add_text("[talk]\nexec = sh -c 'seq %d; : >written; exec sleep 1000'\nready = started\n",
		 LINES);
	launch_into(output[1]);
	close(output[1]);
	ASSERT_TRUE(eventually(access("written", F_OK) == 0));

	ASSERT_EQ(0, kill(supervisor, SIGTERM));
	reader = fdopen(output[0], "r");
	ASSERT_NE(NULL, reader);
	while (fgets(line, sizeof(line), reader)) {
		if (strstr(line, "talk: ") == line) {
			long number = strtol(line + strlen("talk: "), &rest, 10);

			ASSERT_STREQ("\n", rest);
			ASSERT_GT(number, last);
			last = number;
			shown++;
		} else if (strstr(line, "emstar: dropped ") == line) {
			dropped += strtol(line + strlen("emstar: dropped "), &rest, 10);
			EXPECT_STREQ(" lines: standard error is too slow\n", rest);
		}
	}
	fclose(reader);
	EXPECT_EQ(0, finish());
	EXPECT_GT(shown, 0);
	EXPECT_GT(dropped, 0);
	EXPECT_EQ(LINES, shown + dropped);
}

TEST_HARNESS_MAIN
