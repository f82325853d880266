// SPDX-License-Identifier: MIT
/* The fd store. The actors store memfds, which show in /proc/PID/fd with their names. */

#include <dirent.h>
#include <limits.h>
#include <stddef.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "fixture.h"

#define KEEP "keep-devices = yes\n"
#define STORE_ONE "in=1:attach=1 in=1:send=FDSTORE=1,FDNAME=one attach=0 "
#define OVERDUE "a: no longer keeping its devices: it has not been ready for 1s\n"

/* Returns the number in the memfd's name, or 0 for any other fd. */
static int kept_at(pid_t pid, int fd)
{
	static const char start[] = "/memfd:kept-";
	char path[64], target[PATH_MAX] = "";

	snprintf(path, sizeof(path), "/proc/%d/fd/%d", pid, fd);
	if (readlink(path, target, sizeof(target) - 1) < 0 || strncmp(target, start, strlen(start)))
		return 0;
	return (int)strtol(target + strlen(start), NULL, 10);
}

static int kept_by(pid_t pid)
{
	int total = 0;

	for (int fd = 0; fd < 600; fd++)
		total += kept_at(pid, fd) > 0;
	return total;
}

/* The spawner and the keepers are the supervisor's children. */
static int kept_by_helpers(void)
{
	DIR *proc = opendir("/proc");
	int total = 0;

	for (struct dirent *entry; (entry = readdir(proc));) {
		pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);

		if (pid > 0 && proc_status(pid, "PPid") == supervisor)
			total += kept_by(pid);
	}
	closedir(proc);
	return total;
}

/* Returns "unset" for a variable that the actor lacks. */
static const char *variable_of(const char *actor, const char *name)
{
	char key[64], *value;

	snprintf(key, sizeof(key), "\n%s=", name);
	value = strstr(proc_file(pid_of(actor), "environ"), key);
	if (!value)
		return "unset";
	value += strlen(key);
	*strchrnul(value, '\n') = '\0';
	return value;
}

static bool kill_and_await(const char *name)
{
	int lives = count(name, READY);

	return signal_actor(name, SIGKILL) && await(name, READY, lives + 1);
}

TEST_F(run, the_next_run_gets_the_stored_fds_and_no_one_else_does)
{
	add_actor("a",
		  STORE_ONE "in=1:attach=2 in=1:send=FDSTORE=1 in=1:send=FDSTORE=1,FDNAME=again "
			    "barrier ready",
		  KEEP);
	add_actor("b", "ready", KEEP);
	launch();
	ASSERT_TRUE(says(ALL_READY));
	EXPECT_STREQ("unset", variable_of("a", "LISTEN_FDS"));

	for (int round = 0; round < 2; round++) {
		ASSERT_TRUE(kill_and_await("a") && kill_and_await("b"));
		EXPECT_STREQ("3", variable_of("a", "LISTEN_FDS"));
		EXPECT_STREQ("one:stored:stored", variable_of("a", "LISTEN_FDNAMES"));
		EXPECT_EQ(pid_of("a"), strtol(variable_of("a", "LISTEN_PID"), NULL, 10));
		for (int i = 1; i <= 3; i++)
			EXPECT_EQ(i, kept_at(pid_of("a"), 2 + i));
		EXPECT_EQ(3, kept_by(pid_of("a")));
		EXPECT_EQ(3, kept_by(supervisor));
		EXPECT_EQ(0, kept_by(pid_of("b")));
		EXPECT_EQ(0, kept_by_helpers());
	}
}

TEST_F(run, the_variables_describe_the_store_and_are_not_inherited)
{
	static const char *const names[] = {
		"LISTEN_FDS", "LISTEN_PID",	  "LISTEN_FDNAMES",
		"FDSTORE",    "EMSTAR_KEEP_USEC", "EMSTAR_DRAIN_USEC"
	};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		setenv(names[i], "7", 1);
	add_actor("timed", "ready", KEEP "start-timeout = 20s\nstop-timeout = 3s");
	add_actor("endless", "ready", KEEP "start-timeout = none\nstop-timeout = none");
	add_actor("plain", STORE_ONE "ready", "");
	launch();
	ASSERT_TRUE(says(ALL_READY));
	EXPECT_STREQ("500", variable_of("timed", "FDSTORE"));
	EXPECT_STREQ("20000000", variable_of("timed", "EMSTAR_KEEP_USEC"));
	EXPECT_STREQ("1500000", variable_of("timed", "EMSTAR_DRAIN_USEC"));
	EXPECT_STREQ("0", variable_of("endless", "EMSTAR_KEEP_USEC"));
	EXPECT_STREQ("0", variable_of("endless", "EMSTAR_DRAIN_USEC"));
	EXPECT_EQ(NULL, strstr(proc_file(pid_of("timed"), "environ"), "\nLISTEN_"));
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		EXPECT_STREQ(strcmp(names[i], "FDSTORE") ? "unset" : "0",
			     variable_of("plain", names[i]));
	EXPECT_TRUE(says("plain: cannot keep the fd 'one' for its next run: it does not have"));
	EXPECT_EQ(0, kept_by(supervisor));
}

