// SPDX-License-Identifier: MIT

#include <string.h>

#include "setting.h"

bool setting_fail(const struct setting *setting, const char *what)
{
	return draft_fail(setting->draft, "'%s' takes %s, not " QUOTED, setting->key, what,
			  setting->value);
}

bool setting_is(const struct setting *setting, const char *word)
{
	return setting->count == 1 && !strcasecmp(setting->word[0], word);
}

char *setting_join(const struct setting *setting)
{
	char *text = draft_alloc(setting->draft, strlen(setting->value) + 1), *end = text;

	for (int i = 0; text && i < setting->count; i++)
		end = stpcpy(stpcpy(end, i ? " " : ""), setting->word[i]);
	return text;
}
