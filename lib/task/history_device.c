// SPDX-License-Identifier: MIT
/*
 * Publishes the history as a status device. A timer polls for changes, so that publishing adds no
 * work to a task's turn.
 */
#include <errno.h>
#include <string.h>

#include <emstar/board.h>
#include <emstar/status.h>
#include <emstar/timer.h>

#include "base/opts.h"
#include "service/kind.h"

#define MAX_SIZE ((size_t)1024 * 1024)

struct history {
	struct emstar_board *board;
	struct emstar_event *status;
	struct emstar_buf *shown, *draft;
};

static void print(struct emstar_event *status, struct emstar_buf *buf, void *data)
{
	struct history *history = data;

	emstar_buf_puts(buf, emstar_buf_data(history->shown));
}

static int on_interval(struct emstar_event *timer, void *data)
{
	struct history *history = data;
	struct emstar_buf *draft = history->draft;

	emstar_buf_reset(draft);
	if (emstar_history_print(history->board, draft) ||
	    !strcmp(emstar_buf_data(draft), emstar_buf_data(history->shown)))
		return EMSTAR_RENEW;
	history->draft = history->shown;
	history->shown = draft;
	emstar_status_refresh(history->status);
	return EMSTAR_RENEW;
}

static int history_init(struct emstar_event *event, void *state, const void *arg)
{
	struct emstar_loop *loop = emstar_event_get_loop(event);
	const struct emstar_history_opts *opts = arg;
	struct history *history = state;
	int err;

	history->board = opts->board;
	if (emstar_buf_new(0, &history->shown) || emstar_buf_new(0, &history->draft))
		return -ENOMEM;
	err = emstar_history_print(history->board, history->shown);
	if (err)
		return err;
	err = emstar_timer_add(loop,
			       EMSTAR_OPTS(timer, .event = { .parent = event },
					   .interval = opts->interval ?: EMSTAR_SEC(1),
					   .handler = on_interval, .data = history),
			       NULL);
	if (err)
		return err;
	return emstar_status_add(loop,
				 EMSTAR_OPTS(status, .event = { .parent = event },
					     .name = opts->name, .print = print, .data = history,
					     .max_size = MAX_SIZE, .flags = EMSTAR_DEV_PASSIVE),
				 &history->status);
}

static void history_release(void *state)
{
	struct history *history = state;

	emstar_buf_free(history->shown);
	emstar_buf_free(history->draft);
}

static const struct emstar_event_kind history_kind = {
	.size = sizeof(history_kind),
	.name = "history",
	.state_size = sizeof(struct history),
	.init = history_init,
	.release = history_release,
};

int emstar_history_add(struct emstar_loop *loop, const struct emstar_history_opts *given,
		       struct emstar_event **ref)
{
	struct emstar_history_opts opts;
	int err = emstar_opts_read(&opts, given);

	if (err)
		return err;
	if (!opts.board || opts.interval < 0)
		return -EINVAL;
	return emstar_kind_add(loop, &history_kind, opts.name, opts.event, &opts, NULL, ref);
}
