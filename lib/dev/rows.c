// SPDX-License-Identifier: MIT
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "dev/refusals.h"
#include "dev/rows.h"

/* Any further columns come from a kernel module newer than this library, and are ignored. */
#define MAX_COLUMNS 64

struct emstar_column {
	const char *name;
	size_t offset;
	/* Returns false if the cell is malformed. An absent column reads as "-". */
	bool (*parse)(char *cell, void *member);
	/* The column to use in its place if the kernel module is too old to have it, or NULL */
	const char *substitute;
};

static bool is_absent(const char *cell)
{
	return strcmp(cell, "-") == 0;
}

static bool parse_name(char *cell, void *member)
{
	*(const char **)member = cell;
	return true;
}

static bool parse_text(char *cell, void *member)
{
	*(const char **)member = is_absent(cell) ? "" : cell;
	return true;
}

static bool parse_count(char *cell, void *member)
{
	char *end;

	*(uint64_t *)member = strtoull(cell, &end, 10);
	return (end != cell && !*end) || is_absent(cell);
}

/* An int64_t, such as a time, that is -1 if it is absent */
static bool parse_optional(char *cell, void *member)
{
	char *end;

	if (is_absent(cell)) {
		*(int64_t *)member = -1;
		return true;
	}
	*(int64_t *)member = strtoll(cell, &end, 10);
	return end != cell && !*end;
}

/* A pid_t or a uid_t */
static bool parse_id(char *cell, void *member)
{
	uint64_t id;
	bool valid = parse_count(cell, &id);

	*(uint32_t *)member = id;
	return valid;
}

static bool parse_kind(char *cell, void *member)
{
	for (uint32_t kind = EMSTAR_STATUS; kind <= EMSTAR_FRAMES; kind++)
		if (strcmp(cell, emstar_dev_kind_name(kind)) == 0)
			*(uint32_t *)member = kind;
	return true;
}

static bool parse_flags(char *cell, void *member)
{
	const char *word;

	while ((word = strsep(&cell, ","))) {
		if (strcmp(word, "passive") == 0)
			*(uint32_t *)member |= EMSTAR_DEV_PASSIVE;
		if (strcmp(word, "writable") == 0)
			*(uint32_t *)member |= EMSTAR_DEV_WRITABLE;
	}
	return true;
}

static bool parse_access(char *cell, void *member)
{
	*(uint32_t *)member = (strchr(cell, 'r') ? EMSTAR_ACCESS_READ : 0) |
			      (strchr(cell, 'w') ? EMSTAR_ACCESS_WRITE : 0);
	return true;
}

static bool parse_bit(char *cell, void *member)
{
	*(bool *)member = strcmp(cell, "1") == 0;
	return true;
}

static bool parse_state(char *cell, void *member)
{
	*(bool *)member = strcmp(cell, "delivered") == 0;
	return true;
}

/* Stores the number of @cell in @words, from 1, or leaves 0. */
static bool parse_word(const char *cell, const char *const *words, uint32_t *member)
{
	for (uint32_t i = 0; words[i]; i++)
		if (strcmp(cell, words[i]) == 0)
			*member = i + 1;
	return true;
}

static bool parse_action(char *cell, void *member)
{
	return parse_word(cell, (const char *[]){ "read", "write", "adopt", NULL }, member);
}

static bool parse_refusal_state(char *cell, void *member)
{
	return parse_word(cell, (const char *[]){ "lacking", "exited", "resolved", NULL }, member);
}

/* The cell is parsed later. Unlike the text of an absent cell, it outlives this call. */
static bool parse_cycle(char *cell, void *member)
{
	*(char **)member = cell;
	return !is_absent(cell);
}

