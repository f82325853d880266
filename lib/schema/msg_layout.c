// SPDX-License-Identifier: MIT
/* Finds the types that the lines of .msg text name, and lays the fields out. */
#include <errno.h>
#include <stdio.h>

#include "schema/msg.h"

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

/* The field whose type is being looked for */
struct place {
	struct emstar_msg_reader *reader;
	struct emstar_definition *definition;
	struct emstar_msg_line *line;
	int depth;
};

#define refuse(at, error, ...)                                                                  \
	emstar_msg_refuse((at)->reader->why, error, (at)->definition->path, (at)->line->number, \
			  __VA_ARGS__)

/* What people write that is outside the subset, and what to write instead */
static const struct {
	const char *type, *cure;
} cures[] = {
	{ "string", "has no fixed size; write char[N], with room for the longest text" },
	{ "wstring", "has no fixed size; write char[N], and use UTF-8" },
	{ "header", "has a string; write 'builtin_interfaces/Time stamp' and 'char[32] frame_id'" },
	{ "std_msgs/header",
	  "has a string; write 'builtin_interfaces/Time stamp' and 'char[32] frame_id'" },
	{ "time", "is from ROS 1; write builtin_interfaces/Time" },
	{ "duration", "is from ROS 1; write builtin_interfaces/Duration" },
	{ "float", "is not a type here; write float32" },
	{ "double", "is not a type here; write float64" },
	{ "int", "is not a type here; write int32" },
};

static const char builtin_time[] = "int32 sec\nuint32 nanosec\n";

static int lay_out(struct emstar_msg_reader *reader, struct emstar_definition *definition,
		   int depth);

/* Gives 0 if the field is not of a basic type. Only an array of char is text, as in C. */
static uint32_t basic_type(const struct emstar_msg_line *line)
{
	bool is_char = emstar_text_equal(line->type, emstar_text_of("char"));

	if (emstar_text_equal(line->type, emstar_text_of("byte")) ||
	    (is_char && !line->field.count))
		return EMSTAR_FIELD_UINT8;
	if (line->field.flags & EMSTAR_FIELD_CONSTANT &&
	    emstar_text_equal(line->type, emstar_text_of("string")))
		return EMSTAR_FIELD_STRING;
	for (uint32_t type = EMSTAR_FIELD_BOOL; type <= EMSTAR_FIELD_CHAR; type++)
		if (emstar_text_equal(line->type, emstar_text_of(emstar_field_type_name(type))))
			return type;
	return 0;
}

static struct emstar_name nested_name(const struct place *at)
{
	return emstar_type_name(at->line->type, at->definition->schema.name);
}

/* A name with no package is of its user's package, or else with @any_package of any. */
static struct emstar_definition *find_definition(const struct place *at, bool any_package)
{
	bool is_open = any_package && !memchr(at->line->type.data, '/', at->line->type.len);
	struct emstar_definition *each, *other = NULL;
	struct emstar_name name = nested_name(at);

	for (each = at->reader->definitions; each; each = each->next) {
		if (each == at->reader->definitions)
			continue;
		if (!strcmp(each->schema.name, name.text))
			return each;
		if (is_open && !other &&
		    !strcmp(emstar_type_leaf(each->schema.name), emstar_type_leaf(name.text)))
			other = each;
	}
	return other;
}

static const char *find_cure(struct emstar_text type)
{
	for (size_t i = 0; i < ARRAY_SIZE(cures); i++)
		if (emstar_text_equal(type, emstar_text_of(cures[i].type)))
			return cures[i].cure;
	return NULL;
}

static int refuse_type(const struct place *at)
{
	struct emstar_text type = at->line->type;
	const char *cure = find_cure(type);

	if (!cure && at->reader->read_nested)
		cure = "is not a known type; put its .msg file beside this one, or use bool, "
		       "int8 to uint64, float32, float64 or char[N]";
	else if (!cure)
		cure = "is not a known type; define it after a line of '=' and 'MSG: NAME', or "
		       "use bool, int8 to uint64, float32, float64 or char[N]";
	return refuse(at, -EINVAL, "'%.*s' %s", type.len < 128 ? (int)type.len : 128, type.data,
		      cure);
}

static int read_missing(const struct place *at)
{
	struct emstar_name name = nested_name(at);

	if (!strcmp(name.text, "builtin_interfaces/Time") ||
	    !strcmp(name.text, "builtin_interfaces/Duration"))
		return emstar_msg_read(at->reader, name.text, NULL, emstar_text_of(builtin_time));
	/* ROS's own Header would be refused in a file that the user cannot change. */
	if (!at->reader->read_nested || !strcmp(name.text, "std_msgs/Header"))
		return 0;
	return at->reader->read_nested(at->reader, at->definition, at->line->type);
}

