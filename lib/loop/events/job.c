// SPDX-License-Identifier: MIT
/* Pools of worker threads, which run jobs and pass their progress and results to the loop. */
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include <emstar/job.h>
#include <emstar/notify.h>

#include "base/list.h"
#include "base/memory.h"
#include "base/opts.h"
#include "base/thread.h"
#include "loop/kind.h"

#define MAX_THREADS 1024
#define DEFAULT_CAPACITY 1024

struct workers {
	struct emstar_event *event, *notify;
	struct emstar_workers_opts opts;
	struct emstar_labels *jobs;
	struct emstar_buf *report; /* the one that a continuation is reading */
	pthread_t *threads;
	uint32_t nr_threads;

	pthread_mutex_t lock; /* guards the fields below, and the shared fields of each job */
	pthread_cond_t work;
	struct emstar_list waiting;
	struct emstar_list updates; /* jobs with a report or a final result for the loop */
	size_t nr_updates;
	struct emstar_buf *draft; /* a new report is built here, so a failure spoils no other */
	size_t nr_busy; /* jobs that are waiting or running */
	bool stopping;
};

struct emstar_job {
	struct workers *workers;
	emstar_job_fn fn;
	void *arg;
	struct emstar_cont cont;
	struct emstar_label label;
	struct emstar_buf *reply; /* belongs to ->fn until it has returned */
	atomic_bool cancelled; /* set under the lock */

	struct emstar_list link; /* in ->waiting or ->updates, or neither */
	enum emstar_job_stage state;
	struct emstar_buf *report;
	bool has_run;
	int error;
};

#define first_job(list) emstar_container_of((list)->next, struct emstar_job, link)

static void job_free(struct emstar_job *job)
{
	emstar_buf_free(job->reply);
	emstar_buf_free(job->report);
	free(job);
}

static void queue_update(struct emstar_job *job)
{
	struct workers *workers = job->workers;

	if (!emstar_list_empty(&job->link))
		return;
	emstar_list_append(&workers->updates, &job->link);
	workers->nr_updates++;
	emstar_notify_raise(workers->notify);
}

static void end_job(struct emstar_job *job, int error)
{
	job->state = EMSTAR_JOB_ENDED;
	job->error = emstar_job_is_cancelled(job) ? -ECANCELED : error;
	job->workers->nr_busy--;
	queue_update(job);
}

static void *work(void *data)
{
	struct workers *workers = data;

	pthread_mutex_lock(&workers->lock);
	while (!workers->stopping) {
		struct emstar_job *job;
		int err;

		if (emstar_list_empty(&workers->waiting)) {
			pthread_cond_wait(&workers->work, &workers->lock);
			continue;
		}
		job = first_job(&workers->waiting);
		emstar_list_remove(&job->link);
		job->state = EMSTAR_JOB_RUNNING;
		job->has_run = true;

		pthread_mutex_unlock(&workers->lock);
		err = job->fn(job, job->reply, job->arg);
		pthread_mutex_lock(&workers->lock);
		end_job(job, err < 0 ? err : emstar_buf_error(job->reply));
	}
	pthread_mutex_unlock(&workers->lock);
	return NULL;
}

static int add_thread(struct workers *workers)
{
	int err = emstar_thread_start(&workers->threads[workers->nr_threads], work, workers);

	workers->nr_threads += !err;
	return emstar_check_thread_limit(err);
}

/* Delivers the oldest report or result. The continuation may do anything, even end the pool. */
static void deliver_one(struct workers *workers)
{
	struct emstar_result result = { 0 };
	struct emstar_buf *value;
	struct emstar_job *job;
	bool final;

	pthread_mutex_lock(&workers->lock);
	job = first_job(&workers->updates);
	emstar_list_remove(&job->link);
	workers->nr_updates--;
	final = job->state == EMSTAR_JOB_ENDED;
	value = final ? job->reply : job->report;
	if (!final) {
		job->report = workers->report;
		workers->report = value;
	}
	result.error = final ? job->error : 0;
	result.flags = (job->has_run ? EMSTAR_RESULT_DELIVERED : 0) |
		       (final ? 0 : EMSTAR_RESULT_PROGRESS);
	pthread_mutex_unlock(&workers->lock);

	result.data = emstar_buf_data(value);
	result.len = emstar_buf_len(value);
	if (final)
		emstar_labels_retire(workers->jobs, job->label);
	emstar_cont_call(job->cont, job->label, &result);
	if (final)
		job_free(job);
}