/* clang-format off */
#define COLUMN(row, member, type) { #member, offsetof(struct emstar_##row##_row, member), parse_##type }
#define MODULE(row, member, comm) \
	{ #member, offsetof(struct emstar_##row##_row, member), parse_text, #comm }

static const struct emstar_column device_columns[] = {
	COLUMN(device, name, name),
	COLUMN(device, kind, kind),
	COLUMN(device, flags, flags),
	COLUMN(device, type, text),
	COLUMN(device, instance, count),
	COLUMN(device, pid, id),
	COLUMN(device, comm, text),
	COLUMN(device, clients, count),
	COLUMN(device, age, optional),
	COLUMN(device, updates, count),
	COLUMN(device, requests, count),
	COLUMN(device, failures, count),
	COLUMN(device, waiting, count),
	COLUMN(device, lost, count),
	COLUMN(device, uid, id),
	COLUMN(device, bytes, count),
	MODULE(device, module, comm),
	COLUMN(device, max_size, count),
	COLUMN(device, buffers, count),
	COLUMN(device, priority, count),
	COLUMN(device, boost, optional),
	COLUMN(device, vacant, optional),
	{ 0 },
};

static const struct emstar_column connection_columns[] = {
	COLUMN(connection, name, name),
	COLUMN(connection, id, count),
	COLUMN(connection, pid, id),
	COLUMN(connection, comm, text),
	COLUMN(connection, uid, id),
	COLUMN(connection, owner_pid, id),
	COLUMN(connection, owner_comm, text),
	COLUMN(connection, access, access),
	COLUMN(connection, edge, bit),
	COLUMN(connection, waiting, count),
	COLUMN(connection, lost, count),
	MODULE(connection, module, comm),
	MODULE(connection, owner_module, owner_comm),
	COLUMN(connection, ancestors, text),
	COLUMN(connection, buffers, count),
	COLUMN(connection, held, text),
	{ 0 },
};

static const struct emstar_column request_columns[] = {
	COLUMN(request, name, name),
	COLUMN(request, connection, count),
	COLUMN(request, pid, id),
	COLUMN(request, comm, text),
	COLUMN(request, owner_pid, id),
	COLUMN(request, owner_comm, text),
	{ "state", offsetof(struct emstar_request_row, delivered), parse_state },
	COLUMN(request, age, optional),
	COLUMN(request, left, optional),
	COLUMN(request, bytes, count),
	MODULE(request, module, comm),
	MODULE(request, owner_module, owner_comm),
	COLUMN(request, priority, count),
	{ 0 },
};

static const struct emstar_column refusal_columns[] = {
	COLUMN(refusal, name, name),
	COLUMN(refusal, id, count),
	COLUMN(refusal, pid, id),
	COLUMN(refusal, comm, text),
	COLUMN(refusal, module, text),
	COLUMN(refusal, uid, id),
	COLUMN(refusal, sid, id),
	COLUMN(refusal, action, action),
	COLUMN(refusal, state, refusal_state),
	COLUMN(refusal, count, count),
	COLUMN(refusal, age, optional),
	COLUMN(refusal, hops, count),
	{ "cycle", offsetof(struct emstar_refusal_cells, cycle), parse_cycle },
	{ 0 },
};
/* clang-format on */

const struct emstar_row_format *emstar_row_format(int kind)
{
	static const struct emstar_row_format formats[] = {
		{ ".devices", sizeof(struct emstar_device_row), device_columns },
		{ ".connections", sizeof(struct emstar_connection_row), connection_columns },
		{ ".requests", sizeof(struct emstar_request_row), request_columns },
		{ ".refusals", sizeof(struct emstar_refusal_cells), refusal_columns },
	};

	if (kind < EMSTAR_LISTING_DEVICES || kind > EMSTAR_LISTING_REFUSALS)
		return NULL;
	return &formats[kind - EMSTAR_LISTING_DEVICES];
}

static int split(char *line, char *cells[MAX_COLUMNS])
{
	int count = 0;

	while (line && count < MAX_COLUMNS)
		cells[count++] = strsep(&line, "\t");
	return count;
}

static int find_column(char *const *names, int width, const char *name)
{
	while (--width >= 0 && strcmp(names[width], name) != 0)
		continue;
	return width;
}

/* Finds each column's index in the heading, or -1. Returns the number of cells in the heading. */
static int locate_columns(const struct emstar_column *columns, char *heading,
			  int indexes[MAX_COLUMNS])
{
	char *names[MAX_COLUMNS];
	int width = split(heading, names);

	for (int i = 0; columns[i].name; i++) {
		indexes[i] = find_column(names, width, columns[i].name);
		if (indexes[i] < 0 && columns[i].substitute)
			indexes[i] = find_column(names, width, columns[i].substitute);
	}
	return width;
}

static int add_row(const struct emstar_row_format *format, char **cells, const int *indexes,
		   struct emstar_buf *rows)
{
	char *row = emstar_buf_extend(rows, format->size);
	char absent[] = "-";

	if (!row)
		return emstar_buf_error(rows);
	memset(row, 0, format->size);
	for (const struct emstar_column *column = format->columns; column->name;
	     column++, indexes++)
		if (!column->parse(*indexes < 0 ? absent : cells[*indexes], row + column->offset))
			return -EBADMSG;
	return 0;
}

int emstar_rows_parse(const struct emstar_row_format *format, char *text, const char *prefix,
		      struct emstar_buf *rows)
{
	int indexes[MAX_COLUMNS] = { 0 };
	int width = locate_columns(format->columns, strsep(&text, "\n"), indexes);
	size_t skip = strlen(prefix);
	char *cells[MAX_COLUMNS];
	int name = indexes[0];
	int err = 0;

	if (name < 0 || name >= width)
		return -EBADMSG;
	while (!err && text && *text) {
		if (split(strsep(&text, "\n"), cells) != width)
			return -EBADMSG;
		if (strncmp(cells[name], prefix, skip) != 0)
			continue;
		cells[name] += skip;
		err = add_row(format, cells, indexes, rows);
	}
	return err;
}
