// SPDX-License-Identifier: MIT
/*
 * What starts and stops when. Handlers only change a unit and call order_changed(). The units are in
 * start order, so one pass backwards then finds all that may stop, and one forwards all that may
 * start.
 */

#include <stdlib.h>

#include <emstar/module.h>
#include <emstar/notify.h>
#include <emstar/status.h>

#include "run.h"
#include "run_console.h"

void order_changed(struct supervisor *supervisor)
{
	emstar_notify_raise(supervisor->changed);
	emstar_status_notify(supervisor->status);
}

static bool is_up(const struct unit *unit)
{
	return (unit->state == UNIT_READY || unit->state == UNIT_DONE) && !unit_is_leaving(unit);
}

static bool may_start(const struct unit *unit)
{
	const struct module_list *needs = &unit->module->needs;

	if (unit->state != UNIT_WAITING || unit_is_leaving(unit))
		return false;
	for (size_t i = 0; i < needs->count; i++)
		if (!is_up(unit->supervisor->units[needs->index[i]]))
			return false;
	return true;
}

/* This looks through a dependent that is down, or stays, to those that need that. */
static bool is_outlived(const struct unit *unit)
{
	const struct module_list *dependents = &unit->module->dependents;

	for (size_t i = 0; i < dependents->count; i++) {
		const struct unit *other = unit->supervisor->units[dependents->index[i]];

		if (other->outlived || (unit_is_running(other) && unit_is_leaving(other)))
			return true;
	}
	return false;
}

/* Returns whether any unit is still running. */
static bool stop_units(struct supervisor *supervisor)
{
	bool running = false;

	for (size_t i = supervisor->system->count; i--;) {
		struct unit *unit = supervisor->units[i];

		unit->outlived = is_outlived(unit);
		if (unit_is_leaving(unit) && !(unit->outlived && unit_is_running(unit)))
			unit_stop(unit);
		running |= unit_is_running(unit);
	}
	return running;
}

/* Returns whether all units are up. */
static bool start_units(struct supervisor *supervisor)
{
	bool up = true;

	for (size_t i = 0; i < supervisor->system->count; i++) {
		struct unit *unit = supervisor->units[i];

		if (may_start(unit))
			unit_start(unit);
		up &= is_up(unit);
	}
	return up;
}

int order_apply(struct emstar_event *event, void *data)
{
	struct supervisor *supervisor = data;
	bool running = stop_units(supervisor);

	if (supervisor->stopping) {
		if (!running)
			emstar_loop_quit(supervisor->loop, EXIT_SUCCESS);
		return EMSTAR_RENEW;
	}

	reload_finish(supervisor);
	if (start_units(supervisor) && !supervisor->announced) {
		supervisor->announced = true;
		/* Whoever hears of this may look at once. */
		emstar_status_publish(supervisor->status);
		console_say("all modules are ready");
		emstar_module_ready(supervisor->loop);
	}
	return EMSTAR_RENEW;
}

void order_start(struct unit *unit)
{
	struct supervisor *supervisor = unit->supervisor;

	unit->wanted = true;
	for (size_t i = supervisor->system->count; i--;) {
		struct unit *each = supervisor->units[i];
		const struct module_list *needs = &each->module->needs;

		if (!each->wanted)
			continue;
		each->wanted = false;
		each->held = false;
		if (each == unit || each->state != UNIT_DONE)
			unit_reset(each);
		for (size_t j = 0; j < needs->count; j++)
			supervisor->units[needs->index[j]]->wanted = true;
	}
	order_changed(supervisor);
}
