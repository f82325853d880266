/* SPDX-License-Identifier: MIT */
/* Tables of text in aligned columns, which can be cut to fit a terminal. */
#ifndef CLI_TABLE_H
#define CLI_TABLE_H

#include <stdio.h>

#include <emstar/base.h>

/**
 * struct column - a column of a table
 * @title: its first cell
 * @right: it is aligned to the right
 * @cut: which end of its cells may be cut off if the table is too wide
 */
struct column {
	const char *title;
	bool right;
	enum {
		CUT_NEVER,
		CUT_START,
		CUT_END
	} cut;
};

/* The space that output may take: a number of lines, and a width in characters */
struct extent {
	size_t lines;
	size_t width;
};

#define UNLIMITED ((struct extent){ SIZE_MAX, SIZE_MAX })

struct table;

/* @columns ends with an empty one, and is borrowed. */
struct table *table_new(const struct column *columns);

/* Adds the next cell, row by row. */
void table_add(struct table *table, const char *format, ...) EMSTAR_PRINTF(2, 3);

/*
 * Prints the table, cut to fit @room as far as its columns allow. If rows are left out, the last
 * line says how many. Returns the number of lines printed.
 */
size_t table_print(struct table *table, FILE *to, struct extent room);

void table_free(struct table *table);

#endif
