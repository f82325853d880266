/* SPDX-License-Identifier: MIT */
/* One line of a section, for the files that parse values. They fail as draft.h describes. */
#ifndef SUPERVISOR_CONFIG_SETTING_H
#define SUPERVISOR_CONFIG_SETTING_H

#include "draft.h"

/* A "key = value" line. @key has its standard spelling, and @word is @value split into words. */
struct setting {
	struct draft *draft;
	struct module *module;
	const char *key;
	const char *value;
	char **word;
	int count;
};

/* setting.c */

/* Reports that the key takes @what, and not this value. */
bool setting_fail(const struct setting *setting, const char *what);

/* Whether the value is this one word, in any case */
bool setting_is(const struct setting *setting, const char *word);

/* Returns the words with a space between them, in the system's memory. */
char *setting_join(const struct setting *setting);

/* scheduling.c */
bool set_priority(const struct setting *setting);
bool set_nice(const struct setting *setting);
bool set_cpus(const struct setting *setting);

/* limits.c: @index is into limit_kinds[]. */
bool set_limit(const struct setting *setting, int index);

#endif
