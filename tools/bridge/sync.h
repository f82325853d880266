/* SPDX-License-Identifier: MIT */
/*
 * The messages of a session between an importer and an exporter. docs/architecture.md describes the
 * protocol.
 *
 * The importer sends asks: a header, then wants. The exporter sends frames: a header, then pieces.
 * A piece is a device's key and the next bytes of that device's items. An item may be cut into many
 * pieces, so a large value holds up no other device.
 *
 * All of these are sequences of numbers in LEB128, and of bytes with their length in front.
 */
#ifndef SYNC_H
#define SYNC_H

#include <emstar/buf.h>

#include "numbering.h"

#define SYNC_VERSION 1

/* The user property of a catalogue whose exporter takes sessions, and its value */
#define SYNC_PROPERTY "sync"
#define SYNC_PROPERTY_VALUE "1"

/* The user properties of a reply: it must not be passed on before this frame of this epoch. */
#define REPLY_EPOCH "epoch"
#define REPLY_FRAME "frame"

/* An importer's id is this many characters from the end of the topic for its replies. */
#define IMPORTER_ID_LEN 12

/* Every time that is read lies within this of 0, so that sums of three cannot overflow. */
#define SYNC_TIME_MAX (INT64_C(1) << 61)

/* What is left to read. After a failure, ->is_bad stays set and all that is read is empty. */
struct cursor {
	const char *data;
	size_t len;
	bool is_bad;
};

enum ask_flags {
	ASK_PING = 1 << 0, /* answer with a frame, even an empty one */
	ASK_CLOSE = 1 << 1, /* the importer is exiting */
};

/**
 * struct ask - the header of a message to the exporter
 * @epoch: the importer raises it whenever it starts the session again
 * @number: counts the asks of the epoch. Number 1 opens it, and may be repeated.
 * @frames: how many frames with pieces the importer has received in the epoch
 * @flags: a set of &enum ask_flags
 * @time: when it was sent, on the importer's clock
 * @uptime: how long the importer has been running
 */
struct ask {
	uint64_t epoch, number, frames, flags;
	int64_t time, uptime;
};

/**
 * struct want - the importer's answer to ITEM_OFFER: what it has of that device
 * @key: the device
 * @version: of the device that it has, or 0
 * @is_shown: it serves that device now
 * @sequences: of its text and binary values
 * @next: the number of the first record that it has neither appended nor declared lost
 */
struct want {
	struct cursor key;
	uint64_t version, is_shown, sequences[2], next;
};

enum frame_flags {
	FRAME_PROBE = 1 << 0, /* answer with an ask, though the frame has no pieces */
	FRAME_RESET = 1 << 1, /* the exporter has no such epoch, or has missed an ask */
	FRAME_LISTED = 1 << 2, /* every device that existed at the opening has been offered */
	FRAME_CURRENT = 1 << 3, /* no shown status is older than it was at the opening */
};

/**
 * struct frame - the header of a message to an importer
 * @epoch: as in the asks
 * @nonce: tells two exporters apart, if both have answered the same opening
 * @number: counts the frames with pieces in the epoch, up to and including this one
 * @flags: a set of &enum frame_flags
 * @backlog: the records and values that wait to be sent
 * @time: when it was sent, on the exporter's clock
 * @least_offset: the time in the latest ask, less the time of its arrival
 */
struct frame {
	uint64_t epoch, nonce, number, flags, backlog;
	int64_t time, least_offset;
};

enum item_type {
	ITEM_TEXT, /* a value: its sequence number, time and bytes */
	ITEM_BINARY, /* likewise */
	ITEM_OFFER, /* a stream's next number, and its numbering; empty for other kinds */
	ITEM_ENTRY, /* the device's version, and its entry in JSON; replaces any other */
	ITEM_SHOW, /* its values are up to date, so serve it */
	ITEM_RECORD, /* its number, time and bytes; any numbers that it skips are lost */
	ITEM_SKIP, /* the records before this number are lost */
	ITEM_END, /* the device has ended */
	ITEM_HIDE, /* the exporter is exiting, and the next one may offer the same device */
};

struct item {
	uint64_t type, number;
	int64_t time;
	const void *data;
	size_t len;
};

/* Returns the id of the importer that gets its replies on this topic, borrowed from it. */
const char *importer_id(const char *reply_topic);

void ask_write(struct emstar_buf *out, const struct ask *ask);
void want_write(struct emstar_buf *out, const struct want *want);
void frame_write(struct emstar_buf *out, const struct frame *frame);
void piece_write(struct emstar_buf *out, const char *key, const void *data, size_t len);
void item_write(struct emstar_buf *out, const struct item *item);
void numbering_write(struct emstar_buf *out, const struct numbering *numbering);

/* These return false if the input is malformed or too short. The results borrow from it. */
bool ask_read(struct cursor *in, struct ask *ask);
bool want_read(struct cursor *in, struct want *want);
bool frame_read(struct cursor *in, struct frame *frame);
bool piece_read(struct cursor *in, struct cursor *key, struct cursor *bytes);
bool item_read(struct cursor *in, struct item *item);
bool numbering_read(struct cursor *in, struct numbering *numbering);

#endif
