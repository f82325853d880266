// SPDX-License-Identifier: MIT
/* Writes a value as words or as JSON. value_scan.c reads both. */
#include <errno.h>

#include "base/real.h"
#include "schema/schema.h"

#define BRIEF_ABOVE 1024
#define BRIEF_LENGTH 8

struct printer {
	struct emstar_buf *buf;
	bool json;
	size_t most; /* the most elements of an array to print */
	bool has_words;
};

/* The path of a nested structure, from the inside out */
struct path {
	const struct path *outer;
	const struct emstar_field *field;
	size_t index;
};

static size_t shown_length(const struct printer *p, const struct emstar_field *field)
{
	return emstar_field_length(field) < p->most ? emstar_field_length(field) : p->most;
}

static void print_object(struct printer *p, const struct emstar_schema *schema, const char *value);

static void print_elements(struct printer *p, const struct emstar_field *field, const char *value)
{
	for (size_t i = 0; i < shown_length(p, field) && !emstar_buf_error(p->buf); i++) {
		const char *element = value + i * emstar_field_stride(field);

		if (i)
			emstar_buf_puts(p->buf, ",");
		if (field->nested)
			print_object(p, field->nested, element);
		else
			emstar_scalar_print(p->buf, field->type, element, p->json);
	}
}

static void print_value(struct printer *p, const struct emstar_field *field, const char *value)
{
	if (field->type == EMSTAR_FIELD_CHAR) {
		emstar_text_json(p->buf,
				 (struct emstar_text){ value, strnlen(value, field->count) });
	} else if (field->count) {
		emstar_buf_puts(p->buf, "[");
		print_elements(p, field, value);
		emstar_buf_puts(p->buf, field->count > p->most ? ",...]" : "]");
	} else {
		print_elements(p, field, value);
	}
}

static void print_object(struct printer *p, const struct emstar_schema *schema, const char *value)
{
	emstar_for_each_field(field, schema) {
		emstar_buf_printf(p->buf, "%c\"%s\":", field == schema->fields ? '{' : ',',
				  field->name);
		print_value(p, field, value + field->offset);
	}
	emstar_buf_puts(p->buf, "}");
}

static void print_path(struct emstar_buf *buf, const struct path *path)
{
	if (!path)
		return;
	print_path(buf, path->outer);
	emstar_buf_puts(buf, path->field->name);
	if (path->field->count)
		emstar_buf_printf(buf, "[%zu]", path->index);
	emstar_buf_puts(buf, ".");
}

static void print_words(struct printer *p, const struct emstar_schema *schema, const char *value,
			const struct path *outer);

static void print_nested_words(struct printer *p, const struct emstar_field *field,
			       const char *value, const struct path *outer)
{
	for (size_t i = 0; i < shown_length(p, field) && !emstar_buf_error(p->buf); i++)
		print_words(p, field->nested, value + i * field->nested->size,
			    &(struct path){ outer, field, i });
	if (field->count > p->most)
		emstar_buf_puts(p->buf, " ...");
}

static void print_words(struct printer *p, const struct emstar_schema *schema, const char *value,
			const struct path *outer)
{
	emstar_for_each_field(field, schema) {
		if (field->nested) {
			print_nested_words(p, field, value + field->offset, outer);
			continue;
		}
		if (p->has_words)
			emstar_buf_puts(p->buf, " ");
		p->has_words = true;
		print_path(p->buf, outer);
		emstar_buf_puts(p->buf, field->name);
		emstar_buf_puts(p->buf, "=");
		print_value(p, field, value + field->offset);
	}
}

static size_t count_numbers(const struct emstar_schema *schema)
{
	size_t count = 0;

	emstar_for_each_field(field, schema)
		if (field->type != EMSTAR_FIELD_CHAR)
			count += emstar_field_length(field) *
				 (field->nested ? count_numbers(field->nested) : 1);
	return count;
}

static int print_checked(struct emstar_buf *buf, const struct emstar_schema *schema,
			 const void *value, uint32_t flags)
{
	bool brief = flags & EMSTAR_PRINT_BRIEF && count_numbers(schema) > BRIEF_ABOVE;
	struct printer p = { buf, flags & EMSTAR_PRINT_JSON, brief ? BRIEF_LENGTH : SIZE_MAX };
	locale_t old = emstar_enter_c_locale();

	if (p.json)
		print_object(&p, schema, value);
	else
		print_words(&p, schema, value, NULL);
	emstar_leave_c_locale(old);
	return emstar_buf_error(buf);
}

int emstar_schema_print(struct emstar_buf *buf, const struct emstar_schema *schema,
			const void *value, uint32_t flags)
{
	struct emstar_schema *copy;
	int err;

	if (flags > EMSTAR_PRINT_BRIEF)
		return -EINVAL;
	err = emstar_schema_check(&schema, &copy, NULL) ?: print_checked(buf, schema, value, flags);
	emstar_schema_free(copy);
	return err;
}