static bool is_inherited(const struct workers *workers)
{
	return emstar_loop_is_inherited(emstar_event_get_loop(workers->event));
}

/*
 * Delivers only the updates that are already queued, so that a job which reports often cannot
 * starve the loop.
 */
static int deliver(struct emstar_event *notify, void *data)
{
	struct workers *workers = data;
	size_t count;

	pthread_mutex_lock(&workers->lock);
	count = workers->nr_updates;
	pthread_mutex_unlock(&workers->lock);

	while (count-- && emstar_event_is_alive(workers->event) && !is_inherited(workers)) {
		if (emstar_event_is_paused(workers->event))
			return emstar_notify_raise(notify);
		deliver_one(workers);
	}
	return EMSTAR_RENEW;
}

static int cancel_job(struct emstar_job *job)
{
	if (job->state == EMSTAR_JOB_ENDED || emstar_job_is_cancelled(job))
		return -EALREADY;
	atomic_store(&job->cancelled, true);
	if (job->state == EMSTAR_JOB_WAITING) {
		emstar_list_remove(&job->link);
		end_job(job, 0);
	}
	return 0;
}

static int workers_init(struct emstar_event *event, void *state, const void *arg)
{
	struct workers *workers = state;

	*workers = (struct workers){
		.event = event,
		.opts = *(const struct emstar_workers_opts *)arg,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.work = PTHREAD_COND_INITIALIZER,
	};
	emstar_list_init(&workers->waiting);
	emstar_list_init(&workers->updates);

	workers->threads = calloc(workers->opts.threads, sizeof(*workers->threads));
	if (!workers->threads || emstar_labels_new(&workers->jobs) ||
	    emstar_buf_new(0, &workers->report) || emstar_buf_new(0, &workers->draft))
		return -ENOMEM;
	return emstar_notify_add(emstar_event_get_loop(event),
				 EMSTAR_OPTS(notify, .event.parent = event, .handler = deliver,
					     .data = workers),
				 &workers->notify);
}

/*
 * A forked child has no worker threads. It must not touch the lock or the jobs, which they may have
 * been using at the fork.
 */
static void workers_stop(struct emstar_event *event, void *state)
{
	struct emstar_label label = EMSTAR_LABEL_NIL;
	struct workers *workers = state;
	struct emstar_job *job;

	if (is_inherited(workers))
		return;

	pthread_mutex_lock(&workers->lock);
	workers->stopping = true;
	while ((job = emstar_labels_next(workers->jobs, &label)))
		cancel_job(job);
	pthread_cond_broadcast(&workers->work);
	pthread_mutex_unlock(&workers->lock);

	for (uint32_t i = 0; i < workers->nr_threads; i++)
		pthread_join(workers->threads[i], NULL);
}

static void workers_destroy(struct emstar_event *event, void *state)
{
	struct workers *workers = state;

	while (workers->nr_updates && !is_inherited(workers))
		deliver_one(workers);
}

static void workers_release(void *state)
{
	struct workers *workers = state;

	emstar_labels_free(workers->jobs);
	emstar_buf_free(workers->report);
	emstar_buf_free(workers->draft);
	free(workers->threads);
}

static const struct emstar_event_kind workers_kind = {
	.size = sizeof(workers_kind),
	.name = "workers",
	.state_size = sizeof(struct workers),
	.init = workers_init,
	.stop = workers_stop,
	.destroy = workers_destroy,
	.release = workers_release,
};

int emstar_workers_add(struct emstar_loop *loop, const struct emstar_workers_opts *given,
		       struct emstar_event **ref)
{
	struct emstar_workers_opts opts;
	int err = emstar_opts_read(&opts, given);

