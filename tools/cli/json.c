// SPDX-License-Identifier: MIT

#include <stdio.h>
#include <string.h>

#include "alloc.h"
#include "json.h"
#include "text.h"

struct json_object *json_text(const char *text, size_t len)
{
	char *valid = replace_invalid_utf8(text, &len);
	struct json_object *string = must(json_object_new_string_len(valid, len));

	free(valid);
	return string;
}

struct json_object *json_name(const char *name)
{
	return name && *name ? json_text(name, strlen(name)) : NULL;
}

void print_json(struct json_object *json)
{
	int flags = JSON_C_TO_STRING_PLAIN | JSON_C_TO_STRING_NOSLASHESCAPE;

	puts(must((char *)json_object_to_json_string_ext(json, flags)));
	json_object_put(json);
}

void json_set(struct json_object *object, const char *key, struct json_object *value)
{
	if (json_object_object_add(object, key, value))
		must(NULL);
}

void json_push(struct json_object *array, struct json_object *value)
{
	if (json_object_array_add(array, value))
		must(NULL);
}

void json_set_number(struct json_object *object, const char *key, uint64_t number)
{
	json_set(object, key, must(json_object_new_uint64(number)));
}

void json_set_optional(struct json_object *object, const char *key, int64_t number)
{
	json_set(object, key, number < 0 ? NULL : must(json_object_new_int64(number)));
}

void json_set_bool(struct json_object *object, const char *key, bool truth)
{
	json_set(object, key, must(json_object_new_boolean(truth)));
}

void json_set_process(struct json_object *object, pid_t pid, const char *comm, const char *module)
{
	json_set_number(object, "pid", pid);
	json_set(object, "comm", json_name(comm));
	json_set(object, "module", json_name(module));
}

struct json_object *json_device(const struct emstar_device_row *row, const char *prefix)
{
	struct json_object *json = must(json_object_new_object());
	char *name = must(malloc(strlen(prefix) + strlen(row->name) + 1));

	stpcpy(stpcpy(name, prefix), row->name);
	json_set(json, "name", json_name(name));
	free(name);

	json_set(json, "kind", json_name(emstar_dev_kind_name(row->kind)));
	json_set_bool(json, "passive", row->flags & EMSTAR_DEV_PASSIVE);
	json_set_bool(json, "writable", row->flags & EMSTAR_DEV_WRITABLE);
	json_set(json, "type", json_name(row->type));
	json_set_number(json, "instance", row->instance);
	json_set_process(json, row->pid, row->comm, row->module);
	json_set_number(json, "clients", row->clients);
	json_set_optional(json, "age_ns", row->age);
	json_set_number(json, "updates", row->updates);
	json_set_number(json, "requests", row->requests);
	json_set_number(json, "failures", row->failures);
	json_set_number(json, "waiting", row->waiting);
	json_set_number(json, "lost", row->lost);
	/* An older module does not list the size. */
	json_set(json, "max_size",
		 row->max_size ? must(json_object_new_uint64(row->max_size)) : NULL);
	json_set_number(json, "buffers", row->buffers);
	json_set_number(json, "priority", row->priority);
	json_set_optional(json, "boost", row->boost);
	json_set_optional(json, "vacant_ns", row->vacant);
	return json;
}
