// SPDX-License-Identifier: MIT
/* Checks a schema, whether it was declared or parsed, and makes the copy that the library uses. */
#include <errno.h>

#include "base/real.h"
#include "schema/arena.h"
#include "schema/literal.h"
#include "schema/schema.h"

#define HELP_MAX 200
#define UNIT_MAX 32
/* Each use of a nested type copies its values, so short text could otherwise cost 100 MB. */
#define VALUES_MAX (4 * (size_t)EMSTAR_SCHEMA_TEXT_MAX)

/* What the ->state of every level of a checked schema points to */
struct state {
	struct emstar_arena *arena;
	size_t nr_optional;
};

struct copier {
	struct state state;
	const struct state *final;
	size_t nr_entries, values_len;
	emstar_locate_fn locate;
	struct emstar_buf *why;
	struct emstar_buf *scratch;
	bool out_of_memory;

	/* What is being copied, for messages */
	const struct emstar_schema *schema;
	const struct emstar_field *entry;
};

static int EMSTAR_PRINTF(3, 4) refuse(struct copier *c, int error, const char *format, ...)
{
	va_list args;

	if (!c->why)
		return error;
	c->locate(c->why, c->schema, c->entry);
	va_start(args, format);
	emstar_buf_vprintf(c->why, format, args);
	va_end(args);
	return error;
}

/* After a failure this gives empty text, so that the caller can go on. */
static const char *keep_text(struct copier *c, struct emstar_text text)
{
	const char *copy = emstar_arena_text(&c->state.arena, text);

	c->out_of_memory |= !copy;
	return copy ?: "";
}

static const char *keep(struct copier *c, const char *text)
{
	return keep_text(c, emstar_text_of(text));
}

static const char *keep_help(struct copier *c, const char *help)
{
	struct emstar_text text = emstar_text_trim(emstar_text_of(help ?: ""));
	char line[HELP_MAX + sizeof("...")] = {};
	size_t len = text.len > HELP_MAX + 3 ? emstar_text_boundary(text.data, HELP_MAX) : text.len;

	for (size_t i = 0; i < len; i++)
		line[i] = (unsigned char)text.data[i] < ' ' || text.data[i] == 0x7f ? ' ' :
										      text.data[i];
	if (len < text.len)
		memcpy(line + len, "...", sizeof("..."));
	text = emstar_text_trim(emstar_text_of(line));
	return text.len ? keep_text(c, text) : NULL;
}

/* The text of the schema would make the field optional, for the device's clients only. */
static int check_help(struct copier *c, const struct emstar_field *entry)
{
	struct emstar_text mark = emstar_text_of(EMSTAR_OPTIONAL_MARK);
	const char *help = entry->help ?: "";

	if (entry->flags ||
	    !emstar_text_equal((struct emstar_text){ help, strnlen(help, mark.len) }, mark))
		return 0;
	return refuse(c, -EINVAL, "the help of %s starts with %s; make it optional, or reword that",
		      entry->name, mark.data);
}

bool emstar_is_unit(struct emstar_text text)
{
	bool has_symbol = emstar_text_equal(text, emstar_text_of("1"));

	for (size_t i = 0; i < text.len; i++) {
		unsigned char c = text.data[i];

		if (c < ' ' || c == 0x7f || c == '[' || c == ']' || c == ',')
			return false;
		has_symbol |= c == '%' || c >= 0x80 || (emstar_is_name_char(c) && c > '9');
	}
	return has_symbol && text.len <= UNIT_MAX && emstar_text_trim(text).len == text.len;
}

static int copy_name(struct copier *c, struct emstar_field *entry)
{
	struct emstar_text given = emstar_text_of(entry->name ?: "");
	struct emstar_name name = entry->flags & EMSTAR_FIELD_CONSTANT ?
					  emstar_constant_name(given) :
					  emstar_field_name(given);

	if (!*name.text)
		return refuse(c, -EINVAL,
			      "'%.70s' cannot be a name; start with a letter, and use at most %d "
			      "letters, digits and underscores",
			      given.data, EMSTAR_FIELD_NAME_MAX);
	if (!strncmp(name.text, EMSTAR_PADDING_NAME, strlen(EMSTAR_PADDING_NAME)))
		return refuse(c, -EINVAL, "the name %s is kept for padding; choose another",
			      name.text);
	entry->name = keep(c, name.text);
	return 0;
}