TEST_F(run, fds_are_removed_by_name_or_when_they_hang_up)
{
	add_actor("a",
		  "in=1:attach=2 in=1:send=FDSTORE=1,FDNAME=gone "
		  "in=1:attach=1 in=1:send=FDSTORE=1,FDNAME=a:b "
		  "in=1:attach=1 in=1:send=STATUS=none in=1:send=FDSTOREREMOVE=1 "
		  "in=1:send=FDNAME=gone,FDSTOREREMOVE=1,FDSTORE=1 "
		  "in=1:attach-broken in=1:send=FDSTORE=1,FDNAME=polled "
		  "in=1:attach-broken in=1:send=FDSTORE=1,FDNAME=unpolled,FDPOLL=0 barrier ready",
		  KEEP);
	launch();
	ASSERT_TRUE(says(ALL_READY) && kill_and_await("a"));
	EXPECT_STREQ("stored:unpolled", variable_of("a", "LISTEN_FDNAMES"));
	EXPECT_EQ(3, kept_at(pid_of("a"), 3));
	EXPECT_EQ(1, kept_by(supervisor));
	EXPECT_TRUE(says("a: naming an fd 'stored': FDNAME takes 1 to 255 printable"));
	EXPECT_TRUE(says("a: ignoring FDSTOREREMOVE=1: FDNAME takes"));
}

TEST_F(run, a_process_outside_the_module_cannot_change_its_store)
{
	static const char text[] = "FDSTOREREMOVE=1\nFDNAME=one";
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0), len;

	add_actor("a", STORE_ONE "ready", KEEP);
	launch();
	ASSERT_TRUE(says(ALL_READY));
	len = snprintf(address.sun_path, sizeof(address.sun_path), "%s",
		       variable_of("a", "NOTIFY_SOCKET"));
	address.sun_path[0] = '\0';
	ASSERT_LT(0, sendto(fd, text, strlen(text), 0, (struct sockaddr *)&address,
			    offsetof(struct sockaddr_un, sun_path) + len));
	close(fd);
	ASSERT_TRUE(kill_and_await("a"));
	EXPECT_STREQ("one", variable_of("a", "LISTEN_FDNAMES"));
}

TEST_F(run, what_was_sent_just_before_the_end_is_stored)
{
	add_actor("a", "ready in=1:wait " STORE_ONE "in=1:exit=1", KEEP);
	launch();
	ASSERT_TRUE(says(ALL_READY) && freeze_supervisor() && cue("a"));
	ASSERT_TRUE(eventually(!is_alive(pid_of("a"))));
	ASSERT_EQ(0, kill(supervisor, SIGCONT));
	ASSERT_TRUE(await("a", READY, 2));
	EXPECT_EQ(1, kept_at(pid_of("a"), 3));
}

TEST_F(run, a_full_store_says_so_once_and_passes_on_all_that_it_has)
{
	char name[256] = "", steps[1024];

	memset(name, 'n', sizeof(name) - 1);
	snprintf(steps, sizeof(steps),
		 "in=1:attach=253 in=1:send=FDSTORE=1,FDNAME=%s "
		 "in=1:attach=253 in=1:send=FDSTORE=1,FDNAME=%s attach=0 ready",
		 name, name);
	add_actor("a", steps, KEEP);
	launch();
	ASSERT_TRUE(says(ALL_READY) && kill_and_await("a"));
	EXPECT_EQ(1, times_said("its store is full: the limit is 500 fds"));
	EXPECT_EQ(500, kept_by(supervisor));
	EXPECT_EQ(500 * 256 - 1, strlen(variable_of("a", "LISTEN_FDNAMES")));
	for (int i = 1; i <= 500; i++)
		ASSERT_EQ(i, kept_at(pid_of("a"), 2 + i));
}

