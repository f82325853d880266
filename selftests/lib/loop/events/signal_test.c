// SPDX-License-Identifier: MIT
#include <sys/wait.h>

#include <emstar/signal.h>

#include "lib/loop/fixture.h"

/* The signal's value goes to the trace. */
static int on_signal(struct emstar_event *event, const struct signalfd_siginfo *info, void *data)
{
	struct probe *probe = data;

	probe->revents = info->ssi_signo;
	if (info->ssi_code == SI_QUEUE)
		trace_add(info->ssi_int);
	return probe_event(event, probe);
}

static int add_signal(struct emstar_loop *loop, struct probe *probe, int signo)
{
	return emstar_signal_add(loop,
				 EMSTAR_OPTS(signal, .event = probe->opts, .signo = signo,
					     .handler = on_signal, .data = probe),
				 &probe->ref);
}

static bool is_blocked(int signo)
{
	sigset_t set;

	pthread_sigmask(SIG_BLOCK, NULL, &set);
	return sigismember(&set, signo);
}

static void destroy_other(struct probe *probe)
{
	emstar_event_destroy(((struct probe *)probe->data)->ref);
}

TEST_F(loop, a_signal_reaches_its_own_events_and_wakes_the_loop)
{
	pid_t pid;

	ASSERT_EQ(0, add_signal(self->loop, &self->a, SIGUSR1));
	ASSERT_EQ(0, add_signal(self->loop, &self->b, SIGUSR2));
	ASSERT_TRUE(sleeps(self->loop));
	pid = fork();
	if (!pid)
		_exit(kill(getppid(), SIGUSR1));
	ASSERT_TRUE(run_until(self->loop, &self->a, 1));
	ASSERT_EQ(pid, waitpid(pid, NULL, 0));
	ASSERT_EQ(SIGUSR1, self->a.revents);
	ASSERT_TRUE(sleeps(self->loop));
	ASSERT_STREQ("a", trace);
}

TEST_F(loop, every_event_gets_every_queued_signal_in_order_of_priority)
{
	self->b.opts.priority = EMSTAR_PRIORITY_HIGH;
	ASSERT_EQ(0, add_signal(self->loop, &self->a, SIGRTMIN));
	ASSERT_EQ(0, add_signal(self->loop, &self->b, SIGRTMIN));
	for (int value = '1'; value <= '3'; value++)
		ASSERT_EQ(0, sigqueue(getpid(), SIGRTMIN, (union sigval){ .sival_int = value }));
	ASSERT_TRUE(run_until(self->loop, &self->a, 3));
	ASSERT_STREQ("1b1a2b2a3b3a", trace);
}

TEST_F(loop, a_paused_event_holds_up_no_other_and_misses_no_real_time_signal)
{
	ASSERT_EQ(0, add_signal(self->loop, &self->a, SIGRTMIN));
	ASSERT_EQ(0, add_signal(self->loop, &self->b, SIGRTMIN));
	ASSERT_EQ(0, emstar_event_pause(self->a.ref));
	for (int value = '1'; value <= '2'; value++)
		ASSERT_EQ(0, sigqueue(getpid(), SIGRTMIN, (union sigval){ .sival_int = value }));
	ASSERT_TRUE(run_until(self->loop, &self->b, 2));
	ASSERT_EQ(0, emstar_event_resume(self->a.ref));
	while (emstar_loop_run_once(self->loop, 0) > 0)
		;
	ASSERT_STREQ("1b2b1a2a", trace);
	ASSERT_TRUE(sleeps(self->loop));
}

struct tally {
	int calls, lost;
};

/* The values count from 0, so each tells how many came before it. */
static int on_numbered(struct emstar_event *event, const struct signalfd_siginfo *info, void *data)
{
	struct tally *tally = data;

	tally->lost += (int)info->ssi_overrun;
	if (info->ssi_int != tally->calls++ + tally->lost)
		abort();
	return EMSTAR_RENEW;
}

TEST_F(loop, a_paused_event_counts_the_signals_that_it_cannot_keep)
{
	struct tally tally = {};

	ASSERT_EQ(0, emstar_signal_add(self->loop,
				       EMSTAR_OPTS(signal, .signo = SIGRTMIN,
						   .handler = on_numbered, .data = &tally),
				       &self->a.ref));
	ASSERT_EQ(0, add_signal(self->loop, &self->b, SIGRTMIN));
	ASSERT_EQ(0, add_signal(self->loop, &self->c, SIGRTMIN));
	ASSERT_EQ(0, emstar_event_pause(self->a.ref));
	/* This one ends with its signals unread. */
	ASSERT_EQ(0, emstar_event_pause(self->c.ref));
	for (int value = 0; value < 1100; value++) {
		ASSERT_EQ(0, sigqueue(getpid(), SIGRTMIN, (union sigval){ .sival_int = value }));
		ASSERT_TRUE(run_until(self->loop, &self->b, value + 1));
	}
	ASSERT_EQ(0, emstar_event_resume(self->a.ref));
	while (emstar_loop_run_once(self->loop, 0) > 0)
		;
	EXPECT_EQ(1024, tally.calls);
	EXPECT_EQ(1100 - 1024, tally.lost);
}

