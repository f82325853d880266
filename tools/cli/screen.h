/* SPDX-License-Identifier: MIT */
#ifndef CLI_SCREEN_H
#define CLI_SCREEN_H

#include <emstar/event.h>

#include "table.h"

/* Whether standard output is a terminal that can be drawn on */
bool screen_exists(void);

/*
 * Makes @loop call @draw soon, and again whenever the terminal is resized or the process is
 * continued. The key q quits the loop. Returns 0 or a negative errno.
 */
int screen_start(struct emstar_loop *loop, emstar_event_fn draw, void *data);

struct extent screen_size(void);

/*
 * Replaces what is shown with as much of @text as fits. @text is lines of printable text, and is
 * modified. The terminal is restored by screen_stop(), by exit(3), and at a signal that stops or
 * ends the process. Returns an exit status.
 */
int screen_show(char *text);

/* Like screen_show(), for lines that are known to fit. They may have colours. */
int screen_show_fitted(char *text);

/*
 * Restores the terminal. Call it before printing a message, and before freeing the loop. It may be
 * called more than once.
 */
void screen_stop(void);

#endif
