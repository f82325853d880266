// SPDX-License-Identifier: MIT
/* Reads the lists at the root of a mount, finding columns by name. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "helpers.h"

/* The cell lasts until the next call. Returns NULL past the end of the line. */
static const char *cell_at(const char *line, int index)
{
	static char cell[4096];

	while (index--) {
		line += strcspn(line, "\t\n");
		if (*line++ != '\t')
			return NULL;
	}
	snprintf(cell, sizeof(cell), "%.*s", (int)strcspn(line, "\t\n"), line);
	return cell;
}

static int column_index(const char *table, const char *column)
{
	const char *cell;

	for (int i = 0; (cell = cell_at(table, i)); i++)
		if (!strcmp(cell, column))
			return i;
	return -1;
}

static const char *next_row(const char *table, const char *line, const char *key, const char *value)
{
	int index = must(column_index(table, key));

	while ((line = strchr(line, '\n')) && *++line)
		if (!strcmp(cell_at(line, index) ?: "", value))
			return line;
	return NULL;
}

int list_rows(const char *list, const char *name)
{
	const char *table = read_file("%s", list);
	const char *row = table;
	int count = 0;

	while ((row = next_row(table, row, "name", name)))
		count++;
	return count;
}

int list_length(const char *list)
{
	int lines = 0;

	for (const char *at = read_file("%s", list); (at = strchr(at, '\n')); at++)
		lines++;
	return lines - 1;
}

static const char *find(const char *list, const char *key, const char *value, const char *column)
{
	const char *table = read_file("%s", list);
	const char *row = next_row(table, table, key, value);

	if (!row)
		return "(no row)";
	return cell_at(row, must(column_index(table, column))) ?: "(no cell)";
}

const char *list_text(const char *list, const char *name, const char *column)
{
	return find(list, "name", name, column);
}

const char *list_text_of(const char *list, pid_t pid, const char *column)
{
	char number[16];

	snprintf(number, sizeof(number), "%d", pid);
	return find(list, "pid", number, column);
}

/* Returns -1 for what is not a number. */
long long list_number(const char *list, const char *name, const char *column)
{
	const char *text = list_text(list, name, column);
	char *end;
	long long number = strtoll(text, &end, 10);

	return end == text || *end ? -1 : number;
}

bool list_changed(int list)
{
	bool was_ready = ready(list, POLLIN) == POLLIN;
	char text[4096];

	must(pread(list, text, sizeof(text), 0));
	must(-ready(list, POLLIN));
	return was_ready;
}
