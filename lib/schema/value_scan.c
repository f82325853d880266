// SPDX-License-Identifier: MIT
/*
 * Makes a value from words or JSON. The schema directs the reading, so each number is parsed as its
 * own type. A JSON library would first make it a double or clamp it to 64 bits.
 */
#include <errno.h>
#include <stdlib.h>

#include "base/opts.h"
#include "base/real.h"
#include "schema/request.h"
#include "schema/token.h"
#include "schema/value_scan.h"

#define WHOLE SIZE_MAX

/* A field, or with ->index one of its elements */
struct place {
	const struct place *outer;
	const struct emstar_schema *owner;
	const struct emstar_field *field;
	size_t index;
	size_t offset;
};

struct scanner {
	struct emstar_text text; /* what is left */
	size_t flags;
	const struct emstar_schema *known; /* if not NULL, its fields may be dropped */
	bool verbatim; /* the word is the first in an argument of a program */
	struct emstar_buf *verbatim_texts; /* the texts that such words gave, each on a line */
	char *value;
	bool *given; /* for each byte of ->value, whether an element that starts there was given */
	uint8_t *absent;
	struct emstar_buf *string; /* the last string that was read */
	struct emstar_buf *why;
};

static void print_place(struct emstar_buf *buf, const struct place *at)
{
	if (at->outer) {
		print_place(buf, at->outer);
		emstar_buf_puts(buf, ".");
	}
	emstar_buf_puts(buf, at->field->name);
	if (at->field->count && at->index != WHOLE)
		emstar_buf_printf(buf, "[%zu]", at->index);
}

/* @at is NULL for the whole value. */
static int EMSTAR_PRINTF(4, 5)
	refuse(struct scanner *s, int error, const struct place *at, const char *format, ...)
{
	va_list args;

	if (at) {
		print_place(s->why, at);
		emstar_buf_puts(s->why, ": ");
	}
	va_start(args, format);
	emstar_buf_vprintf(s->why, format, args);
	va_end(args);
	return error;
}

static int expected(struct scanner *s, const struct place *at, const char *what)
{
	refuse(s, 0, at, "expected %s, ", what);
	if (!s->text.len)
		return refuse(s, -EINVAL, NULL, "but the text ends");
	emstar_buf_puts(s->why, "and not ");
	emstar_text_quote(s->why, s->text);
	return -EINVAL;
}

static struct place element_of(const struct place *array, size_t index)
{
	struct place element = *array;

	element.index = index;
	element.offset += index * emstar_field_stride(array->field);
	return element;
}

static struct place member_of(const struct place *outer, const struct emstar_schema *owner,
			      const struct emstar_field *field)
{
	return (struct place){ outer, owner, field, WHOLE,
			       (outer ? outer->offset : 0) + field->offset };
}

static int claim(struct scanner *s, const struct place *at)
{
	if (s->given[at->offset])
		return refuse(s, -EINVAL, at, "it is given twice");
	s->given[at->offset] = true;
	return 0;
}

static int take_string(struct scanner *s, const struct place *at, struct emstar_text *string)
{
	const char *flaw;

	emstar_buf_reset(s->string);
	flaw = emstar_token_string(&s->text, s->string);
	*string = (struct emstar_text){ emstar_buf_data(s->string), emstar_buf_len(s->string) };
	return flaw ? refuse(s, -EINVAL, at, "%s", flaw) : emstar_buf_error(s->string);
}

static int store_text(struct scanner *s, const struct place *at, struct emstar_text text)
{
	if (memchr(text.data, '\0', text.len))
		return refuse(s, -EINVAL, at, "text cannot have a NUL in it");
	if (text.len > at->field->count)
		return refuse(s, -ERANGE, at, "the text has %zu bytes, and there is room for %u",
			      text.len, at->field->count);
	memcpy(s->value + at->offset, text.data, text.len);
	return claim(s, at);
}

static int scan_text(struct scanner *s, const struct place *at)
{
	struct emstar_text text;

	if (!emstar_token_char(&s->text, '"'))
		return expected(s, at, "text in double quotes");
	return take_string(s, at, &text) ?: store_text(s, at, text);
}

