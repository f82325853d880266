// SPDX-License-Identifier: MIT
/*
 * Schemas and channels are written between the chunks, and not in them. So a reader finds them all
 * without unpacking anything, even in a file that has lost its summary.
 */

#include <errno.h>
#include <fcntl.h>
#include <libdeflate.h>
#include <sys/param.h>
#include <unistd.h>

#include "cli/alloc.h"
#include "writer.h"

/* More than a chunk's index takes, and the end of a file, apart from their entries for channels */
#define CHUNK_INDEX_SIZE 80
#define ENDING_SIZE 256
/* An entry for a channel, in a chunk's index or in the statistics */
#define ENTRY_SIZE 10

/* The groups of the summary, in their order */
enum {
	SCHEMAS,
	CHANNELS,
	CHUNK_INDEXES,
	STATISTICS,
	NR_GROUPS
};

/**
 * struct mcap_writer - a file that is being written
 * @fd: the file
 * @channels: the definitions, by id
 * @size: how many bytes it has
 * @crc: their checksum
 * @summary: the records of each group of the summary, so far
 * @nr_records: how many each group has
 * @pending: the records that are about to be written
 * @start_time: the earliest log time
 * @end_time: the latest
 * @defined: for %SCHEMAS and %CHANNELS, which ids the file has
 * @counts: the messages of each channel
 */
struct mcap_writer {
	int fd;
	struct mcap_definition *const *channels;
	uint64_t size;
	uint32_t crc;
	struct emstar_buf *summary[NR_GROUPS];
	uint32_t nr_records[NR_GROUPS];
	struct emstar_buf *pending;
	uint64_t start_time;
	uint64_t end_time;
	bool defined[CHANNELS + 1][MCAP_NR_IDS];
	uint64_t counts[MCAP_NR_IDS];
};

struct mcap_writer *mcap_writer_new(int fd, struct mcap_definition *const *channels)
{
	struct mcap_writer *writer = new_array(1, sizeof(*writer));

	writer->fd = fd;
	writer->channels = channels;
	writer->pending = new_buf();
	for (int group = 0; group < NR_GROUPS; group++)
		writer->summary[group] = new_buf();
	return writer;
}

void mcap_writer_free(struct mcap_writer *writer)
{
	for (int group = 0; group < NR_GROUPS; group++)
		emstar_buf_free(writer->summary[group]);
	emstar_buf_free(writer->pending);
	free(writer);
}

uint64_t mcap_writer_get_size(const struct mcap_writer *writer)
{
	return writer->size;
}

/* After a failure, takes back the part that was written. A pipe cannot, and has no reader left. */
static int write_whole(struct mcap_writer *writer, struct bytes bytes)
{
	for (size_t done = 0; done < bytes.len;) {
		ssize_t len = write(writer->fd, bytes.data + done, bytes.len - done);
		int err = -errno;

		if (len < 0) {
			if (done && !ftruncate(writer->fd, writer->size))
				lseek(writer->fd, writer->size, SEEK_SET);
			return err;
		}
		done += len;
	}
	writer->size += bytes.len;
	writer->crc = libdeflate_crc32(writer->crc, bytes.data, bytes.len);
	return 0;
}

static int write_pending(struct mcap_writer *writer)
{
	int err = emstar_buf_error(writer->pending) ?:
			  write_whole(writer, bytes_of_buf(writer->pending));

	emstar_buf_reset(writer->pending);
	return err;
}

int mcap_writer_start(struct mcap_writer *writer)
{
	size_t start;

	emstar_buf_puts(writer->pending, MCAP_MAGIC);
	start = mcap_begin_record(writer->pending, MCAP_HEADER);
	put_counted(writer->pending, bytes_of_text("ros2"));
	put_counted(writer->pending, bytes_of_text(MCAP_LIBRARY EMSTAR_VERSION));
	mcap_end_record(writer->pending, start);
	return write_pending(writer);
}

static int group_of(const struct mcap_definition *definition)
{
	return definition->schema ? CHANNELS : SCHEMAS;
}

