/* SPDX-License-Identifier: MIT */
#ifndef CLI_TABLE_H
#define CLI_TABLE_H

#include <stdio.h>

#include <emstar/base.h>

/**
 * struct column - a column of a table
 * @title: its first cell
 * @right: it is aligned to the right
 * @cut: which end of its cells may go, if the table is too wide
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

/* Room for output, in characters */
struct extent {
	size_t lines;
	size_t width;
};

#define UNLIMITED ((struct extent){ SIZE_MAX, SIZE_MAX })

/* Text in aligned columns */
struct table;

/* @columns ends with an empty one, and is borrowed. */
struct table *table_new(const struct column *columns);

/* Adds the next cell, row by row. */
void table_add(struct table *table, const char *format, ...) EMSTAR_PRINTF(2, 3);

/*
 * Fits the table to @room as far as its columns allow, and counts the rows that it leaves out in a
 * last line. Returns the number of lines printed.
 */
size_t table_print(struct table *table, FILE *to, struct extent room);

void table_free(struct table *table);

#endif