/* A constant called ON or TRUE does not change the meaning of "on" or "true". */
static const struct emstar_field *find_constant(const struct place *at, struct emstar_text word)
{
	const struct emstar_field *constant;
	uint64_t unused;

	if (!word.len || *word.data <= '9')
		return NULL;
	constant = emstar_schema_find_constant(at->owner, word);
	if (constant && strncmp(constant->name, word.data, word.len) &&
	    !emstar_scalar_parse(at->field->type, word, &unused))
		return NULL;
	return constant;
}

/* JSON has to quote the name of a constant and a real that is not finite, but no other number. */
static int scan_scalar(struct scanner *s, const struct place *at, const char *ends)
{
	bool quoted = emstar_token_char(&s->text, '"');
	const struct emstar_field *constant;
	struct emstar_text word = {};
	int err = quoted ? take_string(s, at, &word) : 0;

	if (err)
		return err;
	if (!quoted)
		word = emstar_token_word(&s->text, ends);
	if (!quoted && !word.len)
		return expected(s, at, emstar_field_type_name(at->field->type));
	constant = find_constant(at, word);
	if (constant)
		word = emstar_text_of(constant->value);
	else if (quoted &&
		 (!emstar_scalar_is_real(at->field->type) || strpbrk(word.data, "0123456789")))
		return refuse(s, -EINVAL, at, "it is %s, and not text; take off the quotes",
			      emstar_field_type_name(at->field->type));

	err = emstar_scalar_parse(at->field->type, word, s->value + at->offset);
	if (!err)
		return claim(s, at);
	refuse(s, err, at, "%s", "");
	emstar_scalar_explain(s->why, at->field->type, word, err);
	return err;
}

static int scan_object(struct scanner *s, const struct emstar_schema *schema,
		       const struct place *outer);

static int scan_element(struct scanner *s, const struct place *at, const char *ends)
{
	return at->field->nested ? scan_object(s, at->field->nested, at) : scan_scalar(s, at, ends);
}

static int scan_array(struct scanner *s, const struct place *at)
{
	size_t count = 0;
	int err = 0;

	if (!emstar_token_char(&s->text, '['))
		return expected(s, at, "an array such as [1,2,3]");
	for (; !err && !emstar_token_char(&s->text, ']'); count++) {
		struct place element = element_of(at, count);

		if (count && !emstar_token_char(&s->text, ','))
			return expected(s, at, "',' or ']'");
		if (count == at->field->count)
			return refuse(s, -EINVAL, at, "it has %u elements, and more are given",
				      at->field->count);
		err = scan_element(s, &element, ",]}");
	}
	if (!err && count < at->field->count)
		return refuse(s, -EINVAL, at, "it has %u elements, and only %zu are given",
			      at->field->count, count);
	return err;
}

static int scan_value(struct scanner *s, const struct place *at, const char *ends)
{
	if (at->field->type == EMSTAR_FIELD_CHAR)
		return scan_text(s, at);
	return at->field->count && at->index == WHOLE ? scan_array(s, at) :
							scan_element(s, at, ends);
}

static int refuse_name(struct scanner *s, const struct emstar_schema *schema,
		       const struct place *outer, struct emstar_text name)
{
	refuse(s, 0, outer, "there is no field ");
	emstar_text_quote(s->why, name);
	emstar_buf_puts(s->why, "; the fields are ");
	emstar_schema_list_fields(s->why, schema);
	return -EINVAL;
}

static bool may_be_absent(const struct scanner *s, const struct emstar_field *field)
{
	return s->flags & EMSTAR_SCAN_REQUEST && field->flags & EMSTAR_FIELD_OPTIONAL;
}

static bool take_null(struct scanner *s)
{
	struct emstar_text rest;

	emstar_token_skip_space(&s->text);
	rest = s->text;
	if (!emstar_text_equal(emstar_token_word(&rest, ",]}"), emstar_text_of("null")))
		return false;
	s->text = rest;
	return true;
}

