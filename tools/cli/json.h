/* SPDX-License-Identifier: MIT */
/* Building and printing JSON. These functions exit when memory runs out. */
#ifndef CLI_JSON_H
#define CLI_JSON_H

#include <emstar/listing.h>
#include <json-c/json_object.h>

/* Returns a JSON string, with U+FFFD for each byte that is not UTF-8. */
struct json_object *json_text(const char *text, size_t len);

/* Returns a JSON string, or null for NULL and for an empty one. */
struct json_object *json_name(const char *name);

/* Prints @json on one line, and frees it. */
void print_json(struct json_object *json);

/* These take ownership of @value, which may be NULL for a JSON null. */
void json_set(struct json_object *object, const char *key, struct json_object *value);
void json_push(struct json_object *array, struct json_object *value);

void json_set_number(struct json_object *object, const char *key, uint64_t number);
void json_set_optional(struct json_object *object, const char *key,
		       int64_t number); /* null if < 0 */
void json_set_bool(struct json_object *object, const char *key, bool truth);
void json_set_process(struct json_object *object, pid_t pid, const char *comm, const char *module);

/* Returns an object that describes a device. @prefix is put before its name. */
struct json_object *json_device(const struct emstar_device_row *row, const char *prefix);

#endif
