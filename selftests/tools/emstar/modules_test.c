// SPDX-License-Identifier: MIT
/* The command with modules that it cannot serve itself, or not in such numbers. */

#include <fcntl.h>
#include <spawn.h>
#include <sys/mount.h>
#include <sys/wait.h>

#include <emstar/emstar.h>

#include "kselftest_harness.h"

#define CHAIN 1000
#define RUNGS 40

FIXTURE(modules)
{
	char root[32];
	/* Modules end when the last writer of this pipe has gone. */
	int alive[2];
	int ready[2];
	char output[256 << 10];
};

FIXTURE_SETUP(modules)
{
	strcpy(self->root, "/tmp/emstar-XXXXXX");
	ASSERT_NE(NULL, mkdtemp(self->root));
	ASSERT_EQ(0, mount("emstar", self->root, "emstar", 0, NULL));
	ASSERT_EQ(0, setenv("EMSTAR_ROOT", self->root, 1));
	ASSERT_EQ(0, pipe2(self->alive, O_CLOEXEC));
	ASSERT_EQ(0, pipe2(self->ready, O_CLOEXEC));
}

FIXTURE_TEARDOWN(modules)
{
	close(self->alive[1]);
	while (wait(NULL) > 0)
		continue;
	EXPECT_EQ(0, umount2(self->root, MNT_DETACH));
	EXPECT_EQ(0, rmdir(self->root));
}

/* Collects both of the script's outputs, and returns its exit status. */
static int shell(FIXTURE_DATA(modules) * self, const char *script)
{
	char *argv[] = { "sh", "-c", (char *)script, NULL };
	posix_spawn_file_actions_t actions;
	size_t len = 0;
	int ends[2], status = -1;
	ssize_t got;
	pid_t pid;

	if (pipe2(ends, O_CLOEXEC))
		return -1;
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
	if (posix_spawnp(&pid, argv[0], &actions, NULL, argv, environ))
		pid = 0;
	posix_spawn_file_actions_destroy(&actions);
	close(ends[1]);

	while ((got = read(ends[0], self->output + len, sizeof(self->output) - 1 - len)) > 0)
		len += got;
	self->output[len] = '\0';
	close(ends[0]);
	if (pid)
		waitpid(pid, &status, 0);
	return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

static int count(const char *text, const char *part)
{
	int found = 0;

	for (; (text = strstr(text, part)); text++)
		found++;
	return found;
}

/* Serves the device @number, and connects to the devices from @first to @last. */
static bool set_up_module(int number, int first, int last)
{
	struct emstar_server *server;
	struct emstar_client *client;
	char name[16];

	for (int i = first; i <= last; i++) {
		snprintf(name, sizeof(name), "d%d", i);
		if (i >= 0 && emstar_client_open(EMSTAR_OPTS(client, .name = name), &client))
			return false;
	}
	snprintf(name, sizeof(name), "d%d", number);
	return !emstar_server_create(EMSTAR_OPTS(server, .name = name, .kind = EMSTAR_STATUS),
				     &server);
}

static bool start_module(FIXTURE_DATA(modules) * self, int number, int first, int last)
{
	pid_t pid = fork();
	bool ok = false;

	if (pid)
		return pid > 0 && read(self->ready[0], &ok, sizeof(ok)) > 0 && ok;
	close(self->alive[1]);
	ok = set_up_module(number, first, last);
	_exit(write(self->ready[1], &ok, sizeof(ok)) < 0 || read(self->alive[0], &ok, sizeof(ok)));
}

TEST_F_TIMEOUT(modules, a_long_chain_has_short_lines, 200)
{
	for (int i = 0; i < CHAIN; i++)
		ASSERT_TRUE(start_module(self, i, i - 1, i - 1));

	ASSERT_EQ(0, shell(self, "emstar graph"));
	EXPECT_EQ(CHAIN - 1, count(self->output, " -> "));
	EXPECT_EQ(count(self->output, " serves ") - 1, count(self->output, "(see below)"));
	EXPECT_EQ(1, count(self->output, "`- d0 -> "));
	EXPECT_GT(80 * CHAIN, strlen(self->output));
}

TEST_F_TIMEOUT(modules, stacked_diamonds_have_a_line_for_each_edge, 200)
{
	/* Both modules of a rung need both of the rung below: 2 ^ RUNGS paths. */
	for (int i = 0; i < 2 * RUNGS; i++)
		ASSERT_TRUE(start_module(self, i, (i & ~1) - 2, (i & ~1) - 1));

	ASSERT_EQ(0, shell(self, "emstar graph"));
	EXPECT_EQ(4 * (RUNGS - 1), count(self->output, " -> "));
	/* Outside their namespace, they all look like one process that depends on itself. */
	ASSERT_EQ(0, shell(self, "unshare -pf emstar graph"));
	EXPECT_EQ(2 * (RUNGS - 1), count(self->output, " -> ?[0] (see above)\n"));
}

static void print_rate(struct emstar_event *status, struct emstar_buf *buf, void *rate)
{
	emstar_buf_printf(buf, "%ld", *(long *)rate);
}

static int write_rate(struct emstar_event *status, const struct emstar_msg *msg, void *rate)
{
	long wanted = strtol(msg->data, NULL, 10);

	if (wanted > 100)
		return -ERANGE;
	*(long *)rate = wanted;
	return wanted ? EMSTAR_RENEW : -ETIME;
}

static int quit(struct emstar_event *event, int fd, uint32_t revents, void *loop)
{
	emstar_loop_quit(loop, 0);
	return EMSTAR_DONE;
}

static int serve_rate(int alive)
{
	struct emstar_loop *loop;
	long rate = 1;

	return emstar_loop_new(NULL, &loop) ||
	       emstar_status_add(loop,
				 EMSTAR_OPTS(status, .name = "rate", .print = print_rate,
					     .write = write_rate, .data = &rate),
				 NULL) ||
	       emstar_fd_add(loop, EMSTAR_OPTS(fd, .fd = alive, .handler = quit, .data = loop),
			     NULL) ||
	       emstar_loop_run(loop);
}

TEST_F_TIMEOUT(modules, set_changes_a_writable_status, 200)
{
	if (!fork()) {
		close(self->alive[1]);
		_exit(serve_rate(self->alive[0]));
	}

	EXPECT_EQ(0, shell(self, "emstar wait rate && emstar set rate -5 && emstar get rate"));
	EXPECT_STREQ("-5\n", self->output);
	EXPECT_EQ(0, shell(self, "echo 7 | emstar set rate - && emstar ls"));
	EXPECT_EQ(1, count(self->output, " writable\n"));
	EXPECT_EQ(1, shell(self, "emstar set rate 101"));
	EXPECT_EQ(1, count(self->output, "rate: the server answered: Numerical result out of"));
	/* A server's own errno is not taken for a request that never arrived. */
	EXPECT_EQ(1, shell(self, "emstar set rate 0"));
	EXPECT_EQ(1, count(self->output, "rate: the server answered: Timer expired"));
	EXPECT_EQ(0, shell(self, "cd $EMSTAR_ROOT && cat rate && echo 10 >rate && cat rate"));
	EXPECT_STREQ("7\n10\n", self->output);
}

TEST_HARNESS_MAIN