static int copy_value(struct copier *c, struct emstar_field *entry)
{
	int err;

	if (!entry->value && !(entry->flags & EMSTAR_FIELD_CONSTANT))
		return 0;
	c->values_len += strlen(entry->value ?: "");
	if (c->values_len > VALUES_MAX)
		return refuse(c, -EMSGSIZE,
			      "the constants and defaults are over 256 KiB, counting each use of a "
			      "nested type; shorten them");
	emstar_buf_reset(c->scratch);
	err = emstar_literal_normalize(c->scratch, entry);
	if (emstar_buf_error(c->scratch))
		return emstar_buf_error(c->scratch);
	if (err)
		return refuse(c, -EINVAL, "%s: %s", entry->name, emstar_buf_data(c->scratch));
	entry->value = keep(c, emstar_buf_data(c->scratch));
	entry->integer = 0;
	return 0;
}

static bool is_well_formed(const struct emstar_field *entry)
{
	bool is_constant = entry->flags == EMSTAR_FIELD_CONSTANT;

	if (entry->flags > EMSTAR_FIELD_CONSTANT || !entry->type ||
	    entry->type > (is_constant ? EMSTAR_FIELD_STRING : EMSTAR_FIELD_NESTED) ||
	    entry->reserved[0] || entry->reserved[1] || entry->reserved[2])
		return false;
	if ((entry->type == EMSTAR_FIELD_NESTED) != !!entry->nested)
		return false;
	return is_constant ? !entry->count : entry->count || entry->type != EMSTAR_FIELD_CHAR;
}

static int copy_entry(struct copier *c, struct emstar_field *entry)
{
	if (++c->nr_entries > EMSTAR_SCHEMA_FIELDS_MAX)
		return refuse(c, -EMSGSIZE,
			      "there are over %d fields and constants, counting each use of a "
			      "nested type; use arrays, or split the type",
			      EMSTAR_SCHEMA_FIELDS_MAX);
	if (!is_well_formed(entry))
		return refuse(c, -EINVAL, "an entry has a type or a flag that it cannot have");
	if (entry->unit && *entry->unit && !emstar_is_unit(emstar_text_of(entry->unit)))
		return refuse(c, -EINVAL,
			      "'%.70s' cannot be a unit; use at most %d bytes, with a letter, and "
			      "with no comma or square bracket",
			      entry->unit, UNIT_MAX);
	entry->unit = entry->unit && *entry->unit ? keep(c, entry->unit) : NULL;
	entry->help = keep_help(c, entry->help);
	return copy_name(c, entry) ?: check_help(c, entry) ?: copy_value(c, entry);
}

/* Declarations are nearly always in order already, so this is quick. */
static void insert_by_offset(struct emstar_field *fields, size_t count, struct emstar_field field)
{
	for (; count && fields[count - 1].offset > field.offset; count--)
		fields[count] = fields[count - 1];
	fields[count] = field;
}

static int add_entry(struct copier *c, struct emstar_schema *to, struct emstar_field entry)
{
	int err = copy_entry(c, &entry);
	struct emstar_text name;

	if (err || c->out_of_memory)
		return err ?: -ENOMEM;
	name = emstar_text_of(entry.name);
	if (entry.flags & EMSTAR_FIELD_CONSTANT ? emstar_schema_find_constant(to, name) :
						  emstar_schema_find(to, name))
		return refuse(c, -EINVAL, "the name %s is used twice; rename one", entry.name);
	if (entry.flags & EMSTAR_FIELD_CONSTANT)
		((struct emstar_field *)to->constants)[to->nr_constants++] = entry;
	else
		insert_by_offset((struct emstar_field *)to->fields, to->nr_fields++, entry);
	return 0;
}

static int add_entries(struct copier *c, struct emstar_schema *to,
		       const struct emstar_field *entries, size_t count)
{
	int err = 0;

	for (size_t i = 0; i < count && !err; i++) {
		c->entry = &entries[i];
		err = add_entry(c, to, entries[i]);
	}
	c->entry = NULL;
	return err;
}

/* Copies the entries of one level. Their ->nested still point to the originals. */
static int copy_entries(struct copier *c, const struct emstar_schema *from,
			struct emstar_schema *to)
{
	const struct emstar_field *fields = from->fields;
	size_t nr_fields = from->declare ? from->declare(&fields) : from->nr_fields;
	size_t room = nr_fields + from->nr_constants;

	room = sizeof(*fields) *
	       (room < EMSTAR_SCHEMA_FIELDS_MAX ? room : EMSTAR_SCHEMA_FIELDS_MAX);
	to->fields = emstar_arena_alloc(&c->state.arena, room);
	to->constants = emstar_arena_alloc(&c->state.arena, room);
	if (!to->fields || !to->constants)
		return -ENOMEM;
	return add_entries(c, to, fields, nr_fields) ?:
		       add_entries(c, to, from->constants, from->nr_constants);
}

