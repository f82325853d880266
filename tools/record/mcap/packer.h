/* SPDX-License-Identifier: MIT */
/* Turns message records into a compressed chunk and its indexes. */
#ifndef RECORD_MCAP_PACKER_H
#define RECORD_MCAP_PACKER_H

#include "mcap.h"

#define MCAP_COMPRESSION "zstd"

struct mcap_index_entry {
	uint64_t log_time;
	uint64_t offset;
} __attribute__((packed, may_alias));

/**
 * struct mcap_group - the messages of one channel in a chunk
 * @channel: its id
 * @count: how many there are
 * @index_offset: where its message index starts, from the start of the chunk
 * @entries: the entries of that index, which are little-endian and in the order of the chunk
 */
struct mcap_group {
	uint16_t channel;
	size_t count;
	size_t index_offset;
	struct mcap_index_entry *entries;
};

/**
 * struct mcap_packed - a chunk that is ready to be written
 * @records: the message records that it was made of
 * @bytes: the chunk record, followed by its message indexes
 * @chunk_len: the length of the chunk record
 * @compressed_len: the length of the compressed data in that record
 * @start_time: the earliest log time
 * @end_time: the latest
 * @groups: one for each channel that has a message
 * @nr_groups: how many
 */
struct mcap_packed {
	struct bytes records;
	struct bytes bytes;
	size_t chunk_len;
	size_t compressed_len;
	uint64_t start_time;
	uint64_t end_time;
	struct mcap_group *groups;
	size_t nr_groups;
};

struct mcap_packer;

struct mcap_packer *mcap_packer_new(void);
void mcap_packer_free(struct mcap_packer *packer);

/*
 * @records are one or more whole messages. Returns the chunk, which is borrowed until the next
 * call, or NULL if memory has run out.
 */
const struct mcap_packed *mcap_pack(struct mcap_packer *packer, struct bytes records);

static inline const struct mcap_message_head *mcap_group_message(const struct mcap_packed *packed,
								 const struct mcap_group *group,
								 size_t i)
{
	return (const void *)(packed->records.data + le64toh(group->entries[i].offset));
}

#endif
