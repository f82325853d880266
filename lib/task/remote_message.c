// SPDX-License-Identifier: MIT
/* Messages from tasks to the controller: emstar_task_ask() and emstar_task_tell(). */
#include <stdlib.h>
#include <string.h>

#include <emstar/log.h>

#include "task/remote.h"

struct message {
	struct emstar_remote_call call;
	struct emstar_remote_msg msg;
	struct emstar_label you; /* the adapter's label for it */
	bool sent, withdrawn; /* set under the board's lock */
	bool sending, finished; /* freeing is put off while the adapter's send() runs */
	max_align_t value[];
};

/*
 * A message whose response a task waits for. This is a child of the task's scope, so that the
 * message is withdrawn however the task ends.
 */
struct pending_ask {
	struct emstar_board *board;
	struct emstar_label label;
};

#define to_message(ptr) emstar_container_of(ptr, struct message, call)

static void finish(struct message *message, struct emstar_result result, bool cancel)
{
	struct emstar_remote *remote = message->call.remote;
	struct emstar_board *board = remote->opts.board;
	struct emstar_cont cont = message->call.cont;
	struct emstar_label you = message->you;
	struct emstar_event *event = remote->event;

	pthread_mutex_lock(&board->lock);
	emstar_remote_call_remove(&message->call, board->messages);
	remote->nr_messages--;
	pthread_mutex_unlock(&board->lock);

	emstar_event_destroy(message->call.timer);
	cancel = cancel && !message->sending && remote->opts.cancel;
	message->finished = true;
	if (!message->sending)
		free(message);
	if (cancel)
		remote->opts.cancel(event, you, remote->opts.data);
	if (result.error && !cont.fn)
		emstar_log(EMSTAR_LOG_WARNING, "a task's message %s lost: %s",
			   result.flags & EMSTAR_RESULT_DELIVERED ? "may be" : "is",
			   strerror(-result.error));
	emstar_cont_call(cont, EMSTAR_LABEL_NIL, &result);
}

static void give_up(struct message *message, int error)
{
	uint32_t flags = message->sent ? EMSTAR_RESULT_DELIVERED : 0;

	finish(message, (struct emstar_result){ error, flags, "", 0 }, message->sent);
}

static void on_response(struct emstar_label me, struct emstar_label you,
			const struct emstar_result *given, void *data)
{
	struct emstar_result result = *given;
	struct emstar_board *board = data;
	struct emstar_remote_call *call;

	if (result.flags & EMSTAR_RESULT_PROGRESS || emstar_board_check(board))
		return;
	pthread_mutex_lock(&board->lock);
	call = emstar_labels_get(board->messages, me);
	pthread_mutex_unlock(&board->lock);
	if (!call)
		return;

	if (result.len > board->opts.max_size)
		result = (struct emstar_result){ -EMSGSIZE, EMSTAR_RESULT_DELIVERED, "", 0 };
	if (!result.error || result.flags & EMSTAR_RESULT_ANSWERED)
		result.flags |= EMSTAR_RESULT_DELIVERED;
	finish(to_message(call), result, false);
}

static void send_to_adapter(struct message *message)
{
	struct emstar_remote *remote = message->call.remote;
	struct emstar_cont cont = { on_response, message->call.label, remote->opts.board };
	int err;

	message->sending = true;
	err = remote->opts.send(remote->event, &message->msg, cont, &message->you,
				remote->opts.data);
	message->sending = false;
	if (message->finished)
		free(message);
	else if (err < 0)
		finish(message, (struct emstar_result){ .error = err, .data = "" }, false);
}

/* Called when the message is new, and again if it is withdrawn. */
static void message_serve(struct emstar_remote_call *call)
{
	struct emstar_board *board = call->remote->opts.board;
	struct message *message = to_message(call);
	int err = message->sent ? 0 : emstar_remote_call_set_deadline(call, message->msg.deadline);

	pthread_mutex_lock(&board->lock);
	if (message->withdrawn)
		err = -ECANCELED;
	message->sent |= !err;
	pthread_mutex_unlock(&board->lock);
	if (err)
		give_up(message, err);
	else
		send_to_adapter(message);
}

static void message_expire(struct emstar_remote_call *call)
{
	give_up(to_message(call), -ETIMEDOUT);
}

static void message_close(struct emstar_remote_call *call)
{
	give_up(to_message(call), -ENOTCONN);
}

static const struct emstar_remote_call_ops message_ops = {
	.serve = message_serve,
	.expire = message_expire,
	.close = message_close,
};