/* Returns the level of @known that has the same path as @outer, or NULL. */
static const struct emstar_schema *level_of(const struct emstar_schema *known,
					    const struct place *outer)
{
	const struct emstar_field *field;

	if (!outer)
		return known;
	known = level_of(known, outer->outer);
	field = known ? emstar_schema_find(known, emstar_text_of(outer->field->name)) : NULL;
	return field ? field->nested : NULL;
}

static bool may_drop(const struct scanner *s, const struct place *outer, struct emstar_text name)
{
	const struct emstar_schema *known = level_of(s->known, outer);

	return known && emstar_schema_find(known, name);
}

/* Skips to one of @ends that is outside all brackets, without checking what lies between. */
static int skip_value(struct scanner *s, const struct place *outer, const char *ends)
{
	struct emstar_text string;
	size_t depth = 0;
	int err = 0;

	while (!err && s->text.len && (depth || !strchr(ends, *s->text.data))) {
		char c = *emstar_text_take(&s->text, 1).data;

		depth += (c == '[' || c == '{') - (c == ']' || c == '}');
		if (c == '"')
			err = take_string(s, outer, &string);
	}
	return err;
}

static int scan_member(struct scanner *s, const struct emstar_schema *schema,
		       const struct place *outer)
{
	const struct emstar_field *field;
	struct emstar_text name;
	struct place at;
	int err;

	if (!emstar_token_char(&s->text, '"'))
		return expected(s, outer, "the name of a field in double quotes");
	err = take_string(s, outer, &name);
	if (err)
		return err;
	field = emstar_schema_find(schema, name);
	if (!field && !may_drop(s, outer, name))
		return refuse_name(s, schema, outer, name);
	if (!emstar_token_char(&s->text, ':'))
		return expected(s, outer, "':'");
	if (!field)
		return skip_value(s, outer, ",]}");
	at = member_of(outer, schema, field);
	if (!take_null(s))
		return scan_value(s, &at, ",]}");
	/* Many writers of JSON give null for NaN, which must not turn into the field's default. */
	return may_be_absent(s, field) ? 0 : refuse(s, -EINVAL, &at, "it is null; give it a value");
}

static int scan_object(struct scanner *s, const struct emstar_schema *schema,
		       const struct place *outer)
{
	int err = 0;

	if (!emstar_token_char(&s->text, '{'))
		return expected(s, outer, "an object such as {\"x\":1}");
	for (bool first = true; !err && !emstar_token_char(&s->text, '}'); first = false) {
		if (!first && !emstar_token_char(&s->text, ','))
			return expected(s, outer, "',' or '}'");
		err = scan_member(s, schema, outer);
	}
	return err;
}

static int scan_index(struct scanner *s, struct place *at)
{
	uint32_t index;

	if (!at->field->count || at->field->type == EMSTAR_FIELD_CHAR)
		return refuse(s, -EINVAL, at, "it is not an array, so it takes no index");
	if (emstar_scalar_parse(EMSTAR_FIELD_UINT32, emstar_token_word(&s->text, "]"), &index) ||
	    index >= at->field->count || !emstar_token_char(&s->text, ']'))
		return refuse(s, -EINVAL, at, "an index goes from 0 to %u", at->field->count - 1);
	*at = element_of(at, index);
	return 0;
}

/* In a word, text needs quotes only if it has spaces. */
static int scan_word_value(struct scanner *s, const struct place *at)
{
	if (at->field->type == EMSTAR_FIELD_CHAR && s->verbatim) {
		emstar_buf_printf(s->verbatim_texts, "=%.*s\n", (int)s->text.len, s->text.data);
		return store_text(s, at, emstar_text_take(&s->text, s->text.len));
	}
	if (at->field->type == EMSTAR_FIELD_CHAR && (!s->text.len || *s->text.data != '"'))
		return store_text(s, at, emstar_token_word(&s->text, ""));
	return scan_value(s, at, "");
}

/* Skips what follows the name of a field that is dropped. */
static int skip_word(struct scanner *s, const struct place *outer)
{
	emstar_token_word(&s->text, "=");
	if (!emstar_token_char(&s->text, '='))
		return expected(s, outer, "'=' and a value");
	if (s->text.len && !strchr("\"[{", *s->text.data)) {
		emstar_token_word(&s->text, "");
		return 0;
	}
	return skip_value(s, outer, " \t\r\n");
}

