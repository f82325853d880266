// SPDX-License-Identifier: MIT
/* Requests from the controller, each of which starts a task. */
#include <stdlib.h>
#include <string.h>

#include "base/opts.h"
#include "task/remote.h"

struct request {
	struct emstar_remote_call call;
	struct emstar_label task;
	bool expired; /* it timed out, and stays only to be counted until its task ends */
	struct emstar_result result; /* this and the next are set under the board's lock */
	char *value;
};

#define to_request(ptr) emstar_container_of(ptr, struct request, call)

/* This runs in an executor. */
static void on_task_end(struct emstar_label me, struct emstar_label you,
			const struct emstar_result *given, void *data)
{
	char *value = given->len ? malloc(given->len + 1) : NULL;
	struct emstar_result result = *given;
	struct emstar_board *board = data;
	struct emstar_remote_call *call;

	if (value)
		memcpy(value, given->data, given->len + 1);
	else if (given->len)
		result = (struct emstar_result){ -ENOMEM, EMSTAR_RESULT_DELIVERED, NULL, 0 };
	result.data = value ?: "";

	pthread_mutex_lock(&board->lock);
	call = emstar_labels_get(board->requests, me);
	if (call) {
		to_request(call)->result = result;
		to_request(call)->value = value;
		emstar_remote_call_schedule(call);
	}
	pthread_mutex_unlock(&board->lock);
	if (!call)
		free(value);
}

static void remove_request(struct request *request)
{
	struct emstar_remote *remote = request->call.remote;
	struct emstar_board *board = remote->opts.board;

	pthread_mutex_lock(&board->lock);
	emstar_remote_call_remove(&request->call, board->requests);
	remote->nr_requests--;
	pthread_mutex_unlock(&board->lock);
	emstar_event_destroy(request->call.timer);
}

static void request_serve(struct emstar_remote_call *call)
{
	struct request *request = to_request(call);

	remove_request(request);
	if (!request->expired)
		emstar_cont_call(call->cont, call->label, &request->result);
	free(request->value);
	free(request);
}

/* Report the timeout without waiting for the task, whose executor may be blocked for ever. */
static void request_expire(struct emstar_remote_call *call)
{
	static const struct emstar_result result = { -ETIMEDOUT, EMSTAR_RESULT_DELIVERED, "", 0 };
	struct request *request = to_request(call);

	if (emstar_task_cancel(call->remote->opts.board, request->task) == -ESTALE)
		return;
	request->expired = true;
	emstar_cont_call(call->cont, call->label, &result);
}

static void request_close(struct emstar_remote_call *call)
{
	emstar_task_cancel(call->remote->opts.board, to_request(call)->task);
	request_serve(call);
}

static const struct emstar_remote_call_ops request_ops = {
	.serve = request_serve,
	.expire = request_expire,
	.close = request_close,
};

/*
 * Requests have their own limit. The backlog's is not enough, because a cancelled task leaves the
 * backlog at once.
 */
static int add_request(struct emstar_remote *remote, struct request *request)
{
	struct emstar_board *board = remote->opts.board;
	size_t max_tasks = board->opts.max_tasks;
	int err = -EAGAIN;

	pthread_mutex_lock(&board->lock);
	if (remote->nr_requests < max_tasks ||
	    remote->nr_requests - max_tasks < board->opts.backlog)
		err = emstar_remote_call_add(&request->call, remote, board->requests);
	remote->nr_requests += !err;
	pthread_mutex_unlock(&board->lock);
	return err;
}

static int start_task(struct request *request, const struct emstar_remote_start_opts *opts)
{
	struct emstar_board *board = request->call.remote->opts.board;
	struct emstar_task_opts task = {
		.size = sizeof(task),
		.request = opts->request,
		.len = opts->len,
		.flags = EMSTAR_TASK_BACKLOG,
		.cont = { on_task_end, request->call.label, board },
	};
	int err = emstar_registry_find(board, opts->name, &task);

	if (!err && opts->deadline)
		err = emstar_remote_call_set_deadline(&request->call, opts->deadline);
	return err ?: emstar_task_start(board, &task, &request->task);
}

int emstar_remote_start(struct emstar_event *event, const struct emstar_remote_start_opts *given,
			struct emstar_label *you)
{
	struct emstar_remote_start_opts opts;
	struct emstar_remote *remote;
	struct request *request;
	int err = emstar_remote_get(event, &remote);

	if (you)
		*you = EMSTAR_LABEL_NIL;
	if (!err)
		err = emstar_opts_read(&opts, given);
	if (err)
		return err;
	if (!opts.name || opts.deadline < 0)
		return -EINVAL;
	request = malloc(sizeof(*request));
	if (!request)
		return -ENOMEM;
	*request = (struct request){
		.call = { .ops = &request_ops, .cont = opts.cont },
		/* This is the result if the remote ends before the task does. */
		.result = { -ECANCELED, EMSTAR_RESULT_DELIVERED, "", 0 },
	};

	err = add_request(remote, request);
	if (!err) {
		err = start_task(request, &opts);
		if (err)
			remove_request(request);
	}
	if (err)
		free(request);
	else if (you)
		*you = request->call.label;
	return err;
}

int emstar_remote_cancel(struct emstar_event *event, struct emstar_label you)
{
	struct emstar_remote_call *call;
	struct emstar_remote *remote;
	struct emstar_board *board;
	int err = emstar_remote_get(event, &remote);

	if (err)
		return err;
	board = remote->opts.board;
	pthread_mutex_lock(&board->lock);
	call = emstar_labels_get(board->requests, you);
	if (!call || call->remote != remote || to_request(call)->expired)
		err = -ESTALE;
	pthread_mutex_unlock(&board->lock);
	if (err)
		return err;
	return emstar_task_cancel(board, to_request(call)->task) ? -EALREADY : 0;
}
