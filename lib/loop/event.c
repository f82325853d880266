// SPDX-License-Identifier: MIT
/*
 * Creating, serving and destroying events. Destroying an event and releasing its memory are
 * separate steps. So an event can be destroyed at any moment, and its memory and that of its
 * ancestors stay valid for the code that is using it.
 */
#include <stdlib.h>
#include <string.h>

#include <emstar/log.h>

#include "base/memory.h"
#include "loop/core.h"

static const struct emstar_event_ops *const ops[] = {
	[EMSTAR_TYPE_TIMER] = &emstar_timer_ops,
	[EMSTAR_TYPE_FD] = &emstar_fd_ops,
	[EMSTAR_TYPE_NOTIFY] = &emstar_notify_ops,
	[EMSTAR_TYPE_PREPARE] = &emstar_prepare_ops,
	[EMSTAR_TYPE_POST] = &emstar_post_ops,
	[EMSTAR_TYPE_FLOW] = &emstar_flow_ops,
	[EMSTAR_TYPE_COMPOSITE] = &emstar_composite_ops,
};

const struct emstar_event_ops *emstar_event_ops(const struct emstar_event *event)
{
	return ops[event->type];
}

int emstar_event_check_opts(struct emstar_loop *loop, const struct emstar_event_opts *opts,
			    struct emstar_event **ref)
{
	const struct emstar_event *parent = opts->parent;

	if (!loop || opts->priority < EMSTAR_PRIORITY_LOWEST ||
	    opts->priority > EMSTAR_PRIORITY_HIGHEST)
		return -EINVAL;
	if (parent && (parent->type != EMSTAR_TYPE_COMPOSITE || parent->loop != loop))
		return -EINVAL;
	if (opts->flags & ~EMSTAR_EVENT_IGNORE_PAUSE || opts->reserved[0])
		return -E2BIG;
	if (ref && *ref)
		return -EBUSY;
	if (loop->closing || (parent && parent->dead))
		return -ECANCELED;
	return emstar_loop_forked(loop) ? -ECHILD : 0;
}

/* @name may be NULL, or the present name. After a failure the event is unchanged. */
int emstar_event_set_extra(struct emstar_event *event, const char *name,
			   void (*free_data)(void *data))
{
	size_t size = name ? strlen(name) + 1 : 0;
	struct emstar_event_extra *extra = NULL;

	if (name || free_data) {
		extra = malloc(sizeof(*extra) + size);
		if (!extra)
			return emstar_check_lock_limit(-ENOMEM);
		extra->free_data = free_data;
		extra->has_name = name;
		if (name)
			memcpy(extra->name, name, size);
	}
	free(event->extra);
	event->extra = extra;
	return 0;
}

/* The last step before an event's memory is freed. It may run the user's code. */
void emstar_event_free_extra(struct emstar_event *event)
{
	if (!event->extra)
		return;
	if (event->extra->free_data)
		event->extra->free_data(event->data);
	free(event->extra);
}

/* Fill in an event from options that have been checked, without touching the loop. */
int emstar_event_prepare(struct emstar_event *event, struct emstar_loop *loop,
			 const struct emstar_event_opts *opts)
{
	struct emstar_event *parent = opts->parent;
	bool inherits = parent && !opts->priority;

	*event = (struct emstar_event){
		.ready = { &event->ready, &event->ready },
		.loop = loop,
		.priority = inherits ? parent->priority : opts->priority,
		.inherits = inherits,
		.ignores_pause = opts->flags & EMSTAR_EVENT_IGNORE_PAUSE,
		.held = parent && parent->held && !(opts->flags & EMSTAR_EVENT_IGNORE_PAUSE),
		.parent = parent,
	};
	if (!opts->name && !opts->free_data)
		return 0;
	return emstar_event_set_extra(event, opts->name, opts->free_data);
}

