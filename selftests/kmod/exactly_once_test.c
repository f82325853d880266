// SPDX-License-Identifier: MIT
/* A thousand requests meet answers, cancellations, deadlines and a kill, in a seeded order. */
#include <sched.h>

#include "flight.h"
#include "kselftest_harness.h"

#define REQUESTS 1000
/* The server receives no more than this, and is killed when so many have completed. */
#define RECEIVED 700
#define KILLED_AT 500

/* What is known of each request, whose number is its cookie and its text */
static struct fate {
	/* By the server, which may die between a step and its record */
	bool received, answering, answer_taken;
	/* By the client */
	bool cancelled, completed;
	unsigned int outcome;
} * fates;

static struct emstar_ioc_submission entries[REQUESTS];

static unsigned int error_for(int number)
{
	return number % 3 ? 0 : 1 + number % EMSTAR_ERRNO_MAX;
}

static bool is_ignored(int number)
{
	return number % 10 == 0;
}

static void answer(int server, const struct message *request, unsigned int *seed)
{
	int number = strtol(request->text, NULL, 10), result;
	uint64_t label = request->head.label;

	must(reply(server, label + 1 + rand_r(seed), 0, "made up") == -ESTALE ? 0 : -1);
	fates[number].answering = true;
	result = reply(server, label, error_for(number), request->text);
	must(result == -ESTALE ? 0 : result);
	fates[number].answer_taken = !result;
	must(reply(server, label, 0, "repeated") == -ESTALE ? 0 : -1);
}

static long __attribute__((noreturn)) do_serve_at_random(struct step *step)
{
	static struct message held[RECEIVED];
	unsigned int seed = step->arg;
	int nr_held = 0, nr_received = 0;

	for (;;) {
		if (nr_received < RECEIVED && rand_r(&seed) % 4 &&
		    receive(step->fd, EMSTAR_IOC_NOWAIT, &held[nr_held]) == 1) {
			int number = strtol(held[nr_held].text, NULL, 10);

			must(fates[number].received ? -1 : 0);
			fates[number].received = true;
			nr_received++;
			nr_held += !is_ignored(number);
		} else if (nr_held) {
			int pick = rand_r(&seed) % nr_held;

			answer(step->fd, &held[pick], &seed);
			held[pick] = held[--nr_held];
		} else {
			sched_yield();
		}
	}
}

FIXTURE(chance)
{
	struct remote server;
	int fd;
	bool killed;
	int completed, answered, cancelled, expired, lost;
};

FIXTURE_VARIANT(chance)
{
	unsigned int seed;
};

FIXTURE_VARIANT_ADD(chance, seed_1){ 1 };
FIXTURE_VARIANT_ADD(chance, seed_2){ 2 };
FIXTURE_VARIANT_ADD(chance, seed_3){ 3 };

FIXTURE_SETUP(chance)
{
	enter_sandbox();
	fates = flight_share(REQUESTS * sizeof(*fates));
	remote_start(&self->server, EMSTAR_KIND_REQUEST, 0);
	self->fd = must(open("dev", O_RDWR));
}

FIXTURE_TEARDOWN(chance)
{
}

static int submit_all(int fd, unsigned int *seed)
{
	static char texts[REQUESTS][8];

	for (int i = 0; i < REQUESTS; i++) {
		entries[i].data = (uintptr_t)texts[i];
		entries[i].len = snprintf(texts[i], sizeof(texts[i]), "%d", i);
		entries[i].cookie = i;
		entries[i].deadline = rand_r(seed) % 8 ? 0 : now() + MS(rand_r(seed) % 200);
	}
	return flight_submit(fd, entries, REQUESTS, 0);
}

static void judge(struct __test_metadata *_metadata, FIXTURE_DATA(chance) * self,
		  const struct completion *done)
{
	bool delivered = done->head.outcome & EMSTAR_OUTCOME_DELIVERED;
	uint64_t number = done->head.cookie;
	struct fate *fate;

	ASSERT_GT(REQUESTS, number);
	fate = &fates[number];
	ASSERT_EQ(entries[number].label, done->head.label);
	ASSERT_FALSE(fate->completed);
	fate->completed = true;
	self->completed++;

	if (fate->cancelled) {
		ASSERT_EQ(ECANCELED, done->head.error);
		self->cancelled++;
	} else if (done->head.outcome == ANSWERED) {
		ASSERT_EQ(error_for(number), done->head.error);
		ASSERT_STREQ((char *)(uintptr_t)entries[number].data, done->text);
		self->answered++;
	} else if (done->head.error == (delivered ? ETIMEDOUT : ETIME)) {
		ASSERT_NE(0, entries[number].deadline);
		ASSERT_LE(entries[number].deadline, now());
		self->expired++;
	} else {
		ASSERT_EQ(delivered ? ECONNRESET : ENODEV, done->head.error);
		ASSERT_TRUE(self->killed);
		self->lost++;
	}
	fate->outcome = done->head.outcome;
}

TEST_F(chance, each_request_completes_once_and_rightly)
{
	unsigned int seed = variant->seed;
	struct completion done;
	int unrecorded = 0;

	ASSERT_EQ(REQUESTS, submit_all(self->fd, &seed));
	peer_begin(&self->server.peer, do_serve_at_random, self->server.fd, rand_r(&seed));
	while (self->completed < REQUESTS) {
		int victim = rand_r(&seed) % (4 * REQUESTS);

		if (victim < REQUESTS && !flight_cancel(self->fd, entries[victim].label))
			fates[victim].cancelled = true;
		if (!self->killed && self->completed >= KILLED_AT && self->expired) {
			must(kill(self->server.peer.pid, SIGKILL));
			self->killed = true;
		}
		done = flight_await(self->fd);
		judge(_metadata, self, &done);
	}
	EXPECT_EQ(-ENODEV, flight_collect(self->fd, &done, sizeof(done), 0, 0));

	for (struct fate *fate = fates; fate < fates + REQUESTS; fate++) {
		bool delivered = fate->outcome, answered = fate->outcome == ANSWERED;

		ASSERT_LE(fate->received, delivered);
		ASSERT_LE(fate->answer_taken, answered);
		ASSERT_LE(answered, fate->answering);
		unrecorded += (delivered != fate->received) + (answered != fate->answer_taken);
	}
	EXPECT_GE(1, unrecorded);
	EXPECT_TRUE(self->answered && self->cancelled && self->expired && self->lost);
}

TEST_HARNESS_MAIN
