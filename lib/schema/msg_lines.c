// SPDX-License-Identifier: MIT
/*
 * Reads the lines of .msg text into definitions. The syntax is that of ROS 2, with the lines of '='
 * and "MSG: NAME" by which its recordings join several definitions.
 */
#include <errno.h>
#include <stdio.h>

#include "schema/msg.h"

/* The rest of a long comment is dropped, since help is only one line. */
#define COMMENT_SIZE 1024

struct comment {
	char text[COMMENT_SIZE];
	size_t len;
};

struct parser {
	struct emstar_msg_reader *reader;
	const char *path;
	unsigned int number;
	struct emstar_definition *definition; /* NULL between a line of '=' and "MSG:" */
	struct emstar_msg_line **end;
	/* The last entry, while more indented lines may still continue its comment */
	struct emstar_msg_line *open;
	size_t indent;
	struct comment above, beside;
};

int emstar_msg_refuse(struct emstar_buf *why, int error, const char *path, unsigned int number,
		      const char *format, ...)
{
	va_list args;

	if (!why)
		return error;
	if (path)
		emstar_buf_printf(why, "%s, ", path);
	emstar_buf_printf(why, "line %u: ", number);
	va_start(args, format);
	emstar_buf_vprintf(why, format, args);
	va_end(args);
	return error;
}

#define refuse(p, error, ...) \
	emstar_msg_refuse((p)->reader->why, error, (p)->path, (p)->number, __VA_ARGS__)

static bool take_prefix(struct emstar_text *text, const char *prefix)
{
	size_t len = strlen(prefix);

	if (len > text->len ||
	    !emstar_text_equal((struct emstar_text){ text->data, len }, emstar_text_of(prefix)))
		return false;
	emstar_text_take(text, len);
	*text = emstar_text_trim(*text);
	return true;
}

static struct emstar_text take_word(struct emstar_text *text)
{
	struct emstar_text word;
	size_t len = 0;

	while (len < text->len && (emstar_is_name_char(text->data[len]) || text->data[len] == '/'))
		len++;
	word = emstar_text_take(text, len);
	*text = emstar_text_trim(*text);
	return word;
}

static void add_comment(struct comment *comment, struct emstar_text text)
{
	size_t room = COMMENT_SIZE - 1 - comment->len;

	text = emstar_text_trim(text);
	if (!text.len || room < 2)
		return;
	if (comment->len) {
		comment->text[comment->len++] = ' ';
		room--;
	}
	text.len = text.len < room ? text.len : room;
	memcpy(comment->text + comment->len, text.data, text.len);
	comment->len += text.len;
	comment->text[comment->len] = '\0';
}

static void clear_comment(struct comment *comment)
{
	comment->len = 0;
	comment->text[0] = '\0';
}

/*
 * As in ROS 2, a unit is the only thing in square brackets in a comment. Beside a field, brackets
 * at the very start settle the matter, even if empty, so that the help after them may have any
 * text. Returns whether it is settled.
 */
static bool take_unit(struct comment *comment, bool is_beside, struct emstar_name *unit)
{
	char *open = strchr(comment->text, '['), *close = open ? strchr(open, ']') : NULL;
	bool leads = open == comment->text;
	struct emstar_text inside;

	if (!close || (!leads && !strchr(" \t", open[-1])))
		return false;
	if (strchr(close, '[') && !(leads && is_beside))
		return false;
	inside = emstar_text_trim((struct emstar_text){ open + 1, close - open - 1 });
	if (!emstar_is_unit(inside) && (inside.len || !leads))
		return false;
	memcpy(unit->text, inside.data, inside.len);
	memmove(open - !leads, close + 1, strlen(close + 1) + 1);
	comment->len = strlen(comment->text);
	return true;
}

static struct emstar_text take_optional(struct comment *comment, struct emstar_field *field)
{
	struct emstar_text text = emstar_text_trim(emstar_text_of(comment->text));

	if (!(field->flags & EMSTAR_FIELD_CONSTANT) && take_prefix(&text, EMSTAR_OPTIONAL_MARK))
		field->flags |= EMSTAR_FIELD_OPTIONAL;
	return text;
}

