/* SPDX-License-Identifier: MIT */
/* Which devices the command line chooses to record or to replay. */
#ifndef RECORD_SELECTION_H
#define RECORD_SELECTION_H

#include "cli/args.h"
#include "cli/patterns.h"

/* With no @included pattern, all devices are included. */
struct selection {
	struct patterns included;
	struct patterns excluded;
};

/* Like take_pattern(), but a pattern may start with the root, or with a slash as a topic does. */
const char *take_device_pattern(const char *text, void *to);

/* Includes each of @words, or exits after wrong usage. */
void selection_include(struct selection *selection, const struct verb *verb, char **words);

/* Like pattern_matches(), but a name such as "gains[1]" also matches itself. */
bool device_pattern_matches(const char *pattern, const char *name);

bool selection_has(const struct selection *selection, const char *name);
void selection_release(struct selection *selection);

#endif
