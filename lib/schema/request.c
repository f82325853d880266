// SPDX-License-Identifier: MIT
#include "schema/request.h"

/* No text has this byte, and few structures of a wrong length end with it. */
#define TRAILER_END '\xfe'

/* @data has no NUL. If all is ASCII, any name counts, since it may be a misspelt field. */
static bool starts_as_fields(const struct emstar_schema *schema, const char *data, size_t len,
			     bool is_ascii)
{
	size_t name = 0;

	for (; len && *data == ' '; len--)
		data++;
	while (name < len && emstar_is_name_char(data[name]))
		name++;
	if (!name)
		return len > 1 && data[0] == '{' && memchr(data, '}', len);
	if (is_ascii && name + 1 < len && data[name] == '=')
		return true;
	return name < len && strchr("=.[", data[name]) &&
	       emstar_schema_find(schema, (struct emstar_text){ data, name });
}

/* Any line of ASCII counts, so that a mistake such as "echo forward" is refused, and not obeyed. */
static bool reads_as_text(const struct emstar_schema *schema, const char *data, size_t len)
{
	bool is_ascii = true;

	for (size_t i = 0; i < len; i++) {
		if ((unsigned char)data[i] < ' ' && (!data[i] || !strchr("\t\r\n", data[i])))
			return false;
		is_ascii &= (unsigned char)data[i] <= '~';
	}
	return (is_ascii && len > 1 && data[len - 1] == '\n') ||
	       starts_as_fields(schema, data, len, is_ascii);
}

bool emstar_request_is_structure(const struct emstar_schema *schema, const char *data, size_t len)
{
	if (len == schema->size)
		return !reads_as_text(schema, data, len);
	return len == emstar_request_size_with_trailer(schema) && data[len - 1] == TRAILER_END;
}

int emstar_request_finish(struct emstar_buf *buf, const struct emstar_schema *schema,
			  const uint8_t *absent)
{
	size_t count = emstar_schema_count_optional(schema);
	char *trailer;

	if (emstar_buf_error(buf) ||
	    (!absent &&
	     !reads_as_text(schema, emstar_buf_data(buf) + emstar_buf_len(buf) - schema->size,
			    schema->size)))
		return emstar_buf_error(buf);
	trailer = emstar_buf_extend(buf, count + 1);
	if (!trailer)
		return emstar_buf_error(buf);
	for (size_t i = 0; i < count; i++)
		trailer[i] = absent && absent[i];
	trailer[count] = TRAILER_END;
	return 0;
}
