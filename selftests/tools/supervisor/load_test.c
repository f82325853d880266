// SPDX-License-Identifier: MIT
/* Many modules, much output, and nothing to do. */

#include <dirent.h>
#include <fcntl.h>
#include <sys/resource.h>

#include "fixture.h"

#define MODULES 200
#define NEEDS 3

static struct {
	char name[16];
	const char *needs[NEEDS];
} modules[MODULES];

static unsigned short seed[3] = { 1, 2, 3 };

/* A random graph, written with the dependents first. The first ten need nothing. */
static bool launch_many(void)
{
	for (int i = MODULES - 1; i >= 0; i--)
		snprintf(modules[i].name, sizeof(modules[i].name), "m%d", i);
	for (int i = MODULES - 1; i >= 0; i--) {
		add_actor(modules[i].name, "ready", "");
		for (int j = 0; i >= 10 && j < NEEDS; j++) {
			modules[i].needs[j] = modules[nrand48(seed) % i].name;
			add_text("%s%s", j ? ", " : "needs = ", modules[i].needs[j]);
		}
		add_text("\n");
	}
	launch();
	return says(ALL_READY);
}

static int dependencies_out_of_order(void)
{
	int wrong = 0;

	for (int i = 0; i < MODULES; i++) {
		for (int j = 0; j < NEEDS && modules[i].needs[j]; j++) {
			wrong += !precedes(modules[i].needs[j], READY, modules[i].name, STARTED);
			wrong += !precedes(modules[i].name, EXITED, modules[i].needs[j],
					   TERMINATED);
		}
	}
	return wrong;
}

static bool is_whole(void)
{
	for (int i = 0; i < MODULES; i++) {
		const char *name = modules[i].name;
		pid_t pid = pid_of(name);

		if (!is_alive(pid) || entry_of(name, READY, count(name, READY)).pid != pid)
			return false;
	}
	return true;
}

TEST_F(run, two_hundred_start_in_order_and_stop_in_reverse)
{
	struct rlimit usual = { 1024, 1024 };

	ASSERT_EQ(0, setrlimit(RLIMIT_NOFILE, &usual));
	ASSERT_TRUE(launch_many());
	EXPECT_EQ(0, stop_with(SIGTERM));
	EXPECT_EQ(MODULES, count(NULL, STARTED));
	EXPECT_EQ(0, dependencies_out_of_order());
}

/* The size of a keeper's table of fds shows how many its fork had to copy. */
TEST_F(run, the_last_start_copies_no_more_fds_than_the_first)
{
	ASSERT_TRUE(launch_many());

	long long first = proc_status((pid_t)proc_status(entry_of(NULL, STARTED, 1).pid, "PPid"),
				      "FDSize");
	pid_t last = entry_of(NULL, STARTED, MODULES).pid;

	ASSERT_GT(first, 0);
	EXPECT_EQ(first, proc_status((pid_t)proc_status(last, "PPid"), "FDSize"));
}

static pid_t find_spawner(void)
{
	DIR *proc = opendir("/proc");
	struct dirent *entry;
	pid_t found = 0;

	while (proc && !found && (entry = readdir(proc))) {
		pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);

		if (proc_status(pid, "PPid") == supervisor &&
		    strstr(proc_file(pid, "comm"), "emstar-spawner"))
			found = pid;
	}
	if (proc)
		closedir(proc);
	return found;
}

TEST_F(run, a_spawner_that_is_stopped_or_killed_holds_up_no_start)
{
	add_actor("a", "ready", "");
	launch();
	ASSERT_TRUE(says(ALL_READY));

	pid_t spawner = find_spawner();

	ASSERT_GT(spawner, 0);
	ASSERT_EQ(0, kill(spawner, SIGSTOP));
	ASSERT_TRUE(signal_actor("a", SIGKILL) && await("a", READY, 2));
	ASSERT_EQ(0, kill(spawner, SIGKILL));
	ASSERT_TRUE(eventually(!is_alive(spawner)));
	ASSERT_TRUE(is_alive(pid_of("a")));
	ASSERT_TRUE(signal_actor("a", SIGKILL) && await("a", READY, 3));
	EXPECT_EQ(0, times_said("cannot start"));
}

