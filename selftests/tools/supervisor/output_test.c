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

TEST_F(run, a_line_that_was_not_flushed_arrives_while_the_module_sleeps)
{
	add_actor("c", "print=hello ready", "");
	add_text("[py]\nexec = python3 -E -c 'import time; print(\"hello\"); time.sleep(1000)'\n"
		 "ready = started\n");
	launch();
	EXPECT_TRUE(says("\nc: hello\n"));
	EXPECT_TRUE(says("\npy: hello\n"));
}

TEST_F(run, a_crash_loses_no_line)
{
	add_actor("a", "count=9000 raise=9", "restart = never");
	launch();
	ASSERT_TRUE(says("a: killed by SIGKILL"));
	EXPECT_EQ(1, times_said("\na: 9000\n"));
	EXPECT_EQ(9000, times_said("\na: "));
}

/* Opening it for reading is what makes a terminal the controlling one of a session's leader. */
TEST_F(run, the_terminal_changes_no_byte_and_controls_no_module)
{
	add_text("[a]\nrestart = never\nexec = sh -c 'exec 3<>/dev/stderr; stty -a <&3; "
		 "echo tty=$(cut -d\" \" -f7 /proc/$$/stat); read -r x <&2 || echo unreadable; "
		 "echo $TERM $NO_COLOR $PAGER; echo one; echo two >&2; echo three'\n");
	launch();
	ASSERT_TRUE(says("a: exited with status 0"));
	EXPECT_EQ(1, times_said("-opost"));
	EXPECT_EQ(1, times_said("-echo "));
	EXPECT_EQ(1, times_said("\na: tty=0\n"));
	EXPECT_EQ(1, times_said("\na: unreadable\n"));
	EXPECT_EQ(1, times_said("\na: dumb 1 cat\na: one\na: two\na: three\n"));
}

TEST_F(run, a_module_can_have_a_pipe_or_its_own_kind_of_terminal)
{
	setenv("TERM", "xterm", 1);
	add_text("[a]\nexec = sh -c 'test -p /dev/stdout && echo $TERM'\noutput = Pipe\n");
	add_text("[b]\nexec = sh -c 'test -t 1 && echo $TERM'\nenv = TERM=vt100\n");
	launch();
	EXPECT_TRUE(says("\na: xterm\n"));
	EXPECT_TRUE(says("\nb: vt100\n"));
}

TEST_F(run, a_name_stands_once)
{
	add_actor("motor", "'say=motor: stalled' 'say=motors: two' 'say=motor:' ready", "");
	launch();
	EXPECT_TRUE(says("\nmotor: stalled\n"));
	EXPECT_TRUE(says("\nmotor: motors: two\n"));
	EXPECT_TRUE(says("\nmotor: motor:\n"));
}

TEST_F(run, lines_can_begin_with_their_local_time)
{
	time_t begun = time(NULL);
	struct tm local = {};
	char line[1024] = "";
	const char *rest;
	FILE *output;

	setenv("TZ", "XYZ+3:30", 1);
	run_option = "--time";
	add_actor("a", "say=hello ready", "");
	launch();
	ASSERT_TRUE(says("-03:30 a: hello\n") && says("-03:30 " ALL_READY));
	output = fopen("output", "re");
	ASSERT_NE(NULL, output);
	EXPECT_NE(NULL, fgets(line, sizeof(line), output));
	fclose(output);
	rest = strptime(line, "%Y-%m-%dT%H:%M:%S.", &local);
	ASSERT_NE(NULL, rest);
	EXPECT_EQ(3, strspn(rest, "0123456789"));
	EXPECT_GE(timegm(&local) + 210L * 60, begun);
	EXPECT_LE(timegm(&local) + 210L * 60, time(NULL) + 1);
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
