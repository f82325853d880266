// SPDX-License-Identifier: MIT
/* A flow's waits for fds, conditions and calls. */
#include <sched.h>

#include <emstar/job.h>

#include "flow_fixture.h"

static int reader(struct emstar_event *flow, void *data)
{
	struct scene *s = data;
	char byte;

	EMSTAR_FLOW_BEGIN(flow);
	EMSTAR_FLOW_WAIT_FD(flow, -1, POLLIN, EMSTAR_FOREVER);
	note_status(s, flow);
	EMSTAR_FLOW_WAIT_FD(flow, s->pair[0], POLLOUT, 0);
	note_status(s, flow);
	for (;;) {
		EMSTAR_FLOW_WAIT_FD(flow, s->pair[0], POLLIN, EMSTAR_MS(10));
		note_status(s, flow);
		if (read(s->pair[0], &byte, 1) == 1)
			note(s, "%c", byte);
	}
}

TEST_F(flow, an_fd_wait_ends_with_its_events_an_error_or_the_timeout)
{
	ASSERT_EQ(0, start(&self->s, reader));
	run_to(&self->s, 15);
	ASSERT_EQ(1, write(self->s.pair[1], "x", 1));
	run_to(&self->s, 26);
	ASSERT_NOTES("EBADF@0 4@0 ETIMEDOUT@10 1@15 x ETIMEDOUT@25");

	emstar_event_destroy(self->s.flow);
	ASSERT_EQ(1, write(self->s.pair[1], "y", 1));
	ASSERT_EQ(0, emstar_loop_run_once(self->s.loop, EMSTAR_SEC(1)));
}

TEST_F(flow, a_paused_flow_keeps_what_ended_its_wait)
{
	ASSERT_EQ(0, start(&self->s, reader));
	run_to(&self->s, 1);
	ASSERT_EQ(0, emstar_event_pause(self->s.flow));
	ASSERT_EQ(0, emstar_event_set_priority(self->s.flow, EMSTAR_PRIORITY_HIGH));
	ASSERT_EQ(1, write(self->s.pair[1], "x", 1));
	run_to(&self->s, 50);
	ASSERT_EQ(0, emstar_event_resume(self->s.flow));
	run_to(&self->s, 51);
	ASSERT_NOTES("EBADF@0 4@0 1@50 x");
}

static bool reached(struct scene *s, int value)
{
	s->i++;
	return s->value >= value;
}

static int waiter(struct emstar_event *flow, void *data)
{
	struct scene *s = data;

	EMSTAR_FLOW_BEGIN(flow);
	EMSTAR_FLOW_WAIT_UNTIL(flow, s->condition, reached(s, 2), EMSTAR_MS(100));
	note_status(s, flow);
	return 0;
}

TEST_F(flow, a_condition_is_tested_only_when_it_is_signalled)
{
	ASSERT_EQ(0, start(&self->s, waiter));
	ASSERT_EQ(0, start_other(&self->s, waiter));
	for (int step = 1; step <= 2; step++) {
		run_to(&self->s, 10 * step);
		ASSERT_EQ(2 * step, self->s.i);
		self->s.value++;
		ASSERT_EQ(0, emstar_condition_signal(self->s.condition));
		ASSERT_EQ(0, emstar_condition_signal(self->s.condition));
	}
	run_to(&self->s, 30);
	ASSERT_EQ(0, start(&self->s, waiter));
	run_to(&self->s, 30);
	ASSERT_NOTES("0@20 0@20 0@30");
}

TEST_F(flow, signals_do_not_put_off_the_timeout)
{
	ASSERT_EQ(0, start(&self->s, waiter));
	run_to(&self->s, 60);
	ASSERT_EQ(0, emstar_condition_signal(self->s.condition));
	run_to(&self->s, 500);
	ASSERT_NOTES("ETIMEDOUT@100");
}

TEST_F(flow, a_condition_or_its_waiter_may_end_first)
{
	ASSERT_EQ(0, start(&self->s, waiter));
	ASSERT_EQ(0, start_other(&self->s, waiter));
	run_to(&self->s, 5);
	emstar_event_destroy(self->s.flow);
	emstar_event_destroy(self->s.condition);
	run_to(&self->s, 500);
	ASSERT_NOTES("ENOENT@5");
}

static void on_progress(struct emstar_event *flow, const struct emstar_result *report, void *s)
{
	note(s, "(%.*s)", (int)report->len, (const char *)report->data);
}

static void answer(struct emstar_cont cont, uint32_t flags, int error, const char *text)
{
	char value[16];

	/* Not terminated, and gone when this returns. */
	memset(value, '!', sizeof(value));
	for (size_t i = 0; text[i]; i++)
		value[i] = text[i];
	emstar_cont_call(cont, EMSTAR_LABEL_NIL,
			 &(struct emstar_result){ error, flags, value, strlen(text) });
}

static void note_result(struct scene *s, struct emstar_event *flow)
{
	const struct emstar_result *result = emstar_flow_get_result(flow);

	note_status(s, flow);
	if (result)
		note(s, "'%s'", (const char *)result->data);
}

static int take(struct scene *s, struct emstar_cont cont)
{
	s->calls[s->i] = cont;
	return 0;
}

static int asker(struct emstar_event *flow, void *data)
{
	struct scene *s = data;

	EMSTAR_FLOW_BEGIN(flow);
	for (s->i = 0; s->i < 2; s->i++) {
		EMSTAR_FLOW_CALL(flow, take(s, emstar_flow_cont(flow, on_progress)), EMSTAR_MS(10));
		note_result(s, flow);
	}
	return 0;
}

