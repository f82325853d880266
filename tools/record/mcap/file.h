/* SPDX-License-Identifier: MIT */
/* An MCAP file that is being read: its channels, where its messages are, and any damage. */
#ifndef RECORD_MCAP_FILE_H
#define RECORD_MCAP_FILE_H

#include <stdio.h>

#include "mcap.h"

/* @record is the content of its record, into which the other bytes point. */
struct mcap_schema {
	struct bytes record;
	struct bytes name;
	struct bytes encoding;
	struct bytes data;
};

/**
 * struct mcap_counts - what is known of some messages
 * @count: how many there are
 * @total_len: the length of them all
 * @min_len: that of the shortest
 * @max_len: that of the longest
 * @max_prefix: the highest that their first two bytes are, as a big-endian number
 */
struct mcap_counts {
	uint64_t count;
	uint64_t total_len;
	size_t min_len;
	size_t max_len;
	uint16_t max_prefix;
};

/**
 * struct mcap_channel - a channel
 * @record: the content of its record, into which the other bytes point
 * @schema: its schema, or NULL
 * @topic: its topic
 * @encoding: that of its messages
 * @metadata: its keys and values, each a counted string
 * @counts: its messages, unless the file was only skimmed
 * @wanted_from: the caller's: messages with an earlier log time are not read
 * @data: the caller's
 */
struct mcap_channel {
	struct bytes record;
	const struct mcap_schema *schema;
	struct bytes topic;
	struct bytes encoding;
	struct bytes metadata;
	struct mcap_counts counts;
	uint64_t wanted_from;
	void *data;
};

/**
 * struct mcap_span - a chunk, or a run of records that are in no chunk
 * @offset: where it starts in the file. For a chunk, that is after the record's head.
 * @start_time: the earliest log time of its messages
 * @end_time: the latest
 * @len: its length in the file
 * @is_chunk: it is a chunk
 * @is_cut: the file ends inside it
 * @is_indexed: message indexes follow it, which can be trusted to name all its channels
 */
struct mcap_span {
	uint64_t offset;
	uint64_t start_time;
	uint64_t end_time;
	uint32_t len;
	bool is_chunk;
	bool is_cut;
	bool is_indexed;
};

/**
 * struct mcap_file - a file that is being read
 * @stream: the file
 * @size: its size when it was opened
 * @is_ours: its header names this program. The caller may set it, for a file that has lost that.
 * @is_skimmed: it is laid out as this program does it, so mcap_scan() unpacked no chunk
 * @schemas: by id, or NULL
 * @channels: likewise
 * @nr_schema_ids: one more than the highest id of a schema
 * @nr_channel_ids: likewise of a channel
 * @definitions_size: the memory that the schemas and channels take
 * @spans: sorted by their start times
 * @nr_spans: how many
 * @start_time: the earliest log time, or 0 if there is no message
 * @end_time: the latest
 * @data_end: where the data section ends, or 0 if that was not reached
 * @data_crc: the checksum of all before that, or 0
 * @damage_offset: where the first damage was found, or UINT64_MAX. Nothing after it is read.
 * @damage: what is wrong there, or NULL if the file is only cut off
 */
struct mcap_file {
	FILE *stream;
	uint64_t size;
	bool is_ours;
	bool is_skimmed;
	struct mcap_schema *schemas[MCAP_NR_IDS];
	struct mcap_channel *channels[MCAP_NR_IDS];
	size_t nr_schema_ids;
	size_t nr_channel_ids;
	size_t definitions_size;
	struct mcap_span *spans;
	size_t nr_spans;
	uint64_t start_time;
	uint64_t end_time;
	uint64_t data_end;
	uint32_t data_crc;
	uint64_t damage_offset;
	char *damage;
};

/* Takes ownership of @stream, which has @size bytes. Call mcap_scan() next. */
struct mcap_file *mcap_file_new(FILE *stream, uint64_t size);
void mcap_file_free(struct mcap_file *file);

/* Notes damage at @offset, unless there is some before it. Returns false. */
bool mcap_file_damaged(struct mcap_file *file, uint64_t offset, const char *format, ...)
	EMSTAR_PRINTF(3, 4);

/* The rest return false after noting damage. */

bool mcap_file_read(struct mcap_file *file, uint64_t offset, void *to, size_t len);

/* Adds the schema or the channel whose record has this @content, unless the file has it already. */
bool mcap_file_define(struct mcap_file *file, uint64_t offset, enum mcap_op op,
		      struct bytes content);

/* Checks that a message is long enough, and has a channel. */
bool mcap_file_check_message(struct mcap_file *file, uint64_t offset,
			     const struct mcap_message_head *message);

/* Computes the checksum of the bytes from @start up to @end. */
bool mcap_file_sum(struct mcap_file *file, uint64_t start, uint64_t end, uint32_t *crc);

/* Reads the whole data section, to compare its checksum. */
bool mcap_file_check_sum(struct mcap_file *file);

#endif
