// SPDX-License-Identifier: MIT
/* The words of a value: a shell's quotes and backslashes, and none of its expansions. */

#include <ctype.h>
#include <string.h>

#include "system_draft.h"

static bool is_control(char c)
{
	return iscntrl((unsigned char)c) && c != '\t';
}

static bool escapes(char quote, char next)
{
	if (next && is_control(next))
		return false;
	return !quote || (quote == '"' && (next == '"' || next == '\\'));
}

/* Moves the word at *@from to *@to, which is not after it, and advances both. */
static bool move_word(struct draft *draft, char **from, char **to)
{
	char *in = *from, *out = *to;
	char quote = 0;

	for (; *in && (quote || !isblank((unsigned char)*in)); in++) {
		if (is_control(*in))
			return draft_fail(draft, "there is a control character, 0x%02x", *in);
		if (!quote && !strncmp(in, NO_BREAK_SPACE, strlen(NO_BREAK_SPACE)))
			return draft_fail(draft, NO_BREAK_SPACE_ERROR ", or put it in quotes");
		if (*in == quote) {
			quote = 0;
		} else if (!quote && (*in == '"' || *in == '\'')) {
			quote = *in;
		} else if (*in == '\\' && escapes(quote, in[1])) {
			if (!*++in)
				return draft_fail(draft, "a value cannot go on to the next line, "
							 "but this one ends in a backslash");
			*out++ = *in;
		} else {
			*out++ = *in;
		}
	}
	if (quote)
		return draft_fail(draft, "the quote %c is not closed", quote);

	*from = in + strspn(in, " \t");
	*out = '\0';
	*to = out + 1;
	return true;
}

bool split_words(struct draft *draft, const char *value, struct words *words)
{
	char *text = draft_copy(draft, value, strlen(value));
	char *from = text, *to = text;

	if (!text)
		return false;
	for (words->count = 0; *from && *from != '#' && *from != ';'; words->count++)
		if (!move_word(draft, &from, &to))
			return false;

	words->word = draft_alloc(draft, (words->count + 1) * sizeof(*words->word));
	if (!words->word)
		return false;
	for (int i = 0; i < words->count; i++, text += strlen(text) + 1)
		words->word[i] = text;
	return true;
}
