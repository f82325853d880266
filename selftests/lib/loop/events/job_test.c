// SPDX-License-Identifier: MIT
#include <semaphore.h>
#include <signal.h>

#include <emstar/job.h>

#include "entries.h"
#include "lib/loop/fixture.h"

struct order {
	struct emstar_label you;
	struct emstar_event **victim; /* destroyed at the first callback */
	sem_t started, go;
	char letter;
	int input, runs, reports, finals, error;
	uint32_t flags;
	char value[16];
};

static void take(struct emstar_label me, struct emstar_label you,
		 const struct emstar_result *result, void *data)
{
	struct order *order = data;

	if (order->finals || you.value != order->you.value || me.value != 7)
		abort();
	if (order->victim)
		emstar_event_destroy(*order->victim);
	if (result->flags & EMSTAR_RESULT_PROGRESS) {
		order->reports++;
	} else {
		order->finals++;
		order->error = result->error;
		order->flags = result->flags;
		trace_add(order->letter);
	}
	snprintf(order->value, sizeof(order->value), "%.*s", (int)result->len,
		 (const char *)result->data);
}

static int start(struct probe *pool, emstar_job_fn fn, struct order *order)
{
	sem_init(&order->started, 0, 0);
	sem_init(&order->go, 0, 0);
	return emstar_job_start(pool->ref, fn, order, (struct emstar_cont){ take, { 7 }, order },
				&order->you);
}

static int add_workers(struct emstar_loop *loop, struct probe *pool, uint32_t threads)
{
	return emstar_workers_add(loop, EMSTAR_OPTS(workers, .threads = threads, .capacity = 3),
				  &pool->ref);
}

static bool run_until_set(struct emstar_loop *loop, const int *count)
{
	while (!*count)
		if (emstar_loop_run_once(loop, PATIENCE) <= 0)
			return false;
	return true;
}

static int count_threads(void)
{
	return count_entries("/proc/self/task");
}

static int square(struct emstar_job *job, struct emstar_buf *reply, void *arg)
{
	struct order *order = arg;
	sigset_t blocked;

	order->runs++;
	pthread_sigmask(SIG_SETMASK, NULL, &blocked);
	if (!sigismember(&blocked, SIGTERM))
		return -EINTR;
	emstar_buf_printf(reply, "%d", order->input * order->input);
	return order->input < 0 ? -EDOM : 0;
}

static int report_and_wait(struct emstar_job *job, struct emstar_buf *reply, void *arg)
{
	struct order *order = arg;

	emstar_job_progress(job, "1/3", 3);
	emstar_job_progress(job, "2/3", 3);
	sem_post(&order->started);
	sem_wait(&order->go);
	return emstar_buf_puts(reply, "done");
}

static int run_until_cancelled(struct emstar_job *job, struct emstar_buf *reply, void *arg)
{
	struct order *order = arg;

	sem_post(&order->started);
	while (!emstar_job_progress(job, NULL, 0))
		sched_yield();
	order->runs += emstar_job_is_cancelled(job);
	return 0;
}

TEST_F(loop, one_thread_runs_jobs_in_order_and_then_sleeps)
{
	struct order a = { .letter = 'a', .input = 12 }, b = { .letter = 'b', .input = -1 };
	int threads = count_threads();

	ASSERT_EQ(0, add_workers(self->loop, &self->a, 1));
	ASSERT_EQ(threads, count_threads());
	ASSERT_EQ(0, start(&self->a, square, &a));
	ASSERT_EQ(0, start(&self->a, square, &b));
	ASSERT_TRUE(run_until_set(self->loop, &b.finals));
	ASSERT_STREQ("ab", trace);
	ASSERT_STREQ("144", a.value);
	ASSERT_EQ(0, a.error);
	ASSERT_EQ(EMSTAR_RESULT_DELIVERED, a.flags);
	ASSERT_EQ(-EDOM, b.error);
	ASSERT_EQ(-ESTALE, emstar_job_get_stage(self->a.ref, a.you));
	ASSERT_EQ(-ESTALE, emstar_job_cancel(self->a.ref, a.you));
	ASSERT_TRUE(sleeps(self->loop));
}

TEST_F(loop, jobs_run_side_by_side_and_their_reports_coalesce)
{
	struct order a = { 0 }, b = { 0 };

	ASSERT_EQ(0, add_workers(self->loop, &self->a, 2));
	ASSERT_EQ(0, start(&self->a, report_and_wait, &a));
	ASSERT_EQ(0, start(&self->a, report_and_wait, &b));
	sem_wait(&a.started);
	sem_wait(&b.started);
	ASSERT_TRUE(run_until_set(self->loop, &a.reports));
	ASSERT_STREQ("2/3", a.value);
	sem_post(&a.go);
	sem_post(&b.go);
	ASSERT_TRUE(run_until_set(self->loop, &a.finals));
	ASSERT_TRUE(run_until_set(self->loop, &b.finals));
	ASSERT_EQ(1, a.reports);
	ASSERT_STREQ("done", b.value);
}

