// SPDX-License-Identifier: MIT
/* What the mount's lists say of a frame device: its buffers, and who holds which. */

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "../held.h"
#include "cli/alloc.h"
#include "cli/json.h"
#include "cli/table.h"
#include "cli/text.h"
#include "describe.h"

struct frame_rows frame_rows_read(const char *name, const struct emstar_dev_info *info)
{
	struct frame_rows rows = { .info = info };
	char path[PATH_MAX], dir[PATH_MAX];

	/* The name may be a symbolic link. */
	if (emstar_path(name, path, sizeof(path)) || !realpath(path, dir))
		return rows;
	strrchr(dir, '/')[1] = '\0';
	/* In this order, a device that is still listed is the one that had those connections. */
	if (emstar_listing_open(dir, EMSTAR_LISTING_CONNECTIONS, &rows.connections) ||
	    emstar_listing_open(dir, EMSTAR_LISTING_DEVICES, &rows.devices))
		return rows;
	for (size_t i = 0; (rows.device = emstar_listing_device(rows.devices, i)); i++)
		if (rows.device->instance == info->instance)
			break;
	return rows;
}

void frame_rows_release(struct frame_rows *rows)
{
	emstar_listing_close(rows->connections);
	emstar_listing_close(rows->devices);
}

/* The connection of this command is left out. */
static const struct emstar_connection_row *next_reader(const struct frame_rows *rows, size_t *index)
{
	const struct emstar_connection_row *row;

	do
		row = emstar_listing_connection(rows->connections, (*index)++);
	while (row && (strcmp(row->name, rows->device->name) || row->id == rows->info->connection));
	return row;
}

static struct json_object *readers_as_json(const struct frame_rows *rows)
{
	struct json_object *array = must(json_object_new_array());
	const struct emstar_connection_row *row;
	size_t index = 0;

	while ((row = next_reader(rows, &index))) {
		struct json_object *json = must(json_object_new_object());

		json_set_reader(json, row);
		json_push(array, json);
	}
	return array;
}

void describe_frames(struct json_object *json, const struct frame_rows *rows)
{
	json_set_number(json, "sequence", rows->info->sequence);
	json_set(json, "buffers",
		 rows->device ? must(json_object_new_uint64(rows->device->buffers)) : NULL);
	json_set(json, "readers", rows->device ? readers_as_json(rows) : NULL);
}

static void print_readers(const struct frame_rows *rows)
{
	static const struct column columns[] = {
		{ "READER" }, { "BUFFERS", true }, { "LOST", true }, { "HOLDS" }, {}
	};
	struct table *table = table_new(columns);
	const struct emstar_connection_row *row;
	size_t index = 0, count;

	for (count = 0; (row = next_reader(rows, &index)); count++) {
		table_add(table, "%s", format_process(row->module, row->pid).text);
		add_reader_cells(table, row);
	}
	if (count)
		table_print(table, stdout, UNLIMITED);
	else
		puts("it has no readers");
	table_free(table);
}

void print_frames(const char *name, const struct frame_rows *rows)
{
	const struct emstar_dev_info *info = rows->info;
	char *shown = must(printable(name));

	printf("frames: up to %" PRIu64 " bytes", (uint64_t)info->max_size);
	if (rows->device)
		printf(", in %" PRIu64 " buffers", rows->device->buffers);
	if (info->sequence)
		printf("; the newest is frame %" PRIu64 ", %s old\n", info->sequence,
		       format_duration(emstar_now() - info->time).text);
	else
		puts("; there is none yet");
	if (rows->device)
		print_readers(rows);
	else
		puts("its readers are unknown: it has ended, or the mount's lists cannot be read");
	printf("to see the headers: emstar watch %s\n", shown);
	printf("to save a frame: emstar get --binary %s >FILE\n", shown);
	free(shown);
}
