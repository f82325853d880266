// SPDX-License-Identifier: MIT
/*
 * Sorts the modules into start order, reports dependency cycles, and builds each module's lists of
 * needs and dependents.
 */

#include <stdio.h>
#include <string.h>

#include "draft.h"

/* How much of a cycle's path is shown, in bytes */
#define CYCLE_TEXT_MAX 4096

static bool fail_unknown(struct draft *draft, const struct section *section)
{
	const char *name = section->current_need->text;

	draft->line = section->current_need->line;
	for (const struct section *other = draft->first; other; other = other->next)
		if (!strcasecmp(other->module.name, name))
			return draft_fail(draft,
					  "'%s' needs unknown module '%s': did you mean '%s'?",
					  section->module.name, name, other->module.name);
	return draft_fail(draft, "'%s' needs unknown module " QUOTED, section->module.name, name);
}

static bool fail_cycle(struct draft *draft, const struct section *start)
{
	char path[CYCLE_TEXT_MAX + SYSTEM_NAME_MAX + 64], *end = path;
	const struct section *section = start;
	size_t hidden = 0;

	do {
		if (end - path < CYCLE_TEXT_MAX)
			end = stpcpy(stpcpy(end, section->module.name), " -> ");
		else
			hidden++;
		section = system_section(draft->system, section->current_need->text);
	} while (section != start);
	if (hidden)
		snprintf(end, path + sizeof(path) - end, "(%zu more) -> ", hidden);

	draft->line = start->current_need->line;
	return draft_fail(draft, "dependency cycle: %s%s", path, start->module.name);
}

static struct section *push_on_path(struct section *section, struct section *needed_by)
{
	section->visit = ON_PATH;
	section->needed_by = needed_by;
	section->current_need = section->needs.first;
	return section;
}

/*
 * Places @root in the start order, after all that it needs. The search is depth first, and keeps
 * its path in the sections because recursion could overflow the stack.
 */
static bool place_with_needs(struct draft *draft, struct section *root, size_t *placed)
{
	struct section *section = push_on_path(root, NULL);

	while (section) {
		struct section *needed;

		if (!section->current_need) {
			section->visit = PLACED;
			section->position = (*placed)++;
			draft->system->modules[section->position] = section->module;
			section = section->needed_by;
			continue;
		}
		needed = system_section(draft->system, section->current_need->text);
		if (!needed)
			return fail_unknown(draft, section);
		if (needed->visit == ON_PATH)
			return fail_cycle(draft, needed);
		if (needed->visit == UNSEEN)
			section = push_on_path(needed, section);
		else
			section->current_need = section->current_need->next;
	}
	return true;
}

static struct module *module_named(struct system *system, const char *name)
{
	return &system->modules[system_section(system, name)->position];
}

static bool alloc_list(struct draft *draft, struct module_list *list, size_t count)
{
	list->index = draft_alloc(draft, count * sizeof(*list->index));
	list->count = 0;
	return list->index;
}

static bool make_lists(struct draft *draft)
{
	struct system *system = draft->system;
	const struct section *section;

	for (section = draft->first; section; section = section->next)
		for (const struct word_entry *need = section->needs.first; need; need = need->next)
			module_named(system, need->text)->dependents.count++;
	for (section = draft->first; section; section = section->next) {
		struct module *module = &system->modules[section->position];

		if (!alloc_list(draft, &module->needs, section->needs.count) ||
		    !alloc_list(draft, &module->dependents, module->dependents.count))
			return false;
	}
	return true;
}

static void append_once(struct module_list *list, size_t index)
{
	if (!list->count || list->index[list->count - 1] != index)
		list->index[list->count++] = index;
}

/* Each pass appends ascending indices, so the lists come out sorted with no sorting. */
static void fill_lists(struct system *system)
{
	for (size_t i = 0; i < system->count; i++) {
		const struct section *section = system_section(system, system->modules[i].name);

		for (const struct word_entry *need = section->needs.first; need; need = need->next)
			append_once(&module_named(system, need->text)->dependents, i);
	}
	for (size_t i = 0; i < system->count; i++) {
		const struct module_list *dependents = &system->modules[i].dependents;

		for (size_t j = 0; j < dependents->count; j++)
			append_once(&system->modules[dependents->index[j]].needs, i);
	}
}

bool draft_order(struct draft *draft)
{
	struct system *system = draft->system;
	size_t placed = 0;

	draft->line = 0;
	system->modules = draft_alloc(draft, system->count * sizeof(*system->modules));
	if (!system->modules)
		return false;
	for (struct section *section = draft->first; section; section = section->next)
		if (section->visit == UNSEEN && !place_with_needs(draft, section, &placed))
			return false;
	if (!make_lists(draft))
		return false;
	fill_lists(system);
	return true;
}
