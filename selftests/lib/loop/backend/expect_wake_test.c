// SPDX-License-Identifier: MIT
/* Fds whose handlers call emstar_poller_expect_wake(). Each write to an eventfd is a wake-up. */
#include <sys/syscall.h>

#include "lib/loop/fixture.h"

static int polls;

int poll(struct pollfd *fds, nfds_t nfds, int timeout)
{
	struct timespec time = { timeout / 1000, timeout % 1000 * 1000000L };

	polls++;
	return (int)syscall(SYS_ppoll, fds, nfds, timeout < 0 ? NULL : &time, NULL, 0);
}

static void drain_and_promise(struct probe *probe)
{
	eventfd_t count;

	if (eventfd_read(probe->fd, &count))
		abort();
	emstar_poller_expect_wake(&probe->ref->loop->poller, probe->fd);
}

/* Returns an eventfd whose handler has made the promise twice. */
static int start(struct emstar_loop *loop, struct probe *probe)
{
	int fd = eventfd(0, EFD_NONBLOCK);

	probe->action = drain_and_promise;
	if (add_fd(loop, probe, fd, POLLIN))
		abort();
	for (int calls = 1; calls <= 2; calls++)
		if (eventfd_write(fd, 1) || !run_until(loop, probe, calls))
			abort();
	return fd;
}

TEST_F(loop, a_wake_up_needs_no_call_of_poll)
{
	int fd = start(self->loop, &self->a);

	polls = 0;
	for (int i = 0; i < 10; i++) {
		ASSERT_EQ(0, eventfd_write(fd, 1));
		ASSERT_EQ(1, emstar_loop_run_once(self->loop, 0));
		ASSERT_EQ(POLLIN, self->a.revents);
	}
	ASSERT_EQ(0, polls);
	ASSERT_TRUE(sleeps(self->loop));
}

TEST_F(loop, without_a_new_promise_the_fd_is_level_triggered_again)
{
	int fd = start(self->loop, &self->a);

	self->a.action = NULL;
	ASSERT_EQ(0, eventfd_write(fd, 1));
	for (int i = 0; i < 3; i++)
		ASSERT_EQ(1, emstar_loop_run_once(self->loop, 0));
	self->a.action = drain_and_promise;
	ASSERT_EQ(1, emstar_loop_run_once(self->loop, 0));
	ASSERT_TRUE(sleeps(self->loop));
}

TEST_F(loop, a_wake_up_during_a_pause_is_not_lost)
{
	int fd = start(self->loop, &self->a);

	ASSERT_EQ(0, emstar_event_pause(self->a.ref));
	ASSERT_EQ(0, eventfd_write(fd, 1));
	ASSERT_TRUE(sleeps(self->loop));
	ASSERT_EQ(0, emstar_event_resume(self->a.ref));
	ASSERT_EQ(1, emstar_loop_run_once(self->loop, 0));
}

TEST_F(loop, a_reused_number_does_not_inherit_the_promise)
{
	int fd = start(self->loop, &self->a);
	char byte;

	emstar_event_destroy(self->a.ref);
	ASSERT_EQ(fd, dup2(self->pair[0], fd));
	ASSERT_EQ(0, add_fd(self->loop, &self->b, fd, POLLIN));
	ASSERT_EQ(0, emstar_loop_run_once(self->loop, 0));
	ASSERT_EQ(1, write(self->pair[1], "x", 1));
	ASSERT_EQ(1, read(fd, &byte, 1));
	ASSERT_TRUE(sleeps(self->loop));
}

static void *run_a_round(void *loop)
{
	return emstar_loop_run_once(loop, PATIENCE) == 1 ? loop : NULL;
}

TEST_F(loop, a_wake_up_follows_the_loop_to_another_thread)
{
	int fd = start(self->loop, &self->a);
	pthread_t thread;
	void *served;

	ASSERT_EQ(0, eventfd_write(fd, 1));
	ASSERT_EQ(0, pthread_create(&thread, NULL, run_a_round, self->loop));
	ASSERT_EQ(0, pthread_join(thread, &served));
	ASSERT_NE(NULL, served);
	ASSERT_EQ(3, self->a.calls);
}

TEST_HARNESS_MAIN