static int find_nested(const struct place *at, struct emstar_definition **nested)
{
	int err = find_definition(at, false) ? 0 : read_missing(at);

	*nested = find_definition(at, true);
	if (err || !*nested)
		return err ?: refuse_type(at);
	if ((*nested)->in_progress)
		return refuse(at, -EINVAL, "%s contains itself; nest another type",
			      (*nested)->schema.name);
	if (at->depth == EMSTAR_SCHEMA_DEPTH_MAX)
		return refuse(at, -EMSGSIZE, "types are nested over %d deep; flatten some",
			      EMSTAR_SCHEMA_DEPTH_MAX);
	return (*nested)->alignment ? 0 : lay_out(at->reader, *nested, at->depth + 1);
}

/* Gives the line's field its type, and returns the alignment that it needs, or an error. */
static int resolve(const struct place *at)
{
	struct emstar_field *field = &at->line->field;
	struct emstar_definition *nested;
	int err;

	field->type = basic_type(at->line);
	if (field->type)
		return emstar_scalar_size(field->type) ?: 1;
	if (field->flags & EMSTAR_FIELD_CONSTANT ||
	    emstar_text_equal(at->line->type, emstar_text_of("string")))
		return refuse_type(at);
	err = find_nested(at, &nested);
	if (err)
		return err;
	field->type = EMSTAR_FIELD_NESTED;
	field->nested = &nested->schema;
	return nested->alignment;
}

static bool is_padding(const struct emstar_field *field)
{
	return field->type == EMSTAR_FIELD_UINT8 && !field->flags &&
	       !strncmp(field->name, EMSTAR_PADDING_NAME, strlen(EMSTAR_PADDING_NAME));
}

static int add_line(const struct place *at, size_t *most_aligned)
{
	struct emstar_schema *schema = &at->definition->schema;
	struct emstar_field *field = &at->line->field;
	int alignment = resolve(at);
	uint64_t end;

	if (alignment < 0)
		return alignment;
	if (!(field->flags & EMSTAR_FIELD_CONSTANT)) {
		field->offset = emstar_align(schema->size, alignment);
		end = field->offset +
		      (uint64_t)emstar_field_length(field) * emstar_field_stride(field);
		if (end > EMSTAR_SCHEMA_SIZE_MAX)
			return refuse(
				at, -EMSGSIZE,
				"the structure is over the limit of 1 MiB; shorten its arrays");
		schema->size = end;
		*most_aligned = *most_aligned > (size_t)alignment ? *most_aligned :
								    (size_t)alignment;
	}
	if (!is_padding(field)) {
		at->definition->numbers[schema->nr_fields] = at->line->number;
		((struct emstar_field *)schema->fields)[schema->nr_fields++] = *field;
	}
	return 0;
}

static int lay_out(struct emstar_msg_reader *reader, struct emstar_definition *definition,
		   int depth)
{
	struct place at = { reader, definition, definition->lines, depth };
	struct emstar_schema *schema = &definition->schema;
	size_t count = definition->nr_lines, alignment = 1;
	int err = 0;

	schema->fields = emstar_arena_alloc(&reader->arena, count * sizeof(*schema->fields));
	definition->numbers = emstar_arena_alloc(&reader->arena,
						 count * sizeof(*definition->numbers));
	if (!schema->fields || !definition->numbers)
		return -ENOMEM;
	definition->in_progress = true;
	for (; at.line && !err; at.line = at.line->next)
		err = add_line(&at, &alignment);
	definition->in_progress = false;
	definition->alignment = alignment;
	schema->size = emstar_align(schema->size, alignment);
	return err;
}

static void locate_by_line(struct emstar_buf *why, const struct emstar_schema *schema,
			   const struct emstar_field *entry)
{
	const struct emstar_definition *definition = (const void *)schema;

	emstar_msg_refuse(why, 0, definition->path,
			  entry ? definition->numbers[entry - schema->fields] : definition->number,
			  "%s", "");
}

int emstar_msg_finish(struct emstar_msg_reader *reader, int err, struct emstar_schema **schema)
{
	*schema = NULL;
	if (!err)
		err = lay_out(reader, reader->definitions, 1);
	if (!err)
		err = emstar_schema_copy_located(&reader->definitions->schema, schema, reader->why,
						 locate_by_line);
	emstar_arena_free(reader->arena);
	return err;
}

int emstar_schema_parse(const char *name, const char *text, size_t len,
			struct emstar_schema **schema, struct emstar_buf *why)
{
	struct emstar_msg_reader reader = { .why = why };
	int err = emstar_msg_read(&reader, name ?: "", NULL, (struct emstar_text){ text, len });

	return emstar_msg_finish(&reader, err, schema);
}
