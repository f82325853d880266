/* SPDX-License-Identifier: MIT */
#ifndef CLI_OUTPUT_H
#define CLI_OUTPUT_H

#include <stdarg.h>
#include <stdlib.h>

#include <emstar/client.h>
#include <emstar/explain.h>

/* Writes a line to standard error. */
void say(const char *format, ...) EMSTAR_PRINTF(1, 2);
void vsay(const char *format, va_list args) EMSTAR_PRINTF(1, 0);

/* For what others can cause at any rate: at most 20 lines a second, and then a count of the rest. */
void say_ratelimited(const char *format, ...) EMSTAR_PRINTF(1, 2);

/* A sink for the library's log */
void say_from_log(int level, const char *message, void *data);

/* These say what went wrong, and return EXIT_FAILURE. */
int fail(const char *format, ...) EMSTAR_PRINTF(1, 2);
int fail_explained(const struct emstar_explain_opts *failure);
int fail_no_value(const char *request_device);

/* Returns the exit status. A failure to write is sticky, and is reported once. */
int flush_output(void);

#endif
