// SPDX-License-Identifier: MIT
/* The values of constants and the defaults of fields. */
#include <errno.h>

#include "schema/literal.h"
#include "schema/scalar.h"

static int refuse(struct emstar_buf *buf, const char *cause)
{
	emstar_buf_reset(buf);
	emstar_buf_puts(buf, cause);
	return -EINVAL;
}

static bool unwrap(struct emstar_text *text, char open, char close)
{
	if (text->len < 2 || text->data[0] != open || text->data[text->len - 1] != close)
		return false;
	*text = (struct emstar_text){ text->data + 1, text->len - 2 };
	return true;
}

static int add_scalar(struct emstar_buf *buf, uint32_t type, struct emstar_text text)
{
	size_t start = emstar_buf_len(buf);
	uint64_t value;
	int err;

	text = emstar_text_trim(text);
	err = emstar_scalar_parse(type, text, &value);
	if (err) {
		emstar_buf_reset(buf);
		emstar_scalar_explain(buf, type, text, err);
		return err;
	}
	emstar_scalar_print(buf, type, &value, false);
	if (!strcmp(emstar_buf_data(buf) + start, "NaN"))
		return refuse(buf, "the tools of ROS 2 cannot read NaN here; give a number");
	return 0;
}

static int add_array(struct emstar_buf *buf, const struct emstar_field *field,
		     struct emstar_text text)
{
	static const char cure[] = "the default of an array gives every element, as in [0, 0, 1]";

	if (!unwrap(&text, '[', ']'))
		return refuse(buf, cure);
	for (uint32_t i = 0; i < field->count; i++) {
		const char *comma = memchr(text.data, ',', text.len);
		int err;

		if (!comma != (i == field->count - 1))
			return refuse(buf, cure);
		emstar_buf_puts(buf, i ? "," : "[");
		err = add_scalar(buf, field->type,
				 emstar_text_take(&text,
						  comma ? (size_t)(comma - text.data) : text.len));
		if (err)
			return err;
		emstar_text_take(&text, !!comma);
	}
	return emstar_buf_puts(buf, "]");
}

static int add_string(struct emstar_buf *buf, struct emstar_text text)
{
	if (!unwrap(&text, '"', '"'))
		unwrap(&text, '\'', '\'');
	if (emstar_text_flaw(text) || memchr(text.data, '"', text.len) ||
	    memchr(text.data, '\\', text.len) || memchr(text.data, '\t', text.len))
		return refuse(buf,
			      "a string constant is plain text; take out its escapes, tabs and "
			      "inner double quotes");
	emstar_text_json(buf, text);
	return 0;
}

int emstar_literal_normalize(struct emstar_buf *buf, const struct emstar_field *entry)
{
	struct emstar_text text = emstar_text_trim(emstar_text_of(entry->value ?: ""));

	if (entry->type == EMSTAR_FIELD_CHAR || entry->type == EMSTAR_FIELD_NESTED)
		return refuse(buf, "text and nested types cannot be given a value here; remove it");
	if (!entry->value && emstar_scalar_is_integer(entry->type)) {
		emstar_scalar_print(buf, entry->type, &entry->integer, false);
		return 0;
	}
	if (entry->type == EMSTAR_FIELD_STRING)
		return add_string(buf, text);
	return entry->count ? add_array(buf, entry, text) : add_scalar(buf, entry->type, text);
}
