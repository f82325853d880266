/* SPDX-License-Identifier: MIT */
/* Little-endian numbers and counted strings: appending them to a buffer, and taking them back. */
#ifndef RECORD_MCAP_WIRE_H
#define RECORD_MCAP_WIRE_H

#include <endian.h>
#include <string.h>

#include <emstar/buf.h>

/* Borrowed bytes, with no NUL after them */
struct bytes {
	const char *data;
	size_t len;
};

/* Bytes that are being parsed. Once too many have been asked for, all that is taken is empty. */
struct cursor {
	struct bytes rest;
	bool overrun;
};

static inline struct bytes bytes_of_text(const char *text)
{
	return (struct bytes){ text, strlen(text) };
}

static inline struct bytes bytes_of_buf(const struct emstar_buf *buf)
{
	return (struct bytes){ emstar_buf_data(buf), emstar_buf_len(buf) };
}

static inline int bytes_compare(struct bytes a, struct bytes b)
{
	return a.len == b.len ? memcmp(a.data, b.data, a.len) : a.len < b.len ? -1 : 1;
}

static inline bool bytes_are(struct bytes bytes, const char *text)
{
	return !bytes_compare(bytes, bytes_of_text(text));
}

/* @size is that of the number, in bytes. */
static inline void put_number(struct emstar_buf *buf, size_t size, uint64_t number)
{
	number = htole64(number);
	emstar_buf_append(buf, &number, size);
}

static inline void put_bytes(struct emstar_buf *buf, struct bytes bytes)
{
	emstar_buf_append(buf, bytes.data, bytes.len);
}

static inline void put_counted(struct emstar_buf *buf, struct bytes bytes)
{
	put_number(buf, 4, bytes.len);
	put_bytes(buf, bytes);
}

static inline struct bytes take_bytes(struct cursor *cursor, uint64_t len)
{
	struct bytes taken = { cursor->rest.data, len };

	if (cursor->overrun || len > cursor->rest.len) {
		cursor->overrun = true;
		return (struct bytes){ "", 0 };
	}
	cursor->rest.data += len;
	cursor->rest.len -= len;
	return taken;
}

static inline uint64_t take_number(struct cursor *cursor, size_t size)
{
	struct bytes taken = take_bytes(cursor, size);
	uint64_t number = 0;

	if (taken.len)
		memcpy(&number, taken.data, size);
	return le64toh(number);
}

static inline struct bytes take_counted(struct cursor *cursor)
{
	return take_bytes(cursor, take_number(cursor, 4));
}

#endif
