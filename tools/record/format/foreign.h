/* SPDX-License-Identifier: MIT */
/* Makes devices of the channels that other programs have written. */
#ifndef RECORD_FORMAT_FOREIGN_H
#define RECORD_FORMAT_FOREIGN_H

#include "../mcap/file.h"
#include "recording.h"

/* How a foreign message becomes a record */
enum layout {
	LAYOUT_BYTES, /* it is one as it stands */
	LAYOUT_PADDED, /* its schema shows the padding, so it is the structure behind a prefix */
	LAYOUT_CDR, /* its fields have to be moved to where a C structure has them */
};

/* Orders channels so that those are equal which can share a device. */
int foreign_compare(const struct mcap_channel *a, const struct mcap_channel *b);

/* Adds the messages that @other has counted to those of @sum. */
void foreign_add_counts(struct mcap_counts *sum, const struct mcap_counts *other);

/*
 * Fills in a device for @channel, all but its name. @schema is the channel's, or NULL if that is
 * not a structure of fixed size. The device gets it only if every message fits it. @duration is
 * that of the recording.
 */
enum layout foreign_describe(const struct mcap_channel *channel, const struct emstar_schema *schema,
			     int64_t duration, struct recorded_device *device);

/* Returns the record for @message. It may be made in @room. */
struct bytes foreign_convert(enum layout layout, const struct emstar_schema *schema,
			     struct bytes message, struct emstar_buf *room);

#endif
