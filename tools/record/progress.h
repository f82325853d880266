/* SPDX-License-Identifier: MIT */
/*
 * A line on standard error that tells how far the work has come. On a terminal it is rewritten each
 * second. Anywhere else, as in a log, the lines come less and less often.
 */
#ifndef RECORD_PROGRESS_H
#define RECORD_PROGRESS_H

#include <emstar/base.h>

/* Until this is called, no line is ever due. */
void progress_start(void);

/* Returns when the next line is due, on the clock of emstar_now(). */
int64_t progress_get_due(void);

void progress_show(const char *format, ...) EMSTAR_PRINTF(1, 2);

/* Prints a message that the totals at the end repeat, unless that would block. */
void progress_warn(const char *format, ...) EMSTAR_PRINTF(1, 2);

/* Removes the line from the terminal. Call it before printing anything else. */
void progress_clear(void);

#endif
