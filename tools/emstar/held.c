// SPDX-License-Identifier: MIT

#include <inttypes.h>
#include <sys/param.h>
#include <unistd.h>

#include "cli/alloc.h"
#include "cli/json.h"
#include "held.h"

struct held_frame {
	uint64_t buffer;
	uint64_t sequence;
};

uint64_t buffer_size(const struct emstar_device_row *row)
{
	return roundup(row->max_size, getpagesize());
}

/* Takes the next frame from the list at *@rest. Returns false at its end. */
static bool next_held(const char **rest, struct held_frame *frame)
{
	char *end;

	frame->buffer = strtoull(*rest, &end, 10);
	if (*end != ':')
		return false;
	frame->sequence = strtoull(end + 1, &end, 10);
	*rest = end + (*end == ',');
	return true;
}

char *held_as_text(const char *held)
{
	struct emstar_buf *sequences = new_buf(), *buffers = new_buf();
	struct held_frame frame;
	const char *plural;
	size_t count;
	char *text;

	for (count = 0; next_held(&held, &frame); count++) {
		emstar_buf_printf(sequences, "%s%" PRIu64, count ? "," : "", frame.sequence);
		emstar_buf_printf(buffers, "%s%" PRIu64, count ? "," : "", frame.buffer);
	}
	plural = count > 1 ? "s" : "";
	text = count ? format_text("frame%s %s in buffer%s %s", plural, emstar_buf_data(sequences),
				   plural, emstar_buf_data(buffers)) :
		       format_text("nothing");
	emstar_buf_free(sequences);
	emstar_buf_free(buffers);
	return text;
}

struct json_object *held_as_json(const char *held)
{
	struct json_object *array = must(json_object_new_array());
	struct held_frame frame;

	while (next_held(&held, &frame)) {
		struct json_object *json = must(json_object_new_object());

		json_set_number(json, "buffer", frame.buffer);
		json_set_number(json, "sequence", frame.sequence);
		json_push(array, json);
	}
	return array;
}

void add_reader_cells(struct table *table, const struct emstar_connection_row *row)
{
	char *held = held_as_text(row->held);

	table_add(table, "%" PRIu64, row->buffers);
	table_add(table, "%" PRIu64, row->lost);
	table_add(table, "%s", held);
	free(held);
}

void json_set_reader(struct json_object *json, const struct emstar_connection_row *row)
{
	json_set_process(json, row->pid, row->comm, row->module);
	json_set_number(json, "buffers", row->buffers);
	json_set_number(json, "lost", row->lost);
	json_set(json, "held", held_as_json(row->held));
}
