/* SPDX-License-Identifier: MIT */
/* Turns the messages of a recording into its items. */
#ifndef RECORD_FORMAT_DECODE_H
#define RECORD_FORMAT_DECODE_H

#include "catalogue.h"

enum decoded {
	DECODED_ITEM,
	DECODED_NOTHING, /* the message is a part of a later item, or repeats an earlier one */
	DECODED_MALFORMED,
};

/* Fills in all of @item but its @at. Its data may be in @room. */
enum decoded decode_message(const struct mcap_channel *source,
			    const struct mcap_message_head *message, struct emstar_buf *room,
			    struct recorded_item *item);

/* Forgets the messages of a device that have been decoded. */
void decode_reset(struct device_entry *entry);

#endif
