// SPDX-License-Identifier: MIT
/* Data goes to standard output, and messages to standard error. */

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "output.h"
#include "text.h"

#define LINES_IN_A_SECOND 20

void *must(void *pointer)
{
	if (pointer)
		return pointer;
	fputs("emstar: out of memory\n", stderr);
	exit(EXIT_FAILURE);
}

void *new_array(size_t count, size_t size)
{
	return must(calloc(count ?: 1, size));
}

char *format_text(const char *format, ...)
{
	va_list args;
	char *text;
	int len;

	va_start(args, format);
	len = vasprintf(&text, format, args);
	va_end(args);
	return must(len < 0 ? NULL : text);
}

struct emstar_buf *new_buf(void)
{
	struct emstar_buf *buf;

	return must(emstar_buf_new(0, &buf) ? NULL : buf);
}

void vsay(const char *format, va_list args)
{
	char *text = vformat_printable(format, args);

	fprintf(stderr, "emstar: %s\n", text ?: "out of memory");
	free(text);
}

void say(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsay(format, args);
	va_end(args);
}

void say_sparingly(const char *format, ...)
{
	static unsigned long lines;
	static int64_t until;
	va_list args;

	if (emstar_now() > until) {
		if (lines > LINES_IN_A_SECOND)
			say("%lu messages were left out", lines - LINES_IN_A_SECOND);
		until = emstar_now() + EMSTAR_SEC(1);
		lines = 0;
	}
	if (++lines > LINES_IN_A_SECOND)
		return;
	va_start(args, format);
	vsay(format, args);
	va_end(args);
}

void say_from_log(int level, const char *message, void *data)
{
	say("%s", message);
}

int fail(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsay(format, args);
	va_end(args);
	return EXIT_FAILURE;
}

int fail_explained(const struct emstar_explain_opts *failure)
{
	char text[EMSTAR_EXPLAIN_SIZE];

	return fail("%s", emstar_explain(failure, text, sizeof(text)));
}

int fail_no_value(const char *request_device)
{
	return fail("cannot read %s: a request device has no value; ask it with 'emstar call', "
		    "or see its usage with 'cat'",
		    request_device);
}

int flush_output(void)
{
	static bool reported;

	if (!fflush(stdout) && !ferror(stdout))
		return EXIT_SUCCESS;
	if (!reported)
		say("cannot write to standard output: %s", strerror(errno));
	reported = true;
	return EXIT_FAILURE;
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

void json_set_duration(struct json_object *object, const char *key, int64_t ns)
{
	json_set(object, key, ns < 0 ? NULL : must(json_object_new_int64(ns)));
}

void json_set_bool(struct json_object *object, const char *key, bool truth)
{
	json_set(object, key, must(json_object_new_boolean(truth)));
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
	json_set_number(json, "pid", row->pid);
	json_set(json, "comm", json_name(row->comm));
	json_set_number(json, "clients", row->clients);
	json_set_duration(json, "age_ns", row->age);
	json_set_number(json, "updates", row->updates);
	json_set_number(json, "requests", row->requests);
	json_set_number(json, "failures", row->failures);
	json_set_number(json, "waiting", row->waiting);
	json_set_number(json, "lost", row->lost);
	return json;
}
