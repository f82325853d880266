// SPDX-License-Identifier: MIT
#include <stdio.h>

#include "schema/name.h"

static bool is_lower(char c)
{
	return c >= 'a' && c <= 'z';
}

static bool is_upper(char c)
{
	return c >= 'A' && c <= 'Z';
}

static char to_upper(char c)
{
	return is_lower(c) ? c - 'a' + 'A' : c;
}

/* A word starts at the X of accelX and at the F of GPSFix. */
static bool starts_word(struct emstar_text text, size_t at)
{
	char before = text.data[at - 1], after = at + 1 < text.len ? text.data[at + 1] : '\0';

	return before == '_' || (is_upper(text.data[at]) && (is_lower(before) || is_lower(after)));
}

struct emstar_name emstar_field_name(struct emstar_text text)
{
	struct emstar_name name = {};
	size_t len = 0;

	for (size_t at = 0; at < text.len; at++) {
		char c = text.data[at];

		if (!emstar_is_name_char(c) || len > EMSTAR_FIELD_NAME_MAX)
			return (struct emstar_name){};
		if (c == '_')
			continue;
		if (len && starts_word(text, at))
			name.text[len++] = '_';
		name.text[len++] = is_upper(c) ? c - 'A' + 'a' : c;
	}
	return is_lower(*name.text) && len <= EMSTAR_FIELD_NAME_MAX ? name : (struct emstar_name){};
}

struct emstar_name emstar_constant_name(struct emstar_text text)
{
	struct emstar_name name = emstar_field_name(text);

	for (char *c = name.text; *c; c++)
		*c = to_upper(*c);
	return name;
}

/* Drops a package, a namespace or a word such as "struct" in front, and "_t" at the end. */
static struct emstar_text own_name(struct emstar_text text)
{
	for (size_t at = 0; at < text.len && text.data[at] != '<'; at++) {
		char c = text.data[at];

		if (c == '/' || c == ':' || c == ' ') {
			emstar_text_take(&text, at + 1);
			at = -1;
		}
	}
	if (text.len > 2 && !memcmp(text.data + text.len - 2, "_t", 2))
		text.len -= 2;
	return text;
}

static void write_camel_case(char *to, struct emstar_text text)
{
	bool capital = true;
	size_t len = 0;

	for (size_t at = 0; at < text.len && len < EMSTAR_FIELD_NAME_MAX; at++) {
		char c = text.data[at];
		bool skipped = c == '_' || !emstar_is_name_char(c) || (!len && c <= '9');

		if (!skipped)
			to[len++] = capital ? to_upper(c) : c;
		capital = skipped;
	}
	if (!len)
		memcpy(to, "Value", sizeof("Value"));
}

static struct emstar_name package_of(struct emstar_text text)
{
	const char *slash = memchr(text.data, '/', text.len);

	return emstar_field_name((struct emstar_text){ text.data, slash ? slash - text.data : 0 });
}

struct emstar_name emstar_type_name(struct emstar_text text, const char *package)
{
	struct emstar_name name = package_of(text);

	if (!*name.text)
		memcpy(name.text, package, strcspn(package, "/"));
	name.text[strlen(name.text)] = '/';
	write_camel_case(name.text + strlen(name.text), own_name(text));
	return name;
}