/* Gives the last entry its unit and help, once its comments are complete. */
static int close_entry(struct parser *p)
{
	struct emstar_field *field = p->open ? &p->open->field : NULL;
	struct emstar_name unit = {};
	struct comment help;

	if (!field)
		return 0;
	if (!take_unit(&p->beside, true, &unit))
		take_unit(&p->above, false, &unit);
	clear_comment(&help);
	add_comment(&help, take_optional(&p->above, field));
	add_comment(&help, take_optional(&p->beside, field));
	field->unit = emstar_arena_text(&p->reader->arena, emstar_text_of(unit.text));
	field->help = emstar_arena_text(&p->reader->arena, emstar_text_of(help.text));
	clear_comment(&p->above);
	clear_comment(&p->beside);
	p->open = NULL;
	return field->unit && field->help ? 0 : -ENOMEM;
}

static int begin_definition(struct parser *p, struct emstar_name name)
{
	struct emstar_msg_reader *reader = p->reader;
	struct emstar_definition **last = &reader->definitions;

	if (++reader->nr_definitions > EMSTAR_DEFINITIONS_MAX)
		return refuse(p, -EMSGSIZE, "there are over %d types; split the schema",
			      EMSTAR_DEFINITIONS_MAX);
	while (*last)
		last = &(*last)->next;
	*last = p->definition = emstar_arena_alloc(&reader->arena, sizeof(**last));
	if (!*last)
		return -ENOMEM;
	p->definition->path = p->path;
	p->definition->number = p->number;
	p->definition->schema.name = emstar_arena_text(&reader->arena, emstar_text_of(name.text));
	p->end = &p->definition->lines;
	clear_comment(&p->above);
	return p->definition->schema.name ? 0 : -ENOMEM;
}

/* A comment at the top that a blank line ends is about the whole type. */
static int read_blank(struct parser *p)
{
	struct emstar_definition *definition = p->definition;

	if (definition && !definition->lines && !definition->schema.help && p->above.len) {
		definition->schema.help = emstar_arena_text(&p->reader->arena,
							    emstar_text_of(p->above.text));
		if (!definition->schema.help)
			return -ENOMEM;
	}
	clear_comment(&p->above);
	return 0;
}

static int read_count(struct parser *p, struct emstar_text *text, struct emstar_msg_line *line)
{
	int shown = line->type.len < 64 ? (int)line->type.len : 64;
	struct emstar_text digits;

	if (!take_prefix(text, "["))
		return 0;
	if (take_prefix(text, "]") || take_prefix(text, "<="))
		return refuse(p, -EINVAL,
			      "an array must have a fixed length; write %.*s[N], and add a field "
			      "for how many are in use",
			      shown, line->type.data);
	digits = take_word(text);
	if (emstar_scalar_parse(EMSTAR_FIELD_UINT32, digits, &line->field.count) ||
	    !line->field.count || !take_prefix(text, "]"))
		return refuse(p, -EINVAL,
			      "the length of an array is a number from 1 to 1048576; write such "
			      "as %.*s[3]",
			      shown, line->type.data);
	if (take_prefix(text, "["))
		return refuse(p, -EINVAL, "an array has one dimension; multiply the lengths");
	return 0;
}

static int read_entry_parts(struct parser *p, struct emstar_text text, struct emstar_msg_line *line)
{
	struct emstar_text name;
	int err;

	line->type = take_word(&text);
	/* The bound of a string is skipped here. The string is refused with the other types. */
	if (take_prefix(&text, "<="))
		take_word(&text);
	err = read_count(p, &text, line);
	if (err)
		return err;
	name = take_word(&text);
	if (!line->type.len || !name.len ||
	    (text.len && text.data == name.data + name.len && *text.data != '='))
		return refuse(p, -EINVAL,
			      "this is not a field or a constant; write such as "
			      "'float32 speed', 'float32[3] gains' or 'uint8 FAST=2'");
	if (take_prefix(&text, "="))
		line->field.flags = EMSTAR_FIELD_CONSTANT;
	if (line->field.flags && line->field.count)
		return refuse(p, -EINVAL, "a constant cannot be an array; for a default, drop '='");
	line->field.name = emstar_arena_text(&p->reader->arena, name);
	if (text.len || line->field.flags)
		line->field.value = emstar_arena_text(&p->reader->arena, text);
	return line->field.name && (line->field.value || !(text.len || line->field.flags)) ?
		       0 :
		       -ENOMEM;
}

