// SPDX-License-Identifier: MIT

#include <ctype.h>
#include <linux/emstar.h>
#include <sys/param.h>

#include "cli/alloc.h"
#include "field.h"
#include "foreign.h"
#include "message.h"

/* A writer may round a message up to a multiple of four bytes. */
#define TRAILING_MAX 3

#define RING_SIZE_MAX (16 << 20)
/* What a ring needs for a record, beyond its bytes */
#define RECORD_OVERHEAD 40

#define PADDING_NAME "emstar_padding_"

int foreign_compare(const struct mcap_channel *a, const struct mcap_channel *b)
{
	int order = bytes_compare(a->topic, b->topic) ?: bytes_compare(a->encoding, b->encoding);

	if (order || a->schema == b->schema)
		return order;
	if (!a->schema || !b->schema)
		return a->schema ? 1 : -1;
	return bytes_compare(a->schema->name, b->schema->name)		       ?:
		       bytes_compare(a->schema->encoding, b->schema->encoding) ?:
		       bytes_compare(a->schema->data, b->schema->data);
}

void foreign_add_counts(struct mcap_counts *sum, const struct mcap_counts *other)
{
	if (!other->count)
		return;
	sum->min_len = sum->count ? MIN(sum->min_len, other->min_len) : other->min_len;
	sum->max_len = MAX(sum->max_len, other->max_len);
	sum->max_prefix = MAX(sum->max_prefix, other->max_prefix);
	sum->count += other->count;
	sum->total_len += other->total_len;
}

/*
 * CDR aligns each number to its size, and has no other padding. A C structure also pads before and
 * after a nested one.
 */
struct cdr {
	const char *data; /* NULL if the fields are only measured */
	size_t offset;
	bool is_swapped;
	bool is_padded; /* the schema has fields for C's padding, so the offsets are the same */
};

static void copy_scalars(struct cdr *cdr, const struct emstar_field *field, char *structure,
			 size_t at)
{
	size_t size = element_size(field), len = size * (field->count ?: 1);
	size_t from = cdr->is_padded ? at : roundup(cdr->offset, size);
	size_t swap = cdr->is_swapped ? size - 1 : 0;

	cdr->offset = from + len;
	for (size_t i = 0; cdr->data && i < len; i++) {
		char byte = cdr->data[from + (i ^ swap)];

		structure[at + i] = field->type == EMSTAR_FIELD_BOOL ? !!byte : byte;
	}
}

/* The structure that @schema describes starts @at bytes into @structure. */
static void copy_fields(struct cdr *cdr, const struct emstar_schema *schema, char *structure,
			size_t at)
{
	for (size_t i = 0; i < schema->nr_fields; i++) {
		const struct emstar_field *field = &schema->fields[i];

		if (!field->nested)
			copy_scalars(cdr, field, structure, at + field->offset);
		for (size_t j = 0; field->nested && j < (field->count ?: 1); j++)
			copy_fields(cdr, field->nested, structure,
				    at + field->offset + j * field->nested->size);
	}
}

static size_t measure(const struct emstar_schema *schema)
{
	struct cdr cdr = {};

	copy_fields(&cdr, schema, NULL, 0);
	return cdr.offset;
}

/* The library does not list fields that are named as padding, so measure() would miss them. */
static bool names_padding(const struct mcap_channel *channel)
{
	return memmem(channel->schema->data.data, channel->schema->data.len, PADDING_NAME,
		      strlen(PADDING_NAME));
}

static enum layout choose_layout(const struct mcap_channel *channel,
				 const struct emstar_schema *schema)
{
	enum layout layout;
	size_t len;

	/* The prefixes 0 and 1 are big- and little-endian CDR of the first version. */
	if (!schema || !bytes_are(channel->encoding, "cdr") || channel->counts.max_prefix > 1)
		return LAYOUT_BYTES;
	layout = names_padding(channel) ? LAYOUT_PADDED : LAYOUT_CDR;
	if (!channel->counts.count)
		return layout;
	/* No padding makes a structure this much larger, and measuring a large one takes time. */
	if (schema->size / 16 > channel->counts.min_len)
		return LAYOUT_BYTES;
	len = CDR_PREFIX_SIZE + (layout == LAYOUT_PADDED ? schema->size : measure(schema));
	if (channel->counts.min_len < len || channel->counts.max_len > len + TRAILING_MAX)
		return LAYOUT_BYTES;
	return layout;
}

/* A device with no type has text. Any other is named after its schema, as far as that is allowed. */
static char *new_type(const struct mcap_channel *channel)
{
	struct bytes name = channel->schema ? channel->schema->name : channel->encoding;
	size_t len = MIN(name.len, EMSTAR_TYPE_SIZE - 1);
	char *type;

	if (bytes_are(channel->encoding, "json"))
		return must(strdup(""));
	if (!len)
		return must(strdup("bytes"));
	type = new_array(len + 1, 1);
	for (size_t i = 0; i < len; i++) {
		unsigned char c = name.data[name.len - len + i];

		type[i] = c < 0x80 && isgraph(c) ? c : '_';
	}
	return type;
}

/* Room for a second of the messages, and for a few of the longest */
static size_t choose_ring_size(const struct mcap_channel *channel, size_t max_size,
			       int64_t duration)
{
	uint64_t total = channel->counts.total_len + RECORD_OVERHEAD * channel->counts.count;
	uint64_t size = 2 * total / (duration / EMSTAR_SEC(1) + 1);

	size = MAX(size, MIN(channel->counts.count, 4) * (max_size + RECORD_OVERHEAD));
	size = MAX(size, MAX(max_size + RECORD_OVERHEAD, EMSTAR_RING_DEFAULT));
	return MIN(size, RING_SIZE_MAX);
}

enum layout foreign_describe(const struct mcap_channel *channel, const struct emstar_schema *schema,
			     int64_t duration, struct recorded_device *device)
{
	enum layout layout = choose_layout(channel, schema);
	struct bytes topic = channel->topic;
	bool has_slash = topic.len && *topic.data == '/';

	*device = (struct recorded_device){
		.topic = must(strndup(topic.data + has_slash, topic.len - has_slash)),
		.mode = 0666,
		.max_size = layout == LAYOUT_BYTES ? MAX(channel->counts.max_len, 1) : schema->size,
		.type = layout == LAYOUT_BYTES ? new_type(channel) : must(strdup("")),
		.schema_text = must(strdup("")),
		.schema = layout == LAYOUT_BYTES ? NULL : schema,
	};
	device->kind = device->max_size > EMSTAR_SIZE_MAX ? EMSTAR_FRAMES : EMSTAR_STREAM;
	if (device->kind == EMSTAR_STREAM)
		device->ring_size = choose_ring_size(channel, device->max_size, duration);
	return layout;
}

struct bytes foreign_convert(enum layout layout, const struct emstar_schema *schema,
			     struct bytes message, struct emstar_buf *room)
{
	char *structure;

	if (layout == LAYOUT_BYTES)
		return message;
	emstar_buf_reset(room);
	structure = memset(must(emstar_buf_extend(room, schema->size)), 0, schema->size);
	copy_fields(&(struct cdr){ message.data + CDR_PREFIX_SIZE, 0,
				   message.data[1] != (BYTE_ORDER == LITTLE_ENDIAN),
				   layout == LAYOUT_PADDED },
		    schema, structure, 0);
	return bytes_of_buf(room);
}
