// SPDX-License-Identifier: MIT

#include <search.h>
#include <stdarg.h>
#include <stdio.h>

#include "alloc.h"

void *must(void *pointer)
{
	if (pointer)
		return pointer;
	fputs("emstar: out of memory\n", stderr);
	exit(EXIT_FAILURE);
}

void *new_array(size_t count, size_t size)
{
	return must(calloc(count ?: 1, size));
}

char *format_text(const char *format, ...)
{
	va_list args;
	char *text;
	int len;

	va_start(args, format);
	len = vasprintf(&text, format, args);
	va_end(args);
	return must(len < 0 ? NULL : text);
}

static void keep(void *node)
{
}

void free_tree(void *tree)
{
	tdestroy(tree, keep);
}

struct emstar_buf *new_buf(void)
{
	struct emstar_buf *buf;

	return must(emstar_buf_new(0, &buf) ? NULL : buf);
}
