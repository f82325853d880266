// SPDX-License-Identifier: MIT
/* Writes and parses the JSON of a catalogue and of its entries. */

#include <string.h>

#include <emstar/mqtt.h>
#include <json-c/json_tokener.h>

#include "catalogue.h"
#include "cli/alloc.h"
#include "cli/json.h"
#include "cli/text.h"
#include "names.h"

#define VERSION 1
#define MAX_USAGE 65536

bool entry_has_part(const struct entry *entry, const char *kind)
{
	char *text = join("\n", entry->info.schema_text, ""), *mark = join("\n#@ ", kind, " ");
	bool has_part = strstr(text, mark);

	free(text);
	free(mark);
	return has_part;
}

/* Units are compared byte for byte, so text that is not UTF-8 must arrive unchanged too. */
static struct json_object *write_schema(const char *text)
{
	struct emstar_buf *escaped;
	struct json_object *json;

	if (is_utf8(text, strlen(text)))
		return json_name(text);
	escaped = new_buf();
	if (emstar_mqtt_escape(escaped, text, strlen(text)))
		must(NULL);
	json = must(json_object_new_object());
	json_set(json, "escaped", json_name(emstar_buf_data(escaped)));
	emstar_buf_free(escaped);
	return json;
}

static struct json_object *write_numbering(const struct numbering *numbering)
{
	struct json_object *json = must(json_object_new_object());

	json_set_number(json, "series", numbering->series);
	json_set_number(json, "boot", numbering->boot);
	json_set_number(json, "boot_first", numbering->boot_first);
	json_set_number(json, "base", numbering->base);
	json_set_number(json, "first", numbering->first);
	return json;
}

struct json_object *entry_write(const struct entry *entry)
{
	struct json_object *json = must(json_object_new_object());
	const struct emstar_dev_info *info = &entry->info;

	json_set(json, "name", json_name(entry->key));
	json_set(json, "kind", json_name(emstar_dev_kind_name(info->kind)));
	json_set(json, "id", json_name(entry->id));
	json_set_bool(json, "passive", info->flags & EMSTAR_DEV_PASSIVE);
	json_set_bool(json, "writable", info->flags & EMSTAR_DEV_WRITABLE);
	json_set_number(json, "max_size", info->max_size);
	json_set_optional(json, "timeout_ns", info->timeout);
	if (info->ring_size)
		json_set_number(json, "ring_size", info->ring_size);
	if (*info->type)
		json_set(json, "type", json_name(info->type));
	if (*entry->usage)
		json_set(json, "usage", json_text(entry->usage, strnlen(entry->usage, MAX_USAGE)));
	if (*info->schema_text)
		json_set(json, "schema", write_schema(info->schema_text));
	if (*entry->schema_id)
		json_set(json, "schema_id", json_name(entry->schema_id));
	if (entry->numbering.series)
		json_set(json, "numbering", write_numbering(&entry->numbering));
	return json;
}

const char *json_compact(struct json_object *json)
{
	int flags = JSON_C_TO_STRING_PLAIN | JSON_C_TO_STRING_NOSLASHESCAPE;

	return must((char *)json_object_to_json_string_ext(json, flags));
}

/*
 * Returns the index of @schema in @schemas, and adds it if it is new. @indexes has those by text.
 */
static struct json_object *index_schema(struct json_object *schema, struct json_object *schemas,
					struct json_object *indexes)
{
	const char *key = json_compact(schema);

	if (!json_object_object_get(indexes, key)) {
		json_set_number(indexes, key, json_object_array_length(schemas));
		json_push(schemas, json_object_get(schema));
	}
	return json_object_get(json_object_object_get(indexes, key));
}

/* Returns the schemas, and puts their indexes in copies of the entries, which sessions use too. */
static struct json_object *move_schemas_out(struct json_object *entries)
{
	struct json_object *schemas = must(json_object_new_array());
	struct json_object *indexes = must(json_object_new_object());