/* Initializes an event and links it to its parent or its loop. The caller sets its type. */
int emstar_event_init(struct emstar_event *event, struct emstar_loop *loop,
		      const struct emstar_event_opts *opts, struct emstar_event **ref)
{
	struct emstar_event *parent = opts->parent;
	int err = emstar_event_prepare(event, loop, opts);

	if (err)
		return err;
	event->ref = ref;
	if (parent)
		emstar_composite_add_child(parent, event);
	else
		emstar_list_append(&loop->events, &event->sibling);
	if (ref)
		*ref = event;
	return 0;
}

static struct emstar_pool *pool_for(struct emstar_loop *loop, enum emstar_event_type type)
{
	return type == EMSTAR_TYPE_FD ? &loop->fd_pool : &loop->pool;
}

/* Make an event in a pool of the loop. The part after struct emstar_event is not cleared. */
int emstar_event_new(struct emstar_loop *loop, enum emstar_event_type type,
		     const struct emstar_event_opts *opts, struct emstar_event **ref,
		     struct emstar_event **eventp)
{
	int err = emstar_event_check_opts(loop, opts, ref);
	struct emstar_event *event;

	if (err)
		return err;
	event = emstar_pool_get(pool_for(loop, type));
	if (!event)
		return emstar_check_lock_limit(-ENOMEM);
	err = emstar_event_init(event, loop, opts, ref);
	if (err) {
		emstar_pool_put(pool_for(loop, type), event);
		return err;
	}
	event->type = type;
	*eventp = event;
	return 0;
}

void emstar_event_free(struct emstar_event *event)
{
	struct emstar_event *parent = event->parent;
	struct emstar_loop *loop = event->loop;

	loop->callbacks++;
	emstar_event_free_extra(event);
	emstar_pool_put(pool_for(loop, event->type), event);
	if (parent)
		emstar_composite_drop(parent);
	loop->callbacks--;
}

void emstar_event_destroy(struct emstar_event *event)
{
	if (!event || event->dead)
		return;
	event->dead = true;
	if (event->ref)
		*event->ref = NULL;
	/* From here on, a signal handler cannot raise it. */
	atomic_signal_fence(memory_order_seq_cst);

	emstar_list_remove(&event->sibling);
	ops[event->type]->stop(event);
	emstar_list_remove(&event->ready);
	if (!event->running)
		ops[event->type]->release(event);
}

/* Newest first, since later events tend to rely on earlier ones. */
void emstar_event_destroy_all(struct emstar_list *siblings)
{
	while (!emstar_list_empty(siblings))
		emstar_event_destroy(
			emstar_container_of(siblings->prev, struct emstar_event, sibling));
}

/* Every handler is called from here. */
void emstar_event_serve(struct emstar_event *event)
{
	int verdict;

	emstar_list_remove(&event->ready);
	event->running = true;
	event->loop->serving = event;
	if (event->loop->stats && !event->internal)
		verdict = emstar_stats_fire(event, ops[event->type]->fire);
	else
		verdict = ops[event->type]->fire(event);
	if (verdict != EMSTAR_RENEW && !event->dead) {
		if (verdict != EMSTAR_DONE)
			emstar_log(
				EMSTAR_LOG_ERROR,
				"%s: ended, as its handler returned %d and not EMSTAR_RENEW or EMSTAR_DONE",
				emstar_event_get_name(event), verdict);
		emstar_event_destroy(event);
	}
	event->loop->serving = NULL;
	event->running = false;
	if (event->dead)
		ops[event->type]->release(event);
}

bool emstar_event_is_alive(const struct emstar_event *event)
{
	return event && !event->dead;
}

struct emstar_loop *emstar_event_get_loop(const struct emstar_event *event)
{
	return event ? event->loop : NULL;
}

void *emstar_event_get_data(const struct emstar_event *event)
{
	return event ? event->data : NULL;
}

const char *emstar_event_get_name(const struct emstar_event *event)
{
	if (!event)
		return NULL;
	for (const struct emstar_event *named = event; named; named = named->parent)
		if (named->extra && named->extra->has_name)
			return named->extra->name;
	for (const struct emstar_event *whole = event; whole; whole = whole->parent)
		if (whole->type == EMSTAR_TYPE_COMPOSITE && emstar_composite_kind_name(whole))
			return emstar_composite_kind_name(whole);
	return ops[event->type]->name;
}