TEST_F(run, random_kills_always_leave_it_whole)
{
	int kills = 0;

	ASSERT_TRUE(launch_many());
	for (int round = 0; round < 5; round++) {
		for (int i = 0; i < 24; i++) {
			const char *name = modules[nrand48(seed) % MODULES].name;
			pid_t pid = pid_of(name);

			if (!is_alive(pid))
				continue;
			ASSERT_TRUE(signal_actor(name, SIGKILL));
			ASSERT_TRUE(eventually(!is_alive(pid)));
			kills++;
		}
		ASSERT_TRUE(eventually(is_whole()));
	}
	EXPECT_EQ(0, stop_with(SIGTERM));
	EXPECT_EQ(MODULES + kills, count(NULL, STARTED));
	EXPECT_EQ(0, dependencies_out_of_order());
}

TEST_F(run, a_flood_into_a_stalled_output_costs_no_memory_and_holds_up_nothing)
{
	int output[2];

	/* ASan's own hoards would hide the supervisor's. */
	setenv("ASAN_OPTIONS", "quarantine_size_mb=0:detect_stack_use_after_return=0", 1);
	ASSERT_EQ(0, pipe2(output, O_CLOEXEC));
	add_actor("lines", "ready flood", "");
	add_actor("endless", "ready flood=endless", "");
	add_actor("other", "ready", "");
	launch_into(output[1]);
	ASSERT_TRUE(await("lines", FLOODED, 2) && await("endless", FLOODED, 2));

	long long kib = proc_status(supervisor, "RssAnon");
	int lines = count("lines", FLOODED), endless = count("endless", FLOODED);

	ASSERT_GT(kib, 0);
	ASSERT_TRUE(await("other", READY, 1) && signal_actor("other", SIGKILL));
	EXPECT_TRUE(await("other", READY, 2));
	ASSERT_TRUE(await("lines", FLOODED, lines + 16));
	ASSERT_TRUE(await("endless", FLOODED, endless + 16));
	EXPECT_LT(proc_status(supervisor, "RssAnon") - kib, 1024);
	EXPECT_EQ(0, stop_with(SIGTERM));
	EXPECT_EQ(3, count(NULL, EXITED));
}

TEST_F(run, it_goes_on_when_its_output_is_closed)
{
	int output[2];

	ASSERT_EQ(0, pipe2(output, O_CLOEXEC));
	close(output[0]);
	add_actor("a", "say=hello fail=2 ready", "");
	launch_into(output[1]);
	EXPECT_TRUE(await("a", READY, 1));
}

/* Of all its threads. No wake-up is so short that it does not show. */
static int64_t cpu_time(pid_t pid)
{
	struct timespec time;
	clockid_t clock;

	if (clock_getcpuclockid(pid, &clock) || clock_gettime(clock, &time))
		return now();
	return time.tv_sec * 1000 * MS + time.tv_nsec;
}

static bool both_sleep_for(int64_t ns, pid_t a, pid_t b)
{
	int64_t before = cpu_time(a) + cpu_time(b);

	nap(ns);
	return cpu_time(a) + cpu_time(b) == before;
}

TEST_F(run, an_idle_system_causes_no_wake_ups)
{
	add_actor("crashed", "say=hello fail=1 ready", "");
	add_actor("watched", "ready", "watchdog = 1h");
	add_actor("done", "exit=0", "restart = never");
	add_text("[mute]\nexec = sh -c \"exec sleep 1000 >&- 2>&-\"\nready = started\n");
	launch();
	ASSERT_TRUE(says(ALL_READY));

	pid_t keeper = (pid_t)proc_status(pid_of("crashed"), "PPid");

	ASSERT_TRUE(eventually(both_sleep_for(A_WHILE, supervisor, keeper)));
	EXPECT_TRUE(eventually(both_sleep_for(1500 * MS, supervisor, keeper)));
}

TEST_HARNESS_MAIN
