// SPDX-License-Identifier: MIT

#include <string.h>

#include <emstar/device.h>

#include "cli/alloc.h"
#include "selection.h"

/* Returns a copy of @path with a slash before each part, and no part that is empty or a dot. */
static char *normalise(const char *path)
{
	char *copy = new_array(strlen(path) + 2, 1), *to = copy;

	while (*path) {
		size_t len = strcspn(path, "/");

		if (len > 1 || (len && *path != '.')) {
			*to++ = '/';
			to = mempcpy(to, path, len);
		}
		path += len + !!path[len];
	}
	return copy;
}

const char *take_device_pattern(const char *text, void *to)
{
	char *root = normalise(emstar_root()), *path = normalise(text);
	const char *below = path, *expected;
	size_t len = strlen(root);

	if (*text == '/' && !strncmp(path, root, len) && (!path[len] || path[len] == '/'))
		below += len;
	expected = take_pattern(*below ? below + 1 : *text ? "*" : "", to);
	free(root);
	free(path);
	return expected;
}

void selection_include(struct selection *selection, const struct verb *verb, char **words)
{
	for (; *words; words++) {
		const char *expected = take_device_pattern(*words, &selection->included);

		if (expected)
			usage_error(verb, "'%s' is not %s", *words, expected);
	}
}

bool device_pattern_matches(const char *pattern, const char *name)
{
	size_t len = strlen(pattern);

	return (!strncmp(pattern, name, len) && (!name[len] || name[len] == '/')) ||
	       pattern_matches(pattern, name);
}

static bool any_matches(const struct patterns *patterns, const char *name)
{
	for (int i = 0; i < patterns->count; i++)
		if (device_pattern_matches(patterns->pattern[i], name))
			return true;
	return false;
}

bool selection_has(const struct selection *selection, const char *name)
{
	return (!selection->included.count || any_matches(&selection->included, name)) &&
	       !any_matches(&selection->excluded, name);
}

void selection_release(struct selection *selection)
{
	patterns_release(&selection->included);
	patterns_release(&selection->excluded);
}
