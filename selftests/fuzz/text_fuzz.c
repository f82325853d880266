// SPDX-License-Identifier: MIT
/* The input is a name or a value on its way to a terminal, a log or JSON. */
#include <iconv.h>

#include "cli/json.h"
#include "cli/text.h"
#include "fuzz.h"

/* Through UTF-16, which has no room for what is beyond Unicode */
static bool libc_finds_utf8(struct emstar_text text)
{
	static iconv_t converter;
	size_t room = 2 * text.len + 1;
	char *from = (char *)text.data, *to = fuzz_keep(malloc(room));

	converter = converter ?: iconv_open("UTF-16LE", "UTF-8");
	REQUIRE((intptr_t)converter != -1);
	return iconv(converter, &from, &text.len, &to, &room) != (size_t)-1;
}

static void check_printable(const char *text)
{
	const char *shown = fuzz_keep(printable(text));
	size_t width = text_width(shown);

	REQUIRE(libc_finds_utf8(emstar_text_of(shown)));
	REQUIRE(!emstar_text_flaw(emstar_text_of(shown)) && !strchr(shown, '\t'));
	REQUIRE(!strcmp(shown, fuzz_keep(printable(shown))));
	REQUIRE(!*text_skip(shown, width));
	REQUIRE(text_width(text_skip(shown, width / 2)) == width - width / 2);
}

static void check_escaped(const char *text)
{
	char *line = fuzz_keep(malloc(4 * strlen(text) + 1));
	char *again = fuzz_keep(malloc(16 * strlen(text) + 1));

	emstar_text_escape(line, text);
	REQUIRE(!emstar_text_flaw(emstar_text_of(line)));
	emstar_text_escape(again, line);
	REQUIRE(!strcmp(line, again));
}

void fuzz(struct emstar_text input)
{
	struct json_object *json = json_text(input.data, input.len);
	struct emstar_text string = { json_object_get_string(json),
				      json_object_get_string_len(json) };
	bool valid = libc_finds_utf8(input);

	REQUIRE(is_utf8(input.data, input.len) == valid);
	REQUIRE(libc_finds_utf8(string) && fuzz_same(string, input) == valid);
	json_object_put(json);
	check_printable(fuzz_string(input));
	check_escaped(fuzz_string(input));
}
