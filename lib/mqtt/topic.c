// SPDX-License-Identifier: MIT
/* Validating topics and filters, and escaping names for use in them. */
#include <errno.h>
#include <string.h>

#include "mqtt/core.h"

#define MAX_LEVELS 200 /* mosquitto disconnects a client that uses more */

static const char hex[] = "0123456789ABCDEF";

bool emstar_mqtt_is_text(const char *text)
{
	size_t len = strlen(text);

	return len <= UINT16_MAX && !mosquitto_validate_utf8(text, (int)len);
}

static bool is_name(const char *name)
{
	int levels = 1;

	if (!name || !*name || !emstar_mqtt_is_text(name))
		return false;
	for (; *name; name++)
		levels += *name == '/';
	return levels <= MAX_LEVELS;
}

bool emstar_mqtt_is_topic(const char *topic)
{
	return is_name(topic) && !mosquitto_pub_topic_check(topic);
}

bool emstar_mqtt_is_filter(const char *filter)
{
	return is_name(filter) && !mosquitto_sub_topic_check(filter);
}

/* The length in bytes of the character at @name[@at], or 0 if it must be escaped. */
static size_t plain_length(const char *name, size_t at, size_t len)
{
	unsigned char first = name[at];
	size_t bytes = 1 + (first >= 0xc0) + (first >= 0xe0) + (first >= 0xf0);

	if (strchr(at ? "%/+#" : "%/+#$", first) || bytes > len - at)
		return 0;
	return mosquitto_validate_utf8(name + at, (int)bytes) ? 0 : bytes;
}

int emstar_mqtt_escape(struct emstar_buf *topic, const void *name, size_t len)
{
	const unsigned char *bytes = name;

	for (size_t at = 0, plain; at < len; at += plain ?: 1) {
		char code[] = { '%', hex[bytes[at] >> 4], hex[bytes[at] & 15] };

		plain = plain_length(name, at, len);
		emstar_buf_append(topic, plain ? (const void *)&bytes[at] : code,
				  plain ?: sizeof(code));
	}
	return emstar_buf_error(topic);
}

/* Decode each %XX, and copy everything else unchanged. */
static void decode(struct emstar_buf *name, const char *level, size_t len)
{
	for (size_t at = 0; at < len; at++) {
		const char *high = NULL, *low = NULL;
		char byte = level[at];

		if (byte == '%' && len - at > 2) {
			high = memchr(hex, level[at + 1], sizeof(hex) - 1);
			low = memchr(hex, level[at + 2], sizeof(hex) - 1);
		}
		if (high && low) {
			byte = (char)((high - hex) << 4 | (low - hex));
			at += 2;
		}
		emstar_buf_append(name, &byte, 1);
	}
}

/*
 * Only the form that emstar_mqtt_escape() writes is accepted. So a name has exactly one topic, and
 * a broker's access rules for that topic cannot be avoided by spelling it another way.
 */
int emstar_mqtt_unescape(struct emstar_buf *name, const char *level, size_t len)
{
	size_t start = emstar_buf_len(name);
	struct emstar_buf *again;
	int err = emstar_buf_new(0, &again);

	if (err)
		return err;
	decode(name, level, len);
	err = emstar_buf_error(name) ?:
				       emstar_mqtt_escape(again, emstar_buf_data(name) + start,
							  emstar_buf_len(name) - start);
	if (!err && (emstar_buf_len(again) != len || memcmp(emstar_buf_data(again), level, len)))
		err = -EBADMSG;
	if (err)
		emstar_buf_truncate(name, start);
	emstar_buf_free(again);
	return err;
}
