/* SPDX-License-Identifier: MIT */
#ifndef TABLE_H
#define TABLE_H

#include <emstar/base.h>

struct column {
	const char *title;
	bool right;
};

/* Text in aligned columns */
struct table;

/* @columns ends with an empty one, and is borrowed. */
struct table *table_new(const struct column *columns);

/* Adds the next cell, row by row. */
void table_add(struct table *table, const char *format, ...) EMSTAR_PRINTF(2, 3);

void table_print(const struct table *table);
void table_free(struct table *table);

#endif
