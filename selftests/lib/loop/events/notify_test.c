// SPDX-License-Identifier: MIT
#include <signal.h>
#include <sys/time.h>

#include "lib/loop/fixture.h"

static void raise_twice(struct probe *probe)
{
	emstar_notify_raise(probe->data);
	emstar_notify_raise(probe->data);
}

TEST_F(loop, raises_from_handlers_make_one_call_after_the_round)
{
	self->c.opts.priority = EMSTAR_PRIORITY_HIGHEST;
	ASSERT_EQ(0, add_notify(self->loop, &self->c));
	self->a.action = self->b.action = raise_twice;
	self->a.data = self->b.data = self->c.ref;
	ASSERT_EQ(0, add_timer(self->loop, &self->a, 0));
	ASSERT_EQ(0, add_timer(self->loop, &self->b, 0));
	ASSERT_EQ(3, emstar_loop_run_once(self->loop, PATIENCE));
	ASSERT_STREQ("abc", trace);
	ASSERT_FALSE(readable(self->loop->wake_fd, 0));
}

TEST_F(loop, notifications_run_in_the_order_raised_unless_destroyed)
{
	ASSERT_EQ(0, add_notify(self->loop, &self->a));
	ASSERT_EQ(0, add_notify(self->loop, &self->b));
	ASSERT_EQ(0, add_notify(self->loop, &self->c));
	ASSERT_EQ(0, emstar_notify_raise(self->c.ref));
	ASSERT_EQ(0, emstar_notify_raise(self->b.ref));
	ASSERT_EQ(0, emstar_notify_raise(self->a.ref));
	emstar_event_destroy(self->b.ref);
	ASSERT_EQ(2, emstar_loop_run_once(self->loop, PATIENCE));
	ASSERT_STREQ("ca", trace);
	ASSERT_TRUE(sleeps(self->loop));
}

TEST_F(loop, a_notification_that_raises_itself_starves_nothing)
{
	ASSERT_EQ(0, add_notify(self->loop, &self->a));
	self->a.action = raise_twice;
	self->a.data = self->a.ref;
	ASSERT_EQ(0, add_fd(self->loop, &self->b, self->pair[0], POLLOUT));
	ASSERT_EQ(0, emstar_notify_raise(self->a.ref));
	ASSERT_TRUE(run_until(self->loop, &self->b, 2));
	ASSERT_STREQ("baabaa", trace);
}

#define EXCHANGES 500

struct raiser {
	struct probe probe;
	pthread_t thread;
	int sent, seen; /* not atomic: the notification orders them */
};

static void answer(struct probe *probe)
{
	struct raiser *raiser = probe->data;

	raiser->seen += raiser->sent;
	eventfd_write(probe->fd, 1);
}

static void *raise_and_wait(void *data)
{
	struct raiser *raiser = data;
	eventfd_t count;

	for (int i = 1; i <= EXCHANGES; i++) {
		raiser->sent = i;
		emstar_notify_raise(raiser->probe.ref);
		eventfd_read(raiser->probe.fd, &count);
	}
	return NULL;
}

TEST_F(loop, no_raise_from_a_thread_is_lost)
{
	static struct raiser raisers[3];

	for (struct raiser *each = raisers; each < raisers + 3; each++) {
		each->probe = (struct probe){ .action = answer, .data = each, .fd = eventfd(0, 0) };
		ASSERT_EQ(0, add_notify(self->loop, &each->probe));
		ASSERT_EQ(0, pthread_create(&each->thread, NULL, raise_and_wait, each));
	}
	for (struct raiser *each = raisers; each < raisers + 3; each++) {
		ASSERT_TRUE(run_until(self->loop, &each->probe, EXCHANGES));
		ASSERT_EQ(0, pthread_join(each->thread, NULL));
		ASSERT_EQ(EXCHANGES * (EXCHANGES + 1) / 2, each->seen);
	}
}

static struct emstar_event *for_signal;

static void on_signal(int number)
{
	emstar_notify_raise(for_signal); /* NOLINT(bugprone-signal-handler) */
}

/* ThreadSanitizer holds a signal back until io_uring_enter(), which it does not know, returns. */
static int serve_signal(struct emstar_loop *loop)
{
#ifdef __SANITIZE_THREAD__
	for (int i = 0; i < 1000; i++)
		if (emstar_loop_run_once(loop, EMSTAR_MS(10)))
			return 1;
#endif
	return emstar_loop_run_once(loop, PATIENCE);
}

TEST_F(loop, a_signal_handler_can_raise)
{
	ASSERT_EQ(0, add_notify(self->loop, &self->a));
	for_signal = self->a.ref;
	ASSERT_EQ(0, sigaction(SIGALRM, &(struct sigaction){ .sa_handler = on_signal }, NULL));
	for (int i = 1; i <= 20; i++) {
		ASSERT_EQ(0,
			  setitimer(ITIMER_REAL,
				    &(struct itimerval){ .it_value.tv_usec = 5L * i * i }, NULL));
		ASSERT_EQ(1, serve_signal(self->loop));
	}
}

static void *quit_loop(void *loop)
{
	emstar_loop_quit(loop, 3);
	return NULL;
}

TEST_F(loop, a_loop_may_be_freed_as_soon_as_a_thread_has_made_it_quit)
{
	for (int i = 0; i < 30; i++) {
		struct emstar_loop *loop;
		pthread_t thread;

		ASSERT_EQ(0,
			  emstar_loop_new(EMSTAR_OPTS(loop, .backend = variant->backend), &loop));
		ASSERT_EQ(0, pthread_create(&thread, NULL, quit_loop, loop));
		ASSERT_EQ(3, emstar_loop_run(loop));
		emstar_loop_free(loop);
		ASSERT_EQ(0, pthread_join(thread, NULL));
	}
}

TEST_HARNESS_MAIN