TEST_F(run, stores_leave_the_supervisor_the_fds_to_restart_modules)
{
	ASSERT_EQ(0, setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 200, 200 }));
	add_actor("a",
		  "in=1:attach=100 in=1:send=FDSTORE=1 in=1:attach=100 in=1:send=FDSTORE=1 "
		  "attach=0 ready",
		  KEEP);
	launch();
	ASSERT_TRUE(says(ALL_READY) && kill_and_await("a"));
	EXPECT_EQ(1, times_said("the supervisor is short of fds; raise its hard RLIMIT_NOFILE"));
	EXPECT_STREQ("132", variable_of("a", "LISTEN_FDS"));
}

TEST_F(run, a_reload_keeps_the_store_only_for_the_same_user_with_the_key)
{
	char other_user[64];

	snprintf(other_user, sizeof(other_user), KEEP "user = %d", geteuid());
	add_actor("changed", STORE_ONE "ready", KEEP);
	add_actor("off", STORE_ONE "ready", KEEP);
	add_actor("user", STORE_ONE "ready", KEEP);
	add_actor("removed", STORE_ONE "ready", KEEP);
	launch();
	ASSERT_TRUE(says(ALL_READY));
	EXPECT_EQ(4, kept_by(supervisor));

	add_actor("changed", "ready", KEEP);
	add_actor("off", STORE_ONE "ready", "");
	add_actor("user", STORE_ONE "ready", other_user);
	reload();
	ASSERT_TRUE(eventually(times_said(ALL_READY) == 2));
	EXPECT_EQ(1, kept_by(pid_of("changed")));
	EXPECT_EQ(0, kept_by(pid_of("off")) + kept_by(pid_of("user")));
	EXPECT_EQ(1, kept_by(supervisor));
}

TEST_F(run, the_store_is_dropped_when_no_run_follows)
{
	add_actor("done", STORE_ONE "ready wait exit=0", KEEP "restart = on-failure");
	add_actor("failed", STORE_ONE "ready wait exit=1", KEEP "restart = never");
	add_actor("stopped", STORE_ONE "ready", KEEP);
	add_actor("last", "linger ready", "");
	launch();
	ASSERT_TRUE(says(ALL_READY));
	EXPECT_EQ(3, kept_by(supervisor));
	ASSERT_TRUE(cue("done") && cue("failed"));
	EXPECT_TRUE(eventually(kept_by(supervisor) == 1));
	ASSERT_EQ(0, kill(supervisor, SIGTERM));
	EXPECT_TRUE(eventually(kept_by(supervisor) == 0));
	ASSERT_TRUE(await("last", TERMINATED, 1) && cue("last"));
	EXPECT_EQ(0, finish());
}

TEST_F(run, a_crash_loop_loses_the_store_after_the_start_timeout)
{
	add_actor("a", STORE_ONE "in=1:ready in=1:wait exit=1", KEEP "start-timeout = 1s");
	launch();
	ASSERT_TRUE(says(ALL_READY) && cue("a") && says(OVERDUE));
	EXPECT_GE(now() - entry_of("a", EXITED, 1).time, 1000 * MS);
	EXPECT_TRUE(eventually(kept_by(supervisor) == 0));
}

TEST_F(run, so_does_one_whose_runs_count_as_ready_once_they_are_started)
{
	add_actor("a", STORE_ONE "in=1:wait exit=1", KEEP "ready = started\nstart-timeout = 1s");
	launch();
	ASSERT_TRUE(says(ALL_READY) && cue("a"));
	EXPECT_TRUE(says(OVERDUE));
}

TEST_F(run, waiting_for_a_need_loses_the_store_but_being_ready_again_does_not)
{
	add_actor("base", "in=1:ready", "");
	add_actor("a", STORE_ONE "ready", KEEP "start-timeout = 1s\nneeds = base");
	launch();
	ASSERT_TRUE(says(ALL_READY) && kill_and_await("a"));
	nap(1000 * MS + A_WHILE);
	ASSERT_TRUE(kill_and_await("a"));
	EXPECT_EQ(1, kept_by(pid_of("a")));

	ASSERT_TRUE(signal_actor("base", SIGKILL) && await("base", STARTED, 2));
	ASSERT_TRUE(signal_actor("a", SIGKILL) && says(OVERDUE));
	EXPECT_TRUE(eventually(kept_by(supervisor) == 0));
}

TEST_HARNESS_MAIN
