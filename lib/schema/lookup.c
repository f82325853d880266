// SPDX-License-Identifier: MIT
/* Finding fields in a checked schema, and naming them in messages. */
#include "schema/schema.h"

#define FIELDS_LISTED 24

static const struct emstar_field *find(const struct emstar_field *fields, size_t count,
				       struct emstar_name name)
{
	for (size_t i = 0; i < count; i++)
		if (!strcmp(fields[i].name, name.text))
			return &fields[i];
	return NULL;
}

const struct emstar_field *emstar_schema_find(const struct emstar_schema *schema,
					      struct emstar_text name)
{
	return find(schema->fields, schema->nr_fields, emstar_field_name(name));
}

const struct emstar_field *emstar_schema_find_constant(const struct emstar_schema *schema,
						       struct emstar_text name)
{
	return find(schema->constants, schema->nr_constants, emstar_constant_name(name));
}

bool emstar_schema_has_field(const struct emstar_schema *schema, const uint8_t *absent,
			     const char *path)
{
	while (schema && path) {
		size_t len = strcspn(path, ".");
		const struct emstar_field *field =
			emstar_schema_find(schema, (struct emstar_text){ path, len });

		if (!field ||
		    (absent && field->flags & EMSTAR_FIELD_OPTIONAL && absent[field->index]))
			return false;
		if (!path[len])
			return true;
		schema = field->nested;
		path += len + 1;
	}
	return false;
}

void emstar_schema_list_fields(struct emstar_buf *buf, const struct emstar_schema *schema)
{
	for (size_t i = 0; i < schema->nr_fields && i <= FIELDS_LISTED; i++)
		emstar_buf_printf(buf, "%s%s", i ? ", " : "",
				  i < FIELDS_LISTED ? schema->fields[i].name : "...");
}

void emstar_field_print_type(struct emstar_buf *buf, const struct emstar_field *field)
{
	emstar_buf_puts(buf,
			field->nested ? field->nested->name : emstar_field_type_name(field->type));
	if (field->count)
		emstar_buf_printf(buf, "[%u]", field->count);
}
