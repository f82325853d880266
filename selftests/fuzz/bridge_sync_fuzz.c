// SPDX-License-Identifier: MIT
/* The input is read as each part of a session's messages, and also fills the fields of each. */
#include "bridge/sync.h"
#include "fuzz.h"

/* The parts' structures have no padding. */
#define SAME(a, b) (!memcmp(a, b, sizeof(*(a))))

static struct cursor cursor_of(struct emstar_text text)
{
	return (struct cursor){ text.data, text.len };
}

static bool same_bytes(struct cursor a, struct cursor b)
{
	return a.len == b.len && !memcmp(a.data, b.data, a.len);
}

static bool is_time(int64_t time)
{
	return time >= -SYNC_TIME_MAX && time <= SYNC_TIME_MAX;
}

/*
 * Each of these reads one part, and writes it to @out. It does so after a failure too, so that ASan
 * sees every byte that the part refers to.
 */
typedef bool (*copy_fn)(struct cursor *in, struct emstar_buf *out);

static bool copy_ask(struct cursor *in, struct emstar_buf *out)
{
	struct ask ask;
	bool ok = ask_read(in, &ask);

	REQUIRE(is_time(ask.time) && is_time(ask.uptime));
	ask_write(out, &ask);
	return ok;
}

static bool copy_want(struct cursor *in, struct emstar_buf *out)
{
	struct want want;
	bool ok = want_read(in, &want);

	want_write(out, &want);
	return ok;
}

static bool copy_frame(struct cursor *in, struct emstar_buf *out)
{
	struct frame frame;
	bool ok = frame_read(in, &frame);

	REQUIRE(is_time(frame.time) && is_time(frame.least_offset));
	frame_write(out, &frame);
	return ok;
}

static bool copy_piece(struct cursor *in, struct emstar_buf *out)
{
	struct cursor key, bytes;
	bool ok = piece_read(in, &key, &bytes);

	piece_write(out, fuzz_string((struct emstar_text){ key.data, key.len }), bytes.data,
		    bytes.len);
	return ok;
}

static bool copy_item(struct cursor *in, struct emstar_buf *out)
{
	struct item item;
	bool ok = item_read(in, &item);

	REQUIRE(is_time(item.time));
	item_write(out, &item);
	return ok;
}

static bool copy_numbering(struct cursor *in, struct emstar_buf *out)
{
	struct numbering numbering;
	bool ok = numbering_read(in, &numbering);

	numbering_write(out, &numbering);
	return ok;
}

/* An importer relies on this to tell that the rest of an item is still to come. */
static void check_cut_short(copy_fn copy, struct cursor part, size_t len)
{
	part.len = len;
	REQUIRE(!copy(&part, fuzz_buf()));
}

static void check_reading(copy_fn copy, struct emstar_text input)
{
	struct emstar_buf *first = fuzz_buf(), *second = fuzz_buf();
	struct cursor in = cursor_of(input);
	size_t used;

	if (!copy(&in, first)) {
		REQUIRE(in.is_bad && !in.len && !copy(&in, second));
		return;
	}
	used = in.data - input.data;
	REQUIRE(!in.is_bad && used && used <= input.len && in.len == input.len - used);
	check_cut_short(copy, cursor_of(input), used - 1);
	check_cut_short(copy, cursor_of(input), used / 2);

	in = cursor_of(fuzz_text(first));
	REQUIRE(in.len <= used && copy(&in, second) && !in.len);
	REQUIRE(fuzz_same(fuzz_text(first), fuzz_text(second)));
}

/* Past the end of the input, the fields stay as they are. */
static void fill(void *fields, size_t size, struct emstar_text input)
{
	memcpy(fields, input.data, size < input.len ? size : input.len);
}

static void check_ask_and_want(struct emstar_text input)
{
	struct emstar_buf *out = fuzz_buf();
	struct ask ask = {}, read_ask;
	struct want want = {}, read_want;
	struct cursor in;

	fill(&ask, sizeof(ask), input);
	ask.time %= SYNC_TIME_MAX;
	ask.uptime %= SYNC_TIME_MAX;
	fill(&want, sizeof(want), input);
	want.key = cursor_of(input);
	ask_write(out, &ask);
	want_write(out, &want);

	in = cursor_of(fuzz_text(out));
	REQUIRE(ask_read(&in, &read_ask) && SAME(&ask, &read_ask));
	REQUIRE(want_read(&in, &read_want) && !in.len && same_bytes(want.key, read_want.key));
	REQUIRE(want.version == read_want.version && want.is_shown == read_want.is_shown);
	REQUIRE(SAME(&want.sequences, &read_want.sequences) && want.next == read_want.next);
}

static void check_frame_and_piece(struct emstar_text input)
{
	const char *name = fuzz_string(input);
	struct emstar_buf *out = fuzz_buf();
	struct frame frame = {}, read;
	struct cursor in, key, bytes;

	fill(&frame, sizeof(frame), input);
	frame.time %= SYNC_TIME_MAX;
	frame.least_offset %= SYNC_TIME_MAX;
	frame_write(out, &frame);
	piece_write(out, name, input.data, input.len);

	in = cursor_of(fuzz_text(out));
	REQUIRE(frame_read(&in, &read) && SAME(&frame, &read));
	REQUIRE(piece_read(&in, &key, &bytes) && !in.len);
	REQUIRE(same_bytes(key, cursor_of(emstar_text_of(name))));
	REQUIRE(same_bytes(bytes, cursor_of(input)));
}

static void check_item_and_numbering(struct emstar_text input)
{
	struct emstar_buf *bytes = fuzz_buf(), *out = fuzz_buf();
	struct numbering numbering = {}, read_numbering;
	struct item item = {}, read;
	struct cursor in;

	fill(&numbering, sizeof(numbering), input);
	numbering_write(bytes, &numbering);
	fill(&item, sizeof(item), input);
	item.time %= SYNC_TIME_MAX;
	item.data = emstar_buf_data(bytes);
	item.len = emstar_buf_len(bytes);
	item_write(out, &item);

	in = cursor_of(fuzz_text(out));
	REQUIRE(item_read(&in, &read) && !in.len);
	REQUIRE(item.type == read.type && item.number == read.number && item.time == read.time);
	in = (struct cursor){ read.data, read.len };
	REQUIRE(numbering_read(&in, &read_numbering) && !in.len);
	REQUIRE(SAME(&numbering, &read_numbering));
}

void fuzz(struct emstar_text input)
{
	static const copy_fn copies[] = { copy_ask,   copy_want, copy_frame,
					  copy_piece, copy_item, copy_numbering };

	for (size_t i = 0; i < ARRAY_SIZE(copies); i++)
		check_reading(copies[i], input);
	check_ask_and_want(input);
	check_frame_and_piece(input);
	check_item_and_numbering(input);
}
