// SPDX-License-Identifier: MIT
/* Helpers for loading a system file: error messages, allocation, and section lookup. */

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <json-c/linkhash.h>

#include "draft.h"

bool draft_fail(struct draft *draft, const char *format, ...)
{
	va_list args;
	int len;

	if (draft->line)
		len = snprintf(draft->error, SYSTEM_ERROR_MAX, "%.2048s:%d: ", draft->path,
			       draft->line);
	else
		len = snprintf(draft->error, SYSTEM_ERROR_MAX, "%.2048s: ", draft->path);
	va_start(args, format);
	vsnprintf(draft->error + len, SYSTEM_ERROR_MAX - len, format, args);
	va_end(args);
	return false;
}

void *draft_alloc(struct draft *draft, size_t size)
{
	struct system_block *block = calloc(1, sizeof(*block) + size);

	if (!block) {
		draft_fail(draft, "out of memory");
		return NULL;
	}
	block->next = draft->system->memory;
	draft->system->memory = block;
	return block->bytes;
}

char *draft_copy(struct draft *draft, const char *text, size_t len)
{
	char *copy = draft_alloc(draft, len + 1);

	return copy ? memcpy(copy, text, len) : NULL;
}

struct section *system_section(const struct system *system, const char *name)
{
	void *section;

	return lh_table_lookup_ex(system->names, name, &section) ? section : NULL;
}