TEST_F(loop, ordinary_signals_coalesce_for_a_paused_event)
{
	ASSERT_EQ(0, add_signal(self->loop, &self->a, SIGUSR1));
	ASSERT_EQ(0, add_signal(self->loop, &self->b, SIGUSR1));
	ASSERT_EQ(0, emstar_event_pause(self->a.ref));
	for (int count = 1; count <= 2; count++) {
		ASSERT_EQ(0,
			  sigqueue(getpid(), SIGUSR1, (union sigval){ .sival_int = '0' + count }));
		ASSERT_TRUE(run_until(self->loop, &self->b, count));
	}
	ASSERT_EQ(0, emstar_event_resume(self->a.ref));
	ASSERT_TRUE(run_until(self->loop, &self->a, 1));
	ASSERT_TRUE(sleeps(self->loop));
	ASSERT_STREQ("1b2b2a", trace);
}

TEST_F(loop, a_handler_ends_itself_and_another_event_of_its_signal)
{
	self->a.action = destroy_other;
	self->a.data = &self->b;
	self->a.limit = 1;
	ASSERT_EQ(0, add_signal(self->loop, &self->a, SIGUSR1));
	ASSERT_EQ(0, add_signal(self->loop, &self->b, SIGUSR1));
	raise(SIGUSR1);
	ASSERT_TRUE(run_until(self->loop, &self->a, 1));
	ASSERT_TRUE(sleeps(self->loop));
	ASSERT_STREQ("a", trace);
	ASSERT_FALSE(is_blocked(SIGUSR1));
}

TEST_F(loop, the_last_event_unblocks_its_signal_and_discards_what_is_pending)
{
	ASSERT_EQ(0, add_signal(self->loop, &self->a, SIGUSR1));
	ASSERT_EQ(0, add_signal(self->loop, &self->b, SIGUSR1));
	raise(SIGUSR1);
	emstar_event_destroy(self->a.ref);
	ASSERT_TRUE(is_blocked(SIGUSR1));
	ASSERT_TRUE(run_until(self->loop, &self->b, 1));
	raise(SIGUSR1);
	emstar_event_destroy(self->b.ref);
	ASSERT_FALSE(is_blocked(SIGUSR1));
}

TEST_F(loop, a_signal_that_was_blocked_stays_blocked_and_pending)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGUSR1);
	pthread_sigmask(SIG_BLOCK, &set, NULL);
	ASSERT_EQ(0, add_signal(self->loop, &self->a, SIGUSR1));
	raise(SIGUSR1);
	emstar_event_destroy(self->a.ref);
	ASSERT_TRUE(is_blocked(SIGUSR1));
	ASSERT_EQ(0, add_signal(self->loop, &self->b, SIGUSR1));
	ASSERT_TRUE(run_until(self->loop, &self->b, 1));
}

TEST_F(loop, a_signal_belongs_to_one_loop_at_a_time)
{
	struct emstar_loop *other;

	ASSERT_EQ(0, emstar_loop_new(NULL, &other));
	ASSERT_EQ(0, add_signal(other, &self->a, SIGUSR1));
	ASSERT_EQ(-EEXIST, add_signal(self->loop, &self->b, SIGUSR1));
	ASSERT_TRUE(is_blocked(SIGUSR1));
	emstar_loop_free(other);
	ASSERT_EQ(0, add_signal(self->loop, &self->b, SIGUSR1));
}

TEST_F(loop, signals_that_cannot_be_had_are_refused)
{
	static const int bad[] = { -1, 0, SIGKILL, SIGSTOP, 32, NSIG };
	struct rlimit limit;

	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		ASSERT_EQ(-EINVAL, add_signal(self->loop, &self->a, bad[i]));
	getrlimit(RLIMIT_NOFILE, &limit);
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 0, limit.rlim_max });
	EXPECT_EQ(-EMFILE, add_signal(self->loop, &self->a, SIGUSR1));
	setrlimit(RLIMIT_NOFILE, &limit);
	ASSERT_FALSE(is_blocked(SIGUSR1));
	ASSERT_EQ(0, add_signal(self->loop, &self->a, SIGUSR1));
}

static bool child_starts_afresh(struct emstar_loop *inherited, struct probe *probe)
{
	struct emstar_loop *own;

	if (is_blocked(SIGUSR1) || emstar_loop_new(NULL, &own) || add_signal(own, probe, SIGUSR1))
		return false;
	emstar_loop_free(inherited);
	raise(SIGUSR1);
	return run_until(own, probe, 1);
}

TEST_F(loop, a_forked_child_has_its_signals_back)
{
	int status;
	pid_t pid;

	ASSERT_EQ(0, add_signal(self->loop, &self->a, SIGUSR1));
	raise(SIGUSR1);
	pid = fork();
	if (!pid)
		_exit(!child_starts_afresh(self->loop, &self->b));
	ASSERT_EQ(pid, waitpid(pid, &status, 0));
	ASSERT_EQ(0, status);
	ASSERT_TRUE(run_until(self->loop, &self->a, 1));
}

TEST_HARNESS_MAIN
