/* SPDX-License-Identifier: MIT */
/* Turns a device operation's errno into a message that gives the cause and how to fix it. */
#ifndef EMSTAR_DEV_EXPLAIN_H
#define EMSTAR_DEV_EXPLAIN_H

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>

#include <emstar/explain.h>

/* A failure, and the text that explains it so far */
struct emstar_failure {
	struct emstar_explain_opts opts;
	struct emstar_server_opts server; /* all zeroes if they are not known */
	struct emstar_client_opts client; /* likewise */
	char path[PATH_MAX]; /* empty if the name cannot be turned into a path */
	char *text;
	size_t size;
	size_t len; /* the length that the text would have without truncation */
};

/* Appends to the text. Always returns true, so a caller can return it to mean "explained". */
static inline bool EMSTAR_PRINTF(2, 3)
	emstar_failure_printf(struct emstar_failure *f, const char *format, ...)
{
	va_list args;
	int len;

	if (f->len >= f->size)
		return true;
	va_start(args, format);
	len = vsnprintf(f->text + f->len, f->size - f->len, format, args);
	va_end(args);
	f->len += len > 0 ? len : 0;
	return true;
}

/* Each looks for one cause in the name and the options, and returns whether it explained one. */
bool emstar_explain_bad_name(struct emstar_failure *f);
bool emstar_explain_bad_option(struct emstar_failure *f);
bool emstar_explain_too_large(struct emstar_failure *f);
bool emstar_explain_ring_quota(struct emstar_failure *f);
bool emstar_explain_server_buffers(struct emstar_failure *f);
bool emstar_explain_client_buffers(struct emstar_failure *f);
bool emstar_explain_bad_client_option(struct emstar_failure *f);
bool emstar_explain_server_schemas(struct emstar_failure *f);
bool emstar_explain_client_schemas(struct emstar_failure *f);
bool emstar_explain_other_type(struct emstar_failure *f);
bool emstar_explain_other_kind(struct emstar_failure *f);

#endif
