// SPDX-License-Identifier: MIT
/* The input is a device's name, a key, and what follows the node in a topic. */
#include "bridge/bridge.h"
#include "fuzz.h"
#include "bridge/names.h"

#define PREFIX "emstar/car/"

static bool is_name(const char *text)
{
	const char *bounded = fuzz_surround("/", emstar_text_of(text), "/").data;
	size_t part = 0;

	for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
		part = *at == '/' ? 0 : part + 1;
		if (*at < ' ' || *at == 0x7f || part > NAME_MAX)
			return false;
	}
	return !strstr(bounded, "//") && !strstr(bounded, "/.");
}

static void check_topic(const char *key, const char *suffix)
{
	const char *topic = fuzz_keep(join(PREFIX, key, suffix));
	bool binary = !*suffix;

	REQUIRE(!strcmp(key, fuzz_keep(topic_key(topic, PREFIX, &binary))) && binary == !!*suffix);
	REQUIRE(!topic_key(topic, "emstar/cart/", &binary));
}

static void check_as_name(const char *name)
{
	const char *key = fuzz_keep(name_escape(name));
	char *again = name_unescape(key);

	REQUIRE(!strpbrk(key, "+#"));
	REQUIRE(is_name(name) ? again && !strcmp(name, again) : !again);
	if (again) {
		check_topic(key, "");
		check_topic(key, BINARY_SUFFIX);
	}
	free(again);
}

/* No key leads out of the importer's directory, and no two lead to one device. */
static void check_as_key(const char *key)
{
	char *name = name_unescape(key);

	REQUIRE(!name || (is_name(name) && !strcmp(key, fuzz_keep(name_escape(name)))));
	free(name);
}

void fuzz(struct emstar_text input)
{
	const char *text = fuzz_string(input), *topic = fuzz_keep(join(PREFIX, text, ""));
	bool binary;
	const char *key = fuzz_keep(topic_key(topic, PREFIX, &binary));

	REQUIRE(!strcmp(topic, fuzz_keep(join(PREFIX, key, binary ? BINARY_SUFFIX : ""))));
	check_as_name(text);
	check_as_key(text);
}
