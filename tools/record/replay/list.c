// SPDX-License-Identifier: MIT
/* "emstar replay --list" reads a whole recording, and tells what it has of each device. */

#include <inttypes.h>
#include <sys/param.h>

#include "../progress.h"
#include "cli/alloc.h"
#include "cli/json.h"
#include "cli/output.h"
#include "cli/table.h"
#include "cli/text.h"
#include "replay.h"

/* How many items are read between two looks at the clock, unless they are frames */
#define ITEMS_PER_LOOK 1024

/* How many items there are of one sort, and the times of the first and the last */
struct series {
	uint64_t count;
	int64_t first_at;
	int64_t last_at;
};

/**
 * struct summary - what a recording has of one name
 * @device: its last device, or NULL if it is not listed
 * @messages: its values, records or frames
 * @requests: the requests to it
 * @bytes: the length of all those, and of the replies
 * @lost: the records, frames, requests and outcomes that were lost
 * @skipped: the values that were skipped
 * @missed: how many devices of this name could not be opened
 * @starts: how many times it was found or appeared
 */
struct summary {
	const struct recorded_device *device;
	struct series messages;
	struct series requests;
	uint64_t bytes;
	uint64_t lost;
	uint64_t skipped;
	uint64_t missed;
	uint64_t starts;
};

static void add_message(struct summary *summary, const struct recorded_item *item)
{
	struct series *series = item->type == RECORDED_REQUEST ? &summary->requests :
								 &summary->messages;

	if (is_other_view(item))
		return;
	summary->bytes += item->value.len + item->frame_len;
	if (item->type == RECORDED_OUTCOME)
		return;
	if (!series->count++)
		series->first_at = item->at;
	series->last_at = item->at;
}

static void add_item(struct summary *summary, const struct recorded_item *item)
{
	if (item->device->kind)
		summary->device = item->device;
	if (is_message(item))
		add_message(summary, item);
	else if (item->type == RECORDED_LOST || item->type == RECORDED_LOST_CALLS)
		summary->lost += item->count;
	else if (item->type == RECORDED_SKIPPED)
		summary->skipped += item->count;
	summary->missed += item->type == RECORDED_MISSED;
	summary->starts += item->type == RECORDED_PRESENT || item->type == RECORDED_UP;
}

/* Returns the number of messages. */
static uint64_t summarise(struct recording *recording, const struct replay_opts *opts,
			  struct summary *summaries)
{
	const struct recorded_item *item;
	uint64_t count = 0;

	for (size_t i = 0; i < recording_count_devices(recording); i++) {
		const struct recorded_device *device = recording_get_device(recording, i);

		if (device->wanted && (device->kind || !summaries[device->index].device))
			summaries[device->index].device = device;
	}
	recording_rewind(recording, opts->from);
	while ((item = recording_next(recording)) && item->at <= opts->to) {
		if (item->at < opts->from)
			continue;
		add_item(&summaries[item->device->index], item);
		count += is_message(item) && !is_other_view(item);
		if (item->type == RECORDED_FRAME || count % ITEMS_PER_LOOK == 0)
			show_position(recording, item->at, count);
	}
	recording_check_sums(recording);
	progress_clear();
	return count;
}

static const struct series *main_series(const struct summary *summary)
{
	return summary->messages.count ? &summary->messages : &summary->requests;
}

/* Returns 0 if there are too few to tell. */
static double rate_of(const struct series *series)
{
	int64_t span = series->last_at - series->first_at;

	return span ? (series->count - 1) * 1e9 / span : 0;
}

static const char *type_of(const struct recorded_device *device)
{
	const struct emstar_schema *schema = device->schema ?: device->request_schema;

	return schema ? schema->name : device->type;
}

static uint64_t restarts_of(const struct summary *summary)
{
	return summary->starts ? summary->starts - 1 : 0;
}