static int check_layout(struct copier *c, const struct emstar_schema *schema)
{
	uint64_t end = 0;

	if (!schema->nr_fields)
		return refuse(c, -EINVAL, "%s has no fields; give it one", schema->name);
	emstar_for_each_field(field, schema) {
		if (field->offset < end)
			return refuse(c, -EINVAL,
				      "%s and %s overlap; list only one member of a union",
				      field[-1].name, field->name);
		end = field->offset +
		      (uint64_t)emstar_field_length(field) * emstar_field_stride(field);
		if (end > schema->size)
			return refuse(c, -EINVAL, "%s lies outside the structure", field->name);
	}
	return 0;
}

static int copy_level(struct copier *c, const struct emstar_schema *from, struct emstar_schema *to,
		      int depth);

static int copy_nested(struct copier *c, struct emstar_field *field, int depth)
{
	const struct emstar_schema *from = field->nested;
	struct emstar_schema *to = emstar_arena_alloc(&c->state.arena, sizeof(*to));

	field->nested = to;
	return to ? copy_level(c, from, to, depth) : -ENOMEM;
}

static int copy_level(struct copier *c, const struct emstar_schema *from, struct emstar_schema *to,
		      int depth)
{
	struct emstar_field *fields;
	int err;

	c->schema = from;
	if (depth > EMSTAR_SCHEMA_DEPTH_MAX)
		return refuse(c, -EMSGSIZE, "types are nested over %d deep; flatten some",
			      EMSTAR_SCHEMA_DEPTH_MAX);
	if (from->size > EMSTAR_SCHEMA_SIZE_MAX)
		return refuse(c, -EMSGSIZE, "the structure is over the limit of 1 MiB; split it");
	if (from->reserved)
		return refuse(c, -EINVAL, "it has a member that this library does not know");
	to->name = keep(c, emstar_type_name(emstar_text_of(from->name ?: ""), "emstar").text);
	to->help = keep_help(c, from->help);
	to->size = from->size;
	to->state = c->final;
	err = copy_entries(c, from, to);

	fields = (struct emstar_field *)to->fields;
	for (size_t i = 0; i < to->nr_fields && !err; i++) {
		fields[i].index = fields[i].flags & EMSTAR_FIELD_OPTIONAL ? c->state.nr_optional++ :
									    0;
		if (fields[i].nested)
			err = copy_nested(c, &fields[i], depth + 1);
	}
	c->schema = from;
	return err ?: check_layout(c, to);
}

/* The root of a copy, which owns all of it */
struct root {
	struct emstar_schema schema;
	struct state state;
};

int emstar_schema_copy_located(const struct emstar_schema *from, struct emstar_schema **schema,
			       struct emstar_buf *why, emstar_locate_fn locate)
{
	struct copier c = { .locate = locate, .why = why };
	struct root *root = calloc(1, sizeof(*root));
	locale_t old = emstar_enter_c_locale();
	int err = root ? emstar_buf_new(0, &c.scratch) : -ENOMEM;

	if (!err) {
		c.final = &root->state;
		err = copy_level(&c, from, &root->schema, 1) ?: c.out_of_memory ? -ENOMEM : 0;
		root->state = c.state;
	}
	emstar_leave_c_locale(old);
	emstar_buf_free(c.scratch);
	*schema = err ? NULL : &root->schema;
	if (err)
		emstar_schema_free((struct emstar_schema *)root);
	return err;
}

static void locate_by_name(struct emstar_buf *why, const struct emstar_schema *schema,
			   const struct emstar_field *entry)
{
	emstar_buf_printf(why, "in the schema of %.70s: ", schema->name ?: "a structure");
}

int emstar_schema_copy(const struct emstar_schema *from, struct emstar_schema **schema,
		       struct emstar_buf *why)
{
	*schema = NULL;
	return from ? emstar_schema_copy_located(from, schema, why, locate_by_name) : -EINVAL;
}

void emstar_schema_free(struct emstar_schema *schema)
{
	if (schema)
		emstar_arena_free(((struct root *)schema)->state.arena);
	free(schema);
}

int emstar_schema_check(const struct emstar_schema **schema, struct emstar_schema **copy,
			struct emstar_buf *why)
{
	int err;

	*copy = NULL;
	if (*schema && (*schema)->state)
		return 0;
	err = emstar_schema_copy(*schema, copy, why);
	*schema = *copy;
	return err;
}

size_t emstar_schema_count_optional(const struct emstar_schema *schema)
{
	return ((const struct state *)schema->state)->nr_optional;
}
