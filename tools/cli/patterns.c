// SPDX-License-Identifier: MIT

#include <fnmatch.h>
#include <string.h>

#include "alloc.h"
#include "patterns.h"

const char *take_pattern(const char *text, void *to)
{
	struct patterns *patterns = to;
	size_t len = strlen(text);

	if (!len || *text == '/')
		return "a pattern that is relative to the root, such as 'gps/*'";
	patterns->pattern =
		must(reallocarray(patterns->pattern, patterns->count + 1, sizeof(char *)));
	patterns->pattern[patterns->count++] = must(strndup(text, len - (text[len - 1] == '/')));
	return NULL;
}

bool pattern_matches(const char *pattern, const char *name)
{
	return !fnmatch(pattern, name, FNM_PATHNAME | FNM_LEADING_DIR);
}

bool patterns_match(const struct patterns *patterns, const char *name)
{
	for (int i = 0; i < patterns->count; i++)
		if (pattern_matches(patterns->pattern[i], name))
			return true;
	return false;
}

void patterns_release(struct patterns *patterns)
{
	for (int i = 0; i < patterns->count; i++)
		free(patterns->pattern[i]);
	free(patterns->pattern);
}