	for (size_t i = 0; i < json_object_array_length(entries); i++) {
		struct json_object *entry = json_object_array_get_idx(entries, i), *copy = NULL;
		struct json_object *schema = json_object_object_get(entry, "schema");

		if (!schema)
			continue;
		if (json_object_deep_copy(entry, &copy, NULL))
			must(NULL);
		json_set(copy, "schema", index_schema(schema, schemas, indexes));
		json_object_array_put_idx(entries, i, copy);
	}
	json_object_put(indexes);
	return schemas;
}

char *catalogue_write(struct json_object *entries)
{
	struct json_object *json = must(json_object_new_object());
	struct json_object *schemas = move_schemas_out(entries);
	char *text;

	json_set_number(json, "version", VERSION);
	json_set(json, "devices", entries);
	if (json_object_array_length(schemas))
		json_set(json, "schemas", schemas);
	else
		json_object_put(schemas);
	text = must(strdup(json_compact(json)));
	json_object_put(json);
	return text;
}

/* These getters return a default for a missing member, and clear *@ok for an invalid one. */

static struct json_object *get(struct json_object *json, const char *name, enum json_type type,
			       bool *ok)
{
	struct json_object *value = json_object_object_get(json, name);

	if (json_object_is_type(value, type))
		return value;
	*ok &= !value;
	return NULL;
}

static const char *get_text(struct json_object *json, const char *name, bool *ok)
{
	struct json_object *value = get(json, name, json_type_string, ok);
	const char *text = json_object_get_string(value) ?: "";

	*ok &= strlen(text) == (size_t)json_object_get_string_len(value);
	return text;
}

static int64_t get_number(struct json_object *json, const char *name, int64_t most, bool *ok)
{
	int64_t number = json_object_get_int64(get(json, name, json_type_int, ok));

	*ok &= number >= 0 && number <= most;
	return number;
}

static bool get_bool(struct json_object *json, const char *name, bool *ok)
{
	return json_object_get_boolean(get(json, name, json_type_boolean, ok));
}

struct json_object *json_parse_object(const char *text, size_t len, const char **flaw)
{
	struct json_tokener *tokener = must(json_tokener_new());
	/* Not JSON_TOKENER_STRICT, under which json-c 0.18 refuses all text beyond ASCII. */
	struct json_object *json = json_tokener_parse_ex(tokener, text, (int)len);

	*flaw = NULL;
	if (!json_object_is_type(json, json_type_object))
		*flaw = "it is not a JSON object";
	else if (json_tokener_get_parse_end(tokener) != len)
		*flaw = "more follows its JSON object";
	json_tokener_free(tokener);
	if (!*flaw)
		return json;
	json_object_put(json);
	return NULL;
}

/* Returns the text of an escaped schema. Anything else gives another reference to @json. */
static struct json_object *unescape_schema(struct json_object *json)
{
	struct emstar_buf *text = new_buf();
	bool ok = true;
	const char *escaped = get_text(json, "escaped", &ok);

	if (ok && *escaped && !emstar_mqtt_unescape(text, escaped, strlen(escaped)))
		json = must(json_object_new_string_len(emstar_buf_data(text),
						       (int)emstar_buf_len(text)));
	else
		json_object_get(json);
	emstar_buf_free(text);
	return json;
}

/* An index with no text stays, so that only its own entry is malformed. */
static void move_schemas_in(struct json_object *entries, struct json_object *schemas)
{
	for (size_t i = 0; i < json_object_array_length(schemas); i++)
		json_object_array_put_idx(schemas, i,
					  unescape_schema(json_object_array_get_idx(schemas, i)));
	for (size_t i = 0; i < json_object_array_length(entries); i++) {
		struct json_object *entry = json_object_array_get_idx(entries, i), *schema;
		bool ok = true;
		size_t index = get_number(entry, "schema", INT32_MAX, &ok);

		if (!ok || !json_object_object_get(entry, "schema"))
			continue;
		schema = json_object_array_get_idx(schemas, index);
		if (json_object_is_type(schema, json_type_string))
			json_set(entry, "schema", json_object_get(schema));
	}
}

