/* SPDX-License-Identifier: MIT */
/*
 * Checked schemas, which is what emstar_schema_copy() makes. Their names are in standard form,
 * their fields are sorted and do not overlap, and they are within the limits. Each use of a nested
 * type has a copy of its own, so a field has only one path. The other files rely on all that.
 */
#ifndef EMSTAR_SCHEMA_SCHEMA_H
#define EMSTAR_SCHEMA_SCHEMA_H

#include <emstar/schema.h>

#include "schema/name.h"
#include "schema/scalar.h"

/* In .msg text, the comment of an optional field starts with this. */
#define EMSTAR_OPTIONAL_MARK "(optional)"

#define emstar_for_each_field(field, schema)                        \
	for (const struct emstar_field *(field) = (schema)->fields; \
	     (field) && (field) < (schema)->fields + (schema)->nr_fields; (field)++)

/* Appends where @entry, a field or a constant, was written. It is NULL for the whole of @schema. */
typedef void (*emstar_locate_fn)(struct emstar_buf *why, const struct emstar_schema *schema,
				 const struct emstar_field *entry);

/* As emstar_schema_copy(), with the caller's words for the place of a mistake. */
int emstar_schema_copy_located(const struct emstar_schema *from, struct emstar_schema **schema,
			       struct emstar_buf *why, emstar_locate_fn locate);

/* Replaces *@schema with a checked one. The caller frees *@copy, which is NULL if none was made. */
int emstar_schema_check(const struct emstar_schema **schema, struct emstar_schema **copy,
			struct emstar_buf *why);

/* The optional fields of a whole schema are numbered from 0 in their ->index, depth first. */
size_t emstar_schema_count_optional(const struct emstar_schema *schema);

/* Finds a field by any spelling of its name, or a constant. These return NULL if there is none. */
const struct emstar_field *emstar_schema_find(const struct emstar_schema *schema,
					      struct emstar_text name);
const struct emstar_field *emstar_schema_find_constant(const struct emstar_schema *schema,
						       struct emstar_text name);

/* Whether @path names a field, and @absent, which may be NULL, marks nothing on the way to it. */
bool emstar_schema_has_field(const struct emstar_schema *schema, const uint8_t *absent,
			     const char *path);

/* Appends "a, b, c", and leaves out the rest if there are many. */
void emstar_schema_list_fields(struct emstar_buf *buf, const struct emstar_schema *schema);

/* Appends such as "float32[3]" or "emstar/Pose". */
void emstar_field_print_type(struct emstar_buf *buf, const struct emstar_field *field);

/* Whether @text can be told from other words that people put in square brackets. */
bool emstar_is_unit(struct emstar_text text);

/* The number of elements, and the size of one */
static inline size_t emstar_field_length(const struct emstar_field *field)
{
	return field->count ?: 1;
}

static inline size_t emstar_field_stride(const struct emstar_field *field)
{
	return field->nested ? field->nested->size : emstar_scalar_size(field->type);
}

static inline size_t emstar_field_size(const struct emstar_field *field)
{
	return emstar_field_length(field) * emstar_field_stride(field);
}

static inline size_t emstar_align(size_t offset, size_t alignment)
{
	return (offset + alignment - 1) / alignment * alignment;
}

#endif
