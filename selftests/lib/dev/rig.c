// SPDX-License-Identifier: MIT
#include <errno.h>
#include <grp.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "rig.h"

#define PATIENCE_MS 20000
#define MAX_HELD 1024

void rig_fail(const char *file, int line, const char *condition)
{
	fprintf(stderr, "# %s:%d: expected %s (errno is %d)\n", file, line, condition, errno);
	_exit(1);
}

void rig_mount(void)
{
	umask(022);
	RIG_CHECK(!unshare(CLONE_NEWNS));
	RIG_CHECK(!mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL));
	RIG_CHECK(!mkdir(RIG_DIR, 0755) || errno == EEXIST);
	RIG_CHECK(!mount("rig", RIG_DIR, "tmpfs", 0, NULL));
	RIG_CHECK(!mkdir(RIG_ROOT, 0755));
	RIG_CHECK(!mount("emstar", RIG_ROOT, "emstar", 0, NULL));
	RIG_CHECK(!setenv("EMSTAR_ROOT", RIG_ROOT, 1));
}

/* The real user stays, or this process's death could not kill its children. */
void rig_drop_privileges(void)
{
	RIG_CHECK(!setgroups(0, NULL) && !setegid(RIG_USER) && !seteuid(RIG_USER));
	RIG_CHECK(!prctl(PR_SET_PDEATHSIG, SIGKILL));
}

pid_t rig_fork(void (*fn)(void *arg), void *arg)
{
	pid_t parent = getpid();
	pid_t pid = fork();

	RIG_CHECK(pid >= 0);
	if (pid)
		return pid;
	RIG_CHECK(!prctl(PR_SET_PDEATHSIG, SIGKILL) && getppid() == parent);
	fn(arg);
	_exit(0);
}

static int wait_status(pid_t pid, int options)
{
	int status;

	while (waitpid(pid, &status, options) != pid)
		RIG_CHECK(errno == EINTR);
	return status;
}

int rig_join(pid_t pid)
{
	return wait_status(pid, 0);
}

void rig_kill(pid_t pid)
{
	RIG_CHECK(!kill(pid, SIGKILL));
	rig_join(pid);
}

void rig_pause(void)
{
	raise(SIGSTOP);
}

void rig_await(pid_t pid)
{
	int status = wait_status(pid, WUNTRACED);

	RIG_CHECK(WIFSTOPPED(status));
}

void rig_resume(pid_t pid)
{
	RIG_CHECK(!kill(pid, SIGCONT));
}

void rig_stop(pid_t pid)
{
	RIG_CHECK(!kill(pid, SIGSTOP));
	rig_await(pid);
}

void rig_await_sleep(pid_t pid)
{
	char path[32], line[128];
	FILE *file;

	snprintf(path, sizeof(path), "/proc/%d/stat", pid);
	do {
		sched_yield();
		file = fopen(path, "re");
		RIG_CHECK(file && fgets(line, sizeof(line), file));
		fclose(file);
	} while (!strstr(line, ") S "));
}

static short poll_for(int fd, short events, int timeout)
{
	struct pollfd pollfd = { .fd = fd, .events = events };

	while (poll(&pollfd, 1, timeout) < 0)
		RIG_CHECK(errno == EINTR);
	return pollfd.revents;
}

short rig_poll(int fd, short events)
{
	return poll_for(fd, events, PATIENCE_MS);
}

short rig_peek(int fd, short events)
{
	return poll_for(fd, events, 0);
}

struct emstar_server *rig_create(const struct emstar_server_opts *opts)
{
	struct emstar_server *server;

	errno = -emstar_server_create(opts, &server);
	RIG_CHECK(server);
	return server;
}

struct emstar_client *rig_open(const char *name, uint32_t access)
{
	struct emstar_client *client;

	errno = -emstar_client_open(EMSTAR_OPTS(client, .name = name, .access = access), &client);
	RIG_CHECK(client);
	return client;
}

struct script {
	struct emstar_server *server;
	bool replies;
	unsigned int count;
	unsigned int nr_held;
	struct emstar_label held[MAX_HELD];
};

static void answer(struct script *script, struct emstar_label label, int error, const void *data,
		   size_t len)
{
	RIG_CHECK(!emstar_server_queue_reply(script->server, label, error, data,
					     script->replies ? len : 0));
}

static void act(struct script *script, const struct emstar_msg *msg)
{
	const char *text = msg->data;

	if (strncmp(text, "fail ", 5) == 0) {
		answer(script, msg->label, -(int)strtol(text + 5, NULL, 10), "why", 3);
	} else if (strncmp(text, "hold", 4) == 0) {
		RIG_CHECK(script->nr_held < MAX_HELD);
		script->held[script->nr_held++] = msg->label;
	} else if (strcmp(text, "count") == 0) {
		script->count++;
		answer(script, msg->label, 0, &script->count, sizeof(script->count));
	} else {
		if (strcmp(text, "exit") == 0)
			_exit(0);
		if (strcmp(text, "report") == 0)
			RIG_CHECK(!emstar_server_progress(script->server, msg->label, "half", 4));
		while (strcmp(text, "release") == 0 && script->nr_held) {
			struct emstar_label label = script->held[--script->nr_held];

			answer(script, label, 0, &label, sizeof(label));
		}
		answer(script, msg->label, 0, msg->data, msg->len);
	}
}

static void serve(void *arg)
{
	const struct emstar_server_opts *opts = arg;
	struct script script = { .server = rig_create(opts),
				 .replies = opts->kind == EMSTAR_REQUEST };
	const struct emstar_msg *msg;
	int err;

	rig_pause();
	for (;;) {
		err = emstar_server_wait(script.server, &msg);
		RIG_CHECK(!err || err == -EINTR);
		if (!err)
			act(&script, msg);
	}
}

pid_t rig_serve(const struct emstar_server_opts *opts)
{
	pid_t pid = rig_fork(serve, (void *)opts);

	rig_await(pid);
	rig_resume(pid);
	return pid;
}
