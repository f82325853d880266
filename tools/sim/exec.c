// SPDX-License-Identifier: MIT

#include <errno.h>
#include <unistd.h>

#include "exec.h"

#define EXIT_CANNOT_RUN 126
#define EXIT_NOT_FOUND 127

void sim_fail(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsay(format, args);
	va_end(args);
	exit(EXIT_SIM_FAILED);
}

void exec_or_exit(char **command)
{
	char *shell[] = { getenv("SHELL"), NULL };
	int err;

	if (!shell[0] || !*shell[0])
		shell[0] = "/bin/sh";
	command = *command ? command : shell;
	execvp(*command, command);
	err = errno;
	say("cannot run %s: %m", *command);
	_exit(err == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN);
}
