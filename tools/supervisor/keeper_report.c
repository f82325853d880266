// SPDX-License-Identifier: MIT
/* Sends a report through a pipe: from a keeper to the supervisor, or from its child to a keeper. */

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "keeper.h"

/* This fails only if the reader has died, and a signal tells the keeper of that. */
bool keeper_send_report(int fd, const struct keeper_report *report)
{
	return write(fd, report, sizeof(*report)) > 0;
}

void keeper_fail_with(int fd, const char *format, ...)
{
	struct keeper_report report = { .type = KEEPER_ERROR };
	va_list args;

	va_start(args, format);
	vsnprintf(report.cause, sizeof(report.cause), format, args);
	va_end(args);
	keeper_send_report(fd, &report);
	_exit(127);
}

void keeper_fail(int fd, const char *format, ...)
{
	const char *cause = errno ? strerror(errno) : "no such user";
	char action[CAUSE_SIZE - 128];
	va_list args;

	va_start(args, format);
	vsnprintf(action, sizeof(action), format, args);
	va_end(args);
	keeper_fail_with(fd, "cannot %s: %s", action, cause);
}
