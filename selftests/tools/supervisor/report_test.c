// SPDX-License-Identifier: MIT
/* What the supervisor tells its own supervisor, such as systemd. */

#include <sys/socket.h>
#include <sys/un.h>

#include "fixture.h"

static char heard[1 << 14];
static int outer;

static bool launch_supervised(void)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	outer = socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	snprintf(address.sun_path, sizeof(address.sun_path), "%s/notify", getenv("EMSTAR_ROOT"));
	if (bind(outer, (struct sockaddr *)&address, sizeof(address)))
		return false;
	setenv("NOTIFY_SOCKET", address.sun_path, 1);
	launch();
	return true;
}

/* Each message is followed by a newline. */
static int times_heard(const char *text)
{
	char *end = strchr(heard, '\0');
	int times = 0;
	ssize_t len;

	while ((len = recv(outer, end, heard + sizeof(heard) - 2 - end, 0)) > 0) {
		end += len;
		*end++ = '\n';
	}
	for (const char *at = heard; (at = strstr(at, text)); at++)
		times++;
	return times;
}

static bool hears(const char *text)
{
	return eventually(times_heard(text));
}

TEST_F(run, it_is_ready_once_all_are_though_one_fails_at_first)
{
	add_actor("first", "fail=2 ready", "");
	add_actor("last", "wait ready", "needs = first");
	ASSERT_TRUE(launch_supervised());
	ASSERT_TRUE(await("last", STARTED, 1));
	EXPECT_EQ(0, times_heard("READY=1"));
	ASSERT_TRUE(cue("last"));
	EXPECT_TRUE(hears("STATUS=all modules are ready\nREADY=1\n"));
}

TEST_F(run, starting_ends_and_names_the_modules_that_failed)
{
	add_actor("good", "ready", "");
	add_actor("mute", "", "start-timeout = 100ms");
	add_actor("client", "ready", "needs = mute");
	add_actor("far", "ready", "needs = client, good");
	add_actor("setup", "exit=3", "restart = never");
	add_text("[lost]\nexec = /nonexistent\nstart-timeout = none\n");
	ASSERT_TRUE(launch_supervised());
	EXPECT_TRUE(hears("STATUS=1 of 6 modules are ready; mute has failed (start-timeout); "
			  "setup has failed (exit:3); lost has failed (error)\nREADY=1\n"));
	EXPECT_TRUE(says("emstar: 1 of 6 modules are ready; mute has failed"));
	EXPECT_EQ(1, times_heard("READY=1"));
	EXPECT_TRUE(is_alive(pid_of("good")));
}

TEST_F(run, the_status_follows_a_recovery_and_a_later_failure)
{
	add_actor("late", "fail=1 ready", "restart = never");
	ASSERT_TRUE(launch_supervised());
	ASSERT_TRUE(hears("late has failed (exit:1)\nREADY=1\n"));
	add_actor("late", "ready", "restart = never");
	reload();
	ASSERT_TRUE(hears("STATUS=all modules are ready\n") && signal_actor("late", SIGKILL));
	EXPECT_TRUE(hears("STATUS=0 of 1 modules are ready; late has failed (signal:KILL)\n"));
}

TEST_F(run, a_long_stop_keeps_asking_for_time)
{
	add_actor("a", "linger ready", "stop-timeout = 1h");
	ASSERT_TRUE(launch_supervised());
	ASSERT_TRUE(hears("READY=1"));
	ASSERT_EQ(0, kill(supervisor, SIGTERM));
	ASSERT_TRUE(hears("STOPPING=1\n") && hears("EXTEND_TIMEOUT_USEC=30000000\n"));
	/* The next is due after as long as eventually() waits. */
	EXPECT_TRUE(eventually(times_heard("EXTEND_TIMEOUT_USEC=") > 1) ||
		    eventually(times_heard("EXTEND_TIMEOUT_USEC=") > 1));
	ASSERT_TRUE(cue("a"));
	EXPECT_EQ(0, finish());
}

TEST_HARNESS_MAIN
