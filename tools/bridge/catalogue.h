/* SPDX-License-Identifier: MIT */
/* A node's catalogue: JSON that tells which devices it exports. */
#ifndef CATALOGUE_H
#define CATALOGUE_H

#include <emstar/device.h>
#include <json-c/json_object.h>

#include "numbering.h"

#define ID_SIZE 64
#define SCHEMA_ID_SIZE 17

/**
 * struct entry - a device in a catalogue
 * @key: its name, escaped
 * @id: changes whenever the device or the exporter starts again; shorter than ID_SIZE
 * @usage: a request device's; otherwise empty
 * @schema_id: hex digits that name its schema, if its requests or replies are typed; otherwise
 *             empty
 * @info: only its kind, flags, type, schema text, sizes and timeout
 * @numbering: a stream's; its series is 0 if the entry has none
 */
struct entry {
	const char *key;
	const char *id;
	const char *usage;
	const char *schema_id;
	struct emstar_dev_info info;
	struct numbering numbering;
};

static inline bool kind_is_carried(uint32_t kind)
{
	return kind == EMSTAR_STATUS || kind == EMSTAR_REQUEST || kind == EMSTAR_STREAM;
}

/* Whether the entry's schema text has a part of this kind, such as "request" */
bool entry_has_part(const struct entry *entry, const char *kind);

struct json_object *entry_write(const struct entry *entry);

/* Returns the JSON as it is sent, borrowed from @json. */
const char *json_compact(struct json_object *json);

/* Returns NULL, and sets *@flaw, unless @text is a JSON object and nothing more. */
struct json_object *json_parse_object(const char *text, size_t len, const char **flaw);

/* Takes over @entries, an array, and writes each distinct schema once. Returns new memory. */
char *catalogue_write(struct json_object *entries);

/* Returns what is wrong, or NULL on success. The caller then puts the array in *@entries. */
const char *catalogue_read(const char *text, size_t len, struct json_object **entries);

/* Returns what is wrong, or NULL. @entry borrows from @json, and has a key in either case. */
const char *entry_read(struct json_object *json, struct entry *entry);

#endif
