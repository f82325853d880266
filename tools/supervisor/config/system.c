// SPDX-License-Identifier: MIT
/* Loading and freeing a system, and finding and comparing its modules. */

#include <stdlib.h>
#include <string.h>

#include <json-c/linkhash.h>

#include "draft.h"

struct system *system_load(const char *path, char error[SYSTEM_ERROR_MAX])
{
	struct system *system = calloc(1, sizeof(*system));
	struct draft draft = { .system = system, .path = path, .error = error };

	*error = '\0';
	/* hsearch() is not used, since in some C libraries it hashes only the start of a name. */
	if (system)
		system->names = lh_kchar_table_new(16, NULL);
	if (!system || !system->names)
		draft_fail(&draft, "out of memory");
	else if (draft_read(&draft) && draft_order(&draft))
		return system;

	system_free(system);
	return NULL;
}

void system_free(struct system *system)
{
	if (!system)
		return;
	if (system->names)
		lh_table_free(system->names);
	while (system->memory) {
		struct system_block *block = system->memory;

		system->memory = block->next;
		free(block);
	}
	free(system);
}

const struct module *system_find(const struct system *system, const char *name)
{
	const struct section *section = system_section(system, name);

	return section ? &system->modules[section->position] : NULL;
}

static bool same_text(const char *a, const char *b)
{
	return a && b ? !strcmp(a, b) : a == b;
}

static bool same_texts(char *const *a, char *const *b)
{
	for (; same_text(*a, *b); a++, b++)
		if (!*a)
			return true;
	return false;
}

static bool same_process(const struct process_settings *a, const struct process_settings *b)
{
	return a->priority == b->priority && a->has_nice == b->has_nice && a->nice == b->nice &&
	       CPU_EQUAL(&a->cpus, &b->cpus) &&
	       !memcmp(a->has_limit, b->has_limit, sizeof(a->has_limit)) &&
	       !memcmp(a->limits, b->limits, sizeof(a->limits));
}

static int compare_indices(const void *a, const void *b)
{
	size_t left = *(const size_t *)a, right = *(const size_t *)b;

	return (left > right) - (left < right);
}

static bool needs_name(const struct system *system, const struct module *module, const char *name)
{
	const struct section *section = system_section(system, name);

	return section && bsearch(&section->position, module->needs.index, module->needs.count,
				  sizeof(size_t), compare_indices);
}

bool system_same_module(const struct system *system_a, const struct module *a,
			const struct system *system_b, const struct module *b)
{
	if (a->needs.count != b->needs.count)
		return false;
	for (size_t i = 0; i < a->needs.count; i++)
		if (!needs_name(system_b, b, system_a->modules[a->needs.index[i]].name))
			return false;

	return same_text(a->name, b->name) && same_texts(a->argv, b->argv) &&
	       a->ready == b->ready && same_text(a->ready_device, b->ready_device) &&
	       a->restart == b->restart && a->start_timeout == b->start_timeout &&
	       a->stop_timeout == b->stop_timeout && a->watchdog == b->watchdog &&
	       same_text(a->user, b->user) && same_text(a->directory, b->directory) &&
	       a->output == b->output && a->keep_devices == b->keep_devices &&
	       same_texts(a->env, b->env) && same_texts(a->groups, b->groups) &&
	       same_process(&a->process, &b->process);
}
