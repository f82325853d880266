// SPDX-License-Identifier: MIT
/* The names of devices, and the keys, topics and hashes that are made from them. */

#include <ctype.h>
#include <endian.h>
#include <openssl/sha.h>
#include <string.h>
#include <unistd.h>

#include "bridge.h"
#include "cli/alloc.h"
#include "names.h"

bool is_component(const char *text, size_t len)
{
	for (size_t i = 0; i < len; i++)
		if (text[i] == '/' || iscntrl((unsigned char)text[i]))
			return false;
	return len && len <= NAME_MAX && *text != '.';
}

char *join(const char *first, const char *second, const char *third)
{
	char *text = must(malloc(strlen(first) + strlen(second) + strlen(third) + 1));

	stpcpy(stpcpy(stpcpy(text, first), second), third);
	return text;
}

uint64_t hash_format(const char *format, ...)
{
	struct emstar_buf *text = new_buf();
	uint8_t digest[SHA256_DIGEST_LENGTH];
	uint64_t hash;
	va_list args;

	va_start(args, format);
	emstar_buf_vprintf(text, format, args);
	va_end(args);
	must(SHA256((const uint8_t *)emstar_buf_data(text), emstar_buf_len(text), digest));
	emstar_buf_free(text);
	memcpy(&hash, digest, sizeof(hash));
	return le64toh(hash) >> 1 | 1;
}

void remove_empty_dirs(const char *name)
{
	char *parent = must(strdup(name)), *slash, path[PATH_MAX];

	while ((slash = strrchr(parent, '/')) != strchr(parent, '/')) {
		*slash = '\0';
		if (emstar_path(parent, path, sizeof(path)) || rmdir(path))
			break;
	}
	free(parent);
}

static int unescape_part(struct emstar_buf *name, const char *level, size_t len)
{
	size_t start = emstar_buf_len(name);

	return emstar_mqtt_unescape(name, level, len) ||
	       !is_component(emstar_buf_data(name) + start, emstar_buf_len(name) - start);
}

static int escape_part(struct emstar_buf *key, const char *part, size_t len)
{
	return emstar_mqtt_escape(key, part, len);
}

static char *convert_parts(const char *from,
			   int (*convert)(struct emstar_buf *to, const char *part, size_t len))
{
	struct emstar_buf *to;
	char *result = NULL;

	if (emstar_buf_new(0, &to))
		return NULL;
	while (!result) {
		const char *end = strchrnul(from, '/');

		if (convert(to, from, end - from))
			break;
		if (*end)
			emstar_buf_puts(to, "/");
		else
			result = must(strdup(emstar_buf_data(to)));
		from = end + 1;
	}
	emstar_buf_free(to);
	return result;
}

char *name_escape(const char *name)
{
	return must(convert_parts(name, escape_part));
}

char *name_unescape(const char *key)
{
	return convert_parts(key, unescape_part);
}

char *topic_key(const char *topic, const char *prefix, bool *binary)
{
	const char *last;

	if (strncmp(topic, prefix, strlen(prefix)))
		return NULL;
	topic += strlen(prefix);
	last = strrchr(topic, '/');
	*binary = last && !strcmp(last, BINARY_SUFFIX);
	return must(*binary ? strndup(topic, last - topic) : strdup(topic));
}
