// SPDX-License-Identifier: MIT

#include <search.h>
#include <string.h>

#include "cli/alloc.h"
#include "string_map.h"

static int compare(const void *left, const void *right)
{
	const struct member *a = left, *b = right;

	return strcmp(a->key, b->key);
}

void *roster_add(struct roster *roster, const char *key, size_t size)
{
	struct member *member = new_array(1, size);

	member->key = must(strdup(key));
	must(tsearch(member, &roster->tree, compare));
	LIST_INSERT_HEAD(&roster->members, member, link);
	return member;
}

void *roster_find(const struct roster *roster, const char *key)
{
	struct member wanted = { .key = (char *)key };
	void **found = key ? tfind(&wanted, &roster->tree, compare) : NULL;

	return found ? *found : NULL;
}

void roster_remove(struct roster *roster, struct member *member)
{
	tdelete(member, &roster->tree, compare);
	LIST_REMOVE(member, link);
	free(member->key);
	free(member);
}