TEST_F(flow, a_call_gives_reports_and_a_copy_of_its_result)
{
	ASSERT_EQ(0, start(&self->s, asker));
	run_to(&self->s, 1);
	answer(self->s.calls[0], EMSTAR_RESULT_PROGRESS, 0, "a");
	answer(self->s.calls[0], EMSTAR_RESULT_PROGRESS, 0, "b");
	answer(self->s.calls[0], 0, 0, "done");
	ASSERT_NOTES("(a) (b)");
	run_to(&self->s, 2);
	answer(self->s.calls[1], 0, -EIO, "");
	run_to(&self->s, 100);
	ASSERT_NOTES("(a) (b) 0@1 'done' EIO@2 ''");
}

TEST_F(flow, a_late_result_is_not_taken_for_that_of_the_next_call)
{
	ASSERT_EQ(0, start(&self->s, asker));
	run_to(&self->s, 12);
	answer(self->s.calls[0], EMSTAR_RESULT_PROGRESS, 0, "late");
	answer(self->s.calls[0], 0, 0, "late");
	run_to(&self->s, 13);
	answer(self->s.calls[1], 0, 0, "second");
	run_to(&self->s, 100);
	ASSERT_NOTES("ETIMEDOUT@10 0@13 'second'");
}

TEST_F(flow, results_may_come_after_the_flow_and_the_loop_are_gone)
{
	ASSERT_EQ(0, start(&self->s, asker));
	run_to(&self->s, 12);
	emstar_loop_free(self->s.loop);
	self->s.loop = NULL;
	ASSERT_EQ(-ECANCELED, self->s.error);
	answer(self->s.calls[1], EMSTAR_RESULT_PROGRESS, 0, "late");
	answer(self->s.calls[1], 0, 0, "late");
	answer(self->s.calls[0], 0, 0, "late");
	ASSERT_NOTES("ETIMEDOUT@10");
}

static int refuse(struct emstar_cont cont)
{
	return -EAGAIN;
}

static int answer_at_once(struct emstar_cont cont)
{
	answer(cont, 0, 0, "now");
	return 0;
}

static int add_waiter(struct scene *s, struct emstar_cont cont)
{
	return emstar_flow_add(s->loop,
			       EMSTAR_OPTS(flow, .handler = waiter, .data = s, .cont = cont), NULL);
}

static int odd_asker(struct emstar_event *flow, void *s)
{
	EMSTAR_FLOW_BEGIN(flow);
	EMSTAR_FLOW_CALL(flow, answer_at_once(emstar_flow_cont(flow, NULL)), EMSTAR_MS(1));
	note_result(s, flow);
	EMSTAR_FLOW_CALL(flow, refuse(emstar_flow_cont(flow, NULL)), EMSTAR_FOREVER);
	note_result(s, flow);
	EMSTAR_FLOW_CALL(flow, 0, EMSTAR_FOREVER);
	note_result(s, flow);
	EMSTAR_FLOW_CALL(flow, add_waiter(s, emstar_flow_cont(flow, NULL)), EMSTAR_FOREVER);
	note_result(s, flow);
	return 0;
}

TEST_F(flow, a_call_may_end_at_once_fail_to_start_or_be_another_flow)
{
	ASSERT_EQ(0, start(&self->s, odd_asker));
	run_to(&self->s, 500);
	ASSERT_NOTES("0@0 'now' EAGAIN@0 EINVAL@0 ETIMEDOUT@100 0@100 ''");
}

static int greet(struct emstar_job *job, struct emstar_buf *reply, void *arg)
{
	emstar_buf_puts(reply, "hello");
	return 0;
}

static int report_until_cancelled(struct emstar_job *job, struct emstar_buf *reply, void *arg)
{
	emstar_job_progress(job, "", 0);
	while (!emstar_job_is_cancelled(job))
		sched_yield();
	return 0;
}

static void lose_patience(struct emstar_event *flow, const struct emstar_result *report, void *s)
{
	emstar_flow_cancel(flow);
}

static int employer(struct emstar_event *flow, void *data)
{
	struct scene *s = data;

	EMSTAR_FLOW_BEGIN_CLEANUP(flow, out);
	EMSTAR_FLOW_CALL(
		flow, emstar_job_start(s->other, greet, NULL, emstar_flow_cont(flow, NULL), NULL),
		EMSTAR_FOREVER);
	note_result(s, flow);
	EMSTAR_FLOW_CALL(flow,
			 emstar_job_start(s->other, report_until_cancelled, NULL,
					  emstar_flow_cont(flow, lose_patience), &s->you),
			 EMSTAR_FOREVER);
out:
	note_result(s, flow);
	note(s, "cancel=%d", emstar_job_cancel(s->other, s->you));
	emstar_loop_quit(s->loop, 0);
	return 0;
}

TEST_F(flow, a_flow_waits_for_jobs_and_cancels_one_as_it_cleans_up)
{
	ASSERT_EQ(0, emstar_workers_add(self->s.loop, NULL, &self->s.other));
	ASSERT_EQ(0, start(&self->s, employer));
	ASSERT_EQ(0, emstar_loop_run(self->s.loop));
	ASSERT_NOTES("0@0 'hello' ECANCELED@0 cancel=0");
}

TEST_HARNESS_MAIN
