// SPDX-License-Identifier: MIT
/* Walks through all that a unit needs, directly or indirectly, for run/control's commands. */

#include "supervisor.h"

static void mark_needs(const struct unit *unit)
{
	const struct module_list *needs = &unit->module->needs;

	for (size_t i = 0; i < needs->count; i++)
		unit->supervisor->units[needs->index[i]]->marked = true;
}

/* The units are in start order, so one pass backwards reaches the indirect needs too. */
void needs_start(struct unit *unit)
{
	struct supervisor *supervisor = unit->supervisor;

	unit->marked = true;
	for (size_t i = supervisor->system->count; i--;) {
		struct unit *each = supervisor->units[i];

		if (!each->marked)
			continue;
		each->marked = false;
		each->manually_stopped = false;
		if (each == unit || each->state != UNIT_DONE)
			unit_reset(each);
		order_changed(each);
		mark_needs(each);
	}
}

struct unit *needs_find_awaited(struct unit *unit,
				bool (*test)(const struct unit *unit, const void *data),
				const void *data)
{
	struct supervisor *supervisor = unit->supervisor;
	struct unit *found = NULL;

	unit->marked = true;
	for (size_t i = supervisor->system->count; i--;) {
		struct unit *each = supervisor->units[i];
		bool awaited = each->marked && !unit_is_up(each);

		each->marked = false;
		if (!awaited || found)
			continue;
		if (test(each, data))
			found = each;
		else if (each->state != UNIT_STARTING || each->attempt.stop_requested)
			mark_needs(each);
	}
	return found;
}
