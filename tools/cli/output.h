/* SPDX-License-Identifier: MIT */
#ifndef CLI_OUTPUT_H
#define CLI_OUTPUT_H

#include <stdarg.h>
#include <stdlib.h>

#include <emstar/client.h>
#include <emstar/explain.h>
#include <emstar/listing.h>
#include <json-c/json_object.h>

/* Returns @pointer, or exits if it is NULL. Not for servers, which outlast a lack of memory. */
void *must(void *pointer) __attribute__((returns_nonnull));

/* Returns zeroed memory, or exits. */
void *new_array(size_t count, size_t size) __attribute__((returns_nonnull));

/* Returns the text in new memory, or exits. */
char *format_text(const char *format, ...) EMSTAR_PRINTF(1, 2) __attribute__((returns_nonnull));

/* Returns a buffer with no limit, or exits. */
struct emstar_buf *new_buf(void) __attribute__((returns_nonnull));

/* Writes a line to standard error. */
void say(const char *format, ...) EMSTAR_PRINTF(1, 2);
void vsay(const char *format, va_list args) EMSTAR_PRINTF(1, 0);

/* For what others can cause at any rate: at most 20 lines a second, and then a count of the rest. */
void say_sparingly(const char *format, ...) EMSTAR_PRINTF(1, 2);

/* A sink for the library's log */
void say_from_log(int level, const char *message, void *data);

/* These say what went wrong, and return EXIT_FAILURE. */
int fail(const char *format, ...) EMSTAR_PRINTF(1, 2);
int fail_explained(const struct emstar_explain_opts *failure);
int fail_no_value(const char *request_device);

/* Returns the exit status. A failure to write is sticky, and is reported once. */
int flush_output(void);

/* Prints @json on one line, and frees it. */
void print_json(struct json_object *json);

/* These take over @value, which may be NULL for null. */
void json_set(struct json_object *object, const char *key, struct json_object *value);
void json_push(struct json_object *array, struct json_object *value);

void json_set_number(struct json_object *object, const char *key, uint64_t number);
void json_set_duration(struct json_object *object, const char *key, int64_t ns); /* null if < 0 */
void json_set_bool(struct json_object *object, const char *key, bool truth);

/* Describes a device, whose name gets @prefix. */
struct json_object *json_device(const struct emstar_device_row *row, const char *prefix);

#endif