	if (err)
		return err;
	if (opts.threads > MAX_THREADS)
		return -EINVAL;
	if (!opts.threads)
		opts.threads = (uint32_t)sysconf(_SC_NPROCESSORS_ONLN);
	if (!opts.capacity)
		opts.capacity = DEFAULT_CAPACITY;
	return emstar_composite_add(loop,
				    EMSTAR_OPTS(composite, .event = opts.event,
						.kind = &workers_kind, .arg = &opts),
				    ref);
}

static int get_workers(const struct emstar_event *event, struct workers **workers)
{
	*workers = emstar_composite_get_state(event, &workers_kind);
	if (!*workers)
		return emstar_event_is_alive(event) ? -EINVAL : -ENOENT;
	return is_inherited(*workers) ? -ECHILD : 0;
}

/* If no new thread can be started, the job waits for one of the existing threads. */
static int enqueue(struct workers *workers, struct emstar_job *job)
{
	int err = 0;

	pthread_mutex_lock(&workers->lock);
	if (workers->nr_busy >= workers->nr_threads && workers->nr_threads < workers->opts.threads)
		err = add_thread(workers);
	if (workers->nr_threads) {
		emstar_list_append(&workers->waiting, &job->link);
		workers->nr_busy++;
		pthread_cond_signal(&workers->work);
		err = 0;
	}
	pthread_mutex_unlock(&workers->lock);
	return err;
}

int emstar_job_start(struct emstar_event *event, emstar_job_fn fn, void *arg,
		     struct emstar_cont cont, struct emstar_label *you)
{
	struct workers *workers;
	struct emstar_job *job;
	int err = get_workers(event, &workers);

	if (you)
		*you = EMSTAR_LABEL_NIL;
	if (err)
		return err;
	if (!fn)
		return -EINVAL;
	if (emstar_labels_count(workers->jobs) >= workers->opts.capacity)
		return -EAGAIN;

	job = malloc(sizeof(*job));
	if (!job)
		return -ENOMEM;
	*job = (struct emstar_job){
		.workers = workers, .fn = fn, .arg = arg, .cont = cont, .state = EMSTAR_JOB_WAITING
	};
	if (emstar_buf_new(0, &job->reply) || emstar_buf_new(0, &job->report) ||
	    emstar_labels_add(workers->jobs, job, &job->label))
		err = -ENOMEM;
	else
		err = enqueue(workers, job);

	if (err) {
		emstar_labels_retire(workers->jobs, job->label);
		job_free(job);
	} else if (you) {
		*you = job->label;
	}
	return err;
}

static int with_job(const struct emstar_event *event, struct emstar_label you,
		    int (*action)(struct emstar_job *job))
{
	struct workers *workers;
	struct emstar_job *job;
	int ret = get_workers(event, &workers);

	if (ret)
		return ret;
	job = emstar_labels_get(workers->jobs, you);
	if (!job)
		return -ESTALE;

	pthread_mutex_lock(&workers->lock);
	ret = action(job);
	pthread_mutex_unlock(&workers->lock);
	return ret;
}

int emstar_job_cancel(struct emstar_event *event, struct emstar_label you)
{
	return with_job(event, you, cancel_job);
}

static int job_state(struct emstar_job *job)
{
	return job->state;
}

int emstar_job_get_stage(const struct emstar_event *event, struct emstar_label you)
{
	return with_job(event, you, job_state);
}

bool emstar_job_is_cancelled(const struct emstar_job *job)
{
	return atomic_load_explicit(&job->cancelled, memory_order_relaxed);
}

static int replace_report(struct emstar_job *job, const void *report, size_t len)
{
	struct emstar_buf *draft = job->workers->draft;

	emstar_buf_reset(draft);
	if (emstar_buf_append(draft, report, len))
		return emstar_buf_error(draft);
	job->workers->draft = job->report;
	job->report = draft;
	queue_update(job);
	return 0;
}

int emstar_job_progress(struct emstar_job *job, const void *report, size_t len)
{
	int err;

	pthread_mutex_lock(&job->workers->lock);
	err = emstar_job_is_cancelled(job) ? -ECANCELED : replace_report(job, report, len);
	pthread_mutex_unlock(&job->workers->lock);
	return err;
}
