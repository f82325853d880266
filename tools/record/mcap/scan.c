// SPDX-License-Identifier: MIT
/*
 * Goes through a file from its start. The summary is never used, since a recorder that is killed
 * writes none. Of our own files, only the heads of the records need be read. Those of other writers
 * are unpacked, because their channels may be defined in any chunk, and a device can be made for a
 * channel only when the length of its longest message is known.
 */

#include <inttypes.h>
#include <sys/param.h>

#include "cli/alloc.h"
#include "scan.h"
#include "span.h"

/* A run of records that are in no chunk is ended at this length. */
#define RUN_SIZE (1 << 20)

/* Data that cannot be compressed grows a little. */
#define RECORD_MAX (MCAP_CHUNK_MAX + (2 << 20))

/**
 * struct scan - the state of mcap_scan()
 * @file: the file
 * @has_footer: it ends as a finished file does, so it is not cut off
 * @offset: where the present record starts
 * @in_chunk: the record before it was a chunk, or one of a chunk's indexes
 * @run: the records before it that are in no span yet
 * @room: how many spans fit in the file's array
 */
struct scan {
	struct mcap_file *file;
	bool has_footer;
	uint64_t offset;
	bool in_chunk;
	struct mcap_span run;
	size_t room;
};

static void keep_span(struct scan *scan, const struct mcap_span *span)
{
	struct mcap_file *file = scan->file;

	if (file->nr_spans == scan->room) {
		scan->room = 2 * scan->room + 64;
		file->spans = must(reallocarray(file->spans, scan->room, sizeof(*span)));
	}
	file->spans[file->nr_spans++] = *span;
	file->end_time = MAX(file->end_time, span->end_time);
}

static void count_message(struct mcap_channel *channel, struct bytes data)
{
	uint16_t prefix = __builtin_bswap16(take_number(&(struct cursor){ data }, 2));
	size_t len = data.len;

	channel->max_prefix = MAX(channel->max_prefix, prefix);
	channel->min_len = channel->count++ ? MIN(channel->min_len, len) : len;
	channel->max_len = MAX(channel->max_len, len);
	channel->total_len += len;
}

/* Reads a span, to learn its times and what its channels have. */
static bool inspect(struct scan *scan, struct mcap_span span)
{
	struct mcap_loaded loaded;
	bool is_sound = mcap_span_load(scan->file, &span, &loaded);

	span.start_time = UINT64_MAX;
	span.end_time = 0;
	for (size_t i = 0; i < loaded.count; i++) {
		const struct mcap_message_head *message = loaded.messages[i];

		span.start_time = MIN(span.start_time, le64toh(message->log_time));
		span.end_time = MAX(span.end_time, le64toh(message->log_time));
		count_message(scan->file->channels[le16toh(message->channel)],
			      mcap_message_data(message));
	}
	if (loaded.count)
		keep_span(scan, &span);
	mcap_loaded_release(&loaded);
	return is_sound;
}

static bool end_run(struct scan *scan)
{
	struct mcap_span run = scan->run;

	scan->run.len = 0;
	return !run.len || inspect(scan, run);
}

static bool add_to_run(struct scan *scan, size_t size)
{
	if (!scan->run.len)
		scan->run.offset = scan->offset;
	scan->run.len += size;
	return scan->run.len < RUN_SIZE || end_run(scan);
}

static bool add_chunk(struct scan *scan, uint64_t len, bool is_cut)
{
	struct mcap_span span = { scan->offset + sizeof(struct mcap_record_head), .len = len,
				  .is_chunk = true, .is_cut = is_cut };
	struct mcap_file *file = scan->file;
	uint64_t times[2];

	/* A program that has copied our header is likely to define its channels in chunks. */
	if (!file->nr_spans)
		file->is_skimmed = file->is_ours && file->nr_channel_ids;
	if (!file->is_skimmed || is_cut || len < sizeof(times))
		return inspect(scan, span);
	if (!mcap_file_read(file, span.offset, times, sizeof(times)))
		return false;
	span.start_time = le64toh(times[0]);
	span.end_time = le64toh(times[1]);
	keep_span(scan, &span);
	return true;
}

static bool read_header(struct scan *scan, uint64_t len)
{
	char content[256];
	struct cursor cursor = { { content, MIN(len, sizeof(content)) } };

	if (!mcap_file_read(scan->file, scan->offset + sizeof(struct mcap_record_head), content,
			    cursor.rest.len))
		return false;
	take_counted(&cursor);
	take_number(&cursor, 4);
	scan->file->is_ours = bytes_are(take_bytes(&cursor, strlen(MCAP_LIBRARY)), MCAP_LIBRARY);
	return true;
}

