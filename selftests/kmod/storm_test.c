// SPDX-License-Identifier: MIT
/* Increments under a storm of handled signals are each counted once. */
#include <sched.h>
#include <stdlib.h>
#include <sys/time.h>

#include "flight.h"
#include "kselftest_harness.h"
#include "rounds.h"

#define INCREMENTS rounds(10000)

FIXTURE(storm)
{
	struct remote server;
	int fd;
};

FIXTURE_VARIANT(storm)
{
	int flags;
};

FIXTURE_VARIANT_ADD(storm, with_restart){ SA_RESTART };
FIXTURE_VARIANT_ADD(storm, without_restart){ 0 };

static volatile sig_atomic_t handled;

static void handle(int signal)
{
	handled++;
}

FIXTURE_SETUP(storm)
{
	enter_sandbox();
	stay_on_one_cpu();
	remote_start(&self->server, EMSTAR_KIND_REQUEST, 0);
	self->fd = must(open("dev", O_RDWR));
}

FIXTURE_TEARDOWN(storm)
{
}

static void disturb(pid_t client)
{
	must(kill(client, SIGUSR1));
	sched_yield();
}

/* Counts requests until the last. A timer alone might never hit both sides of a delivery. */
static long do_count(struct step *step)
{
	unsigned int seed = 1;
	struct message message;
	int count = 0, number;

	for (;; count++) {
		int dice = rand_r(&seed) % 16;

		if (dice == 0) {
			must(poll(&(struct pollfd){ step->fd, POLLIN }, 1, -1));
			disturb(step->arg);
		}
		must(receive(step->fd, 0, &message));
		if (dice == 1)
			disturb(step->arg);

		memcpy(&number, message.text, sizeof(number));
		must(reply(step->fd, message.head.label, number == count ? 0 : EILSEQ, ""));
		if (number == INCREMENTS)
			return count;
	}
}

struct tally {
	int interrupted_writes, withdrawn_calls, resumed_calls;
};

static int write_number(int fd, int number, struct tally *tally)
{
	int result;

	while ((result = sys(write(fd, &number, sizeof(number)))) == -EINTR)
		tally->interrupted_writes++;
	return result == sizeof(number) ? 0 : result;
}

static int call_number(int fd, int number, struct tally *tally)
{
	struct emstar_ioc_call call = { .request = (uintptr_t)&number,
					.request_len = sizeof(number) };
	int result;

	while ((result = sys(ioctl(fd, EMSTAR_IOC_CALL, &call))) == -EINTR) {
		tally->withdrawn_calls += !call.label;
		tally->resumed_calls += !!call.label;
	}
	return result;
}

TEST_F_TIMEOUT(storm, ten_thousand_increments_count_ten_thousand, 200)
{
	struct sigaction action = { .sa_handler = handle, .sa_flags = variant->flags };
	struct itimerval often = { { .tv_usec = 5000 }, { .tv_usec = 5000 } };
	struct tally tally = {};

	must(sigaction(SIGUSR1, &action, NULL));
	must(sigaction(SIGALRM, &action, NULL));
	peer_begin(&self->server.peer, do_count, self->server.fd, getpid());
	must(setitimer(ITIMER_REAL, &often, NULL));
	for (int i = 0; i <= INCREMENTS; i++)
		ASSERT_EQ(0, (i % 2 ? write_number : call_number)(self->fd, i, &tally));
	must(setitimer(ITIMER_REAL, &(struct itimerval){}, NULL));

	EXPECT_EQ(INCREMENTS, peer_finish(&self->server.peer));
	EXPECT_LT(INCREMENTS / 20, handled);
	EXPECT_LT(0, tally.withdrawn_calls);
	EXPECT_LT(0, tally.resumed_calls);
	EXPECT_EQ(!variant->flags, !!tally.interrupted_writes);
}

TEST_HARNESS_MAIN
