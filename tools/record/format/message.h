/* SPDX-License-Identifier: MIT */
/* The ROS 2 messages in which a recording keeps its data, in little-endian CDR. */
#ifndef RECORD_FORMAT_MESSAGE_H
#define RECORD_FORMAT_MESSAGE_H

#include "channel.h"

/* Each message starts with this. */
#define CDR_PREFIX "\0\1\0\0"
#define CDR_PREFIX_SIZE 4

/* The name and the .msg text of a form other than FORM_STRUCTURE */
const char *form_type_name(enum form form);
const char *form_type_text(enum form form);

/* Returns the length of the message for @len bytes of a structure, text or bytes. */
static inline size_t wrapped_len(enum form form, size_t len)
{
	return CDR_PREFIX_SIZE + (form == FORM_STRUCTURE ? 0 : 4) + len + (form == FORM_TEXT);
}

/* Writes that message. */
static inline void wrap(char *to, enum form form, struct bytes data)
{
	uint32_t count = htole32(data.len + (form == FORM_TEXT));

	to = mempcpy(to, CDR_PREFIX, CDR_PREFIX_SIZE);
	if (form != FORM_STRUCTURE)
		to = mempcpy(to, &count, sizeof(count));
	memcpy(to, data.data, data.len);
	if (form == FORM_TEXT)
		to[data.len] = '\0';
}

/* What a frame's header says about its picture */
struct image {
	uint32_t width;
	uint32_t height;
	uint32_t step;
	struct bytes encoding;
};

/* Returns the form for a frame with this header, which has @schema's size. @schema may be NULL. */
enum form image_parse(const struct emstar_schema *schema, const char *header, struct image *image);

/* Appends all of an image's message that comes before its @len bytes. @time is the time of day. */
void put_image(struct emstar_buf *buf, enum form form, const struct image *image,
	       const char *frame_id, uint64_t time, size_t len);

/* These append a whole message, from the members of @item that such an item has. */
void put_event(struct emstar_buf *buf, const struct recorded_item *item);
void put_call(struct emstar_buf *buf, const struct recorded_item *item);

/*
 * Decodes a message into @item: an event or a call into their members, and any other into the data
 * of its value. Returns false if the message is malformed.
 */
bool take_message(enum form form, struct bytes message, struct recorded_item *item);

/* Returns the word for an item that is an event. */
const char *event_name(enum recorded_type type);

#endif
