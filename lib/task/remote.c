// SPDX-License-Identifier: MIT
/* The remote's event, and the queue through which other threads hand remote calls to its loop. */
#include <emstar/notify.h>
#include <emstar/timer.h>

#include "base/opts.h"
#include "task/remote.h"

int emstar_remote_call_add(struct emstar_remote_call *call, struct emstar_remote *remote,
			   struct emstar_labels *labels)
{
	int err = emstar_labels_add(labels, call, &call->label);

	if (err)
		return err;
	call->remote = remote;
	emstar_list_init(&call->pending);
	emstar_list_append(&remote->calls, &call->sibling);
	return 0;
}

void emstar_remote_call_remove(struct emstar_remote_call *call, struct emstar_labels *labels)
{
	emstar_labels_retire(labels, call->label);
	emstar_list_remove(&call->sibling);
	emstar_list_remove(&call->pending);
}

/*
 * Have the remote's loop call ->serve(). A remote that has left its board is about to call
 * ->close() instead, so nothing is queued for it.
 */
void emstar_remote_call_schedule(struct emstar_remote_call *call)
{
	struct emstar_remote *remote = call->remote;

	if (remote->opts.board->remote != remote || !emstar_list_empty(&call->pending))
		return;
	emstar_list_append(&remote->pending, &call->pending);
	emstar_notify_raise(remote->notify);
}

static int on_deadline(struct emstar_event *timer, void *data)
{
	struct emstar_remote_call *call = data;

	call->ops->expire(call);
	return EMSTAR_DONE;
}

/* The timer is set with an interval and not a time, since the loop's clock may be virtual. */
int emstar_remote_call_set_deadline(struct emstar_remote_call *call, int64_t deadline)
{
	struct emstar_event *event = call->remote->event;
	int64_t left;

	if (deadline == EMSTAR_FOREVER)
		return 0;
	left = emstar_time_add(deadline, -emstar_now());
	if (left <= 0)
		return -ETIMEDOUT;
	return emstar_timer_add(emstar_event_get_loop(event),
				EMSTAR_OPTS(timer, .event.parent = event, .interval = left,
					    .handler = on_deadline, .data = call),
				&call->timer);
}

/* Returns NULL in a forked child, which must leave the board's lock alone. */
static struct emstar_list *take_first(struct emstar_board *board, struct emstar_list *list)
{
	struct emstar_list *first;

	if (emstar_board_check(board))
		return NULL;
	pthread_mutex_lock(&board->lock);
	first = list->next;
	emstar_list_remove(first);
	pthread_mutex_unlock(&board->lock);
	return first == list ? NULL : first;
}

/* Serves only the calls that are already pending, so that busy tasks cannot keep the loop here. */
static int on_pending(struct emstar_event *notify, void *data)
{
	struct emstar_remote *remote = data;
	struct emstar_board *board = remote->opts.board;

	pthread_mutex_lock(&board->lock);
	emstar_list_splice(&remote->due, &remote->pending);
	pthread_mutex_unlock(&board->lock);

	while (emstar_event_is_alive(remote->event)) {
		struct emstar_remote_call *call;
		struct emstar_list *link;

		if (emstar_event_is_paused(remote->event))
			return emstar_notify_raise(notify);
		link = take_first(board, &remote->due);
		if (!link)
			break;
		call = emstar_container_of(link, struct emstar_remote_call, pending);
		call->ops->serve(call);
	}
	return EMSTAR_RENEW;
}

static int remote_init(struct emstar_event *event, void *state, const void *arg)
{
	const struct emstar_remote_opts *opts = arg;
	struct emstar_board *board = opts->board;
	struct emstar_remote *remote = state;
	int err;

	remote->event = event;
	remote->opts = *opts;
	emstar_list_init(&remote->calls);
	emstar_list_init(&remote->pending);
	emstar_list_init(&remote->due);
	err = emstar_notify_add(emstar_event_get_loop(event),
				EMSTAR_OPTS(notify, .event.parent = event, .handler = on_pending,
					    .data = remote),
				&remote->notify);
	if (err)
		return err;

	pthread_mutex_lock(&board->lock);
	if (board->remote)
		err = -EEXIST;
	else
		board->remote = remote;
	pthread_mutex_unlock(&board->lock);
	return err;
}

static void remote_stop(struct emstar_event *event, void *state)
{
	struct emstar_remote *remote = state;
	struct emstar_board *board = remote->opts.board;

	if (emstar_board_check(board))
		return;
	pthread_mutex_lock(&board->lock);
	if (board->remote == remote)
		board->remote = NULL;
	pthread_mutex_unlock(&board->lock);
}

static void remote_destroy(struct emstar_event *event, void *state)
{
	struct emstar_remote *remote = state;
	struct emstar_list *link;

	while ((link = take_first(remote->opts.board, &remote->calls))) {
		struct emstar_remote_call *call;

		call = emstar_container_of(link, struct emstar_remote_call, sibling);
		call->ops->close(call);
	}
}

static const struct emstar_event_kind remote_kind = {
	.size = sizeof(remote_kind),
	.name = "remote",
	.state_size = sizeof(struct emstar_remote),
	.init = remote_init,
	.stop = remote_stop,
	.destroy = remote_destroy,
};

int emstar_remote_add(struct emstar_loop *loop, const struct emstar_remote_opts *given,
		      struct emstar_event **ref)
{
	struct emstar_remote_opts opts;
	int err = emstar_opts_read(&opts, given);

	if (!err)
		err = opts.send ? emstar_board_check(opts.board) : -EINVAL;
	if (err)
		return err;
	opts.capacity = opts.capacity ?: opts.board->opts.max_tasks;
	return emstar_composite_add(loop,
				    EMSTAR_OPTS(composite, .event = opts.event,
						.kind = &remote_kind, .arg = &opts,
						.data = opts.data),
				    ref);
}

int emstar_remote_get(const struct emstar_event *event, struct emstar_remote **remote)
{
	*remote = emstar_composite_get_state(event, &remote_kind);
	if (!*remote)
		return emstar_event_is_alive(event) ? -EINVAL : -ENOENT;
	return emstar_board_check((*remote)->opts.board);
}
