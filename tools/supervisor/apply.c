// SPDX-License-Identifier: MIT
/* Starts and stops units after a round in which something changed, and reports the outcome. */

#include <stdlib.h>

#include "waiter.h"

/* Limits a burst of starts, so that the output and watchdogs of running modules are served. */
#define STARTS_PER_ROUND 16

/* Returns whether it has started the unit. */
static bool start_or_stop(struct unit *unit)
{
	if (unit_must_stop(unit)) {
		store_review(unit);
		if (!unit->order.dependents_to_stop || !unit_is_running(unit))
			unit_stop(unit);
		return false;
	}
	if (unit->state != UNIT_WAITING || unit->order.needs_up < (int)unit->module->needs.count)
		return false;
	unit_start(unit);
	return true;
}

/* Returns false if it stopped at STARTS_PER_ROUND, and so may have more to do. */
static bool act_on_changes(struct supervisor *supervisor)
{
	for (int starts = 0; starts < STARTS_PER_ROUND;) {
		struct unit *unit = order_next_to_act(supervisor);

		if (!unit)
			return true;
		starts += start_or_stop(unit);
	}
	return false;
}

int apply_changes(struct emstar_event *event, void *data)
{
	struct supervisor *supervisor = data;

	/* Answer first, since a unit that has just stopped may be about to start again. */
	waiters_answer(supervisor);
	if (!act_on_changes(supervisor)) {
		order_wake(supervisor);
	} else if (supervisor->stopping) {
		if (!supervisor->order.running)
			emstar_loop_quit(supervisor->loop, EXIT_SUCCESS);
	} else if (supervisor->next && !supervisor->order.outdated) {
		reload_finish(supervisor);
	} else {
		report_progress(supervisor);
	}
	waiters_answer(supervisor);
	devices_update(supervisor, 0);
	return EMSTAR_RENEW;
}