static bool read_data_end(struct scan *scan, uint64_t len)
{
	uint32_t crc = 0;

	if (len >= sizeof(crc) &&
	    !mcap_file_read(scan->file, scan->offset + sizeof(struct mcap_record_head), &crc,
			    sizeof(crc)))
		return false;
	scan->file->data_end = scan->offset;
	scan->file->data_crc = le32toh(crc);
	return true;
}

/* The file ends inside the present record, which has @left bytes of its content. */
static bool end_early(struct scan *scan, enum mcap_op op, uint64_t left)
{
	if (!end_run(scan))
		return false;
	if (scan->has_footer)
		return mcap_file_damaged(scan->file, scan->offset, "a record has a false length");
	if (op == MCAP_CHUNK)
		add_chunk(scan, left, true);
	return false;
}

static bool is_loaded_whole(enum mcap_op op)
{
	return op == MCAP_SCHEMA || op == MCAP_CHANNEL || op == MCAP_MESSAGE || op == MCAP_CHUNK;
}

static bool check_head(struct scan *scan, enum mcap_op op, uint64_t len)
{
	struct mcap_file *file = scan->file;

	if (!op)
		return mcap_file_damaged(file, scan->offset,
					 "there are zeros in place of a record");
	if (op == MCAP_MESSAGE_INDEX && !scan->in_chunk)
		return mcap_file_damaged(file, scan->offset,
					 "an index follows what is not a chunk");
	scan->in_chunk = op == MCAP_CHUNK || op == MCAP_MESSAGE_INDEX;
	/* No disk has a petabyte. */
	if (len > (is_loaded_whole(op) ? RECORD_MAX : 1ULL << 50))
		return mcap_file_damaged(file, scan->offset,
					 "a record has a length of %" PRIu64
					 " bytes, and the limit is %d MiB",
					 len, RECORD_MAX >> 20);
	return true;
}

static bool take_record(struct scan *scan, enum mcap_op op, uint64_t len)
{
	struct mcap_file *file = scan->file;

	if (op != MCAP_MESSAGE_INDEX && file->is_skimmed && file->nr_spans)
		file->spans[file->nr_spans - 1].is_indexed = true;
	if (op != MCAP_CHUNK && is_loaded_whole(op))
		return add_to_run(scan, sizeof(struct mcap_record_head) + len);
	if (!end_run(scan))
		return false;
	switch (op) {
	case MCAP_HEADER:
		return read_header(scan, len);
	case MCAP_CHUNK:
		return add_chunk(scan, len, false);
	case MCAP_DATA_END:
		return read_data_end(scan, len);
	default:
		return true;
	}
}

/* Returns whether there is more to scan. */
static bool scan_record(struct scan *scan)
{
	uint64_t left = scan->file->size - scan->offset, len;
	struct mcap_record_head head;

	if (left < sizeof(head))
		return end_early(scan, 0, 0);
	if (!mcap_file_read(scan->file, scan->offset, &head, sizeof(head)))
		return false;
	len = le64toh(head.len);
	left -= sizeof(head);
	if (!check_head(scan, head.op, len))
		return false;
	if (len > left)
		return end_early(scan, head.op, left);
	if (!take_record(scan, head.op, len))
		return false;
	scan->offset += sizeof(head) + len;
	return head.op != MCAP_DATA_END && head.op != MCAP_FOOTER;
}

static bool has_magic(struct mcap_file *file, uint64_t offset)
{
	char magic[MCAP_MAGIC_SIZE];

	return mcap_file_read(file, offset, magic, sizeof(magic)) &&
	       !memcmp(magic, MCAP_MAGIC, sizeof(magic));
}

static int compare_spans(const void *left, const void *right)
{
	const struct mcap_span *a = left, *b = right;

	if (a->start_time != b->start_time)
		return a->start_time < b->start_time ? -1 : 1;
	return a->offset < b->offset ? -1 : a->offset > b->offset;
}

bool mcap_scan(struct mcap_file *file)
{
	struct scan scan = { file, .offset = MCAP_MAGIC_SIZE };

	if (file->size < MCAP_MAGIC_SIZE || !has_magic(file, 0))
		return false;
	scan.has_footer = file->size > MCAP_FOOTER_SIZE &&
			  has_magic(file, file->size - MCAP_MAGIC_SIZE);
	while (scan_record(&scan))
		;
	end_run(&scan);
	if (!scan.has_footer && !file->damage)
		file->damage_offset = file->size;
	if (!file->is_skimmed)
		mcap_file_check_sum(file);
	if (file->nr_spans) {
		qsort(file->spans, file->nr_spans, sizeof(*file->spans), compare_spans);
		file->start_time = file->spans->start_time;
	}
	return true;
}
