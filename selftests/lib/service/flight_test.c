// SPDX-License-Identifier: MIT
/* Many calls in flight, with every way of ending mixed. */
#include "fixture.h"

#define CALLS 1000
#define UNANSWERED 100

struct job {
	struct emstar_label me, you;
	int number;
	bool hasty, cancelled, abandoned;
	int finals;
};

static struct job jobs[CALLS];
static struct emstar_labels *table;
static int finals, outcomes[256];

static uint32_t random_below(uint32_t bound)
{
	static uint32_t state = 1;

	state = state * 1664525 + 1013904223;
	return (state >> 8) % bound;
}

/* Holds all until the last has come, answers most in a random order, and dies with the rest. */
static void serve_at_random(void *unused)
{
	struct emstar_server *server =
		rig_create(EMSTAR_OPTS(server, .name = "r", .kind = EMSTAR_REQUEST));
	static struct emstar_label labels[CALLS];
	const struct emstar_msg *msg;
	static int numbers[CALLS];
	int held = 0;

	rig_pause();
	while (!held || numbers[held - 1] != CALLS - 1) {
		if (emstar_server_wait(server, &msg))
			continue;
		labels[held] = msg->label;
		numbers[held++] = *(const int *)msg->data;
	}
	rig_pause();
	while (held > UNANSWERED) {
		uint32_t i = random_below(held--);

		emstar_server_progress(server, labels[i], &numbers[i], sizeof(int));
		emstar_server_queue_reply(server, labels[i], 0, &numbers[i], sizeof(int));
		labels[i] = labels[held];
		numbers[i] = numbers[held];
	}
	emstar_server_flush(server);
	raise(SIGKILL);
}

static bool is_possible(const struct job *job, int error)
{
	if (job->cancelled)
		return error == -ECANCELED;
	if (job->hasty)
		return error == -ETIME || error == -ETIMEDOUT;
	return !error || error == -ECONNRESET;
}

static void on_result(struct emstar_label me, struct emstar_label you,
		      const struct emstar_result *result, void *data)
{
	struct job *job = data;

	RIG_CHECK(!job->finals && you.value == job->you.value);
	RIG_CHECK(emstar_labels_get(table, me) == (job->abandoned ? NULL : job));
	RIG_CHECK(result->error || *(const int *)result->data == job->number);
	if (result->flags & EMSTAR_RESULT_PROGRESS)
		return;
	RIG_CHECK(is_possible(job, result->error));
	emstar_labels_retire(table, me);
	outcomes[-result->error]++;
	job->finals++;
	finals++;
}

static void cancel_some(struct emstar_event *caller)
{
	for (int i = 0; i < 50; i++) {
		struct job *job = &jobs[random_below(CALLS - 1)];

		job->cancelled |= !emstar_call_cancel(caller, job->you);
	}
}

static bool hasty_are_done(void)
{
	for (int i = 0; i < CALLS; i++)
		if (jobs[i].hasty && !jobs[i].finals)
			return false;
	return true;
}

TEST_F(events, a_thousand_calls_each_end_once_and_rightly)
{
	pid_t server = rig_fork(serve_at_random, NULL);

	rig_await(server);
	rig_resume(server);
	ASSERT_EQ(0, emstar_labels_new(&table));
	ASSERT_EQ(0, add_caller(self->loop, &self->a, "r"));
	for (struct job *job = jobs; job < jobs + CALLS; job++) {
		job->number = (int)(job - jobs);
		job->hasty = job->number < CALLS - 1 && !random_below(10);
		ASSERT_EQ(0, emstar_labels_add(table, job, &job->me));
		ASSERT_EQ(0,
			  emstar_call_send(self->a.ref, &job->number, sizeof(int),
					   job->hasty ? 1 + random_below(EMSTAR_MS(100)) : PATIENCE,
					   (struct emstar_cont){ on_result, job->me, job },
					   &job->you));
		ASSERT_EQ(EMSTAR_CALL_WAITING, emstar_call_get_stage(self->a.ref, job->you));
		if (!random_below(10))
			job->abandoned = emstar_labels_retire(table, job->me);
	}
	cancel_some(self->a.ref);
	emstar_loop_run_once(self->loop, 0);
	ASSERT_EQ(EMSTAR_CALL_SENT, emstar_call_get_stage(self->a.ref, jobs[CALLS - 1].you));
	rig_await(server);
	ASSERT_TRUE(RUN_UNTIL(self->loop, hasty_are_done()));
	rig_resume(server);
	cancel_some(self->a.ref);

	ASSERT_TRUE(RUN_UNTIL(self->loop, finals == CALLS));
	ASSERT_HEARS(self->a, "UL");
	ASSERT_TRUE(outcomes[0] && outcomes[ECANCELED] && outcomes[ECONNRESET]);
	ASSERT_EQ(0, emstar_labels_count(table));
	emstar_labels_free(table);
	rig_join(server);
}

TEST_HARNESS_MAIN