static bool is_missing(const struct mcap_writer *writer, const struct mcap_definition *definition)
{
	return definition && !writer->defined[group_of(definition)][definition->id];
}

/* A definition stands both in the data and in the summary. */
static size_t size_to_define(const struct mcap_writer *writer,
			     const struct mcap_definition *definition)
{
	if (!is_missing(writer, definition))
		return 0;
	return 2 * emstar_buf_len(definition->record) + ENTRY_SIZE +
	       size_to_define(writer, definition->schema) +
	       size_to_define(writer, definition->partner);
}

uint64_t mcap_writer_predict_size(const struct mcap_writer *writer, const struct mcap_packed *chunk)
{
	uint64_t size = writer->size + chunk->bytes.len + CHUNK_INDEX_SIZE + ENDING_SIZE +
			ENTRY_SIZE * (chunk->nr_groups + writer->nr_records[CHANNELS]);

	for (int group = 0; group < NR_GROUPS; group++)
		size += emstar_buf_len(writer->summary[group]);
	for (size_t i = 0; i < chunk->nr_groups; i++)
		size += size_to_define(writer, writer->channels[chunk->groups[i].channel]);
	return size;
}

static int define(struct mcap_writer *writer, const struct mcap_definition *definition)
{
	int err, group;

	if (!is_missing(writer, definition))
		return 0;
	err = define(writer, definition->partner) ?: define(writer, definition->schema);
	err = err ?: write_whole(writer, bytes_of_buf(definition->record));
	if (err)
		return err;
	group = group_of(definition);
	writer->defined[group][definition->id] = true;
	writer->nr_records[group]++;
	put_bytes(writer->summary[group], bytes_of_buf(definition->record));
	return 0;
}

static void index_chunk(struct mcap_writer *writer, const struct mcap_packed *chunk,
			uint64_t offset)
{
	struct emstar_buf *buf = writer->summary[CHUNK_INDEXES];
	size_t start = mcap_begin_record(buf, MCAP_CHUNK_INDEX);

	put_number(buf, 8, chunk->start_time);
	put_number(buf, 8, chunk->end_time);
	put_number(buf, 8, offset);
	put_number(buf, 8, chunk->chunk_len);
	put_number(buf, 4, ENTRY_SIZE * chunk->nr_groups);
	for (size_t i = 0; i < chunk->nr_groups; i++) {
		put_number(buf, 2, chunk->groups[i].channel);
		put_number(buf, 8, offset + chunk->groups[i].index_offset);
	}
	put_number(buf, 8, chunk->bytes.len - chunk->chunk_len);
	put_counted(buf, bytes_of_text(MCAP_COMPRESSION));
	put_number(buf, 8, chunk->compressed_len);
	put_number(buf, 8, chunk->records.len);
	mcap_end_record(buf, start);
}

static void count_chunk(struct mcap_writer *writer, const struct mcap_packed *chunk)
{
	if (!writer->nr_records[CHUNK_INDEXES]++ || chunk->start_time < writer->start_time)
		writer->start_time = chunk->start_time;
	writer->end_time = MAX(writer->end_time, chunk->end_time);
	for (size_t i = 0; i < chunk->nr_groups; i++)
		writer->counts[chunk->groups[i].channel] += chunk->groups[i].count;
}

/*
 * Takes the disk's room for a chunk together with that for the summary, so that a full disk still
 * leaves a whole file. If the file system cannot do that, the file may end without its summary.
 */
static int reserve(struct mcap_writer *writer, const struct mcap_packed *chunk)
{
	uint64_t len = mcap_writer_predict_size(writer, chunk) - writer->size;

	if (!fallocate(writer->fd, FALLOC_FL_KEEP_SIZE, writer->size, len))
		return 0;
	return errno == ENOSPC || errno == EDQUOT ? -errno : 0;
}

