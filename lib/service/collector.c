// SPDX-License-Identifier: MIT
/* Handlers that queue copies of their arguments, for bindings to take later. */
#include <errno.h>

#include <emstar/collector.h>

#include "dev/schemas.h"
#include "schema/arena.h"

struct item {
	struct emstar_collected collected;
	struct item *next;
	struct emstar_arena *arena;
	struct emstar_schemas schemas;
};

struct emstar_collector {
	struct item *first, **end;
	uint64_t nr_added;
	struct item *newest; /* what is being filled in */
	int error;
};

int emstar_collector_new(struct emstar_collector **collector)
{
	*collector = calloc(1, sizeof(**collector));
	if (!*collector)
		return -ENOMEM;
	(*collector)->end = &(*collector)->first;
	return 0;
}

void emstar_collector_pop(struct emstar_collector *collector)
{
	struct item *item = collector->first;

	if (!item)
		return;
	collector->first = item->next;
	if (!collector->first)
		collector->end = &collector->first;
	emstar_frame_release(item->collected.frame);
	emstar_schemas_release(&item->schemas);
	emstar_arena_free(item->arena);
	free(item);
}

void emstar_collector_free(struct emstar_collector *collector)
{
	while (collector && collector->first)
		emstar_collector_pop(collector);
	free(collector);
}

int emstar_collector_peek(const struct emstar_collector *collector,
			  const struct emstar_collected **item)
{
	*item = collector->first && !collector->error ? &collector->first->collected : NULL;
	return *item ? 0 : collector->error ?: -EAGAIN;
}

static struct emstar_collected *add_item(struct emstar_collector *collector)
{
	struct item *item = collector->error ? NULL : calloc(1, sizeof(*item));

	if (!item) {
		collector->error = -ENOMEM;
		return NULL;
	}
	*collector->end = collector->newest = item;
	collector->end = &item->next;
	item->collected.number = ++collector->nr_added;
	return &item->collected;
}

/* Returns a copy with a NUL after it, which belongs to the newest item; or NULL. */
static void *keep(struct emstar_collector *collector, const void *data, size_t len)
{
	void *copy = emstar_arena_text(&collector->newest->arena,
				       (struct emstar_text){ data ?: "", len });

	if (!copy)
		collector->error = -ENOMEM;
	return copy;
}

static const char *keep_text(struct emstar_collector *collector, const char *text)
{
	return keep(collector, text, strlen(text));
}

int emstar_collect_value(struct emstar_event *event, const struct emstar_value *value,
			 void *collector)
{
	struct emstar_collected *item = add_item(collector);
	struct emstar_value copy = *value;

	if (item) {
		copy.data = keep(collector, value->data, value->len);
		item->value = keep(collector, &copy, sizeof(copy));
	}
	return EMSTAR_RENEW;
}

int emstar_collect_records(struct emstar_event *event, const struct emstar_records *records,
			   void *collector)
{
	struct emstar_collected *item = add_item(collector);
	struct emstar_records copy = *records;

	if (item) {
		copy.data = keep(collector, records->data, records->len);
		copy.lengths = keep(collector, records->lengths,
				    records->count * sizeof(*copy.lengths));
		copy.times = keep(collector, records->times, records->count * sizeof(*copy.times));
		item->records = keep(collector, &copy, sizeof(copy));
	}
	return EMSTAR_RENEW;
}

int emstar_collect_frame(struct emstar_event *event, const struct emstar_frame *frame,
			 void *collector)
{
	struct emstar_collected *item = add_item(collector);

	if (item)
		item->frame = emstar_frame_keep(frame);
	return EMSTAR_RENEW;
}

static const struct emstar_dev_info *keep_info(struct emstar_collector *collector,
					       const struct emstar_dev_info *info)
{
	struct emstar_schemas *schemas = &collector->newest->schemas;
	struct emstar_dev_info copy = *info;

	if (emstar_schemas_copy(schemas, EMSTAR_GIVEN_SCHEMAS(info), NULL))
		collector->error = -ENOMEM;
	copy.type = keep_text(collector, info->type);
	copy.schema_text = keep_text(collector, info->schema_text);
	copy.schema = schemas->part[EMSTAR_PART_VALUE];
	copy.request_schema = schemas->part[EMSTAR_PART_REQUEST];
	copy.reply_schema = schemas->part[EMSTAR_PART_REPLY];
	return keep(collector, &copy, sizeof(copy));
}

int emstar_collect_report(struct emstar_event *event, const struct emstar_report *report,
			  void *collector)
{
	struct emstar_collected *item = add_item(collector);
	struct emstar_report copy = *report;

	if (item) {
		copy.name = keep_text(collector, report->name);
		copy.message = keep_text(collector, report->message);
		copy.info = report->info ? keep_info(collector, report->info) : NULL;
		item->report = keep(collector, &copy, sizeof(copy));
	}
	return EMSTAR_RENEW;
}

void emstar_collect_result(struct emstar_label me, struct emstar_label you,
			   const struct emstar_result *result, void *collector)
{
	struct emstar_collected *item = add_item(collector);
	struct emstar_result copy = *result;

	if (item) {
		copy.data = keep(collector, result->data, result->len);
		item->result = keep(collector, &copy, sizeof(copy));
		item->me = me;
	}
}