static void add_row(struct table *table, const struct summary *summary)
{
	const struct recorded_device *device = summary->device;
	double rate = rate_of(main_series(summary));

	table_add(table, "%s", device->name);
	table_add(table, "%s", device->kind ? emstar_dev_kind_name(device->kind) : "missed");
	table_add(table, "%" PRIu64, summary->messages.count);
	table_add(table, "%" PRIu64, summary->requests.count);
	if (rate)
		table_add(table, "%.*f", rate < 1 ? 2 : rate < 100, rate);
	else
		table_add(table, "-");
	table_add(table, "%s", format_size(summary->bytes).text);
	table_add(table, "%" PRIu64, summary->lost);
	table_add(table, "%" PRIu64, summary->skipped);
	table_add(table, "%" PRIu64, restarts_of(summary));
	table_add(table, "%s", *type_of(device) ? type_of(device) : "-");
}

static void print_row_json(const struct summary *summary)
{
	const struct series *series = main_series(summary);
	struct json_object *json = must(json_object_new_object());
	const struct recorded_device *device = summary->device;

	json_set(json, "name", json_name(device->name));
	json_set(json, "kind", json_name(emstar_dev_kind_name(device->kind)));
	json_set(json, "type", json_name(type_of(device)));
	json_set_number(json, "messages", summary->messages.count);
	json_set_number(json, "requests", summary->requests.count);
	json_set_number(json, "bytes", summary->bytes);
	json_set_optional(json, "first_ns", series->count ? series->first_at : -1);
	json_set_optional(json, "last_ns", series->count ? series->last_at : -1);
	json_set_number(json, "lost", summary->lost);
	json_set_number(json, "skipped", summary->skipped);
	json_set_number(json, "missed", summary->missed);
	json_set_number(json, "restarts", restarts_of(summary));
	print_json(json);
}

static void print_heading(const struct recording *recording, const struct replay_opts *opts,
			  uint64_t count)
{
	int64_t duration = MIN(opts->to, recording_get_duration(recording)) - opts->from;
	int64_t start = emstar_time_add(recording_get_start(recording), opts->from);
	char *name = must(printable(opts->path));

	printf("%s: %" PRIu64 " message%s", name, count, count == 1 ? "" : "s");
	if (recording_count_devices(recording))
		printf(" in %.3fs from %s", duration / 1e9, format_time_of_day(start).text);
	printf(", %s\n", format_size(recording_get_size(recording)).text);
	free(name);
}

static void print_missed(const struct summary *summary)
{
	char *name = must(printable(summary->device->name));

	printf("%s: %" PRIu64 " device%s of this name could not be opened or tapped\n", name,
	       summary->missed, summary->missed == 1 ? "" : "s");
	free(name);
}

int list_recording(struct recording *recording, const struct replay_opts *opts)
{
	static const struct column columns[] = {
		{ "NAME" },
		{ "KIND" },
		{ "MESSAGES", true },
		{ "REQUESTS", true },
		{ "HZ", true },
		{ "SIZE", true },
		{ "LOST", true },
		{ "SKIPPED", true },
		{ "RESTARTS", true },
		{ "TYPE" },
		{},
	};
	size_t nr_devices = recording_count_devices(recording);
	struct summary *summaries = new_array(nr_devices, sizeof(*summaries));
	uint64_t count = summarise(recording, opts, summaries);
	struct table *table = table_new(columns);

	for (size_t i = 0; i < nr_devices; i++) {
		const struct recorded_device *device = recording_get_device(recording, i);
		const struct summary *summary = &summaries[device->index];

		if (summary->device == device && opts->json)
			print_row_json(summary);
		else if (summary->device == device)
			add_row(table, summary);
	}
	if (!opts->json) {
		print_heading(recording, opts, count);
		table_print(table, stdout, UNLIMITED);
		for (size_t i = 0; i < nr_devices; i++)
			if (summaries[i].missed)
				print_missed(&summaries[i]);
	}
	table_free(table);
	free(summaries);
	return flush_output();
}
