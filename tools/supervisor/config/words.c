// SPDX-License-Identifier: MIT
/* Splits a value into words. Quotes and backslashes work as in a shell; nothing is expanded. */

#include <ctype.h>
#include <string.h>

#include "draft.h"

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

/*
 * Copies the word at *@from to *@to without its quotes and escapes, and advances both pointers. It
 * works in place: *@to is never after *@from.
 */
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

static bool is_quote(char c)
{
	return c == '"' || c == '\'';
}

/*
 * Returns whether a new variable starts after this comma or semicolon. Usually the separator is
 * part of a value, as in LOG=info,net=debug and OPTS=ro,label="a b". It starts a variable only if
 * it follows a quote, or if it precedes a name in capitals that has a quoted value.
 */
static bool starts_variable(const char *separator, bool after_quote)
{
	const char *gap = separator + 1, *start = gap + strspn(gap, " \t");
	const char *name = start + is_quote(*start), *end = name;
	bool capitals = true;

	for (; isalnum((unsigned char)*end) || *end == '_'; end++)
		capitals &= !islower((unsigned char)*end);
	if (*end != '=' || end == name || isdigit((unsigned char)*name))
		return false;
	return after_quote || (start == gap && capitals && is_quote(end[1]));
}

const char *find_joined_variables(const char *value)
{
	const char *closed = NULL;
	/*
	 * Counts each unquoted '=' before the word's first separator. With more than one, as in
	 * OPTS=a="1",b="2", the word is a single variable.
	 */
	int equals = 0;
	bool separated = false;
	char quote = 0;

	for (const char *at = value; *at; at++) {
		bool starts_word = at == value;

		for (; !quote && isblank((unsigned char)*at); at++) {
			starts_word = true;
			equals = 0;
			separated = false;
		}
		if (!*at || (starts_word && (*at == '#' || *at == ';')))
			break;
		if (*at == quote) {
			quote = 0;
			closed = at + 1;
		} else if (!quote && is_quote(*at)) {
			quote = *at;
		} else if (*at == '\\' && escapes(quote, at[1])) {
			at++;
		} else if (!quote && *at == '=') {
			equals += !separated;
		} else if (!quote && (*at == ',' || *at == ';')) {
			if (equals <= 1 && starts_variable(at, at == closed))
				return at;
			separated = true;
		}
	}
	return NULL;
}
