// SPDX-License-Identifier: MIT
/* The command with gaps and old values, which no shell script can serve. */
#include <stdlib.h>
#include <sys/mount.h>
#include <time.h>

#include <emstar/server.h>

#include "kselftest_harness.h"
#include "output.h"

#define EXPECT_PRINTS(part, command) EXPECT_NE(NULL, strstr(output_of(command), part))

/* A stream with the records 1 and 5, and a trailing gap of 20; and a status that is 1,000 days old */
FIXTURE(relayed)
{
	char root[32];
	struct emstar_server *stream, *status;
};

FIXTURE_SETUP(relayed)
{
	int64_t time = emstar_now() - 1000 * EMSTAR_SEC(86400);

	strcpy(self->root, "/tmp/emstar-XXXXXX");
	ASSERT_NE(NULL, mkdtemp(self->root));
	ASSERT_EQ(0, mount("emstar", self->root, "emstar", 0, NULL));
	setenv("EMSTAR_ROOT", self->root, 1);
	ASSERT_EQ(0, emstar_server_create(EMSTAR_OPTS(server, .name = "old", .kind = EMSTAR_STATUS,
						      .text = "x\n", .time = time),
					  &self->status));
	ASSERT_EQ(0, emstar_server_create(EMSTAR_OPTS(server, .name = "log", .kind = EMSTAR_STREAM),
					  &self->stream));
	ASSERT_EQ(0, emstar_server_append(self->stream, "a\n", 2, 7));
	ASSERT_EQ(0, emstar_server_skip(self->stream, 3));
	ASSERT_EQ(0, emstar_server_append(self->stream, "b\n", 2, 7));
	ASSERT_EQ(0, emstar_server_skip(self->stream, 20));
}

FIXTURE_TEARDOWN(relayed)
{
	emstar_server_destroy(self->stream);
	emstar_server_destroy(self->status);
	umount2(self->root, MNT_DETACH);
	rmdir(self->root);
}

TEST_F(relayed, watch_reports_a_gap_in_its_place_and_a_trailing_one_at_the_timeout)
{
	EXPECT_STREQ("a\nemstar: log: lost 3 records\nb\nemstar: log: lost 20 records",
		     output_of("emstar watch log -t 2 2>&1 | cut -d';' -f1"));
}

TEST_F(relayed, watch_reports_a_trailing_gap_when_the_stream_ends)
{
	static const char *const lines[] = {
		"\"sequence\":1,", "\"lost\",\"count\":3}",
		"\"sequence\":5,", "\"lost\",\"count\":20}",
		"\"gone\"",
	};
	/* NOLINTNEXTLINE(cert-env33-c) */
	FILE *pipe = popen("emstar watch --json log -t 60", "r");
	char line[256];

	for (size_t i = 0; i < ARRAY_SIZE(lines); i++) {
		ASSERT_NE(NULL, fgets(line, sizeof(line), pipe));
		EXPECT_NE(NULL, strstr(line, lines[i]));
		if (i == 2)
			emstar_server_shutdown(self->stream);
	}
	pclose(pipe);
}

TEST_F(relayed, get_and_the_lists_include_gaps)
{
	EXPECT_STREQ("a\nb", output_of("emstar get --last 2 log 2>/dev/null"));
	EXPECT_PRINTS("lost 3 records", "emstar get --last 2 log 2>&1");
	EXPECT_PRINTS("\"updates\":25,", "emstar ls --json log");
	EXPECT_PRINTS("\"lost\":46", "emstar ls --json log");
	EXPECT_PRINTS("\"lost\":46", "emstar top --json -n 1");
}

TEST_F(relayed, an_old_value_shows_its_age)
{
	EXPECT_PRINTS(" 1000d", "emstar ls");
	EXPECT_PRINTS(" 1000d", "emstar top -n 1");
	EXPECT_PRINTS("\"age_ns\":86400", "emstar ls --json old");
	ASSERT_EQ(0, emstar_server_publish_at(self->status, "x\n", 2, NULL, 0, -42));
	EXPECT_PRINTS("\"time_ns\":-42}", "emstar get --json old");
	EXPECT_PRINTS("\"time_ns\":-42}", "emstar watch --json old -n 1 -t 60");
}

TEST_F(relayed, a_time_before_1970_is_printed_as_a_date)
{
	struct timespec real;
	int64_t epoch;

	clock_gettime(CLOCK_REALTIME, &real);
	epoch = emstar_now() - EMSTAR_SEC(real.tv_sec) - real.tv_nsec;
	ASSERT_EQ(0, emstar_server_publish_at(self->status, "x\n", 2, NULL, 0,
					      epoch - EMSTAR_MS(1500)));
	EXPECT_PRINTS("1969-12-31T23:59:58.", "TZ=UTC emstar get --time old");
}

TEST_HARNESS_MAIN
