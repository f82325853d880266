/* SPDX-License-Identifier: MIT */
/* What the reader and the writer of MCAP share. The specification is at https://mcap.dev/spec. */
#ifndef RECORD_MCAP_MCAP_H
#define RECORD_MCAP_MCAP_H

#include <endian.h>

#include "wire.h"

#define MCAP_MAGIC_STEM "\x89MCAP"
#define MCAP_MAGIC MCAP_MAGIC_STEM "0\r\n"
#define MCAP_MAGIC_SIZE 8

/* The name of a file's writer starts with this, if it is this program. */
#define MCAP_LIBRARY "emstar "

/* The ids of schemas and channels have 16 bits. */
#define MCAP_NR_IDS 65536

/* The most that a chunk may unpack to: the largest frame, and what may come before it */
#define MCAP_CHUNK_MAX (258 << 20)

enum mcap_op {
	MCAP_HEADER = 0x01,
	MCAP_FOOTER = 0x02,
	MCAP_SCHEMA = 0x03,
	MCAP_CHANNEL = 0x04,
	MCAP_MESSAGE = 0x05,
	MCAP_CHUNK = 0x06,
	MCAP_MESSAGE_INDEX = 0x07,
	MCAP_CHUNK_INDEX = 0x08,
	MCAP_STATISTICS = 0x0b,
	MCAP_SUMMARY_OFFSET = 0x0e,
	MCAP_DATA_END = 0x0f,
};

/* The numbers in these two structures are little-endian. */
struct mcap_record_head {
	uint8_t op;
	uint64_t len;
} __attribute__((packed, may_alias));

struct mcap_message_head {
	struct mcap_record_head record;
	uint16_t channel;
	uint32_t sequence;
	uint64_t log_time;
	uint64_t publish_time;
} __attribute__((packed, may_alias));

#define MCAP_FOOTER_SIZE (sizeof(struct mcap_record_head) + 20)

/* Returns the length of the whole record. */
static inline size_t mcap_message_size(const struct mcap_message_head *message)
{
	return sizeof(message->record) + le64toh(message->record.len);
}

static inline struct bytes mcap_message_data(const struct mcap_message_head *message)
{
	return (struct bytes){ (const char *)(message + 1),
			       mcap_message_size(message) - sizeof(*message) };
}

/* Appends the head of a record, and returns what mcap_end_record() needs to fill in its length. */
static inline size_t mcap_begin_record(struct emstar_buf *buf, enum mcap_op op)
{
	emstar_buf_append(buf, &(struct mcap_record_head){ op }, sizeof(struct mcap_record_head));
	return emstar_buf_len(buf);
}

static inline void mcap_end_record(struct emstar_buf *buf, size_t start)
{
	uint64_t len = htole64(emstar_buf_len(buf) - start);

	if (!emstar_buf_error(buf))
		memcpy((char *)emstar_buf_data(buf) + start - sizeof(len), &len, sizeof(len));
}

#endif