static int read_entry(struct parser *p, struct emstar_text text)
{
	struct emstar_msg_line *line;

	if (!p->definition)
		return refuse(p, -EINVAL,
			      "a line of '=' starts a type; follow it with 'MSG: NAME'");
	/* Each field may have padding before it, and each type at its end. */
	if (++p->reader->nr_lines > 2 * EMSTAR_SCHEMA_FIELDS_MAX + EMSTAR_DEFINITIONS_MAX)
		return refuse(p, -EMSGSIZE, "there are over %d fields and constants; use arrays",
			      EMSTAR_SCHEMA_FIELDS_MAX);
	line = emstar_arena_alloc(&p->reader->arena, sizeof(*line));
	if (!line)
		return -ENOMEM;
	line->number = p->number;
	*p->end = p->open = line;
	p->end = &line->next;
	p->definition->nr_lines++;
	return read_entry_parts(p, text, line);
}

/* Takes what comes before the comment, and leaves the comment without its '#'. */
static struct emstar_text take_code(struct emstar_text *line)
{
	struct emstar_text code;
	char quote = '\0';
	size_t len;

	for (len = 0; len < line->len && (quote || line->data[len] != '#'); len++) {
		char c = line->data[len];

		if (c == quote)
			quote = '\0';
		else if (!quote && (c == '"' || c == '\''))
			quote = c;
	}
	code = emstar_text_take(line, len);
	while (line->len && *line->data == '#')
		emstar_text_take(line, 1);
	return emstar_text_trim(code);
}

static int read_code(struct parser *p, struct emstar_text code)
{
	if (take_prefix(&code, "---"))
		return refuse(p, -EINVAL,
			      "'---' belongs in a .srv or .action file; put the part "
			      "that you need in a .msg file");
	if (take_prefix(&code, "==")) {
		p->definition = NULL;
		return 0;
	}
	if (take_prefix(&code, "MSG:"))
		return begin_definition(p, emstar_type_name(code, "emstar"));
	return read_entry(p, code);
}

static int read_line(struct parser *p, struct emstar_text raw)
{
	struct emstar_text comment = emstar_text_trim(raw);
	size_t indent = comment.data - raw.data;
	bool blank = !comment.len;
	struct emstar_text code = take_code(&comment);
	int err;

	if (memchr(raw.data, '\0', raw.len))
		return refuse(p, -EINVAL,
			      "it has a NUL byte, as in binary data or UTF-16; save it "
			      "as UTF-8 text");
	if (!blank && !code.len && p->open && indent > p->indent) {
		add_comment(&p->beside, comment);
		return 0;
	}
	err = close_entry(p);
	if (err || blank)
		return err ?: read_blank(p);
	p->indent = indent;
	err = code.len ? read_code(p, code) : 0;
	add_comment(p->open ? &p->beside : &p->above, comment);
	return err;
}

static struct emstar_text take_line(struct emstar_text *text)
{
	struct emstar_text line;
	size_t len = 0;

	while (len < text->len && text->data[len] != '\n' && text->data[len] != '\r')
		len++;
	line = emstar_text_take(text, len);
	emstar_text_take(text, text->len > 1 && !memcmp(text->data, "\r\n", 2) ? 2 : !!text->len);
	return line;
}

int emstar_msg_read(struct emstar_msg_reader *reader, const char *name, const char *path,
		    struct emstar_text text)
{
	struct parser p = { .reader = reader, .path = path, .number = 1 };
	int err;

	if (text.len > EMSTAR_SCHEMA_TEXT_MAX)
		return refuse(&p, -EMSGSIZE, "the text is over the limit of 64 KiB; shorten it");
	err = begin_definition(&p, emstar_type_name(emstar_text_of(name), "emstar"));
	for (; !err && text.len; p.number++)
		err = read_line(&p, take_line(&text));
	return err ?: close_entry(&p);
}
