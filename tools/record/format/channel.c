// SPDX-License-Identifier: MIT

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "channel.h"
#include "cli/alloc.h"
#include "cli/text.h"

#define PREFIX "emstar."

static const char *const role_names[NR_ROLES] = {
	[ROLE_EVENTS] = "events",   [ROLE_TEXT] = "text",     [ROLE_BINARY] = "binary",
	[ROLE_RECORD] = "record",   [ROLE_HEADER] = "header", [ROLE_FRAME] = "frame",
	[ROLE_REQUEST] = "request", [ROLE_REPLY] = "reply",   [ROLE_CALL] = "call",
};

static const char *const form_names[NR_FORMS] = {
	[FORM_STRUCTURE] = "structure",
	[FORM_TEXT] = "text",
	[FORM_BYTES] = "bytes",
	[FORM_IMAGE] = "image",
	[FORM_COMPRESSED_IMAGE] = "compressed_image",
	[FORM_EVENT] = "event",
	[FORM_CALL] = "call",
};

const char *role_name(enum role role)
{
	return role_names[role];
}

/* MCAP's strings are UTF-8, which a name or a schema's comment need not be. */
static char *escape(const char *text)
{
	bool is_valid = is_utf8(text, strlen(text));
	char *escaped = new_array(3 * strlen(text) + 1, 1), *to = escaped;

	for (; *text; text++) {
		if (*text == '%' || (!is_valid && *text & 0x80))
			to += sprintf(to, "%%%02X", (unsigned char)*text);
		else
			*to++ = *text;
	}
	return escaped;
}

static char *unescape(struct bytes escaped)
{
	char *text = must(strndup(escaped.data, escaped.len)), *to = text;

	for (const char *from = text; *from; from++) {
		if (*from == '%' && isxdigit((uint8_t)from[1]) && isxdigit((uint8_t)from[2])) {
			*to++ = strtol((char[]){ from[1], from[2], '\0' }, NULL, 16);
			from += 2;
		} else {
			*to++ = *from;
		}
	}
	*to = '\0';
	return text;
}

static void put_text(struct emstar_buf *buf, const char *key, const char *value)
{
	char *escaped = escape(value);

	put_counted(buf, bytes_of_text(key));
	put_counted(buf, bytes_of_text(escaped));
	free(escaped);
}

static void put_decimal(struct emstar_buf *buf, const char *key, int64_t value)
{
	char text[24];

	snprintf(text, sizeof(text), "%" PRId64, value);
	put_text(buf, key, text);
}

void channel_put_metadata(struct emstar_buf *buf, const struct channel_info *info,
			  const struct recorded_device *device)
{
	/* MCAP's profile for ROS 2 requires this key. */
	put_text(buf, "offered_qos_profiles", "");
	put_decimal(buf, PREFIX "format", FORMAT_VERSION);
	put_text(buf, PREFIX "role", role_names[info->role]);
	put_text(buf, PREFIX "form", form_names[info->form]);
	put_decimal(buf, PREFIX "run", info->run);
	put_decimal(buf, PREFIX "clock_offset", info->clock_offset);
	put_decimal(buf, PREFIX "sequence_high", info->sequence_base >> 32);
	put_text(buf, PREFIX "name", device->topic);
	put_text(buf, PREFIX "kind", emstar_dev_kind_name(device->kind));
	put_decimal(buf, PREFIX "flags", device->flags);
	put_decimal(buf, PREFIX "mode", device->mode);
	put_decimal(buf, PREFIX "timeout", device->timeout);
	put_decimal(buf, PREFIX "max_size", device->max_size);
	put_decimal(buf, PREFIX "ring_size", device->ring_size);
	put_text(buf, PREFIX "type", device->type);
	put_text(buf, PREFIX "schema", device->schema_text);
}

struct metadata {
	struct bytes all;
	bool is_bad; /* a key is missing, or has a value that it cannot have */
};

static struct bytes find(struct metadata *metadata, const char *wanted)
{
	struct cursor cursor = { metadata->all };

