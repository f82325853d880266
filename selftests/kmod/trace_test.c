// SPDX-License-Identifier: MIT
/* The tracepoints, read through an instance of tracefs that is the test's own. */
#include "kselftest_harness.h"
#include "records.h"

#define TRACEFS "/tmp/tracefs"
#define INSTANCE TRACEFS "/instances/emstar_selftest"

static void set(const char *path, const char *text)
{
	int fd = must(open(path, O_WRONLY | O_TRUNC));

	must(write_text(fd, text));
	close(fd);
}

/* The events so far, one to a line, without the comments that head the file */
static const char *events(void)
{
	const char *text = read_file(INSTANCE "/trace");

	while (*text == '#')
		text = strchr(text, '\n') + 1;
	return text;
}

FIXTURE(trace){};

FIXTURE_SETUP(trace)
{
	enter_sandbox();
	must(mkdir(TRACEFS, 0755));
	must(mount("tracefs", TRACEFS, "tracefs", 0, NULL));
	must(mkdir(INSTANCE, 0755));
	set(INSTANCE "/trace_clock", "global");
	set(INSTANCE "/trace_options", "nocontext-info");
	set(INSTANCE "/events/emstar/enable", "1");
}

FIXTURE_TEARDOWN(trace)
{
	must(rmdir(INSTANCE));
}

TEST_F(trace, a_call_is_followed_by_its_label)
{
	unsigned long long label;
	struct message message;
	char expected[512];
	struct peer peer;
	int server, fd;

	peer_fork(&peer);
	server = must(create_request("dev"));
	fd = must(peer_open(&peer, "dev", O_RDWR));
	set(INSTANCE "/trace", "");

	peer_begin(&peer, do_write, fd, .text = "ask");
	must(receive(server, 0, &message));
	label = message.head.label;
	must(reply(server, label, ERANGE, "too far"));
	EXPECT_EQ(-ERANGE, peer_finish(&peer));

	snprintf(expected, sizeof(expected),
		 "emstar_request: device=dev label=%llx connection=1 len=3\n"
		 "emstar_deliver: device=dev label=%llx connection=1 len=3\n"
		 "emstar_reply: device=dev label=%llx len=7 error=%d outcome=3\n",
		 label, label, label, ERANGE);
	EXPECT_STREQ(expected, events());
}

TEST_F(trace, publications_records_and_refusals_are_seen)
{
	must(publish(must(create_status("status", 0, "")), "value"));
	must(stream_append(must(stream_create("stream", 0, 0)), "record"));
	EXPECT_EQ(-EDEADLK, sys(open("status", O_RDONLY)));

	EXPECT_STREQ("emstar_publish: device=status sequence=1 view=0 len=0\n"
		     "emstar_publish: device=status sequence=2 view=0 len=5\n"
		     "emstar_publish: device=stream sequence=1 view=2 len=6\n"
		     "emstar_refuse: device=status hops=1\n",
		     events());
}

TEST_HARNESS_MAIN
