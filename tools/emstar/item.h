/* SPDX-License-Identifier: MIT */
/* Prints values and records, as text or as JSON, for "emstar get" and "emstar watch". */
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

/*
 * Prints the item as whole lines, with binary data in hex. Each line begins with the time if
 * @timed, and with the device's name if @labelled.
 */
void item_print_lines(const struct item *item, bool timed, bool labelled);

void item_print_json(const struct item *item);

/* Returns a JSON object with "name" and "event", for the caller to add to and print. */
struct json_object *json_event(const char *name, const char *event);

#endif
