/* SPDX-License-Identifier: MIT */
#ifndef SELFTESTS_TOOLS_EMSTAR_OUTPUT_H
#define SELFTESTS_TOOLS_EMSTAR_OUTPUT_H

#include <stdio.h>

/* Returns all that a command prints, with no final newline. */
static inline const char *output_of(const char *command)
{
	static char text[4096];
	FILE *pipe = popen(command, "r"); /* NOLINT(cert-env33-c) */
	size_t len = fread(text, 1, sizeof(text) - 1, pipe);

	pclose(pipe);
	text[len - (len && text[len - 1] == '\n')] = '\0';
	return text;
}

#endif
