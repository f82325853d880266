// SPDX-License-Identifier: MIT
#include <sys/prctl.h>

#include <emstar/child.h>

#include "lib/loop/fixture.h"

static int last_status;
static bool was_unreaped;

static bool is_unreaped(pid_t pid)
{
	siginfo_t info;

	return !waitid(P_PID, pid, &info, WEXITED | WNOHANG | WNOWAIT);
}

static void on_child(struct emstar_event *event, pid_t pid, int status, void *probe)
{
	last_status = status;
	was_unreaped = is_unreaped(pid);
	probe_event(event, probe);
}

static int add_child(struct emstar_loop *loop, struct probe *probe, pid_t pid, uint32_t flags)
{
	return emstar_child_add(loop,
				EMSTAR_OPTS(child, .pid = pid, .flags = flags, .handler = on_child,
					    .data = probe),
				&probe->ref);
}

static pid_t fork_sleeper(void)
{
	pid_t pid = fork();

	if (pid)
		return pid;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	for (;;)
		pause();
}

static pid_t fork_zombie(int code)
{
	pid_t pid = fork();
	siginfo_t info;

	if (!pid)
		_exit(code);
	waitid(P_PID, pid, &info, WEXITED | WNOWAIT);
	return pid;
}

TEST_F(loop, a_child_that_has_already_exited_is_reported_and_then_reaped)
{
	pid_t other = fork_zombie(1), pid = fork_zombie(203);

	ASSERT_EQ(0, add_child(self->loop, &self->a, pid, 0));
	ASSERT_EQ(0, self->a.calls);
	ASSERT_TRUE(run_until(self->loop, &self->a, 1));
	ASSERT_TRUE(WIFEXITED(last_status));
	ASSERT_EQ(203, WEXITSTATUS(last_status));
	ASSERT_TRUE(was_unreaped);
	ASSERT_FALSE(is_unreaped(pid));
	ASSERT_EQ(NULL, self->a.ref);
	ASSERT_TRUE(sleeps(self->loop));
	ASSERT_EQ(other, waitpid(other, NULL, 0));
}

TEST_F(loop, a_child_is_signalled_and_stopping_is_no_exit)
{
	pid_t pid = fork_sleeper();

	ASSERT_EQ(0, add_child(self->loop, &self->a, pid, 0));
	ASSERT_EQ(-EINVAL, emstar_child_kill(self->a.ref, -1));
	ASSERT_EQ(0, emstar_child_kill(self->a.ref, SIGSTOP));
	ASSERT_EQ(pid, waitpid(pid, NULL, WUNTRACED));
	ASSERT_TRUE(sleeps(self->loop));
	ASSERT_EQ(0, emstar_child_kill(self->a.ref, SIGKILL));
	ASSERT_TRUE(run_until(self->loop, &self->a, 1));
	ASSERT_TRUE(WIFSIGNALED(last_status));
	ASSERT_EQ(SIGKILL, WTERMSIG(last_status));
	ASSERT_EQ(-ENOENT, emstar_child_kill(self->a.ref, SIGKILL));
}

static void restart(struct probe *probe)
{
	if (probe->calls < 5 && add_child(probe->data, probe, fork_zombie(probe->calls), 0))
		abort();
}

TEST_F(loop, the_handler_starts_a_new_child_with_the_same_reference)
{
	self->a.action = restart;
	self->a.data = self->loop;
	restart(&self->a);
	ASSERT_TRUE(run_until(self->loop, &self->a, 5));
	ASSERT_EQ(4, WEXITSTATUS(last_status));
	ASSERT_EQ(-1, waitpid(-1, NULL, WNOHANG));
}

TEST_F(loop, only_one_of_two_events_gets_the_status)
{
	pid_t pid = fork_zombie(0);

	ASSERT_EQ(0, add_child(self->loop, &self->a, pid, 0));
	ASSERT_EQ(0, add_child(self->loop, &self->b, pid, 0));
	ASSERT_TRUE(run_until(self->loop, &self->b, 1));
	ASSERT_STREQ("ab", trace);
	ASSERT_EQ(-ECHILD, last_status);
}

TEST_F(loop, with_no_handler_a_child_is_only_reaped)
{
	pid_t pid = fork_zombie(0);

	ASSERT_EQ(0, emstar_child_add(self->loop, EMSTAR_OPTS(child, .pid = pid), NULL));
	ASSERT_GT(emstar_loop_run_once(self->loop, PATIENCE), 0);
	ASSERT_FALSE(is_unreaped(pid));
	ASSERT_EQ(-ESRCH, add_child(self->loop, &self->a, pid, 0));
}

TEST_F(loop, what_is_not_a_child_is_refused)
{
	ASSERT_EQ(-ESRCH, add_child(self->loop, &self->a, getpid(), EMSTAR_CHILD_OWN));
	ASSERT_EQ(-EINVAL, add_child(self->loop, &self->a, 0, 0));
	ASSERT_EQ(-EINVAL, add_child(self->loop, &self->a, -1, 0));
	ASSERT_EQ(0, add_notify(self->loop, &self->a));
	ASSERT_EQ(-EINVAL, emstar_child_kill(self->a.ref, 0));
}

TEST_F(loop, destroying_an_event_kills_only_a_child_that_it_owns)
{
	pid_t pid = fork_sleeper();

	ASSERT_EQ(0, add_child(self->loop, &self->a, pid, 0));
	emstar_event_destroy(self->a.ref);
	ASSERT_EQ(0, add_child(self->loop, &self->a, pid, EMSTAR_CHILD_OWN));
	ASSERT_TRUE(sleeps(self->loop));
	emstar_event_destroy(self->a.ref);
	ASSERT_FALSE(is_unreaped(pid));
	ASSERT_STREQ("", trace);
}

TEST_F(loop, a_forked_child_leaves_its_sibling_alone)
{
	pid_t pid;

	ASSERT_EQ(0, add_child(self->loop, &self->a, fork_sleeper(), EMSTAR_CHILD_OWN));
	pid = fork();
	if (!pid) {
		emstar_loop_free(self->loop);
		_exit(0);
	}
	ASSERT_EQ(pid, waitpid(pid, NULL, 0));
	ASSERT_EQ(0, emstar_child_kill(self->a.ref, SIGUSR1));
	ASSERT_TRUE(run_until(self->loop, &self->a, 1));
	ASSERT_EQ(SIGUSR1, WTERMSIG(last_status));
}

TEST_HARNESS_MAIN
