// SPDX-License-Identifier: MIT
#include <stdio.h>

#include "base/text.h"

#define QUOTE_MAX 64

size_t emstar_text_space(struct emstar_text text)
{
	/* The last two come from editors and web pages: a no-break space and a byte-order mark. */
	static const char *const spaces[] = { " ", "\t", "\r", "\n", "\xc2\xa0", "\xef\xbb\xbf" };

	for (size_t i = 0; i < sizeof(spaces) / sizeof(*spaces); i++) {
		size_t len = strlen(spaces[i]);

		if (len <= text.len && memcmp(text.data, spaces[i], len) == 0)
			return len;
	}
	return 0;
}

static size_t final_space(struct emstar_text text)
{
	for (size_t len = 1; len <= 3 && len <= text.len; len++)
		if (emstar_text_space((struct emstar_text){ text.data + text.len - len, len }) ==
		    len)
			return len;
	return 0;
}

struct emstar_text emstar_text_trim(struct emstar_text text)
{
	size_t len;

	while ((len = emstar_text_space(text)))
		emstar_text_take(&text, len);
	while ((len = final_space(text)))
		text.len -= len;
	return text;
}

static int lower(char c)
{
	return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c;
}

bool emstar_text_equal(struct emstar_text a, struct emstar_text b)
{
	if (a.len != b.len)
		return false;
	for (size_t i = 0; i < a.len; i++)
		if (lower(a.data[i]) != lower(b.data[i]))
			return false;
	return true;
}

static bool is_control(unsigned char c)
{
	return (c < ' ' && c != '\t') || c == 0x7f;
}

const char *emstar_text_flaw(struct emstar_text text)
{
	for (size_t i = 0; i < text.len; i++) {
		if (text.data[i] == '\n' || text.data[i] == '\r')
			return "has more than one line";
		if (!text.data[i])
			return "has a NUL byte, as in binary data or UTF-16";
		if (is_control(text.data[i]))
			return "has a control character";
	}
	return NULL;
}

void emstar_text_quote(struct emstar_buf *buf, struct emstar_text text)
{
	size_t len = text.len < QUOTE_MAX ? text.len : QUOTE_MAX;

	while (len && len < text.len && (text.data[len] & 0xc0) == 0x80)
		len--;
	emstar_buf_puts(buf, "'");
	emstar_buf_append(buf, text.data, len);
	emstar_buf_puts(buf, len < text.len ? "...'" : "'");
}

void emstar_text_json(struct emstar_buf *buf, struct emstar_text text)
{
	emstar_buf_puts(buf, "\"");
	for (const char *at = text.data; at < text.data + text.len; at++) {
		if (*at == '"' || *at == '\\')
			emstar_buf_printf(buf, "\\%c", *at);
		else if (*at == '\n' || *at == '\t')
			emstar_buf_puts(buf, *at == '\n' ? "\\n" : "\\t");
		else if (is_control(*at))
			emstar_buf_printf(buf, "\\u%04x", *at);
		else
			emstar_buf_append(buf, at, 1);
	}
	emstar_buf_puts(buf, "\"");
}

/*
 * Returns the length of the control character at @at, or 0. This includes U+0080 to U+009F, which
 * terminals act on, and U+2028 and U+2029, at which some readers split lines.
 */
static size_t control_len(const unsigned char *at)
{
	if (at[0] == 0xc2 && at[1] >= 0x80 && at[1] < 0xa0)
		return 2;
	if (at[0] == 0xe2 && at[1] == 0x80 && (at[2] == 0xa8 || at[2] == 0xa9))
		return 3;
	return is_control(at[0]);
}

void emstar_text_escape(char *to, const char *from)
{
	size_t left = 0;

	for (const unsigned char *at = (const unsigned char *)from; *at; at++) {
		left = left ?: control_len(at);
		if (!left) {
			*to++ = *at;
			continue;
		}
		if (*at == '\n' || *at == '\r')
			to = stpcpy(to, *at == '\n' ? "\\n" : "\\r");
		else
			to += sprintf(to, "\\x%02x", *at);
		left--;
	}
	*to = '\0';
}