/* Reads such as "pose.points[2].x=1.5". */
static int scan_word(struct scanner *s, const struct emstar_schema *schema,
		     const struct place *outer)
{
	struct emstar_text name = emstar_token_word(&s->text, "=.[");
	const struct emstar_field *field = emstar_schema_find(schema, name);
	struct place at;
	int err = 0;

	if (!field)
		return may_drop(s, outer, name) ? skip_word(s, outer) :
						  refuse_name(s, schema, outer, name);
	at = member_of(outer, schema, field);
	if (emstar_token_char(&s->text, '['))
		err = scan_index(s, &at);
	if (err)
		return err;
	if (field->nested && (!field->count || at.index != WHOLE) &&
	    emstar_token_char(&s->text, '.'))
		return scan_word(s, field->nested, &at);
	if (!emstar_token_char(&s->text, '='))
		return expected(s, &at, "'=' and a value");
	return scan_word_value(s, &at);
}

/* Reads all of ->text, which is one JSON object, or words. */
static int scan_all(struct scanner *s, const struct emstar_schema *schema)
{
	bool is_json;
	int err = 0;

	emstar_token_skip_space(&s->text);
	is_json = s->text.len && *s->text.data == '{';
	while (!err && s->text.len) {
		err = is_json ? scan_object(s, schema, NULL) : scan_word(s, schema, NULL);
		s->verbatim = false;
		emstar_token_skip_space(&s->text);
		if (!err && s->text.len && is_json)
			return expected(s, NULL, "nothing after the object");
	}
	return err;
}

static bool any_given(const struct scanner *s, const struct place *at)
{
	return memchr(s->given + at->offset, true, emstar_field_size(at->field));
}

/* An optional field in an array of structures is absent only if no element has it. */
static void find_present(struct scanner *s, const struct emstar_schema *schema,
			 const struct place *outer)
{
	emstar_for_each_field(field, schema) {
		struct place at = member_of(outer, schema, field);

		if (!any_given(s, &at))
			continue;
		if (field->flags & EMSTAR_FIELD_OPTIONAL)
			s->absent[field->index] = 0;
		for (size_t i = 0; field->nested && i < emstar_field_length(field); i++) {
			struct place element = element_of(&at, i);

			find_present(s, field->nested, &element);
		}
	}
}

static int complete(struct scanner *s, const struct emstar_schema *schema,
		    const struct place *outer);

static int complete_field(struct scanner *s, const struct place *at)
{
	const struct emstar_field *field = at->field;
	size_t length = field->type == EMSTAR_FIELD_CHAR ? 1 : emstar_field_length(field);
	int err = 0;

	if (field->value && !any_given(s, at)) {
		s->text = emstar_text_of(field->value);
		return scan_value(s, at, "");
	}
	if (may_be_absent(s, field) && s->absent[field->index])
		return 0;
	for (size_t i = 0; i < length && !err; i++) {
		struct place element = element_of(at, i);

		if (field->nested)
			err = complete(s, field->nested, &element);
		else if (!s->given[element.offset])
			err = refuse(s, -EINVAL, any_given(s, at) ? &element : at,
				     "it is missing; give it a value");
	}
	return err;
}

/* Gives the fields that were left out their defaults, or refuses them. */
static int complete(struct scanner *s, const struct emstar_schema *schema,
		    const struct place *outer)
{
	emstar_for_each_field(field, schema) {
		struct place at = member_of(outer, schema, field);
		int err = complete_field(s, &at);

		if (err)
			return err;
	}
	return 0;
}

/* The argument "name=a speed=0" must not leave the speed at its default in silence. */
static int refuse_field_in_text(struct scanner *s, const struct emstar_schema *schema)
{
	struct emstar_text rest = emstar_text_of(emstar_buf_data(s->verbatim_texts));

	while (rest.len) {
		struct emstar_text word = emstar_token_word(&rest, "");
		struct emstar_text name = emstar_token_word(&word, "=.[");
		const struct emstar_field *field = emstar_schema_find(schema, name);
		struct place at;

		emstar_text_take(&rest, 1);
		if (!field || !memchr(word.data, '=', word.len))
			continue;
		at = member_of(NULL, schema, field);
		if (!any_given(s, &at))
			return refuse(s, -EINVAL, &at,
				      "it is inside the text of another field; give each field "
				      "as an argument of its own, or use JSON");
	}
	return emstar_buf_error(s->verbatim_texts);
}

