// SPDX-License-Identifier: MIT
/* Renaming and pausing an event, and changing its priority, with the effects on its children. */
#include "loop/core.h"

#define to_event(link) emstar_container_of(link, struct emstar_event, sibling)

static int check(const struct emstar_event *event)
{
	if (!emstar_event_is_alive(event))
		return -ENOENT;
	return emstar_loop_forked(event->loop) ? -ECHILD : 0;
}

/* Returns the event after @at in a pre-order walk of @top and its descendants, or NULL. */
static struct emstar_event *next_descendant(struct emstar_event *top, struct emstar_event *at)
{
	struct emstar_list *children = emstar_composite_children(at);

	if (children && !emstar_list_empty(children))
		return to_event(children->next);
	for (; at != top; at = at->parent)
		if (at->sibling.next != emstar_composite_children(at->parent))
			return to_event(at->sibling.next);
	return NULL;
}

int emstar_event_set_name(struct emstar_event *event, const char *name)
{
	int err = check(event);

	if (err)
		return err;
	return emstar_event_set_extra(event, name, event->extra ? event->extra->free_data : NULL);
}

int emstar_event_set_priority(struct emstar_event *top, int priority)
{
	int err = check(top);

	if (err)
		return err;
	if (priority < EMSTAR_PRIORITY_LOWEST || priority > EMSTAR_PRIORITY_HIGHEST)
		return -EINVAL;

	top->inherits = top->parent && !priority;
	for (struct emstar_event *event = top; event; event = next_descendant(top, event)) {
		int before = event->priority;

		if (event->inherits)
			event->priority = event->parent->priority;
		else if (event == top)
			event->priority = priority;
		if (event->priority != before && emstar_event_ops(event)->reprioritize)
			emstar_event_ops(event)->reprioritize(event);
	}
	return 0;
}

static void pause_one(struct emstar_event *event)
{
	if (emstar_event_ops(event)->pause) {
		emstar_event_ops(event)->pause(event);
	} else if (!emstar_list_empty(&event->ready)) {
		emstar_list_remove(&event->ready);
		emstar_list_append(&event->loop->held, &event->ready);
	}
	event->held = true;
}

/*
 * A waiting event goes to the raised list. If it went straight to a ready queue, two events that
 * resume each other could starve the rest.
 */
static int resume_one(struct emstar_event *event)
{
	int err = 0;

	if (emstar_event_ops(event)->resume) {
		err = emstar_event_ops(event)->resume(event);
	} else if (!emstar_list_empty(&event->ready)) {
		emstar_list_remove(&event->ready);
		emstar_list_append(&event->loop->raised, &event->ready);
	}
	event->held = err != 0;
	return err;
}

static int set_paused(struct emstar_event *top, bool paused)
{
	int err = 0;

	top->paused = paused;
	for (struct emstar_event *event = top; event && !err; event = next_descendant(top, event)) {
		bool held = event->paused ||
			    (event->parent && event->parent->held && !event->ignores_pause);

		if (held && !event->held)
			pause_one(event);
		else if (!held && event->held)
			err = resume_one(event);
	}
	emstar_loop_changed(top->loop);
	return err;
}

int emstar_event_pause(struct emstar_event *event)
{
	int err = check(event);

	return err ? err : set_paused(event, true);
}

int emstar_event_resume(struct emstar_event *event)
{
	int err = check(event);

	if (err)
		return err;
	err = set_paused(event, false);
	if (err)
		set_paused(event, true);
	return err;
}

bool emstar_event_is_paused(const struct emstar_event *event)
{
	return emstar_event_is_alive(event) && event->held;
}
