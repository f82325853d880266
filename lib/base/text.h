/* SPDX-License-Identifier: MIT */
/* Trimming, comparing and quoting text that people type. Nothing here depends on the locale. */
#ifndef EMSTAR_BASE_TEXT_H
#define EMSTAR_BASE_TEXT_H

#include <string.h>

#include <emstar/buf.h>

/* A piece of text that need not end in a NUL */
struct emstar_text {
	const char *data;
	size_t len;
};

static inline struct emstar_text emstar_text_of(const char *string)
{
	return (struct emstar_text){ string, strlen(string) };
}

/* Cuts the first @len bytes off @text, and returns them. */
static inline struct emstar_text emstar_text_take(struct emstar_text *text, size_t len)
{
	text->data += len;
	text->len -= len;
	return (struct emstar_text){ text->data - len, len };
}

/*
 * Moves a cut before the byte @at back to the start of a UTF-8 character, by at most three bytes.
 */
static inline size_t emstar_text_boundary(const char *text, size_t at)
{
	for (int i = 0; i < 3 && (text[at] & 0xc0) == 0x80; i++)
		at--;
	return at;
}

/*
 * Returns the length in bytes of the space character that @text starts with, or 0. Line ends and
 * byte-order marks count as spaces.
 */
size_t emstar_text_space(struct emstar_text text);
struct emstar_text emstar_text_trim(struct emstar_text text);
/* Compares, ignoring the case of ASCII letters. */
bool emstar_text_equal(struct emstar_text a, struct emstar_text b);
/*
 * Returns NULL if @text is one line with no control character other than tab. Otherwise returns a
 * phrase that says what is wrong.
 */
const char *emstar_text_flaw(struct emstar_text text);
/* Appends @text in quotes, truncated if it is long. */
void emstar_text_quote(struct emstar_buf *buf, struct emstar_text text);
/* Appends @text as a JSON string. Bytes beyond ASCII are left as they are. */
void emstar_text_json(struct emstar_buf *buf, struct emstar_text text);

/*
 * Copies @from as one line, escaping every control character other than tab. The result may be four
 * times as long.
 */
void emstar_text_escape(char *to, const char *from);

#endif
