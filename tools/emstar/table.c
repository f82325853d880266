// SPDX-License-Identifier: MIT

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "output.h"
#include "table.h"
#include "text.h"

struct table {
	const struct column *columns;
	size_t nr_columns;
	char **cells;
	size_t nr_cells;
	size_t room;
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

	if (table->nr_cells == table->room) {
		table->room = MAX(2 * table->room, 64);
		table->cells = must(reallocarray(table->cells, table->room, sizeof(char *)));
	}
	table->cells[table->nr_cells++] = cell;
	*width = MAX(*width, text_width(cell));
}

void table_print(const struct table *table)
{
	for (size_t i = 0; i < table->nr_cells; i++) {
		size_t column = i % table->nr_columns;
		int padding = table->widths[column] - text_width(table->cells[i]);
		bool last = column == table->nr_columns - 1;

		if (table->columns[column].right)
			printf("%*s%s", padding, "", table->cells[i]);
		else
			printf("%s%*s", table->cells[i], last ? 0 : padding, "");
		fputs(last ? "\n" : "  ", stdout);
	}
}

void table_free(struct table *table)
{
	for (size_t i = 0; i < table->nr_cells; i++)
		free(table->cells[i]);
	free(table->cells);
	free(table);
}
