// SPDX-License-Identifier: MIT
/* Prepare events, whose handlers run each time the loop is about to wait. */
#include <emstar/prepare.h>

#include "base/opts.h"
#include "loop/core.h"

struct prepare {
	struct emstar_event event;
	emstar_event_fn handler;
	struct emstar_list link; /* in the loop's ->prepares */
};

_Static_assert(sizeof(struct prepare) <= EMSTAR_EVENT_SIZE, "it fits in the pool");

#define to_prepare(ptr) emstar_container_of(ptr, struct prepare, event)

void emstar_prepare_collect(struct emstar_loop *loop)
{
	for (struct emstar_list *at = loop->prepares.next; at != &loop->prepares; at = at->next) {
		struct emstar_event *event = &emstar_container_of(at, struct prepare, link)->event;

		/* An event that was just resumed is in the raised list, and would run too late. */
		emstar_list_remove(&event->ready);
		emstar_event_make_ready(event);
	}
}

static int prepare_fire(struct emstar_event *event)
{
	return to_prepare(event)->handler(event, event->data);
}

static void prepare_stop(struct emstar_event *event)
{
	emstar_list_remove(&to_prepare(event)->link);
}

const struct emstar_event_ops emstar_prepare_ops = {
	.name = "prepare",
	.fire = prepare_fire,
	.stop = prepare_stop,
	.release = emstar_event_free,
};

int emstar_prepare_add(struct emstar_loop *loop, const struct emstar_prepare_opts *given,
		       struct emstar_event **ref)
{
	struct emstar_prepare_opts opts;
	struct emstar_event *event;
	int err;

	err = emstar_opts_read(&opts, given);
	if (err)
		return err;
	if (!opts.handler)
		return -EINVAL;
	err = emstar_event_new(loop, EMSTAR_TYPE_PREPARE, &opts.event, ref, &event);
	if (err)
		return err;
	event->data = opts.data;
	to_prepare(event)->handler = opts.handler;
	emstar_list_append(&loop->prepares, &to_prepare(event)->link);
	emstar_loop_changed(loop);
	return 0;
}
