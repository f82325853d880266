// SPDX-License-Identifier: MIT

#include <stdio.h>
#include <string.h>

#include "cli/alloc.h"
#include "cli/json.h"
#include "cli/text.h"
#include "item.h"

struct item item_of_record(const char *name, const char *type, const struct emstar_record *record)
{
	return (struct item){
		.name = name,
		.type = type,
		.kind = EMSTAR_STREAM,
		.value = { record->data, record->len, record->sequence, record->time },
	};
}

static char *new_hex(const struct emstar_value *value)
{
	static const char digits[] = "0123456789abcdef";
	const unsigned char *bytes = value->data;
	char *hex = new_array(2 * value->len + 1, 1);

	for (size_t i = 0; i < value->len; i++) {
		hex[2 * i] = digits[bytes[i] >> 4];
		hex[2 * i + 1] = digits[bytes[i] & 15];
	}
	return hex;
}

static void print_lines(const char *time, const char *label, const char *text, size_t len)
{
	const char *end = text + len;

	do {
		const char *newline = memchr(text, '\n', end - text) ?: end;

		if (*time)
			printf("%s ", time);
		if (label)
			printf("%s: ", label);
		fwrite(text, 1, newline - text, stdout);
		putchar('\n');
		text = newline + 1;
	} while (text < end);
}

void item_print_lines(const struct item *item, bool timed, bool labelled)
{
	char *label = labelled ? must(printable(item->name)) : NULL;
	char *hex = *item->type ? new_hex(&item->value) : NULL;
	struct time_text time = timed ? format_time(item->value.time) : (struct time_text){};

	if (hex)
		print_lines(time.text, label, hex, strlen(hex));
	else
		print_lines(time.text, label, item->value.data, item->value.len);
	free(hex);
	free(label);
}

struct json_object *json_event(const char *name, const char *event)
{
	struct json_object *json = must(json_object_new_object());

	json_set(json, "name", json_name(name));
	json_set(json, "event", json_name(event));
	return json;
}

static void set_hex(struct json_object *json, const struct emstar_value *value)
{
	char *hex = new_hex(value);

	json_set(json, "hex", must(json_object_new_string(hex)));
	free(hex);
}

static void set_text(struct json_object *json, const struct emstar_value *value)
{
	const char *text = value->data;
	bool newline = value->len && text[value->len - 1] == '\n';

	json_set(json, "value", json_text(text, value->len - newline));
	if (!newline)
		json_set_bool(json, "newline", false);
	if (!is_utf8(text, value->len))
		set_hex(json, value);
}

void item_print_json(const struct item *item)
{
	struct json_object *json = json_event(item->name,
					      item->kind == EMSTAR_STREAM ? "record" : "value");

	if (*item->type) {
		json_set(json, "type", json_name(item->type));
		set_hex(json, &item->value);
	} else {
		set_text(json, &item->value);
	}
	json_set_number(json, "sequence", item->value.sequence);
	json_set(json, "time_ns", must(json_object_new_int64(item->value.time)));
	print_json(json);
}
