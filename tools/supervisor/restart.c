// SPDX-License-Identifier: MIT
/* Whether a module that has ended is restarted, after what delay, and when it counts as failing. */

#include <sys/param.h>

#include "cli/text.h"
#include "supervisor.h"

#define BACKOFF_FIRST EMSTAR_MS(10)
#define BACKOFF_MAX EMSTAR_SEC(2)

/* After a module has been ready for this long, its back-off starts from the beginning. */
#define STABLE_TIME EMSTAR_SEC(10)

static void choose_delay(struct unit *unit)
{
	int64_t ready_at = unit->attempt.ready_at;

	if (ready_at && emstar_now() - ready_at >= STABLE_TIME)
		unit->delay = 0;
	unit->delay = MIN(2 * unit->delay, BACKOFF_MAX) ?: BACKOFF_FIRST;
	unit_say(unit, "restarting in %s", format_duration(unit->delay).text);
}

static void report_waiting_dependents(const struct unit *unit)
{
	const struct module_list *dependents = &unit->module->dependents;

	for (size_t i = 0; i < dependents->count; i++) {
		const struct unit *other = unit->supervisor->units[dependents->index[i]];

		if (other->state == UNIT_WAITING && !unit_must_stop(other))
			unit_say(other, "waiting for %s, which has failed", unit->module->name);
	}
}

enum unit_state restart_decide(struct unit *unit)
{
	enum module_restart restart = unit->module->restart;
	bool failed = unit->attempt.failure || unit->attempt.status;

	if (unit->attempt.stop_requested || unit_must_stop(unit))
		return UNIT_WAITING;
	if (restart == RESTART_ALWAYS || (restart == RESTART_ON_FAILURE && failed)) {
		choose_delay(unit);
		return UNIT_BACKOFF;
	}
	if (!failed)
		return UNIT_DONE;
	report_waiting_dependents(unit);
	return UNIT_FAILED;
}

void restart_forget_failures(struct unit *unit)
{
	unit->failing = false;
	unit->trying_since = 0;
}

/* A module may fail a few times on its way up, for example while it waits for hardware. */
static bool has_failed_too_long(const struct unit *unit)
{
	return unit->state == UNIT_FAILED || unit->delay == BACKOFF_MAX ||
	       (unit->trying_since &&
		emstar_now() - unit->trying_since >= unit->module->start_timeout);
}

void restart_record_outcome(struct unit *unit)
{
	if (unit->state == UNIT_DONE)
		restart_forget_failures(unit);
	if (unit->state != UNIT_BACKOFF && unit->state != UNIT_FAILED)
		return;
	unit->failing |= has_failed_too_long(unit);
	unit->supervisor->blocking_events++;
	if (!unit->attempt.ready_at || unit->failing)
		unit->failed_at = emstar_now();
}
