/* SPDX-License-Identifier: MIT */
#ifndef EMSTAR_JOB_H
#define EMSTAR_JOB_H

#include <emstar/buf.h>
#include <emstar/event.h>
#include <emstar/label.h>

EMSTAR_BEGIN_DECLS

/* A job, as its own function sees it. */
struct emstar_job;

/**
 * typedef emstar_job_fn - the work of a job
 * @job: valid until the function returns
 * @reply: an empty buffer for the result's data; borrowed. If a write to it fails, the job fails.
 * @arg: as given to emstar_job_start()
 *
 * Context: A worker thread, which blocks all signals but those of faults. It must not use the loop.
 * Return: 0 or a negative errno, which becomes the result's error.
 */
typedef int (*emstar_job_fn)(struct emstar_job *job, struct emstar_buf *reply, void *arg);

/**
 * struct emstar_workers_opts - options for emstar_workers_add()
 * @size: the size of this structure, which EMSTAR_OPTS() sets
 * @event: the options that all events share
 * @threads: the most jobs to run at once, up to 1,024; 0 is the number of CPUs online. With 1, jobs
 *           run and finish in the order in which they were started.
 * @capacity: the most unfinished jobs; 0 is 1,024
 */
struct emstar_workers_opts {
	size_t size;
	struct emstar_event_opts event;
	uint32_t threads;
	uint32_t capacity;
};

/**
 * enum emstar_job_stage - where an unfinished job is
 * @EMSTAR_JOB_WAITING: waiting for a thread
 * @EMSTAR_JOB_RUNNING: in its function
 * @EMSTAR_JOB_ENDED: over, with its final result on the way
 */
enum emstar_job_stage {
	EMSTAR_JOB_WAITING = 1,
	EMSTAR_JOB_RUNNING = 2,
	EMSTAR_JOB_ENDED = 3,
};

/**
 * emstar_workers_add() - add a pool of threads that run jobs
 * @loop: the loop
 * @opts: options, or NULL for the defaults
 * @ref: the address of the owner's reference, or NULL
 *
 * A thread is made only when a job finds none free, and then stays until the event ends. Ending the
 * event cancels all jobs, waits for the functions that are running, and gives every job its final
 * result. In a forked child it waits for nothing and calls no continuation.
 *
 * Return: 0, or an error common to all constructors.
 */
EMSTAR_EXPORT int emstar_workers_add(struct emstar_loop *loop,
				     const struct emstar_workers_opts *opts,
				     struct emstar_event **ref);

/**
 * emstar_job_start() - run a function on a worker thread
 * @workers: the pool, or NULL
 * @fn: the function
 * @arg: passed to @fn, and the function's to use until the final result
 * @cont: gets, in the loop, any number of progress reports and then exactly one final result. That
 *        comes only when @fn is not running, and has EMSTAR_RESULT_DELIVERED if @fn was called.
 * @you: NULL, or receives the job's label, which is nil on failure
 *
 * Return: 0; or, with no callback, -EAGAIN if the pool is at its capacity or no thread can be made,
 * -ENOMEM, -ECHILD, -ENOENT or -EINVAL.
 */
EMSTAR_EXPORT int emstar_job_start(struct emstar_event *workers, emstar_job_fn fn, void *arg,
				   struct emstar_cont cont, struct emstar_label *you);

/**
 * emstar_job_cancel() - give up a job
 * @workers: the pool, or NULL
 * @you: the job's label
 *
 * A job that is waiting never runs. One that is running goes on until its function returns, which
 * it should do once emstar_job_is_cancelled() says so. The final result comes from the loop.
 *
 * Return: 0, and the result will be -ECANCELED; -EALREADY if a final result is already on its way;
 * -ESTALE if it has come or the label is not this pool's; -ECHILD, -ENOENT or -EINVAL.
 */
EMSTAR_EXPORT int emstar_job_cancel(struct emstar_event *workers, struct emstar_label you);

/**
 * emstar_job_get_stage() - ask after a job
 * @workers: the pool, or NULL
 * @you: the job's label
 *
 * Return: An &enum emstar_job_stage; -ESTALE if the final result has come or the label is not this
 * pool's; -ECHILD, -ENOENT or -EINVAL.
 */
EMSTAR_EXPORT int emstar_job_get_stage(const struct emstar_event *workers, struct emstar_label you);

/**
 * emstar_job_is_cancelled() - ask whether a job's result is still wanted
 * @job: the job
 *
 * Context: The job's function. It is one load, cheap enough for an inner loop.
 * Return: Whether the job has been cancelled or its pool is ending.
 */
EMSTAR_EXPORT bool emstar_job_is_cancelled(const struct emstar_job *job);

/**
 * emstar_job_progress() - report on a job
 * @job: the job
 * @report: copied; may be NULL if @len is 0
 * @len: its length
 *
 * This never waits for the loop. A report replaces one that the loop has not yet seen.
 *
 * Context: The job's function.
 * Return: 0, -ECANCELED if the job has been cancelled, or -ENOMEM, which replaces no report.
 */
EMSTAR_EXPORT int emstar_job_progress(struct emstar_job *job, const void *report, size_t len);

EMSTAR_END_DECLS

#endif