static int scan_arguments(struct scanner *s, const struct emstar_schema *schema, char *const *words)
{
	int err = emstar_buf_new(0, &s->verbatim_texts);

	for (; *words && !err; words++) {
		s->text = emstar_text_of(*words);
		s->verbatim = true;
		err = scan_all(s, schema);
	}
	err = err ?: refuse_field_in_text(s, schema);
	emstar_buf_free(s->verbatim_texts);
	return err;
}

static int scan(struct scanner *s, const struct emstar_scan_opts *opts)
{
	int err = opts->words ? scan_arguments(s, opts->schema, opts->words) :
				scan_all(s, opts->schema);

	if (err)
		return err;
	find_present(s, opts->schema, NULL);
	return complete(s, opts->schema, NULL);
}

/* The value, then ->given, then ->absent */
static size_t value_room(const struct emstar_schema *schema)
{
	return 2 * schema->size + emstar_schema_count_optional(schema);
}

int emstar_scan_room_init(struct emstar_scan_room *room, const struct emstar_schema *schema)
{
	*room = (struct emstar_scan_room){ .value = malloc(value_room(schema)) };
	return room->value ? emstar_buf_new(0, &room->string) : -ENOMEM;
}

void emstar_scan_room_release(struct emstar_scan_room *room)
{
	emstar_buf_free(room->string);
	free(room->value);
}

static int scan_checked(const struct emstar_scan_room *room, const struct emstar_scan_opts *opts,
			const struct emstar_schema *known, struct emstar_buf *out)
{
	size_t size = opts->schema->size, nr_optional = emstar_schema_count_optional(opts->schema);
	struct scanner s = {
		.text = { opts->text ?: "", opts->text ? opts->len : 0 },
		.flags = opts->flags,
		.known = known,
		.value = memset(room->value, 0, 2 * size),
		.given = (bool *)room->value + size,
		.absent = memset(room->value + 2 * size, 1, nr_optional),
		.string = room->string,
		.why = out,
	};
	int err = scan(&s, opts) ?: emstar_buf_append(out, s.value, size);

	if (err || !(s.flags & EMSTAR_SCAN_REQUEST))
		return err;
	return emstar_request_finish(out, opts->schema,
				     memchr(s.absent, 1, nr_optional) ? s.absent : NULL);
}

int emstar_schema_scan_in(const struct emstar_scan_room *room, const struct emstar_scan_opts *opts,
			  struct emstar_buf *value)
{
	locale_t old = emstar_enter_c_locale();
	int err;

	emstar_buf_reset(value);
	err = scan_checked(room, opts, NULL, value);
	emstar_leave_c_locale(old);
	return err;
}

int emstar_schema_scan_known(const struct emstar_scan_opts *given,
			     const struct emstar_schema *known, struct emstar_buf *value)
{
	struct emstar_scan_room room = {};
	struct emstar_scan_opts opts;
	struct emstar_schema *copy;
	int err = emstar_opts_read(&opts, given);
	locale_t old;

	emstar_buf_reset(value);
	if (err || opts.flags & ~(size_t)EMSTAR_SCAN_REQUEST)
		return err ?: -EINVAL;
	old = emstar_enter_c_locale();
	err = emstar_schema_check(&opts.schema, &copy, value);
	err = err ?: emstar_scan_room_init(&room, opts.schema);
	err = err ?: scan_checked(&room, &opts, known, value);
	emstar_leave_c_locale(old);
	emstar_scan_room_release(&room);
	emstar_schema_free(copy);
	return err;
}

int emstar_schema_scan(const struct emstar_scan_opts *opts, struct emstar_buf *value)
{
	return emstar_schema_scan_known(opts, NULL, value);
}
