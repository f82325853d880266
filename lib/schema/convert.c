// SPDX-License-Identifier: MIT
#include <errno.h>
#include <stdlib.h>

#include "schema/convert.h"

enum step_kind {
	COPY_BYTES,
	COPY_BOOLS,
	COPY_TEXT,
	/* Runs the next ->nr_inner steps ->len times, once for each element of a nested array */
	REPEAT,
};

struct emstar_copy_step {
	enum step_kind kind;
	uint32_t from, to, len;
	uint32_t from_stride, to_stride, nr_inner;
};

/* One level of the two schemas, and where it starts in each value or array element */
struct level {
	const struct level *outer;
	const char *name; /* of the field of ->outer that holds it */
	const struct emstar_schema *from, *to;
	uint32_t from_base, to_base;
};

struct matcher {
	struct emstar_conversion *conversion;
	struct emstar_sides sides;
	struct emstar_buf *why;
	/* A step before this one belongs to a repetition, so no later one may be merged into it. */
	size_t first_open;
};

static void print_path(struct emstar_buf *buf, const struct level *level, const char *name)
{
	if (level->outer) {
		print_path(buf, level->outer, level->name);
		emstar_buf_puts(buf, ".");
	}
	emstar_buf_puts(buf, name);
}

static void begin_message(const struct matcher *m, const char *noun, const struct level *level,
			  const char *name)
{
	emstar_buf_printf(m->why, "the %s '", noun);
	print_path(m->why, level, name);
	emstar_buf_puts(m->why, "' ");
}

static int refuse_missing(const struct matcher *m, const struct level *level, const char *name)
{
	if (!m->why)
		return -EPROTOTYPE;
	begin_message(m, "field", level, name);
	emstar_buf_printf(m->why, "is needed by %s (%s) and is missing from %s (%s, which has ",
			  m->sides.reader, level->to->name, m->sides.writer, level->from->name);
	emstar_schema_list_fields(m->why, level->from);
	emstar_buf_printf(m->why, "); add it to %s, or make it optional in %s", m->sides.writer,
			  m->sides.reader);
	return -EPROTOTYPE;
}

static int check_field(const struct matcher *m, const struct level *level,
		       const struct emstar_field *from, const struct emstar_field *to)
{
	bool same_type = from->type == to->type && from->count == to->count;

	if (same_type && (!from->unit || !to->unit || !strcmp(from->unit, to->unit)))
		return 0;
	if (!m->why)
		return -EPROTOTYPE;
	begin_message(m, "field", level, to->name);
	if (same_type) {
		emstar_buf_printf(m->why, "has the unit '%s' in %s and '%s' in %s", from->unit,
				  m->sides.writer, to->unit, m->sides.reader);
	} else {
		emstar_buf_puts(m->why, "is ");
		emstar_field_print_type(m->why, from);
		emstar_buf_printf(m->why, " in %s and ", m->sides.writer);
		emstar_field_print_type(m->why, to);
		emstar_buf_printf(m->why, " in %s", m->sides.reader);
	}
	emstar_buf_printf(m->why, "; give it the same %s in both", same_type ? "unit" : "type");
	return -EPROTOTYPE;
}

/* If a member was put into the middle of an enum, the same number has another meaning. */
static int check_constants(const struct matcher *m, const struct level *level)
{
	for (size_t i = 0; i < level->to->nr_constants; i++) {
		const struct emstar_field *to = &level->to->constants[i];
		const struct emstar_field *from =
			emstar_schema_find_constant(level->from, emstar_text_of(to->name));

		if (!from || !strcmp(from->value, to->value))
			continue;
		if (!m->why)
			return -EPROTOTYPE;
		begin_message(m, "constant", level, to->name);
		emstar_buf_printf(m->why,
				  "is %s in %s and %s in %s; give it the same value in both",
				  from->value, m->sides.writer, to->value, m->sides.reader);
		return -EPROTOTYPE;
	}
	return 0;
}

static void mark_absent(struct emstar_conversion *conversion, const struct emstar_field *field)
{
	if (field->flags & EMSTAR_FIELD_OPTIONAL)
		conversion->absent[field->index] = 1;
	conversion->has_absent = true;
	conversion->equal = false;
	for (size_t i = 0; field->nested && i < field->nested->nr_fields; i++)
		mark_absent(conversion, &field->nested->fields[i]);
}

static void add_step(struct matcher *m, struct emstar_copy_step step)
{
	struct emstar_conversion *conversion = m->conversion;
	struct emstar_copy_step *next = &conversion->steps[conversion->nr_steps];

	if (conversion->nr_steps > m->first_open && step.kind == COPY_BYTES &&
	    next[-1].kind == COPY_BYTES && next[-1].from + next[-1].len == step.from &&
	    next[-1].to + next[-1].len == step.to) {
		next[-1].len += step.len;
		return;
	}
	*next = step;
	conversion->nr_steps++;
}

