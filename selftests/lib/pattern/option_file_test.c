// SPDX-License-Identifier: MIT
/* The file of a saved option, through the part of an option that needs no device. */
#include <pwd.h>
#include <fcntl.h>
#include <ftw.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <emstar/log.h>

#include "kselftest_harness.h"
#include "pattern/option.h"

static struct emstar_buf *messages;
static struct emstar_option option;

static void log_to_buf(int level, const char *message, void *buf)
{
	emstar_buf_puts(buf, message);
}

static int refuse_13(struct emstar_event *event, const struct emstar_scalar *value, void *data)
{
	return value->integer == 13 ? -EPERM : 0;
}

/* Starts the option afresh, as a new process would. Returns its value, or an error. */
static int restart(const char *name, const char *directory)
{
	struct emstar_server_opts device;
	int err;

	emstar_option_release(&option);
	emstar_buf_reset(messages);
	option = (struct emstar_option){ .change = refuse_13 };
	err = emstar_option_init(&option,
				 EMSTAR_OPTS(option, .name = name, .directory = directory,
					     .param = { .type = EMSTAR_PARAM_INTEGER,
							.initial = "5",
							.max = "9999" },
					     .flags = EMSTAR_OPTION_SAVED),
				 &device);
	return err ?: option.value.integer;
}

static void set(const char *text)
{
	if (emstar_option_change(&option, emstar_text_of(text)))
		abort();
}

static void put(const char *path, const char *text)
{
	FILE *file = fopen(path, "w");

	if (!file || fputs(text, file) < 0 || fclose(file))
		abort();
}

static const char *contents(const char *path)
{
	static char text[64];
	FILE *file = fopen(path, "r");

	if (!file)
		return "no file";
	text[fread(text, 1, sizeof(text) - 1, file)] = '\0';
	fclose(file);
	return text;
}

static int remove_entry(const char *path, const struct stat *st, int type, struct FTW *ftw)
{
	return remove(path);
}

FIXTURE(saved)
{
	char dir[32];
};

FIXTURE_SETUP(saved)
{
	ASSERT_NE(NULL, mkdtemp(strcpy(self->dir, "/tmp/option.XXXXXX")));
	ASSERT_EQ(0, chdir(self->dir));
	ASSERT_EQ(0, emstar_buf_new(0, &messages));
	emstar_log_set_sink(log_to_buf, messages);
}

FIXTURE_TEARDOWN(saved)
{
	emstar_option_release(&option);
	emstar_log_set_sink(NULL, NULL);
	emstar_buf_free(messages);
	EXPECT_EQ(0, nftw(self->dir, remove_entry, 8, FTW_DEPTH | FTW_PHYS));
}

#define LOGGED(part) (strstr(emstar_buf_data(messages), part) != NULL)

TEST_F(saved, a_value_is_kept_in_the_first_state_directory)
{
	setenv("STATE_DIRECTORY", "one/deep:two", 1);
	ASSERT_EQ(5, restart("gps/rate", NULL));
	EXPECT_FALSE(option.value.given);
	set("0x10");
	EXPECT_STREQ("16\n", contents("one/deep/gps.rate.option"));
	EXPECT_EQ(16, restart("gps/rate", NULL));
	EXPECT_TRUE(option.value.given);
	EXPECT_EQ(5, restart("gps/rate", "two"));

	put("one/deep/gps.rate.option", "\xef\xbb\xbf 17 \r\n\r\n");
	EXPECT_EQ(17, restart("gps/rate", NULL));
}

static void set_path(const char *variable, const char *dir, const char *below)
{
	char path[64];

	snprintf(path, sizeof(path), "%s/%s", dir, below);
	setenv(variable, path, 1);
}

TEST_F(saved, with_no_state_directory_a_value_is_kept_in_the_users_own)
{
	struct stat st;

	clearenv();
	set_path("HOME", self->dir, "home");
	setenv("STATE_DIRECTORY", "", 1);
	setenv("XDG_STATE_HOME", "relative", 1);
	ASSERT_EQ(5, restart("gps/rate", NULL));
	set("6");
	EXPECT_STREQ("6\n",
		     contents("home/.local/state/emstar/options/dev/emstar/gps.rate.option"));
	ASSERT_EQ(0, stat("home/.local/state", &st));
	EXPECT_EQ(0700, st.st_mode & 0777);

	set_path("XDG_STATE_HOME", self->dir, "xdg");
	ASSERT_EQ(5, restart("gps/rate", NULL));
	set("7");
	EXPECT_STREQ("7\n", contents("xdg/emstar/options/dev/emstar/gps.rate.option"));
	setenv("EMSTAR_ROOT", "/dev//emstar/", 1);
	EXPECT_EQ(7, restart("gps/rate", NULL));

	/* A name that is a path does not depend on the root, and a relative root is no one place. */
	ASSERT_EQ(5, restart("/mnt/rate", NULL));
	set("8");
	setenv("EMSTAR_ROOT", "mount", 1);
	EXPECT_EQ(8, restart("/mnt/rate", NULL));
	ASSERT_EQ(5, restart("gps/rate", NULL));
	set("9");
	EXPECT_EQ(9, restart("gps/rate", NULL));
	ASSERT_EQ(0, chdir("home"));
	EXPECT_EQ(5, restart("gps/rate", NULL));
}

/* Nothing is saved, so nothing is made there. */
TEST_F(saved, with_no_environment_the_home_is_the_accounts)
{
	const struct passwd *account = getpwuid(geteuid());

	clearenv();
	ASSERT_EQ(account ? 5 : -ENOENT, restart("no-such/option", NULL));
	if (account)
		EXPECT_EQ(0, strncmp(option.store.directory, account->pw_dir,
				     strlen(account->pw_dir)));
}

