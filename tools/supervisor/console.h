/* SPDX-License-Identifier: MIT */
#ifndef SUPERVISOR_CONSOLE_H
#define SUPERVISOR_CONSOLE_H

/* Standard error, for a process that must go on when no one reads it. */

#include <emstar/base.h>

/* Also takes over the library's log. Lines begin with the time if @timed. Returns an exit status. */
int console_open(bool timed);

/* Gives what is queued a little time to get out. */
void console_close(void);

/* Like say() */
void console_say(const char *format, ...) EMSTAR_PRINTF(1, 2);

/* Passes on a module's line. These are dropped first, so they cannot crowd out the others. */
void console_relay(const char *name, const char *line);

#endif
