// SPDX-License-Identifier: MIT
/* What /proc/PID/fdinfo says of server and client fds. */
#include "kselftest_harness.h"
#include "records.h"

/* The text lasts until the next call. */
static const char *field(pid_t pid, int fd, const char *name)
{
	static char value[64];
	const char *line;
	char key[32];

	snprintf(key, sizeof(key), "\nemstar-%s:\t", name);
	line = strstr(read_file("/proc/%d/fdinfo/%d", pid, fd), key);
	if (!line)
		return "(missing)";
	line += strlen(key);
	snprintf(value, sizeof(value), "%.*s", (int)strcspn(line, "\n"), line);
	return value;
}

TEST(both_sides_name_the_device_even_after_its_end)
{
	int fds[2];

	enter_sandbox();
	must(mkdir("gps", 0755));
	fds[0] = must(stream_create("gps/raw 100%s", 0, SLOT));
	fds[1] = must(open("gps/raw 100%s", O_RDONLY));
	stream_count(fds[0], 4);

	for (int ended = 0; ended <= 1; ended++) {
		for (int i = 0; i < 2; i++) {
			EXPECT_STREQ("gps/raw 100%s", field(getpid(), fds[i], "device"));
			EXPECT_STREQ("stream", field(getpid(), fds[i], "kind"));
			EXPECT_STREQ(i ? "client" : "server", field(getpid(), fds[i], "side"));
			EXPECT_STREQ(ended ? "1" : "0", field(getpid(), fds[i], "ended"));
			EXPECT_EQ(info_of(fds[i]).instance,
				  strtoull(field(getpid(), fds[i], "instance"), NULL, 10));
		}
		EXPECT_STREQ("3", field(getpid(), fds[1], "lost"));
		EXPECT_STREQ(ended ? "0" : "1", field(getpid(), fds[0], "clients"));
		must(ioctl(fds[0], EMSTAR_IOC_DESTROY, 0));
	}
	EXPECT_STREQ(".devices", field(getpid(), must(open(".devices", O_RDONLY)), "device"));
}

TEST(a_stuck_call_shows_on_both_sides)
{
	struct message message;
	struct peer peer;
	int server, fd;

	enter_sandbox();
	peer_fork(&peer);
	server = must(create_request("dev"));
	fd = must(peer_open(&peer, "dev", O_RDWR));
	peer_begin(&peer, do_write, fd, .text = "ask");
	ASSERT_TRUE(peer_blocks(&peer));
	EXPECT_STREQ("1", field(peer.pid, fd, "waiting"));
	EXPECT_STREQ("0", field(getpid(), server, "delivered"));

	must(receive(server, 0, &message));
	EXPECT_STREQ("1", field(getpid(), server, "delivered"));
	EXPECT_EQ(message.head.connection, strtoull(field(peer.pid, fd, "connection"), NULL, 10));

	must(reply(server, message.head.label, 0, ""));
	EXPECT_STREQ("0", field(peer.pid, fd, "waiting"));
	EXPECT_STREQ("0", field(getpid(), server, "delivered"));
}

TEST_HARNESS_MAIN