	while (cursor.rest.len && !cursor.overrun) {
		struct bytes key = take_counted(&cursor), value = take_counted(&cursor);

		if (bytes_are(key, wanted))
			return value;
	}
	metadata->is_bad = true;
	return bytes_of_text("");
}

static int64_t find_decimal(struct metadata *metadata, const char *key)
{
	char *text = unescape(find(metadata, key)), *end;
	int64_t value = strtoll(text, &end, 10);

	metadata->is_bad |= end == text || *end;
	free(text);
	return value;
}

static int find_choice(struct metadata *metadata, const char *key, const char *const *names,
		       int count)
{
	struct bytes value = find(metadata, key);

	for (int i = 0; i < count; i++)
		if (bytes_are(value, names[i]))
			return i;
	metadata->is_bad = true;
	return 0;
}

static uint32_t find_kind(struct metadata *metadata)
{
	const char *names[EMSTAR_FRAMES + 1];

	for (int kind = 0; kind <= EMSTAR_FRAMES; kind++)
		names[kind] = emstar_dev_kind_name(kind);
	return find_choice(metadata, PREFIX "kind", names, EMSTAR_FRAMES + 1);
}

static bool fits_together(const struct channel_info *info, uint32_t kind)
{
	static const uint32_t kinds[NR_ROLES] = {
		[ROLE_TEXT] = EMSTAR_STATUS,   [ROLE_BINARY] = EMSTAR_STATUS,
		[ROLE_RECORD] = EMSTAR_STREAM, [ROLE_HEADER] = EMSTAR_FRAMES,
		[ROLE_FRAME] = EMSTAR_FRAMES,
	};

	return (!kinds[info->role] || kinds[info->role] == kind) &&
	       (info->role == ROLE_EVENTS) == (info->form == FORM_EVENT) &&
	       (info->role == ROLE_CALL) == (info->form == FORM_CALL);
}

int channel_parse_metadata(struct bytes all, struct channel_info *info,
			   struct recorded_device *device)
{
	struct metadata metadata = { all };
	int64_t version = find_decimal(&metadata, PREFIX "format");

	if (metadata.is_bad)
		return -ENOENT;
	if (version > FORMAT_VERSION)
		return -EPROTO;
	*info = (struct channel_info){
		.role = find_choice(&metadata, PREFIX "role", role_names, NR_ROLES),
		.form = find_choice(&metadata, PREFIX "form", form_names, NR_FORMS),
		.run = find_decimal(&metadata, PREFIX "run"),
		.clock_offset = find_decimal(&metadata, PREFIX "clock_offset"),
		.sequence_base = (uint64_t)find_decimal(&metadata, PREFIX "sequence_high") << 32,
	};
	*device = (struct recorded_device){
		.topic = unescape(find(&metadata, PREFIX "name")),
		.kind = find_kind(&metadata),
		.flags = find_decimal(&metadata, PREFIX "flags"),
		.mode = find_decimal(&metadata, PREFIX "mode"),
		.timeout = find_decimal(&metadata, PREFIX "timeout"),
		.max_size = find_decimal(&metadata, PREFIX "max_size"),
		.ring_size = find_decimal(&metadata, PREFIX "ring_size"),
		.type = unescape(find(&metadata, PREFIX "type")),
		.schema_text = unescape(find(&metadata, PREFIX "schema")),
	};
	if (!metadata.is_bad && fits_together(info, device->kind))
		return 0;
	device_release(device);
	return -EBADMSG;
}

#define COMPARE(member) ((a->member > b->member) - (a->member < b->member))

int device_compare(const void *left, const void *right)
{
	const struct recorded_device *a = left, *b = right;
	int order = strcmp(a->topic, b->topic) ?: COMPARE(kind) ?: COMPARE(flags) ?: COMPARE(mode);

	order = order ?: COMPARE(timeout) ?: COMPARE(max_size) ?: COMPARE(ring_size);
	return order ?: strcmp(a->type, b->type) ?: strcmp(a->schema_text, b->schema_text);
}

void device_release(struct recorded_device *device)
{
	free((char *)device->name);
	free((char *)device->topic);
	free((char *)device->type);
	free((char *)device->schema_text);
}