TEST_F(loop, a_cancelled_job_ends_only_when_its_function_has)
{
	struct order running = { 0 }, waiting = { 0 }, third = { 0 }, refused = { 0 };

	ASSERT_EQ(0, add_workers(self->loop, &self->a, 1));
	ASSERT_EQ(0, start(&self->a, report_and_wait, &running));
	ASSERT_EQ(0, start(&self->a, square, &waiting));
	ASSERT_EQ(0, start(&self->a, square, &third));
	ASSERT_EQ(-EAGAIN, start(&self->a, square, &refused));
	sem_wait(&running.started);
	ASSERT_EQ(EMSTAR_JOB_RUNNING, emstar_job_get_stage(self->a.ref, running.you));
	ASSERT_EQ(EMSTAR_JOB_WAITING, emstar_job_get_stage(self->a.ref, waiting.you));

	ASSERT_EQ(0, emstar_job_cancel(self->a.ref, running.you));
	ASSERT_EQ(0, emstar_job_cancel(self->a.ref, waiting.you));
	ASSERT_EQ(-EALREADY, emstar_job_cancel(self->a.ref, waiting.you));
	ASSERT_EQ(0, waiting.finals);
	ASSERT_TRUE(run_until_set(self->loop, &waiting.finals));
	ASSERT_EQ(-ECANCELED, waiting.error);
	ASSERT_EQ(0, waiting.flags);
	ASSERT_EQ(0, running.finals);

	sem_post(&running.go);
	ASSERT_TRUE(run_until_set(self->loop, &third.finals));
	ASSERT_EQ(-ECANCELED, running.error);
	ASSERT_EQ(EMSTAR_RESULT_DELIVERED, running.flags);
	ASSERT_EQ(0, waiting.runs + refused.finals);
}

TEST_F(loop, a_continuation_may_end_the_pool)
{
	struct order running = { .victim = &self->a.ref }, waiting = { 0 };

	ASSERT_EQ(0, add_workers(self->loop, &self->a, 1));
	ASSERT_EQ(0, start(&self->a, run_until_cancelled, &running));
	ASSERT_EQ(0, start(&self->a, square, &waiting));
	ASSERT_TRUE(run_until_set(self->loop, &running.finals));
	ASSERT_EQ(1, running.runs);
	ASSERT_EQ(-ECANCELED, running.error);
	ASSERT_EQ(-ECANCELED, waiting.error);
	ASSERT_EQ(-ENOENT, start(&self->a, square, &waiting));
}

static void pause_pool(struct emstar_label me, struct emstar_label you,
		       const struct emstar_result *result, void *data)
{
	struct probe *pool = data;

	emstar_event_pause(pool->ref);
	trace_add('p');
}

TEST_F(loop, a_pool_can_be_paused_between_two_results)
{
	const struct emstar_cont pausing = { .fn = pause_pool, .data = &self->a };
	struct order first = { 0 }, second = { .letter = 'b' };

	ASSERT_EQ(0, add_workers(self->loop, &self->a, 1));
	ASSERT_EQ(0, emstar_job_start(self->a.ref, square, &first, pausing, NULL));
	ASSERT_EQ(0, start(&self->a, square, &second));
	while (emstar_job_get_stage(self->a.ref, second.you) != EMSTAR_JOB_ENDED)
		sched_yield();
	ASSERT_GT(emstar_loop_run_once(self->loop, PATIENCE), 0);
	ASSERT_STREQ("p", trace);
	ASSERT_TRUE(sleeps(self->loop));

	ASSERT_EQ(0, emstar_event_resume(self->a.ref));
	ASSERT_TRUE(run_until_set(self->loop, &second.finals));
	ASSERT_STREQ("pb", trace);
}

TEST_F(loop, freeing_the_loop_waits_for_jobs_but_not_in_a_child)
{
	struct order order = { 0 };
	int status;
	pid_t child;

	ASSERT_EQ(0, emstar_workers_add(self->loop, NULL, &self->a.ref));
	ASSERT_EQ(0, start(&self->a, run_until_cancelled, &order));
	sem_wait(&order.started);
	child = fork();
	if (!child) {
		status = emstar_job_cancel(self->a.ref, order.you);
		emstar_loop_free(self->loop);
		_exit(status != -ECHILD || order.finals);
	}
	ASSERT_EQ(child, waitpid(child, &status, 0));
	ASSERT_EQ(0, status);

	emstar_loop_free(self->loop);
	self->loop = NULL;
	ASSERT_EQ(1, order.runs);
	ASSERT_EQ(-ECANCELED, order.error);
}

TEST_HARNESS_MAIN
