/* SPDX-License-Identifier: MIT */
#ifndef EMSTAR_JOB_H
#define EMSTAR_JOB_H

#include <emstar/buf.h>
#include <emstar/event.h>
#include <emstar/label.h>

EMSTAR_BEGIN_DECLS

/* The handle that a job's function gets for its own job. */
struct emstar_job;

/**
 * typedef emstar_job_fn - the work of a job
 * @job: valid until the function returns
 * @reply: an empty buffer for the result's data; borrowed. If a write to it fails, the job fails.
 * @arg: as given to emstar_job_start()
 *
 * Context: A worker thread, which blocks all signals except those that faults raise, such as
 * SIGSEGV. It must not use the loop.
 * Return: 0 or a negative errno, which becomes the result's error.
 */
typedef int (*emstar_job_fn)(struct emstar_job *job, struct emstar_buf *reply, void *arg);

/**
 * struct emstar_workers_opts - options for emstar_workers_add()
 * @size: the size of this structure, which EMSTAR_OPTS() sets
 * @event: the options that all events share
 * @threads: the most jobs to run at once, up to 1,024; 0 means the number of CPUs online. With 1,
 *           jobs run and finish in the order in which they were started.
 * @capacity: the most unfinished jobs; 0 means 1,024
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
 * @EMSTAR_JOB_RUNNING: its function is running
 * @EMSTAR_JOB_ENDED: finished, but its final result has not yet been delivered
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
 * A thread is created only when a job finds no idle thread, and then stays until the event ends.
 * Ending the event cancels all jobs, waits for the functions that are running, and gives every job
 * its final result. In a forked child, ending the event waits for nothing and calls no
 * continuation.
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
 * @arg: passed to @fn, which may use it until the final result is delivered
 * @cont: gets, in the loop, any number of progress reports and then exactly one final result. The
 *        final result comes only when @fn is not running, and has EMSTAR_RESULT_DELIVERED if @fn
 *        was called.
 * @you: NULL, or receives the job's label, which is nil on failure
 *
 * Return: 0; or an error, and then @cont is never called: -EAGAIN if the pool is at its capacity or
 * no thread can be made, -ENOMEM, -ECHILD, -ENOENT or -EINVAL.
 */
EMSTAR_EXPORT int emstar_job_start(struct emstar_event *workers, emstar_job_fn fn, void *arg,
				   struct emstar_cont cont, struct emstar_label *you);

/**
 * emstar_job_cancel() - cancel a job
 * @workers: the pool, or NULL
 * @you: the job's label
 *
 * A job that is waiting never runs. A job that is running continues until its function returns,
 * which the function should do once emstar_job_is_cancelled() is true. The final result comes from
 * the loop.
 *
 * Return: 0, and the result will be -ECANCELED; -EALREADY if a final result is already on its way;
 * -ESTALE if the final result has been delivered or the label is not this pool's; -ECHILD, -ENOENT
 * or -EINVAL.
 */
EMSTAR_EXPORT int emstar_job_cancel(struct emstar_event *workers, struct emstar_label you);

/**
 * emstar_job_get_stage() - get the stage of an unfinished job
 * @workers: the pool, or NULL
 * @you: the job's label
 *
 * Return: An &enum emstar_job_stage; -ESTALE if the final result has been delivered or the label is
 * not this pool's; -ECHILD, -ENOENT or -EINVAL.
 */
EMSTAR_EXPORT int emstar_job_get_stage(const struct emstar_event *workers, struct emstar_label you);

/**
 * emstar_job_is_cancelled() - ask whether a job has been cancelled
 * @job: the job
 *
 * Context: The job's function. This is one memory load, cheap enough for an inner loop.
 * Return: Whether the job has been cancelled or its pool is ending.
 */
EMSTAR_EXPORT bool emstar_job_is_cancelled(const struct emstar_job *job);

/**
 * emstar_job_progress() - send a progress report from a job
 * @job: the job
 * @report: copied; may be NULL if @len is 0
 * @len: its length
 *
 * This never waits for the loop. If the loop has not yet delivered the previous report, the new
 * report replaces it.
 *
 * Context: The job's function.
 * Return: 0, -ECANCELED if the job has been cancelled, or -ENOMEM, in which case the previous
 * report is kept.
 */
EMSTAR_EXPORT int emstar_job_progress(struct emstar_job *job, const void *report, size_t len);

EMSTAR_END_DECLS

#endif
