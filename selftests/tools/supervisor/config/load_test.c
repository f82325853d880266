// SPDX-License-Identifier: MIT
/* What the supervisor gets from a system file. */

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "kselftest_harness.h"
#include "supervisor/config/system.h"

static char directory[PATH_MAX];

static struct system *load(const char *text)
{
	char folder[] = "/tmp/system-XXXXXX", path[64], error[SYSTEM_ERROR_MAX];
	struct system *system;
	FILE *file;

	if (!mkdtemp(folder) || !realpath(folder, directory))
		abort();
	snprintf(path, sizeof(path), "%s/system.ini", folder);
	file = fopen(path, "w");
	if (!file || fputs(text, file) < 0 || fclose(file))
		abort();
	system = system_load(path, error);
	unlink(path);
	rmdir(folder);
	if (!system) {
		fprintf(stderr, "# %s\n", error);
		abort();
	}
	return system;
}

static const char *beside_file(const char *rest)
{
	static char path[2 * PATH_MAX];

	snprintf(path, sizeof(path), "%s%s", directory, rest);
	return path;
}

static const char *joined(char *const *words)
{
	static char text[256];
	char *end = text;

	for (*end = '\0'; *words; words++)
		end += sprintf(end, "<%s>", *words);
	return text;
}

TEST(defaults)
{
	struct system *system = load("[a]\nexec = cat");
	const struct module *a = system_find(system, "a");

	ASSERT_EQ(system->modules, a);
	EXPECT_EQ(NULL, system_find(system, "A"));
	EXPECT_STREQ("<cat>", joined(a->argv));
	EXPECT_EQ(READY_NOTIFY, a->ready);
	EXPECT_EQ(RESTART_ALWAYS, a->restart);
	EXPECT_EQ(EMSTAR_SEC(30), a->start_timeout);
	EXPECT_EQ(EMSTAR_SEC(10), a->stop_timeout);
	EXPECT_EQ(0, a->watchdog);
	EXPECT_EQ(NULL, a->user);
	EXPECT_STREQ(directory, a->directory);
	EXPECT_EQ(NULL, a->env[0]);
	system_free(system);
}

TEST(every_key_as_people_type_it)
{
	struct system *system = load("\xef\xbb\xbf [ a ] ; it's first\r\n"
				     "\tEXEC=./bin//a -v  # it's loud\r\n"
				     "\r\n"
				     "    Ready = Device 'gps/last fix'\r\n"
				     "      # restart = never\r\n"
				     "      restart: On-Failure ; why not\r\n"
				     "start-timeout = 1.5 MIN\r\n"
				     "stop-timeout = None\r\n"
				     "watchdog = 4.1\r\n"
				     "user = nobody \r\n"
				     "directory = \"../my data/\"\r\n"
				     "env = B='x y' A1=\r\n"
				     "env = A=b=c,d");
	const struct module *a = system->modules;

	EXPECT_STREQ("a", a->name);
	EXPECT_STREQ(beside_file("/bin/a"), a->argv[0]);
	EXPECT_STREQ("<-v>", joined(a->argv + 1));
	EXPECT_EQ(READY_DEVICE, a->ready);
	EXPECT_STREQ("gps/last fix", a->ready_device);
	EXPECT_EQ(RESTART_ON_FAILURE, a->restart);
	EXPECT_EQ(EMSTAR_SEC(90), a->start_timeout);
	EXPECT_EQ(EMSTAR_FOREVER, a->stop_timeout);
	EXPECT_EQ(EMSTAR_MS(4100), a->watchdog);
	EXPECT_STREQ("nobody", a->user);
	EXPECT_STREQ(beside_file("/../my data"), a->directory);
	EXPECT_STREQ("<A1=><A=b=c,d><B=x y>", joined(a->env));
	system_free(system);
}

