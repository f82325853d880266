// SPDX-License-Identifier: MIT

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "alloc.h"
#include "table.h"
#include "text.h"

#define GAP "  "
#define MIN_WIDTH 12

struct table {
	const struct column *columns;
	size_t nr_columns;
	char **cells;
	size_t nr_cells;
	size_t capacity;
	size_t widths[];
};

struct table *table_new(const struct column *columns)
{
	struct table *table;
	size_t count = 1;

	while (columns[count].title)
		count++;
	table = must(calloc(1, sizeof(*table) + count * sizeof(*table->widths)));
	table->columns = columns;
	table->nr_columns = count;
	for (size_t i = 0; i < count; i++)
		table_add(table, "%s", columns[i].title);
	return table;
}

void table_add(struct table *table, const char *format, ...)
{
	size_t *width = &table->widths[table->nr_cells % table->nr_columns];
	va_list args;
	char *cell;

	va_start(args, format);
	cell = must(vformat_printable(format, args));
	va_end(args);

	if (table->nr_cells == table->capacity) {
		table->capacity = MAX(2 * table->capacity, 64);
		table->cells = must(reallocarray(table->cells, table->capacity, sizeof(char *)));
	}
	table->cells[table->nr_cells++] = cell;
	*width = MAX(*width, text_width(cell));
}

/* Narrows the columns that may be cut, widest first, until the table fits in @room. */
static void shrink_to_fit(struct table *table, size_t room)
{
	size_t total = strlen(GAP) * (table->nr_columns - 1);

	for (size_t i = 0; i < table->nr_columns; i++)
		total += table->widths[i];
	for (; total > room; total--) {
		size_t min_width = MIN_WIDTH, *widest = &min_width;

		for (size_t i = 0; i < table->nr_columns; i++)
			if (table->columns[i].cut && table->widths[i] > *widest)
				widest = &table->widths[i];
		if (widest == &min_width)
			break;
		--*widest;
	}
}

static void print_cell(const struct table *table, size_t index, FILE *to)
{
	const struct column *column = &table->columns[index % table->nr_columns];
	int width = table->widths[index % table->nr_columns];
	const char *cell = table->cells[index];
	int padding = width - (int)text_width(cell);
	bool last = !column[1].title;

	if (padding < 0 && column->cut == CUT_START)
		fprintf(to, "~%s", text_skip(cell, 1 - padding));
	else if (padding < 0)
		fprintf(to, "%.*s~", (int)(text_skip(cell, width - 1) - cell), cell);
	else if (column->right)
		fprintf(to, "%*s%s", padding, "", cell);
	else
		fprintf(to, "%s%*s", cell, last ? 0 : padding, "");
	fputs(last ? "\n" : GAP, to);
}

size_t table_print(struct table *table, FILE *to, struct extent room)
{
	size_t all = table->nr_cells / table->nr_columns;
	size_t shown = all <= room.lines ? all : MAX(room.lines, 2) - 1;

	shrink_to_fit(table, room.width);
	for (size_t i = 0; i < shown * table->nr_columns; i++)
		print_cell(table, i, to);
	if (shown == all)
		return all;
	fprintf(to, "(%zu more)\n", all - shown);
	return shown + 1;
}

void table_free(struct table *table)
{
	for (size_t i = 0; i < table->nr_cells; i++)
		free(table->cells[i]);
	free(table->cells);
	free(table);
}
