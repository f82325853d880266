/* SPDX-License-Identifier: MIT */
/* Shell patterns that choose devices. A pattern that matches a directory matches all below it. */
#ifndef CLI_PATTERNS_H
#define CLI_PATTERNS_H

#include <stdbool.h>

/* It starts zeroed. */
struct patterns {
	char **pattern;
	int count;
};

/* Adds a pattern to a &struct patterns, as the @take of a &struct flag. */
const char *take_pattern(const char *text, void *to);

bool pattern_matches(const char *pattern, const char *name);
bool patterns_match(const struct patterns *patterns, const char *name);
void patterns_release(struct patterns *patterns);

#endif
