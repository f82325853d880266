// SPDX-License-Identifier: MIT
/*
 * Decides which units may start or stop. Handlers only change a unit and call order_changed(). Each
 * unit keeps counts of the needs and dependents that it waits for, so a change costs only as much
 * as the edges of the graph that it touches.
 */

#include <emstar/notify.h>

#include "supervisor.h"

static void push(struct unit *unit, enum order_queue which)
{
	struct unit_queue *queue = &unit->supervisor->order.queues[which];

	if (unit->order.queued[which])
		return;
	unit->order.queued[which] = true;
	unit->order.next[which] = NULL;
	*(queue->first ? &queue->last->order.next[which] : &queue->first) = unit;
	queue->last = unit;
}

static struct unit *pop(struct supervisor *supervisor, enum order_queue which)
{
	struct unit_queue *queue = &supervisor->order.queues[which];
	struct unit *unit = queue->first;

	if (unit) {
		queue->first = unit->order.next[which];
		unit->order.queued[which] = false;
	}
	return unit;
}

void order_wake(struct supervisor *supervisor)
{
	emstar_notify_raise(supervisor->changed);
}

void order_changed(struct unit *unit)
{
	push(unit, QUEUE_COUNT);
	order_wake(unit->supervisor);
}

void order_reset(struct supervisor *supervisor)
{
	supervisor->order = (struct system_order){};
	for (size_t i = 0; i < supervisor->system->count; i++) {
		supervisor->units[i]->order = (struct unit_order){};
		order_changed(supervisor->units[i]);
	}
}

/* Returns what to add to a count of such flags: 1, 0 or -1. */
static int set_flag(bool *flag, bool value)
{
	int change = value - *flag;

	*flag = value;
	return change;
}

static void update_dependents(struct unit *unit, int up, int blocked)
{
	const struct module_list *dependents = &unit->module->dependents;

	for (size_t i = 0; (up || blocked) && i < dependents->count; i++) {
		struct unit *other = unit->supervisor->units[dependents->index[i]];

		other->order.needs_up += up;
		other->order.needs_blocked += blocked;
		push(other, QUEUE_COUNT);
	}
}

static void update_needs(struct unit *unit, int stops_first)
{
	const struct module_list *needs = &unit->module->needs;

	for (size_t i = 0; stops_first && i < needs->count; i++) {
		struct unit *other = unit->supervisor->units[needs->index[i]];

		other->order.dependents_to_stop += stops_first;
		push(other, QUEUE_COUNT);
	}
}

static bool is_blocked(const struct unit *unit)
{
	return unit->failing || unit->manually_stopped ||
	       (unit->state == UNIT_WAITING && unit->order.needs_blocked);
}

static void recount(struct unit *unit)
{
	struct system_order *all = &unit->supervisor->order;
	struct unit_order *own = &unit->order;
	bool running = unit_is_running(unit);
	/*
	 * This passes through a unit that is not running, or that keeps running, so that its needs
	 * still wait for its dependents.
	 */
	bool stops_first = own->dependents_to_stop || (running && unit_must_stop(unit));
	int up = set_flag(&own->up, unit_is_up(unit));
	int blocked = set_flag(&own->blocked, is_blocked(unit));

	all->up += up;
	all->blocked += blocked;
	all->reported &= !blocked;
	all->running += set_flag(&own->running, running);
	all->outdated += set_flag(&own->outdated, running && unit->outdated);
	update_dependents(unit, up, blocked);
	update_needs(unit, set_flag(&own->stops_first, stops_first));
}

struct unit *order_next_to_act(struct supervisor *supervisor)
{
	struct unit *unit;

	while ((unit = pop(supervisor, QUEUE_COUNT))) {
		recount(unit);
		push(unit, QUEUE_ACT);
	}
	return pop(supervisor, QUEUE_ACT);
}