TEST(words)
{
	static const char *const cases[][2] = {
		{ "sh -c 'a ; b # c' ; d", "<sh><-c><a ; b # c>" },
		{ "a \"b ; 'c'\" '\"' #", "<a><b ; 'c'><\">" },
		{ "a b;c d#e \\; \\#", "<a><b;c><d#e><;><#>" },
		{ "a '' \"\" b''\"c\"", "<a><><><bc>" },
		{ "a\\ b \"\\\" \\\\ \\n\" '\\'", "<a b><\" \\ \\n><\\>" },
		{ "/a $HOME ~ * | >b %s [c] d=e:f", "</a><$HOME><~><*><|><>b><%s><[c]><d=e:f>" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct system *system;
		char text[128];

		snprintf(text, sizeof(text), "[a]\nexec = %s\n", cases[i][0]);
		system = load(text);
		EXPECT_STREQ(cases[i][1], joined(system->modules->argv));
		system_free(system);
	}
}

TEST(lists_are_ascending_and_have_no_repeats)
{
	struct system *system = load("[a]\nexec = a\n"
				     "[d]\nexec = d\nneeds = c, a b,\nneeds = c\n"
				     "[b]\nexec = b\nneeds =\n"
				     "[c]\nexec = c\nneeds = b,b\n");
	const struct module *b = system_find(system, "b"), *d = system_find(system, "d");

	ASSERT_EQ(&system->modules[1], b);
	ASSERT_EQ(&system->modules[3], d);
	ASSERT_EQ(3, d->needs.count);
	for (size_t i = 0; i < 3; i++)
		EXPECT_EQ(i, d->needs.index[i]);
	ASSERT_EQ(2, b->dependents.count);
	EXPECT_EQ(2, b->dependents.index[0]);
	EXPECT_EQ(3, b->dependents.index[1]);
	EXPECT_EQ(0, b->needs.count + d->dependents.count);
	system_free(system);
}

static bool same(const char *before, const char *after)
{
	const char *texts[] = { before, after };
	struct system *systems[2];
	bool result;

	for (int i = 0; i < 2; i++) {
		char text[256];

		snprintf(text, sizeof(text), "[a]\n%s\n%s%s\n[x]\nexec=x\n[y]\nexec=y\n", texts[i],
			 strstr(texts[i], "exec") ? "" : "exec = a\n",
			 strstr(texts[i], "directory") ? "" : "directory = /");
		systems[i] = load(text);
	}
	result = system_same_module(systems[0], system_find(systems[0], "a"), systems[1],
				    system_find(systems[1], "a"));
	system_free(systems[0]);
	system_free(systems[1]);
	return result;
}

TEST(spelling_is_no_change)
{
	EXPECT_TRUE(same("", "restart = always\nwatchdog = 0\nstop-timeout = 10 # as ever"));
	EXPECT_TRUE(same("needs = x, y", "needs = y\nneeds = x y"));
	EXPECT_TRUE(same("env = A=1 B=2", "env = B=2\nenv = 'A=1'"));
	EXPECT_TRUE(same("", "keep-devices = No\npriority = none\ngroups ="));
	EXPECT_TRUE(same("cpus = 0,2-4", "cpus = 4 0, 2 - 3,"));
	EXPECT_TRUE(same("groups = a, b", "groups = b\ngroups = a b"));
	EXPECT_TRUE(same("limit-as = 1.5G", "Limit-AS = 1536 MiB : 1610612736"));
	EXPECT_TRUE(same("limit-cpu = 120:infinity", "limit-cpu = 2 min:Unlimited"));
	EXPECT_TRUE(same("watchdog = 4.1s", "watchdog = 4100ms"));
	EXPECT_TRUE(same("exec = /bin/a b", "exec = /bin/./a  'b'"));
}

TEST(each_key_is_a_change)
{
	static const char *const changes[] = {
		"",
		"exec = b",
		"exec = a ''",
		"needs = x",
		"needs = y",
		"needs = x y",
		"ready = started",
		"ready = device a",
		"ready = device b",
		"start-timeout = 1",
		"stop-timeout = 1",
		"watchdog = 1",
		"restart = never",
		"user = a",
		"user = b",
		"directory = /a",
		"env = A=1",
		"env = A=2",
		"output = pipe",
		"keep-devices = yes",
		"groups = a",
		"groups = a b",
		"priority = 1",
		"priority = 2",
		"nice = 0",
		"nice = 1",
		"cpus = 0",
		"cpus = 1023",
		"limit-core = 0",
		"limit-core = 0:1",
		"limit-core = 1",
		"limit-stack = 1",
	};

	for (size_t i = 0; i < ARRAY_SIZE(changes); i++) {
		for (size_t j = 0; j < ARRAY_SIZE(changes); j++) {
			EXPECT_EQ(i == j, same(changes[i], changes[j]))
			{
				TH_LOG("'%s' and '%s'", changes[i], changes[j]);
			}
		}
	}
}

TEST_HARNESS_MAIN