int mcap_writer_add(struct mcap_writer *writer, const struct mcap_packed *chunk)
{
	int err = reserve(writer, chunk);

	for (size_t i = 0; i < chunk->nr_groups && !err; i++)
		err = define(writer, writer->channels[chunk->groups[i].channel]);
	err = err ?: write_whole(writer, chunk->bytes);
	if (err)
		return err;
	index_chunk(writer, chunk, writer->size - chunk->bytes.len);
	count_chunk(writer, chunk);
	return 0;
}

static void put_statistics(struct mcap_writer *writer)
{
	struct emstar_buf *buf = writer->summary[STATISTICS];
	size_t start = mcap_begin_record(buf, MCAP_STATISTICS);
	uint64_t nr_messages = 0;

	for (size_t id = 0; id < MCAP_NR_IDS; id++)
		nr_messages += writer->counts[id];
	put_number(buf, 8, nr_messages);
	put_number(buf, 2, writer->nr_records[SCHEMAS]);
	put_number(buf, 4, writer->nr_records[CHANNELS]);
	put_number(buf, 4, 0); /* attachments */
	put_number(buf, 4, 0); /* metadata records */
	put_number(buf, 4, writer->nr_records[CHUNK_INDEXES]);
	put_number(buf, 8, writer->start_time);
	put_number(buf, 8, writer->end_time);
	put_number(buf, 4, ENTRY_SIZE * writer->nr_records[CHANNELS]);
	for (size_t id = 0; id < MCAP_NR_IDS; id++) {
		if (writer->defined[CHANNELS][id]) {
			put_number(buf, 2, id);
			put_number(buf, 8, writer->counts[id]);
		}
	}
	mcap_end_record(buf, start);
}

/* @offset is where the summary starts in the file. */
static void put_summary_offsets(struct mcap_writer *writer, uint64_t offset)
{
	static const uint8_t ops[] = { MCAP_SCHEMA, MCAP_CHANNEL, MCAP_CHUNK_INDEX,
				       MCAP_STATISTICS };

	for (int group = 0; group < NR_GROUPS; group++) {
		size_t len = emstar_buf_len(writer->summary[group]), start;

		if (!len)
			continue;
		start = mcap_begin_record(writer->pending, MCAP_SUMMARY_OFFSET);
		put_number(writer->pending, 1, ops[group]);
		put_number(writer->pending, 8, offset);
		put_number(writer->pending, 8, len);
		mcap_end_record(writer->pending, start);
		offset += len;
	}
}

/* The summary starts at @summary in the pending records, and its offsets at @offsets. */
static void put_footer(struct mcap_writer *writer, size_t summary, size_t offsets)
{
	struct emstar_buf *buf = writer->pending;

	put_number(buf, 1, MCAP_FOOTER);
	put_number(buf, 8, MCAP_FOOTER_SIZE - sizeof(struct mcap_record_head));
	put_number(buf, 8, writer->size + summary);
	put_number(buf, 8, writer->size + offsets);
	put_number(buf, 4,
		   libdeflate_crc32(0, emstar_buf_data(buf) + summary,
				    emstar_buf_len(buf) - summary));
	emstar_buf_puts(buf, MCAP_MAGIC);
}

int mcap_writer_finish(struct mcap_writer *writer)
{
	struct emstar_buf *buf = writer->pending;
	size_t start = mcap_begin_record(buf, MCAP_DATA_END), summary, offsets;
	int err;

	put_number(buf, 4, writer->crc);
	mcap_end_record(buf, start);
	summary = emstar_buf_len(buf);
	put_statistics(writer);
	for (int group = 0; group < NR_GROUPS; group++) {
		if (emstar_buf_error(writer->summary[group]))
			return -ENOMEM;
		put_bytes(buf, bytes_of_buf(writer->summary[group]));
	}
	offsets = emstar_buf_len(buf);
	put_summary_offsets(writer, writer->size + summary);
	put_footer(writer, summary, offsets);
	err = write_pending(writer);
	/* This gives back the room that was reserved and not used. A pipe has none. */
	return err ?: ftruncate(writer->fd, writer->size) && errno != EINVAL ? -errno : 0;
}
