/* SPDX-License-Identifier: MIT */
#ifndef ITEM_H
#define ITEM_H

#include <emstar/client.h>
#include <json-c/json_object.h>

/**
 * struct item - a status's value or a stream's record, all borrowed
 * @name: the device
 * @type: the layout of binary data, or "" for text
 * @kind: the device's &enum emstar_dev_kind
 * @value: the data
 */
struct item {
	const char *name;
	const char *type;
	uint32_t kind;
	struct emstar_value value;
};

struct item item_of_record(const char *name, const char *type, const struct emstar_record *record);

/* Prints whole lines, each after the time if @timed and the name if @labelled. Binary is in hex. */
void item_print_lines(const struct item *item, bool timed, bool labelled);

void item_print_json(const struct item *item);

/* Starts a line of JSON about a device, for print_json(). */
struct json_object *json_event(const char *name, const char *event);

#endif
