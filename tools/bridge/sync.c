// SPDX-License-Identifier: MIT
/* Writes and parses the messages of a session. */

#include <string.h>

#include "sync.h"

const char *importer_id(const char *reply_topic)
{
	size_t len = strlen(reply_topic);

	return reply_topic + (len > IMPORTER_ID_LEN ? len - IMPORTER_ID_LEN : 0);
}

static void put_number(struct emstar_buf *out, uint64_t number)
{
	uint8_t bytes[10];
	size_t len = 0;

	for (; number >= 0x80; number >>= 7)
		bytes[len++] = number | 0x80;
	bytes[len++] = number;
	emstar_buf_append(out, bytes, len);
}

/* The sign goes in the lowest bit, so that a small negative time is short too. */
static void put_time(struct emstar_buf *out, int64_t time)
{
	put_number(out, time < 0 ? ~((uint64_t)time << 1) : (uint64_t)time << 1);
}

static void put_bytes(struct emstar_buf *out, const void *data, size_t len)
{
	put_number(out, len);
	emstar_buf_append(out, data ?: "", len);
}

static void spoil(struct cursor *in)
{
	in->len = 0;
	in->is_bad = true;
}

static uint64_t take_number(struct cursor *in)
{
	uint64_t number = 0;

	for (int shift = 0; shift < 64 && in->len; shift += 7) {
		uint8_t byte = *in->data++;

		in->len--;
		number |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return number;
	}
	spoil(in);
	return 0;
}

static int64_t take_time(struct cursor *in)
{
	uint64_t number = take_number(in);
	int64_t size = number >> 1 < SYNC_TIME_MAX ? (int64_t)(number >> 1) : SYNC_TIME_MAX - 1;

	return number & 1 ? ~size : size;
}

static struct cursor take_bytes(struct cursor *in)
{
	uint64_t len = take_number(in);
	struct cursor bytes = { in->data };

	if (len > in->len) {
		spoil(in);
		return bytes;
	}
	bytes.len = len;
	in->data += len;
	in->len -= len;
	return bytes;
}

void ask_write(struct emstar_buf *out, const struct ask *ask)
{
	put_number(out, SYNC_VERSION);
	put_number(out, ask->epoch);
	put_number(out, ask->number);
	put_number(out, ask->frames);
	put_number(out, ask->flags);
	put_time(out, ask->time);
	put_time(out, ask->uptime);
}

bool ask_read(struct cursor *in, struct ask *ask)
{
	if (take_number(in) != SYNC_VERSION)
		spoil(in);
	ask->epoch = take_number(in);
	ask->number = take_number(in);
	ask->frames = take_number(in);
	ask->flags = take_number(in);
	ask->time = take_time(in);
	ask->uptime = take_time(in);
	return !in->is_bad;
}

void want_write(struct emstar_buf *out, const struct want *want)
{
	put_bytes(out, want->key.data, want->key.len);
	put_number(out, want->version);
	put_number(out, want->is_shown);
	put_number(out, want->sequences[0]);
	put_number(out, want->sequences[1]);
	put_number(out, want->next);
}

bool want_read(struct cursor *in, struct want *want)
{
	want->key = take_bytes(in);
	want->version = take_number(in);
	want->is_shown = take_number(in);
	want->sequences[0] = take_number(in);
	want->sequences[1] = take_number(in);
	want->next = take_number(in);
	return !in->is_bad;
}

void frame_write(struct emstar_buf *out, const struct frame *frame)
{
	put_number(out, frame->epoch);
	put_number(out, frame->nonce);
	put_number(out, frame->number);
	put_number(out, frame->flags);
	put_number(out, frame->backlog);
	put_time(out, frame->time);
	put_time(out, frame->least_offset);
}

bool frame_read(struct cursor *in, struct frame *frame)
{
	frame->epoch = take_number(in);
	frame->nonce = take_number(in);
	frame->number = take_number(in);
	frame->flags = take_number(in);
	frame->backlog = take_number(in);
	frame->time = take_time(in);
	frame->least_offset = take_time(in);
	return !in->is_bad;
}

void piece_write(struct emstar_buf *out, const char *key, const void *data, size_t len)
{
	put_bytes(out, key, strlen(key));
	put_bytes(out, data, len);
}

bool piece_read(struct cursor *in, struct cursor *key, struct cursor *bytes)
{
	*key = take_bytes(in);
	*bytes = take_bytes(in);
	return !in->is_bad;
}

void item_write(struct emstar_buf *out, const struct item *item)
{
	put_number(out, item->type);
	put_number(out, item->number);
	put_time(out, item->time);
	put_bytes(out, item->data, item->len);
}

bool item_read(struct cursor *in, struct item *item)
{
	struct cursor bytes;

	item->type = take_number(in);
	item->number = take_number(in);
	item->time = take_time(in);
	bytes = take_bytes(in);
	item->data = bytes.data;
	item->len = bytes.len;
	return !in->is_bad;
}

void numbering_write(struct emstar_buf *out, const struct numbering *numbering)
{
	put_number(out, numbering->series);
	put_number(out, numbering->boot);
	put_number(out, numbering->boot_first);
	put_number(out, numbering->base);
	put_number(out, numbering->first);
}

bool numbering_read(struct cursor *in, struct numbering *numbering)
{
	numbering->series = take_number(in);
	numbering->boot = take_number(in);
	numbering->boot_first = take_number(in);
	numbering->base = take_number(in);
	numbering->first = take_number(in);
	return !in->is_bad;
}
