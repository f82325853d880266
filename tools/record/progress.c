// SPDX-License-Identifier: MIT

#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>

#include "cli/alloc.h"
#include "cli/output.h"
#include "cli/text.h"
#include "progress.h"

#define ERASE_REST "\033[K"
#define INTERVAL_MIN EMSTAR_SEC(1)
#define INTERVAL_MAX EMSTAR_SEC(60)

static int64_t due = EMSTAR_FOREVER;
static int64_t interval = INTERVAL_MIN;
static bool is_shown;

void progress_start(void)
{
	due = emstar_now() + interval;
}

int64_t progress_get_due(void)
{
	return due;
}

/* A terminal that has been stopped, or a full pipe, must not hold up the work. */
static bool can_write(void)
{
	return poll(&(struct pollfd){ STDERR_FILENO, POLLOUT }, 1, 0) > 0;
}

static void show_in_place(const char *format, va_list args)
{
	char *text = must(vformat_printable(format, args));
	struct winsize size = {};

	ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
	fprintf(stderr, "\r%.*s" ERASE_REST, (int)(text_skip(text, (size.ws_col ?: 80) - 1) - text),
		text);
	free(text);
	is_shown = true;
}

void progress_show(const char *format, ...)
{
	pid_t foreground = can_write() ? tcgetpgrp(STDERR_FILENO) : 0;
	va_list args;

	va_start(args, format);
	/* A job in the background stays silent, since the user is typing on that terminal. */
	if (foreground == getpgrp()) {
		show_in_place(format, args);
	} else if (foreground < 0) {
		vsay(format, args);
		interval = MIN(2 * interval, INTERVAL_MAX);
	}
	va_end(args);
	due = emstar_now() + interval;
}

void progress_clear(void)
{
	if (is_shown && tcgetpgrp(STDERR_FILENO) == getpgrp())
		fputs("\r" ERASE_REST, stderr);
	is_shown = false;
}

void progress_warn(const char *format, ...)
{
	va_list args;
	char *text;

	if (!can_write())
		return;
	progress_clear();
	va_start(args, format);
	text = must(vformat_printable(format, args));
	va_end(args);
	say_ratelimited("%s", text);
	free(text);
}
