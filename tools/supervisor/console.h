/* SPDX-License-Identifier: MIT */
/* Writes to standard error without letting a slow or absent reader block the supervisor. */
#ifndef SUPERVISOR_CONSOLE_H
#define SUPERVISOR_CONSOLE_H

#include <emstar/base.h>

/*
 * Starts the writer, and sends the library's log to it too. If @timed, each line begins with the
 * time. Returns an exit status.
 */
int console_open(bool timed);

/* Waits a short time for the queued lines to be written. */
void console_close(void);

/* Like say() */
void console_say(const char *format, ...) EMSTAR_PRINTF(1, 2);

/*
 * Prints a line of a module's output. When standard error is slow, these lines are dropped first,
 * so that they cannot crowd out the supervisor's own.
 */
void console_relay(const char *name, const char *line);

#endif