static int enqueue(struct emstar_board *board, struct message *message, struct emstar_label *label)
{
	struct emstar_remote *remote = board->remote;
	int err;

	if (!remote)
		return -ENOTCONN;
	if (remote->nr_messages >= remote->opts.capacity)
		return -EAGAIN;
	err = emstar_remote_call_add(&message->call, remote, board->messages);
	if (err)
		return err;
	remote->nr_messages++;
	*label = message->call.label;
	emstar_remote_call_schedule(&message->call);
	return 0;
}

static int submit(struct emstar_board *board, struct emstar_remote_msg msg, int64_t timeout,
		  struct emstar_cont cont, struct emstar_label *label)
{
	struct message *message;
	int err;

	if (msg.len && !msg.data)
		return -EINVAL;
	if (msg.len > board->opts.max_size)
		return -EMSGSIZE;
	if (timeout <= 0)
		return -ETIMEDOUT;
	message = malloc(sizeof(*message) + msg.len + 1);
	if (!message)
		return -ENOMEM;
	*message = (struct message){
		.call = { .ops = &message_ops, .cont = cont },
		.msg = { message->value, msg.len, emstar_task_deadline(timeout), msg.flags },
	};
	*(char *)mempcpy(message->value, msg.data ?: "", msg.len) = '\0';

	pthread_mutex_lock(&board->lock);
	err = enqueue(board, message, label);
	pthread_mutex_unlock(&board->lock);
	if (err)
		free(message);
	return err;
}

int emstar_task_tell(struct emstar_task *task, const void *value, size_t len, int64_t timeout,
		     struct emstar_cont cont)
{
	struct emstar_remote_msg msg = { value, len, .flags = EMSTAR_REMOTE_ONE_WAY };
	struct emstar_label label;

	if (!emstar_task_is_current(task))
		return -EPERM;
	return submit(task->executor->board, msg, timeout, cont, &label);
}

/* Returns whether the adapter may have had the message. */
static bool withdraw(struct pending_ask *pending_ask)
{
	struct emstar_board *board = pending_ask->board;
	struct emstar_remote_call *call;
	bool sent = true;

	if (!pending_ask->label.value)
		return false;
	pthread_mutex_lock(&board->lock);
	call = emstar_labels_get(board->messages, pending_ask->label);
	if (call) {
		to_message(call)->withdrawn = true;
		sent = to_message(call)->sent;
		emstar_remote_call_schedule(call);
	}
	pthread_mutex_unlock(&board->lock);
	return sent;
}

static void pending_ask_destroy(struct emstar_event *event, void *pending_ask)
{
	withdraw(pending_ask);
}

static const struct emstar_event_kind pending_ask_kind = {
	.size = sizeof(pending_ask_kind),
	.name = "ask",
	.state_size = sizeof(struct pending_ask),
	.destroy = pending_ask_destroy,
};

static int ask(struct emstar_task *task, struct pending_ask *pending_ask,
	       struct emstar_remote_msg msg, int64_t timeout, struct emstar_result *result)
{
	struct emstar_cont cont;
	int err = emstar_task_expect(task, &cont);

	pending_ask->board = task->executor->board;
	if (!err)
		err = submit(pending_ask->board, msg, timeout, cont, &pending_ask->label);
	if (err) {
		emstar_task_forget(task, cont.me);
		return emstar_task_fail(result, err);
	}
	err = emstar_task_await(task, cont.me, timeout, result);
	/* After these errors the wait has ended, but the message may still be under way. */
	if ((err == -ETIMEDOUT || err == -ECANCELED || err == -ENOMEM) && withdraw(pending_ask))
		result->flags |= EMSTAR_RESULT_DELIVERED;
	pending_ask->label = EMSTAR_LABEL_NIL;
	return err;
}

int emstar_task_ask(struct emstar_task *task, const void *value, size_t len, int64_t timeout,
		    struct emstar_result *result)
{
	struct emstar_remote_msg msg = { .data = value, .len = len };
	struct emstar_event *scope = NULL, *event = NULL;
	struct emstar_result ignored;
	EMSTAR_KEEP_ERRNO();
	int err = emstar_task_is_current(task) ? emstar_task_check_cancel(task) : -EPERM;

	if (!err)
		err = emstar_task_get_scope(task, &scope);
	if (!err)
		err = emstar_composite_add(task->executor->loop,
					   EMSTAR_OPTS(composite, .event.parent = scope,
						       .kind = &pending_ask_kind),
					   &event);
	if (err)
		return emstar_task_fail(result, err);
	err = ask(task, emstar_composite_get_state(event, &pending_ask_kind), msg, timeout,
		  result ?: &ignored);
	emstar_event_destroy(event);
	return err;
}
