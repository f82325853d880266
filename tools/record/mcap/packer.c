// SPDX-License-Identifier: MIT

#include <libdeflate.h>
#include <sys/param.h>
#include <zstd.h>

#include "cli/alloc.h"
#include "packer.h"

/* The fastest of the ordinary levels. Higher ones gain little on sensors' data. */
#define LEVEL 1

struct chunk_head {
	struct mcap_record_head record;
	uint64_t start_time;
	uint64_t end_time;
	uint64_t size;
	uint32_t crc;
	uint32_t compression_len;
	char compression[sizeof(MCAP_COMPRESSION) - 1];
	uint64_t compressed_len;
} __attribute__((packed, may_alias));

struct index_head {
	struct mcap_record_head record;
	uint16_t channel;
	uint32_t len;
} __attribute__((packed, may_alias));

struct mcap_packer {
	ZSTD_CCtx *zstd;
	struct emstar_buf *output;
	struct mcap_packed packed;
	struct mcap_group groups[MCAP_NR_IDS];
	struct mcap_group *group_of[MCAP_NR_IDS]; /* by channel; all NULL between chunks */
};

/* NOLINTBEGIN(bugprone-macro-parentheses): the first argument is declared */
#define for_each_message(message, records)                                           \
	for (const struct mcap_message_head *message = (const void *)(records).data; \
	     (const char *)(message) < (records).data + (records).len;               \
	     (message) = (const void *)((const char *)(message) + mcap_message_size(message)))
/* NOLINTEND(bugprone-macro-parentheses) */

struct mcap_packer *mcap_packer_new(void)
{
	struct mcap_packer *packer = new_array(1, sizeof(*packer));

	packer->zstd = must(ZSTD_createCCtx());
	packer->output = new_buf();
	return packer;
}

void mcap_packer_free(struct mcap_packer *packer)
{
	ZSTD_freeCCtx(packer->zstd);
	emstar_buf_free(packer->output);
	free(packer);
}

/* Finds the groups and the times. Returns the length of all the indexes. */
static size_t count_messages(struct mcap_packer *packer, struct bytes records)
{
	uint64_t start = UINT64_MAX, end = 0;
	size_t nr_groups = 0, count = 0;

	for_each_message(message, records) {
		uint16_t channel = le16toh(message->channel);
		uint64_t time = le64toh(message->log_time);

		if (!packer->group_of[channel]) {
			packer->groups[nr_groups] = (struct mcap_group){ channel };
			packer->group_of[channel] = &packer->groups[nr_groups++];
		}
		packer->group_of[channel]->count++;
		start = MIN(start, time);
		end = MAX(end, time);
		count++;
	}
	packer->packed = (struct mcap_packed){ records, .start_time = start, .end_time = end,
					       .groups = packer->groups, .nr_groups = nr_groups };
	return nr_groups * sizeof(struct index_head) + count * sizeof(struct mcap_index_entry);
}

static struct mcap_record_head record_head(enum mcap_op op, size_t size)
{
	return (struct mcap_record_head){ op, htole64(size - sizeof(struct mcap_record_head)) };
}

static bool write_chunk(struct mcap_packer *packer, struct chunk_head *head, size_t room)
{
	struct mcap_packed *packed = &packer->packed;
	struct bytes records = packed->records;
	size_t len = ZSTD_compressCCtx(packer->zstd, head + 1, room, records.data, records.len,
				       LEVEL);

	if (ZSTD_isError(len))
		return false;
	packed->compressed_len = len;
	packed->chunk_len = sizeof(*head) + len;
	*head = (struct chunk_head){
		.record = record_head(MCAP_CHUNK, packed->chunk_len),
		.start_time = htole64(packed->start_time),
		.end_time = htole64(packed->end_time),
		.size = htole64(records.len),
		.crc = htole32(libdeflate_crc32(0, records.data, records.len)),
		.compression_len = htole32(sizeof(head->compression)),
		.compressed_len = htole64(len),
	};
	memcpy(head->compression, MCAP_COMPRESSION, sizeof(head->compression));
	return true;
}

static void write_indexes(struct mcap_packer *packer, char *output)
{
	struct bytes records = packer->packed.records;
	size_t offset = packer->packed.chunk_len;

	for (size_t i = 0; i < packer->packed.nr_groups; i++) {
		struct mcap_group *group = &packer->groups[i];
		struct index_head *head = (void *)(output + offset);
		size_t len = group->count * sizeof(*group->entries);

		*head = (struct index_head){ record_head(MCAP_MESSAGE_INDEX, sizeof(*head) + len),
					     htole16(group->channel), htole32(len) };
		*group = (struct mcap_group){ group->channel, 0, offset, (void *)(head + 1) };
		offset += sizeof(*head) + len;
	}
	for_each_message(message, records) {
		struct mcap_group *group = packer->group_of[le16toh(message->channel)];

		group->entries[group->count++] = (struct mcap_index_entry){
			message->log_time, htole64((const char *)message - records.data)
		};
	}
	packer->packed.bytes = (struct bytes){ output, offset };
}

const struct mcap_packed *mcap_pack(struct mcap_packer *packer, struct bytes records)
{
	size_t index_len = count_messages(packer, records);
	size_t room = ZSTD_compressBound(records.len);
	void *output;
	bool done;

	emstar_buf_reset(packer->output);
	output = emstar_buf_extend(packer->output, sizeof(struct chunk_head) + room + index_len);
	done = output && write_chunk(packer, output, room);
	if (done)
		write_indexes(packer, output);
	for (size_t i = 0; i < packer->packed.nr_groups; i++)
		packer->group_of[packer->groups[i].channel] = NULL;
	return done ? &packer->packed : NULL;
}
