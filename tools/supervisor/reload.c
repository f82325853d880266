// SPDX-License-Identifier: MIT
/*
 * Reloads the system file. The old system stays in force until its outdated modules have stopped.
 * That way they stop in the old order and with the old timeouts, and every unit belongs to a single
 * dependency graph.
 */

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "check.h"
#include "console.h"
#include "supervisor.h"

/* Returns the units for @system, with new ones where there are none yet; or NULL. */
static struct unit **match_units(struct supervisor *supervisor, const struct system *system)
{
	struct unit **units = calloc(system->count, sizeof(struct unit *));
	size_t i;

	if (!units)
		return NULL;
	for (i = 0; i < system->count; i++) {
		const struct module *module = &system->modules[i];

		units[i] = find_unit(supervisor, module->name) ?: unit_new(supervisor, module);
		if (!units[i])
			break;
	}
	if (i == system->count)
		return units;

	while (i--)
		if (units[i]->module == &system->modules[i])
			unit_free(units[i]);
	free(units);
	return NULL;
}

int reload_first(struct supervisor *supervisor)
{
	supervisor->units = match_units(supervisor, supervisor->system);
	return supervisor->units ? 0 : -ENOMEM;
}

/* Takes ownership of @next, which may be NULL to cancel a reload. */
static void set_next_system(struct supervisor *supervisor, struct system *next)
{
	system_free(supervisor->next);
	supervisor->next = next;
	for (size_t i = 0; i < supervisor->system->count; i++) {
		struct unit *unit = supervisor->units[i];
		const struct module *module = next ? system_find(next, unit->module->name) : NULL;
		bool same = module &&
			    system_same_module(supervisor->system, unit->module, next, module);

		unit->outdated = next && !same;
		order_changed(unit);
	}
}

bool reload_begin(struct supervisor *supervisor, char error[SYSTEM_ERROR_MAX])
{
	struct system *next = NULL;
	struct stat status;

	/* Reading a pipe or a terminal could block, and leave the modules unsupervised. */
	if (!stat(supervisor->path, &status) && !S_ISREG(status.st_mode))
		snprintf(error, SYSTEM_ERROR_MAX, "%s: it is not a regular file", supervisor->path);
	else
		next = system_load(supervisor->path, error);
	if (next)
		set_next_system(supervisor, next);
	else
		console_say("not reloaded: %s", error);
	return next;
}

static size_t free_removed(struct supervisor *supervisor)
{
	size_t removed = 0;

	for (size_t i = 0; i < supervisor->system->count; i++) {
		if (system_find(supervisor->next, supervisor->system->modules[i].name))
			continue;
		unit_free(supervisor->units[i]);
		removed++;
	}
	return removed;
}

static void switch_to(struct supervisor *supervisor, struct system *next, struct unit **units)
{
	size_t count = next->count, added = 0, changed = 0, removed = free_removed(supervisor);

	for (size_t i = 0; i < count; i++) {
		struct unit *unit = units[i];

		if (unit->module == &next->modules[i]) {
			devices_add_log(unit);
			added++;
		} else if (unit->outdated) {
			unit_reset(unit);
			changed++;
		}
		unit->module = &next->modules[i];
		unit->outdated = false;
	}

	free(supervisor->units);
	system_free(supervisor->system);
	supervisor->units = units;
	supervisor->system = next;
	supervisor->next = NULL;
	supervisor->progress = PROGRESS_STARTING;
	supervisor->reloaded_at = emstar_now();
	supervisor->blocking_events++;
	order_reset(supervisor);
	check_variables(next, console_say);
	console_say("reloaded %s: %zu added, %zu changed, %zu removed", supervisor->path, added,
		    changed, removed);
}

void reload_finish(struct supervisor *supervisor)
{
	struct system *next = supervisor->next;
	struct unit **units = match_units(supervisor, next);

	if (units) {
		switch_to(supervisor, next, units);
	} else {
		console_say("not reloaded: out of memory");
		set_next_system(supervisor, NULL);
	}
}
