// SPDX-License-Identifier: MIT
/* The input is any bytes to be put in a topic, a level that was found in one, and a whole topic. */
#include "fuzz.h"
#include "mqtt/core.h"

static void check_as_name(struct emstar_text name)
{
	struct emstar_buf *level = fuzz_buf(), *again = fuzz_buf();
	const char *text;

	REQUIRE(!emstar_mqtt_escape(level, name.data, name.len));
	text = emstar_buf_data(level);
	REQUIRE(strlen(text) == emstar_buf_len(level) && !strpbrk(text, "/+#") && *text != '$');
	REQUIRE(!*text || strlen(text) > UINT16_MAX || emstar_mqtt_is_topic(text));
	REQUIRE(!emstar_mqtt_unescape(again, text, strlen(text)));
	REQUIRE(fuzz_same(name, fuzz_text(again)));
}

static void check_as_level(struct emstar_text level)
{
	struct emstar_buf *name = fuzz_buf(), *again = fuzz_buf();
	int err;

	emstar_buf_puts(name, "$");
	err = emstar_mqtt_unescape(name, level.data, level.len);
	REQUIRE(*emstar_buf_data(name) == '$');
	if (err) {
		REQUIRE(err == -EBADMSG && emstar_buf_len(name) == 1);
		return;
	}
	emstar_mqtt_escape(again, emstar_buf_data(name) + 1, emstar_buf_len(name) - 1);
	REQUIRE(fuzz_same(level, fuzz_text(again)));
}

void fuzz(struct emstar_text input)
{
	const char *topic = fuzz_string(input);

	check_as_name(input);
	check_as_level(input);
	REQUIRE(emstar_mqtt_is_topic(topic) ==
		(emstar_mqtt_is_filter(topic) && !strpbrk(topic, "+#")));
}
