// SPDX-License-Identifier: MIT
/* Composite events, which own child events and the state of their kind. */
#include <stdlib.h>

#include "base/memory.h"
#include "base/opts.h"
#include "loop/core.h"

struct composite {
	struct emstar_event event;
	const struct emstar_event_kind *identity;
	struct emstar_event_kind kind; /* a copy, in this library's layout */
	struct emstar_list children;
	size_t holds; /* one while alive, one for each unreleased child, and the users' holds */
	max_align_t state[];
};

#define to_composite(ptr) emstar_container_of(ptr, struct composite, event)

static bool is_composite(const struct emstar_event *event)
{
	return event && event->type == EMSTAR_TYPE_COMPOSITE;
}

void emstar_composite_hold(struct emstar_event *event)
{
	if (is_composite(event))
		to_composite(event)->holds++;
}

bool emstar_composite_drop(struct emstar_event *event)
{
	bool alive = emstar_event_is_alive(event);

	while (is_composite(event) && !--to_composite(event)->holds) {
		struct composite *composite = to_composite(event);

		if (composite->kind.release)
			composite->kind.release(composite->state);
		emstar_event_free_extra(event);
		event = event->parent;
		free(composite);
	}
	return alive;
}

void emstar_composite_add_child(struct emstar_event *parent, struct emstar_event *child)
{
	emstar_composite_hold(parent);
	emstar_list_append(&to_composite(parent)->children, &child->sibling);
}

struct emstar_list *emstar_composite_children(struct emstar_event *event)
{
	return is_composite(event) ? &to_composite(event)->children : NULL;
}

static void composite_stop(struct emstar_event *event)
{
	struct composite *composite = to_composite(event);

	event->loop->callbacks++;
	if (composite->kind.stop)
		composite->kind.stop(event, composite->state);
	emstar_event_destroy_all(&composite->children);
	if (composite->kind.destroy)
		composite->kind.destroy(event, composite->state);
	event->loop->callbacks--;
}

static void composite_release(struct emstar_event *event)
{
	struct emstar_loop *loop = event->loop;

	loop->callbacks++;
	emstar_composite_drop(event);
	loop->callbacks--;
}

const struct emstar_event_ops emstar_composite_ops = {
	.name = "composite",
	.stop = composite_stop,
	.release = composite_release,
};

static int run_init(struct composite *composite, const void *arg)
{
	struct emstar_event *event = &composite->event;
	int err;

	emstar_composite_hold(event);
	event->loop->callbacks++;
	err = composite->kind.init(event, composite->state, arg);
	event->loop->callbacks--;
	if (err < 0)
		emstar_event_destroy(event);
	else
		err = event->dead ? -ECANCELED : 0;
	if (err)
		emstar_event_keep_data(event);
	emstar_composite_drop(event);
	return err;
}

int emstar_composite_add(struct emstar_loop *loop, const struct emstar_composite_opts *given,
			 struct emstar_event **ref)
{
	struct emstar_composite_opts opts;
	struct composite *composite;
	struct emstar_event_kind kind;
	int err;

	err = emstar_opts_read(&opts, given);
	if (!err)
		err = opts.kind ? emstar_opts_read(&kind, opts.kind) : -EINVAL;
	if (!err)
		err = emstar_event_check_opts(loop, &opts.event, ref);
	if (err)
		return err;
	if (kind.state_size > PTRDIFF_MAX - sizeof(*composite))
		return -ENOMEM;

	composite = calloc(1, sizeof(*composite) + kind.state_size);
	if (!composite)
		return emstar_check_lock_limit(-ENOMEM);
	err = emstar_event_init(&composite->event, loop, &opts.event, ref);
	if (err) {
		free(composite);
		return err;
	}
	composite->event.type = EMSTAR_TYPE_COMPOSITE;
	composite->event.data = opts.data;
	composite->identity = opts.kind;
	composite->kind = kind;
	composite->holds = 1;
	emstar_list_init(&composite->children);
	return kind.init ? emstar_check_lock_limit(run_init(composite, opts.arg)) : 0;
}

void *emstar_composite_get_state(const struct emstar_event *event,
				 const struct emstar_event_kind *kind)
{
	if (emstar_event_check(event, EMSTAR_TYPE_COMPOSITE) ||
	    to_composite(event)->identity != kind)
		return NULL;
	return to_composite(event)->state;
}

const char *emstar_composite_kind_name(const struct emstar_event *event)
{
	return to_composite(event)->kind.name;
}
