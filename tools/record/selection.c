// SPDX-License-Identifier: MIT

#include <string.h>

#include <emstar/device.h>

#include "selection.h"

const char *take_device_pattern(const char *text, void *to)
{
	size_t len = strlen(emstar_root());

	if (!strncmp(text, emstar_root(), len) && (!text[len] || text[len] == '/'))
		text = text[len] && text[len + 1] ? text + len : "*";
	return take_pattern(text + strspn(text, "/"), to);
}

void selection_include(struct selection *selection, const struct verb *verb, char **words)
{
	for (; *words; words++) {
		const char *expected = take_device_pattern(*words, &selection->included);

		if (expected)
			usage_error(verb, "'%s' is not %s", *words, expected);
	}
}

bool selection_has(const struct selection *selection, const char *name)
{
	return (!selection->included.count || patterns_match(&selection->included, name)) &&
	       !patterns_match(&selection->excluded, name);
}

void selection_release(struct selection *selection)
{
	patterns_release(&selection->included);
	patterns_release(&selection->excluded);
}
