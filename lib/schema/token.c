// SPDX-License-Identifier: MIT
#include <stdlib.h>

#include "schema/token.h"

#define BAD_ESCAPE "the text has an escape that JSON lacks; write a backslash as \\\\"

void emstar_token_skip_space(struct emstar_text *text)
{
	size_t len;

	while (text->len && (*text->data <= ' ' || *text->data & 0x80) &&
	       (len = emstar_text_space(*text)))
		emstar_text_take(text, len);
}

bool emstar_token_char(struct emstar_text *text, char c)
{
	emstar_token_skip_space(text);
	if (!text->len || *text->data != c)
		return false;
	emstar_text_take(text, 1);
	return true;
}

struct emstar_text emstar_token_word(struct emstar_text *text, const char *ends)
{
	size_t len = 0;

	while (len < text->len && (unsigned char)text->data[len] > ' ' &&
	       !strchr(ends, text->data[len]))
		len++;
	return emstar_text_take(text, len);
}

/* Takes "uXXXX". Returns -1 if that is not next. */
static long take_unit(struct emstar_text *text)
{
	char digits[5] = {};

	if (text->len < 5 || *text->data != 'u')
		return -1;
	memcpy(digits, emstar_text_take(text, 5).data + 1, 4);
	return strspn(digits, "0123456789abcdefABCDEF") == 4 ? strtol(digits, NULL, 16) : -1;
}

/* A character beyond 16 bits is written as two escapes, as in UTF-16. */
static long take_code_point(struct emstar_text *text)
{
	long high = take_unit(text), low;

	if (high < 0xd800 || high > 0xdfff)
		return high;
	if (high > 0xdbff || !text->len || *emstar_text_take(text, 1).data != '\\')
		return -1;
	low = take_unit(text);
	if (low < 0xdc00 || low > 0xdfff)
		return -1;
	return 0x10000 + ((high - 0xd800) << 10) + (low - 0xdc00);
}

static void append_utf8(struct emstar_buf *buf, long code)
{
	static const unsigned char leads[] = { 0, 0xc0, 0xe0, 0xf0 };
	int more = (code > 0x7f) + (code > 0x7ff) + (code > 0xffff);
	unsigned char bytes[4];

	for (int i = more; i; i--, code >>= 6)
		bytes[i] = 0x80 | (code & 0x3f);
	bytes[0] = leads[more] | code;
	emstar_buf_append(buf, bytes, more + 1);
}

static const char *take_escape(struct emstar_text *text, struct emstar_buf *buf)
{
	static const char letters[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
	const char *letter = text->len && *text->data ? strchr(letters, *text->data) : NULL;
	long code;

	if (letter) {
		emstar_text_take(text, 1);
		emstar_buf_append(buf, &meanings[letter - letters], 1);
		return NULL;
	}
	code = take_code_point(text);
	if (code < 0)
		return BAD_ESCAPE;
	append_utf8(buf, code);
	return NULL;
}

const char *emstar_token_string(struct emstar_text *text, struct emstar_buf *buf)
{
	const char *flaw = NULL;

	while (text->len && !flaw) {
		const char *c = emstar_text_take(text, 1).data;

		if (*c == '"')
			return NULL;
		if (*c == '\\')
			flaw = take_escape(text, buf);
		else
			emstar_buf_append(buf, c, 1);
	}
	return flaw ?: "the text has no closing quote";
}
