// SPDX-License-Identifier: MIT
/*
 * How a task waits for the result of a labelled call or of a child task. The continuation holds
 * only the board and a label, so it may be called from any thread, even after the task has ended.
 */
#include <stdlib.h>
#include <string.h>

#include "base/opts.h"
#include "task/core.h"

#define MAX_DEPTH 1024

struct emstar_expectation {
	struct emstar_list link; /* in the task's ->expected */
	struct emstar_task *task;
	struct emstar_label label;
	struct emstar_result result; /* this and the next are set once, before ->done */
	char *value;
	atomic_bool done;
};

static void fulfil(struct emstar_label me, struct emstar_label you,
		   const struct emstar_result *given, void *data)
{
	struct emstar_result result = *given;
	struct emstar_expectation *expectation;
	struct emstar_board *board = data;
	char *value = NULL;

	if (result.flags & EMSTAR_RESULT_PROGRESS || emstar_board_check(board))
		return;
	if (result.len) {
		value = malloc(result.len + 1);
		if (value)
			*(char *)mempcpy(value, result.data, result.len) = '\0';
		else
			result = (struct emstar_result){
				.error = -ENOMEM,
				.flags = result.flags & EMSTAR_RESULT_DELIVERED,
			};
	}
	result.data = value ?: "";

	pthread_mutex_lock(&board->lock);
	expectation = emstar_labels_get(board->expectations, me);
	if (expectation && !expectation->done) {
		expectation->result = result;
		expectation->value = value;
		expectation->done = true;
		emstar_wakeup_queue_task(expectation->task);
		value = NULL;
	}
	pthread_mutex_unlock(&board->lock);
	free(value);
}

int emstar_task_expect(struct emstar_task *task, struct emstar_cont *cont)
{
	struct emstar_expectation *expectation;
	struct emstar_board *board;
	int err;

	*cont = (struct emstar_cont){ 0 };
	if (!emstar_task_is_current(task))
		return -EPERM;
	board = task->executor->board;
	expectation = calloc(1, sizeof(*expectation));
	if (!expectation)
		return -ENOMEM;
	expectation->task = task;

	pthread_mutex_lock(&board->lock);
	err = emstar_labels_add(board->expectations, expectation, &expectation->label);
	pthread_mutex_unlock(&board->lock);
	if (err) {
		free(expectation);
		return err;
	}
	task->has_expected = true;
	emstar_list_append(&task->expected, &expectation->link);
	*cont = (struct emstar_cont){ .fn = fulfil, .me = expectation->label, .data = board };
	return 0;
}

static struct emstar_expectation *find(struct emstar_task *task, struct emstar_label me)
{
	struct emstar_board *board = task->executor->board;
	struct emstar_expectation *expectation;

	pthread_mutex_lock(&board->lock);
	expectation = emstar_labels_get(board->expectations, me);
	if (expectation && expectation->task != task)
		expectation = NULL;
	pthread_mutex_unlock(&board->lock);
	return expectation;
}

static void drop(struct emstar_expectation *expectation, bool keep_value)
{
	struct emstar_task *task = expectation->task;
	struct emstar_board *board = task->executor->board;

	pthread_mutex_lock(&board->lock);
	emstar_labels_retire(board->expectations, expectation->label);
	pthread_mutex_unlock(&board->lock);

	free(keep_value ? task->value : expectation->value);
	if (keep_value)
		task->value = expectation->value;
	emstar_list_remove(&expectation->link);
	free(expectation);
}

void emstar_task_forget(struct emstar_task *task, struct emstar_label me)
{
	struct emstar_expectation *expectation = emstar_task_is_current(task) ? find(task, me) :
										NULL;

	if (expectation)
		drop(expectation, false);
}

void emstar_task_forget_all(struct emstar_task *task)
{
	for (struct emstar_list *at = task->expected.next, *next; at != &task->expected;
	     at = next) {
		next = at->next;
		drop(emstar_container_of(at, struct emstar_expectation, link), false);
	}
	free(task->value);
}

/* Fill in @result for an error that did not come from the callee, and return that error. */
int emstar_task_fail(struct emstar_result *result, int error)
{
	if (result)
		*result = (struct emstar_result){ .error = error, .data = "" };
	return error;
}

static int await(struct emstar_expectation *expectation, int64_t deadline,
		 struct emstar_result *result)
{
	int err = emstar_task_wait_for(expectation->task, &expectation->done, deadline);

	if (err) {
		emstar_task_fail(result, err);
		if (result && expectation->done)
			result->flags = expectation->result.flags & EMSTAR_RESULT_DELIVERED;
		drop(expectation, false);
		return err;
	}
	if (result)
		*result = expectation->result;
	err = expectation->result.error;
	drop(expectation, true);
	return err;
}

int emstar_task_await(struct emstar_task *task, struct emstar_label me, int64_t timeout,
		      struct emstar_result *result)
{
	struct emstar_expectation *expectation;
	EMSTAR_KEEP_ERRNO();

	if (!emstar_task_is_current(task))
		return emstar_task_fail(result, -EPERM);
	expectation = find(task, me);
	if (!expectation)
		return emstar_task_fail(result, emstar_task_check_cancel(task) ?: -ESTALE);
	return await(expectation, emstar_task_deadline(timeout), result);
}

/* The child may be using its parent's stack, so not even a kill ends this wait. */
static void wait_for_child(struct emstar_expectation *expectation, struct emstar_label child)
{
	struct emstar_task *task = expectation->task;

	while (!expectation->done) {
		if (emstar_task_cancel_is_pending(task))
			emstar_task_cancel(task->executor->board, child);
		emstar_task_suspend(task);
	}
}

static int submit_child(struct emstar_task *task, struct emstar_task_opts *opts,
			struct emstar_label *child)
{
	int err;

	if (!emstar_task_is_current(task))
		return -EPERM;
	if (emstar_task_cancel_is_pending(task))
		return -ECANCELED;
	if (opts->cont.fn || opts->loop)
		return -EINVAL;
	if (task->spec->depth + 1 >= MAX_DEPTH)
		return -ELOOP;
	err = emstar_task_expect(task, &opts->cont);
	if (err)
		return err;
	err = emstar_spec_submit(task->executor->board, opts, task->spec->depth + 1, child);
	if (err)
		emstar_task_forget(task, opts->cont.me);
	return err;
}

int emstar_task_run(struct emstar_task *task, const struct emstar_task_opts *given,
		    struct emstar_result *result)
{
	struct emstar_expectation *expectation;
	struct emstar_task_opts opts;
	struct emstar_label child;
	EMSTAR_KEEP_ERRNO();
	int err;

	err = emstar_opts_read(&opts, given);
	if (!err) {
		err = submit_child(task, &opts, &child);
		/* Destroy it here, since the cancel check below may never return. */
		if (err && opts.destroy)
			opts.destroy(opts.arg);
	}
	if (err && emstar_task_is_current(task))
		err = emstar_task_check_cancel(task) ?: err;
	if (err)
		return emstar_task_fail(result, err);

	expectation = emstar_container_of(task->expected.prev, struct emstar_expectation, link);
	wait_for_child(expectation, child);
	return await(expectation, EMSTAR_FOREVER, result);
}