TEST_F(saved, having_no_place_to_save_is_an_error_that_names_the_cure)
{
	clearenv();
	set_path("HOME", self->dir, "home");
	ASSERT_EQ(5, restart("rate", NULL));
	put("home", "in the way");
	EXPECT_EQ(-ENOTDIR, emstar_option_change(&option, emstar_text_of("6")));
	EXPECT_TRUE(LOGGED("Not a directory; set $STATE_DIRECTORY"));
}

TEST_F(saved, no_two_names_share_a_file)
{
	static const char *const names[][2] = {
		{ "a/b", "a.b.option" },	 { "a.b", "a%2Eb.option" },
		{ "a%2Eb", "a%252%45b.option" }, { "A/b", "%41.b.option" },
		{ "/a/b", "%2Fa.b.option" },	 { "../b", "%2E%2E.b.option" },
	};
	char name[227] = "";

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		EXPECT_EQ(5, restart(names[i][0], "."));
		set("6");
		EXPECT_STREQ("6\n", contents(names[i][1]));
	}
	EXPECT_EQ(5, restart(memset(name, 'x', 225), "."));
	set("6");
	EXPECT_EQ(6, restart(name, "."));
	EXPECT_EQ(-ENAMETOOLONG, restart(memset(name, 'x', 226), "."));
}

TEST_F(saved, a_bad_file_is_reported_and_kept)
{
	static const char *const files[][2] = {
		{ "", "empty" },
		{ "ten\n", "'ten' is not an integer" },
		{ "10000\n", "above the maximum" },
		{ "13\n", "13 is refused" },
	};
	char kept[40];

	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		put("rate.option", files[i][0]);
		EXPECT_EQ(5, restart("rate", "."));
		EXPECT_TRUE(LOGGED("rate.option") && LOGGED(files[i][1]));
		EXPECT_STREQ(files[i][0], contents("rate.option"));
		set("6");
		set("7");
		EXPECT_STREQ("7\n", contents("rate.option"));
	}
	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		sprintf(kept, "rate.option.rejected-%zu", i + 1);
		EXPECT_STREQ(files[i][0], contents(kept));
	}
	ASSERT_EQ(0, truncate("rate.option", 1 << 20));
	EXPECT_EQ(5, restart("rate", "."));
	EXPECT_TRUE(LOGGED("too large"));
}

TEST_F(saved, a_failed_rename_fails_the_change)
{
	ASSERT_EQ(5, restart("rate", "."));
	ASSERT_EQ(0, mkdir("rate.option", 0777));
	EXPECT_EQ(-EISDIR, emstar_option_change(&option, emstar_text_of("6")));
	EXPECT_TRUE(LOGGED("cannot save") && LOGGED("Is a directory"));
	EXPECT_EQ(5, option.value.integer);
	EXPECT_STREQ("no file", contents("rate.option.new"));
}

TEST_F(saved, a_lack_of_fds_does_not_bring_the_default_back)
{
	struct rlimit limit;

	put("rate.option", "6\n");
	ASSERT_EQ(0, getrlimit(RLIMIT_NOFILE, &limit));
	ASSERT_EQ(0, setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 0, limit.rlim_max }));
	EXPECT_EQ(-EMFILE, restart("rate", "."));
	ASSERT_EQ(0, setrlimit(RLIMIT_NOFILE, &limit));
}

static const char *letter_of(const struct __ptrace_syscall_info *info)
{
	if (info->op != PTRACE_SYSCALL_INFO_ENTRY)
		return "";
	if (info->entry.nr == SYS_renameat || info->entry.nr == SYS_renameat2)
		return "r";
	return info->entry.nr == SYS_fsync ? "s" : "";
}

/*
 * Kills a save after @stops entries to and returns from system calls, and notes its syncs and
 * renames. Returns whether it ended first.
 */
static bool kill_save(int stops, char *trace)
{
	struct __ptrace_syscall_info info;
	pid_t pid = fork();
	int status;

	if (!pid) {
		if (ptrace(PTRACE_TRACEME, 0, NULL, NULL) || raise(SIGSTOP))
			abort();
		set("2222");
		_exit(0);
	}
	if (waitpid(pid, &status, 0) != pid ||
	    ptrace(PTRACE_SETOPTIONS, pid, NULL, PTRACE_O_TRACESYSGOOD | PTRACE_O_EXITKILL))
		abort();
	for (*trace = '\0'; stops--;) {
		if (ptrace(PTRACE_SYSCALL, pid, NULL, NULL) || waitpid(pid, &status, 0) != pid)
			abort();
		if (!WIFSTOPPED(status))
			return true;
		ptrace(PTRACE_GET_SYSCALL_INFO, pid, sizeof(info), &info);
		trace += sprintf(trace, "%s", letter_of(&info));
	}
	kill(pid, SIGKILL);
	waitpid(pid, &status, 0);
	return false;
}

TEST_F(saved, a_kill_at_any_system_call_leaves_the_old_value_or_the_new)
{
	int olds = 0, news = 0;
	bool ended = false;
	char trace[16];

	ASSERT_EQ(5, restart("rate", "."));
	for (int stops = 0; !ended; stops++) {
		int value;

		set("111");
		ended = kill_save(stops, trace);
		value = restart("rate", ".");
		ASSERT_STREQ("", emstar_buf_data(messages));
		ASSERT_TRUE(value == 2222 || (value == 111 && !news));
		olds += value == 111;
		news += value == 2222;
	}
	EXPECT_GE(olds, 10);
	EXPECT_GE(news, 4);
	EXPECT_STREQ("srs", trace);
}

TEST_HARNESS_MAIN
