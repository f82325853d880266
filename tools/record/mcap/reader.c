// SPDX-License-Identifier: MIT
/*
 * The times of chunks may overlap, and a chunk's messages may be in any order. So each chunk is
 * loaded and sorted when its start time comes, and the loaded ones are merged.
 */

#include "cli/alloc.h"
#include "reader.h"
#include "span.h"

/* Limits on the chunks whose times overlap. The memory is checked before one more is loaded. */
#define OPEN_MAX 1024
#define OPEN_SIZE_MAX (300 << 20)

struct open_span {
	const struct mcap_span *span;
	struct mcap_loaded loaded;
	size_t next;
};

static uint64_t time_of(const struct mcap_message_head *message)
{
	return le64toh(message->log_time);
}

static int compare_messages(const void *left, const void *right)
{
	const struct mcap_message_head *const *a = left, *const *b = right;

	if (time_of(*a) != time_of(*b))
		return time_of(*a) < time_of(*b) ? -1 : 1;
	return *a < *b ? -1 : *a > *b;
}

/* Reads the message indexes after a chunk, to see whether it can be left packed. */
static bool is_unwanted(struct mcap_file *file, const struct mcap_span *span)
{
	uint64_t offset = span->offset + span->len;
	bool has_index = false;
	struct {
		struct mcap_record_head record;
		uint16_t channel;
	} __attribute__((packed)) index;

	while (offset + sizeof(index) <= file->size &&
	       mcap_file_read(file, offset, &index, sizeof(index))) {
		const struct mcap_channel *channel = file->channels[le16toh(index.channel)];

		if (index.record.op != MCAP_MESSAGE_INDEX)
			return has_index;
		if (!channel || channel->wanted_from <= span->end_time ||
		    le64toh(index.record.len) > file->size)
			break;
		has_index = true;
		offset += sizeof(index.record) + le64toh(index.record.len);
	}
	return false;
}

/* Leaves only the messages that are wanted, in their order. */
static void select_messages(const struct mcap_file *file, struct mcap_loaded *loaded)
{
	bool is_sorted = true;
	size_t count = 0;

	for (size_t i = 0; i < loaded->count; i++) {
		const struct mcap_message_head *message = loaded->messages[i];
		uint64_t time = time_of(message);

		if (time < file->channels[le16toh(message->channel)]->wanted_from)
			continue;
		is_sorted &= !count || time_of(loaded->messages[count - 1]) <= time;
		loaded->messages[count++] = message;
	}
	loaded->count = count;
	if (!is_sorted)
		qsort(loaded->messages, count, sizeof(struct mcap_message_head *),
		      compare_messages);
}

static void open_span(struct mcap_reader *reader, const struct mcap_span *span)
{
	struct mcap_file *file = reader->file;
	struct open_span *open;

	if (span->offset > file->damage_offset || (span->is_indexed && is_unwanted(file, span)))
		return;
	if (reader->nr_open == OPEN_MAX || reader->size > OPEN_SIZE_MAX) {
		mcap_file_damaged(file, span->offset,
				  "over %d chunks or %d MiB overlap in time; sort it with "
				  "'mcap sort'",
				  OPEN_MAX, OPEN_SIZE_MAX >> 20);
		reader->next_span = file->nr_spans;
		return;
	}
	if (!reader->open)
		reader->open = new_array(OPEN_MAX, sizeof(*open));
	open = &reader->open[reader->nr_open++];
	*open = (struct open_span){ span };
	mcap_span_load(file, span, &open->loaded);
	if (!mcap_span_check_times(file, span, &open->loaded))
		open->loaded.count = 0;
	select_messages(file, &open->loaded);
	reader->size += open->loaded.size;
}

static void close_span(struct mcap_reader *reader, struct open_span *open)
{
	reader->size -= open->loaded.size;
	mcap_loaded_release(&open->loaded);
	*open = reader->open[--reader->nr_open];
}

static const struct mcap_message_head *next_of(const struct open_span *open)
{
	return open->loaded.messages[open->next];
}

/* Whether a message of @span at @time comes before the next message of @open, which may be NULL */
static bool comes_before(const struct mcap_span *span, uint64_t time, const struct open_span *open)
{
	if (!open)
		return true;
	if (time != time_of(next_of(open)))
		return time < time_of(next_of(open));
	return span->offset < open->span->offset;
}

static struct open_span *find_first(struct mcap_reader *reader)
{
	struct open_span *first = NULL;

	for (size_t i = 0; i < reader->nr_open;) {
		struct open_span *open = &reader->open[i];

		if (open->next == open->loaded.count) {
			close_span(reader, open);
			continue;
		}
		if (comes_before(open->span, time_of(next_of(open)), first))
			first = open;
		i++;
	}
	return first;
}

const struct mcap_message_head *mcap_reader_peek(struct mcap_reader *reader)
{
	while (!reader->first) {
		struct open_span *first = find_first(reader);
		const struct mcap_span *span = NULL;

		if (reader->next_span < reader->file->nr_spans)
			span = &reader->file->spans[reader->next_span];
		if (span && comes_before(span, span->start_time, first)) {
			reader->next_span++;
			open_span(reader, span);
		} else if (first) {
			reader->first = first;
		} else {
			return NULL;
		}
	}
	return next_of(reader->first);
}

void mcap_reader_advance(struct mcap_reader *reader)
{
	reader->first->next++;
	reader->first = NULL;
}

void mcap_reader_refuse(struct mcap_reader *reader, const char *fault)
{
	mcap_file_damaged(reader->file, reader->first->span->offset, "%s", fault);
	reader->first->next = reader->first->loaded.count;
	reader->first = NULL;
}

void mcap_reader_reset(struct mcap_reader *reader)
{
	while (reader->nr_open)
		close_span(reader, reader->open);
	free(reader->open);
	*reader = (struct mcap_reader){ reader->file };
}