static int match_level(struct matcher *m, const struct level *level);

static int match_nested_array(struct matcher *m, struct level *inner, uint32_t count)
{
	struct emstar_conversion *conversion = m->conversion;
	struct emstar_copy_step *repeat = &conversion->steps[conversion->nr_steps];
	size_t first = conversion->nr_steps + 1;
	int err;

	add_step(m, (struct emstar_copy_step){ REPEAT, inner->from_base, inner->to_base, count,
					       inner->from->size, inner->to->size });
	inner->from_base = 0;
	inner->to_base = 0;
	err = match_level(m, inner);
	repeat->nr_inner = conversion->nr_steps - first;
	m->first_open = conversion->nr_steps;
	return err;
}

static int match_field(struct matcher *m, const struct level *level,
		       const struct emstar_field *from, const struct emstar_field *to)
{
	struct level inner = {
		.outer = level,
		.name = to->name,
		.from = from->nested,
		.to = to->nested,
		.from_base = level->from_base + from->offset,
		.to_base = level->to_base + to->offset,
	};
	enum step_kind kind = to->type == EMSTAR_FIELD_BOOL ? COPY_BOOLS :
			      to->type == EMSTAR_FIELD_CHAR ? COPY_TEXT :
							      COPY_BYTES;

	m->conversion->equal &= from->offset == to->offset;
	if (to->nested)
		return to->count ? match_nested_array(m, &inner, to->count) :
				   match_level(m, &inner);
	add_step(m, (struct emstar_copy_step){ kind, inner.from_base, inner.to_base,
					       emstar_field_size(to) });
	return 0;
}

static int match_level(struct matcher *m, const struct level *level)
{
	m->conversion->equal &= level->from->size == level->to->size &&
				level->from->nr_fields == level->to->nr_fields;
	emstar_for_each_field(to, level->to) {
		const struct emstar_field *from = emstar_schema_find(level->from,
								     emstar_text_of(to->name));
		int err = 0;

		if (from)
			err = check_field(m, level, from, to) ?: match_field(m, level, from, to);
		else if (to->flags & EMSTAR_FIELD_OPTIONAL)
			mark_absent(m->conversion, to);
		else
			err = refuse_missing(m, level, to->name);
		if (err)
			return err;
	}
	return check_constants(m, level);
}

static size_t count_fields(const struct emstar_schema *schema)
{
	size_t count = schema->nr_fields;

	emstar_for_each_field(field, schema)
		count += field->nested ? count_fields(field->nested) : 0;
	return count;
}

int emstar_conversion_init(struct emstar_conversion *conversion, const struct emstar_schema *from,
			   const struct emstar_schema *to, struct emstar_sides sides,
			   struct emstar_buf *why)
{
	struct matcher m = { conversion, sides, why };

	*conversion = (struct emstar_conversion){
		.from = from,
		.to = to,
		.equal = true,
		.absent = calloc(emstar_schema_count_optional(to) + 1, 1),
		.steps = calloc(count_fields(to), sizeof(*conversion->steps)),
	};
	if (!conversion->absent || !conversion->steps)
		return -ENOMEM;
	return match_level(&m, &(struct level){ .from = from, .to = to });
}

void emstar_conversion_release(struct emstar_conversion *conversion)
{
	free(conversion->absent);
	free(conversion->steps);
	*conversion = (struct emstar_conversion){};
}

static void run_steps(const struct emstar_copy_step *step, size_t count, const char *from, char *to)
{
	for (const struct emstar_copy_step *end = step + count; step < end;
	     step += 1 + step->nr_inner) {
		const char *source = from + step->from;
		char *target = to + step->to;

		switch (step->kind) {
		case COPY_BYTES:
			memcpy(target, source, step->len);
			break;
		case COPY_TEXT:
			memcpy(target, source, strnlen(source, step->len));
			break;
		case COPY_BOOLS:
			for (size_t i = 0; i < step->len; i++)
				target[i] = source[i] != 0;
			break;
		case REPEAT:
			for (size_t i = 0; i < step->len; i++)
				run_steps(step + 1, step->nr_inner, source + i * step->from_stride,
					  target + i * step->to_stride);
		}
	}
}

void emstar_convert(const struct emstar_conversion *conversion, const void *from, void *to)
{
	const struct emstar_copy_step *first = conversion->steps;

	if (first->kind != COPY_BYTES || first->len != conversion->to->size)
		memset(to, 0, conversion->to->size);
	run_steps(first, conversion->nr_steps, from, to);
}
