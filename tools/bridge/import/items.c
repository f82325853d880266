// SPDX-License-Identifier: MIT
#include <string.h>

#include "cli/alloc.h"
#include "cli/output.h"
#include "device.h"
#include "items.h"
#include "records.h"

/* A stream is shown for at least this long, so that readers who were waiting for it can open it. */
#define MIN_STREAM_LIFE EMSTAR_MS(500)

/* The most that may wait: one item, or all that comes during that time */
#define MAX_WAITING ((size_t)2 * EMSTAR_RING_MAX)

static void take_offer(struct import *import, const struct item *item)
{
	struct session *session = &import->importer->session;
	struct cursor bytes = { item->data, item->len };
	struct numbering numbering;
	bool is_stream = numbering_read(&bytes, &numbering);

	if (is_stream)
		records_resume(import, &numbering, item->number);
	want_write(session->wants,
		   &(struct want){
			   .key = { import->item.key, strlen(import->item.key) },
			   .version = import->version,
			   .is_shown = !!import->server,
			   .sequences = { import->values[0].sequence, import->values[1].sequence },
			   .next = is_stream ? import->next : 0,
		   });
	timer_advance(session->answer, 0);
}

static void take_entry(struct import *import, const struct item *item)
{
	const char *flaw;
	struct json_object *json = json_parse_object(item->data, item->len, &flaw);

	if (json)
		flaw = import_set_entry(import, json, item->number);
	else
		import_clear(import);
	if (flaw)
		say_ratelimited("cannot import '%s': %s", import->item.key, flaw);
	json_object_put(json);
}

static void take_item(struct import *import, const struct item *item)
{
	const struct remote_clock *clock = &import->importer->session.clock;
	struct update update = { item->number, remote_clock_to_local(clock, item->time), item->data,
				 item->len };

	switch (item->type) {
	case ITEM_TEXT:
	case ITEM_BINARY:
		import_set_value(import, item->type == ITEM_BINARY, &update);
		break;
	case ITEM_OFFER:
		take_offer(import, item);
		break;
	case ITEM_ENTRY:
		take_entry(import, item);
		break;
	case ITEM_SHOW:
		import_show(import);
		break;
	case ITEM_RECORD:
		records_append(import, &update);
		break;
	case ITEM_SKIP:
		records_skip(import, item->number);
		break;
	case ITEM_END:
		import_clear(import);
		break;
	case ITEM_HIDE:
		import_hide(import);
		break;
	default:
		break;
	}
}

static int64_t time_to_wait(const struct import *import, const struct item *item)
{
	if (!import->server || import->entry.info.kind != EMSTAR_STREAM ||
	    (item->type != ITEM_END && item->type != ITEM_HIDE && item->type != ITEM_ENTRY))
		return 0;
	return import->shown_at + MIN_STREAM_LIFE - emstar_now();
}

static void keep_rest(struct import *import, struct cursor rest)
{
	struct emstar_buf *old = import->items;

	if (rest.len == emstar_buf_len(old))
		return;
	import->items = rest.len ? new_buf() : NULL;
	if (rest.len)
		emstar_buf_append(import->items, rest.data, rest.len);
	emstar_buf_free(old);
}

static int on_delay_over(struct emstar_event *timer, void *data);

/* An import whose device has ended is removed. */
static void take_items(struct import *import)
{
	struct cursor in = { emstar_buf_data(import->items), emstar_buf_len(import->items) };
	struct cursor rest = in;
	bool has_ended = false;
	struct item item;
	int64_t wait = 0;

	while (item_read(&in, &item) && (wait = time_to_wait(import, &item)) <= 0) {
		take_item(import, &item);
		has_ended = item.type == ITEM_END;
		rest = in;
	}
	records_flush(import);
	keep_rest(import, rest);
	if (wait > 0 && !import->delay)
		bridge_timer_add(&import->importer->bridge, on_delay_over, import, &import->delay);
	if (wait > 0)
		timer_set(import->delay, wait);
	if (has_ended && !import->items)
		import_remove(import);
}

static int on_delay_over(struct emstar_event *timer, void *data)
{
	struct import *import = data;

	emstar_event_destroy(timer);
	if (import->items)
		take_items(import);
	return EMSTAR_DONE;
}

static bool take_piece(struct importer *importer, struct cursor key, struct cursor bytes)
{
	char *text = must(strndup(key.data, key.len));
	struct import *import = import_get(importer, text);

	free(text);
	if (!import)
		return false;
	import->is_listed = true;
	import->items = import->items ?: new_buf();
	if (emstar_buf_len(import->items) + bytes.len > MAX_WAITING ||
	    emstar_buf_append(import->items, bytes.data, bytes.len))
		return false;
	take_items(import);
	return true;
}

bool items_receive(struct importer *importer, struct cursor *pieces)
{
	struct cursor key, bytes;

	while (pieces->len)
		if (!piece_read(pieces, &key, &bytes) || !take_piece(importer, key, bytes))
			return false;
	return true;
}

void items_reset(struct importer *importer)
{
	string_map_for_each(import, each, &importer->imports) {
		emstar_buf_free(each->items);
		each->items = NULL;
		each->is_listed = false;
	}
}