const char *catalogue_read(const char *text, size_t len, struct json_object **entries)
{
	const char *flaw;
	struct json_object *json = json_parse_object(text, len, &flaw);
	bool ok = true;
	struct json_object *schemas = get(json, "schemas", json_type_array, &ok);

	*entries = get(json, "devices", json_type_array, &ok);
	if (json && get_number(json, "version", INT64_MAX, &ok) != VERSION)
		flaw = "its version is unknown";
	else if (json && !*entries)
		flaw = "it has no array of devices";
	*entries = flaw ? NULL : json_object_get(*entries);
	if (*entries && schemas)
		move_schemas_in(*entries, schemas);
	json_object_put(json);
	return flaw;
}

static uint32_t read_kind(const char *name)
{
	for (uint32_t kind = EMSTAR_STATUS; kind <= EMSTAR_FRAMES; kind++)
		if (!strcmp(name, emstar_dev_kind_name(kind)))
			return kind;
	return 0;
}

static struct numbering read_numbering(struct json_object *json, bool *ok)
{
	return (struct numbering){
		.series = get_number(json, "series", INT64_MAX, ok),
		.boot = get_number(json, "boot", INT64_MAX, ok),
		.boot_first = get_number(json, "boot_first", INT64_MAX, ok),
		.base = get_number(json, "base", INT64_MAX, ok),
		.first = get_number(json, "first", INT64_MAX, ok),
	};
}

/* The text takes the place of its escaped form in @json, so that the entry can borrow it. */
static const char *read_schema(struct json_object *json, bool *ok)
{
	struct json_object *schema = json_object_object_get(json, "schema");

	if (json_object_is_type(schema, json_type_object))
		json_set(json, "schema", unescape_schema(schema));
	return get_text(json, "schema", ok);
}

/* It becomes part of a topic. */
static const char *read_schema_id(struct json_object *json, bool *ok)
{
	const char *id = get_text(json, "schema_id", ok);

	*ok &= strlen(id) < SCHEMA_ID_SIZE && !id[strspn(id, "0123456789abcdef")];
	return id;
}

/* The sizes and the type are left for the kernel to validate when the device is created. */
const char *entry_read(struct json_object *json, struct entry *entry)
{
	struct emstar_dev_info *info = &entry->info;
	bool ok = true;
	char *name;

	*entry = (struct entry){ .key = get_text(json, "name", &ok) };
	entry->id = get_text(json, "id", &ok);
	entry->usage = get_text(json, "usage", &ok);
	entry->schema_id = read_schema_id(json, &ok);
	info->schema_text = read_schema(json, &ok);
	info->kind = read_kind(get_text(json, "kind", &ok));
	info->type = get_text(json, "type", &ok);
	info->max_size = get_number(json, "max_size", INT32_MAX, &ok);
	info->ring_size = get_number(json, "ring_size", INT32_MAX, &ok);
	info->timeout = get_number(json, "timeout_ns", INT64_MAX, &ok);
	info->flags |= get_bool(json, "passive", &ok) ? EMSTAR_DEV_PASSIVE : 0;
	info->flags |= get_bool(json, "writable", &ok) ? EMSTAR_DEV_WRITABLE : 0;
	entry->numbering = read_numbering(get(json, "numbering", json_type_object, &ok), &ok);
	if (!ok || strlen(entry->id) >= ID_SIZE)
		return "its entry is malformed";
	if (!info->kind)
		return "its kind is unknown";
	if (!kind_is_carried(info->kind))
		return "the bridge does not carry frames; export a status or a stream instead";
	name = name_unescape(entry->key);
	ok = name;
	free(name);
	return ok ? NULL : "no device can have that name";
}
