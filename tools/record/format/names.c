// SPDX-License-Identifier: MIT

#include <limits.h>
#include <search.h>
#include <stdio.h>
#include <string.h>

#include "cli/alloc.h"
#include "names.h"

/* This leaves room in a path for the root. */
#define NAME_LEN_MAX (PATH_MAX / 2)

/* ROS may have both /camera and /camera/info, but a device cannot be a directory too. */
#define INSIDE_DIRECTORY "/data"

struct claim {
	char *name;
	bool is_changed;
	unsigned int nr_rivals;
};

/* Drops empty parts, and replaces control characters and the dot that starts a part. */
static char *clean(const char *topic)
{
	char *name = new_array(strnlen(topic, NAME_LEN_MAX) + 2, 1);
	size_t len = 0, part = 0;

	for (; *topic && len < NAME_LEN_MAX; topic++) {
		bool is_bad = (unsigned char)*topic < ' ' || *topic == 0x7f ||
			      (*topic == '.' && !part);

		if (*topic == '/' ? !part : part == NAME_MAX)
			continue;
		part = *topic == '/' ? 0 : part + 1;
		name[len++] = is_bad ? '_' : *topic;
	}
	if (!len)
		*name = '_';
	else if (!part)
		name[len - 1] = '\0';
	return name;
}

/* Two names are equal if they cannot both exist: they are the same, or one is below the other. */
static int compare_claims(const void *left, const void *right)
{
	const unsigned char *a = (void *)((const struct claim *)left)->name;
	const unsigned char *b = (void *)((const struct claim *)right)->name;

	for (; *a && *a == *b; a++)
		b++;
	return (*a == '/' ? 0 : *a) - (*b == '/' ? 0 : *b);
}

/* The longest choose first, so a directory keeps its name. So does a name that needed no change. */
static int compare_turns(const void *left, const void *right)
{
	const struct claim *a = *(struct claim *const *)left, *b = *(struct claim *const *)right;

	if (strlen(a->name) != strlen(b->name))
		return strlen(a->name) > strlen(b->name) ? -1 : 1;
	return a->is_changed - b->is_changed ?: (a > b) - (a < b);
}

/* Shortens the last part of @name, if the number would make it too long. */
static char *with_number(const char *name, unsigned int number)
{
	const char *slash = strrchr(name, '/'), *part = slash ? slash + 1 : name;
	size_t len = part - name + strnlen(part, NAME_MAX - snprintf(NULL, 0, "_%u", number));

	return format_text("%.*s_%u", (int)len, name, number);
}

static void take_name(struct claim *claim, void **taken)
{
	struct claim *rival;

	while ((rival = *(struct claim **)must(tsearch(claim, taken, compare_claims))) != claim) {
		char *name = claim->name;

		if (strcmp(name, rival->name))
			claim->name = format_text("%s" INSIDE_DIRECTORY, name);
		else
			claim->name = with_number(name, ++rival->nr_rivals + 1);
		free(name);
	}
}

void choose_names(const char *const *topics, char **names, size_t count)
{
	struct claim *claims = new_array(count, sizeof(*claims));
	struct claim **turns = new_array(count, sizeof(struct claim *));
	void *taken = NULL;

	for (size_t i = 0; i < count; i++) {
		claims[i].name = clean(topics[i]);
		claims[i].is_changed = strcmp(claims[i].name, topics[i]);
		turns[i] = &claims[i];
	}
	qsort(turns, count, sizeof(struct claim *), compare_turns);
	for (size_t i = 0; i < count; i++)
		take_name(turns[i], &taken);
	for (size_t i = 0; i < count; i++)
		names[i] = claims[i].name;
	free_tree(taken);
	free(turns);
	free(claims);
}
