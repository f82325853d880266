// SPDX-License-Identifier: MIT
/* Fills a chart from a recording. */

#include <string.h>
#include <sys/param.h>
#include <time.h>

#include "../format/recording.h"
#include "cli/alloc.h"
#include "cli/output.h"
#include "cli/text.h"
#include "plot.h"

/* How many devices an error lists */
#define LISTED_MAX 30

/**
 * struct file - a recording that is being read
 * @chart: gets its data
 * @path: its name
 * @recording: the recording
 * @described: for each source of @chart, the device as which it was last described
 * @has_ended: for each of them, whether its device has ended at some time
 */
struct file {
	struct chart *chart;
	const char *path;
	struct recording *recording;
	const struct recorded_device *described[SERIES_MAX];
	bool has_ended[SERIES_MAX];
};

/* Names in a recording are relative, but the user may give a device's path or a ROS topic. */
static const char *relative_name(const char *name)
{
	size_t len = strlen(emstar_root());

	if (!strncmp(name, emstar_root(), len) && name[len] == '/')
		name += len;
	return name + strspn(name, "/");
}

static int fail_no_device(struct file *file, const struct operand *operand)
{
	struct emstar_buf *list = new_buf();
	const char *last = "";
	size_t count = 0;

	for (size_t i = 0; i < recording_count_devices(file->recording); i++) {
		const char *name = recording_get_device(file->recording, i)->name;

		if (strcmp(name, last) && count++ <= LISTED_MAX)
			emstar_buf_printf(list, "%s%s", *last ? ", " : "",
					  count > LISTED_MAX ? "..." : name);
		last = name;
	}
	fail("%s has no device for '%s'; it has %s", file->path, operand->text,
	     count ? emstar_buf_data(list) : "none");
	emstar_buf_free(list);
	return EXIT_FAILURE;
}

/* The longest name that fits is the device, and the rest of the operand is a field. */
static int find_source(struct file *file, struct operand *operand)
{
	const char *best = "";

	operand->text = relative_name(operand->text);
	for (size_t i = 0; i < recording_count_devices(file->recording); i++) {
		const char *name = recording_get_device(file->recording, i)->name;

		if (operand_names(operand, name) && strlen(name) > strlen(best))
			best = name;
	}
	if (!*best)
		return fail_no_device(file, operand);
	chart_set_source(file->chart, operand, best);
	return EXIT_SUCCESS;
}

static void describe(struct file *file, struct source *source, const struct recorded_device *device)
{
	file->described[source - file->chart->sources] = device;
	chart_describe(file->chart, source, device->kind, device->type,
		       device->kind == EMSTAR_REQUEST ? device->request_schema : device->schema);
}

/* A field need only be in one of the schemas that its device has had. */
static int choose_devices(struct file *file)
{
	struct chart *chart = file->chart;

	for (size_t i = 0; i < chart->nr_operands; i++)
		if (find_source(file, &chart->operands[i]))
			return EXIT_FAILURE;
	for (size_t i = 0; i < recording_count_devices(file->recording); i++) {
		struct recorded_device *device = recording_get_device(file->recording, i);
		struct source *source = chart_find_source(chart, device->name);

		device->wanted = source;
		if (source && device->kind)
			describe(file, source, device);
	}
	return chart_get_problem(chart) ? fail("%s", chart_get_problem(chart)) : EXIT_SUCCESS;
}

/* A typed request may have been sent as text. One that does not fit counts as lost. */
static void add_text_request(struct chart *chart, struct source *source,
			     const struct recorded_item *item)
{
	struct emstar_buf *value = new_buf();
	int err = emstar_schema_scan(EMSTAR_OPTS(scan, .schema = source->schema,
						 .text = item->value.data, .len = item->value.len,
						 .flags = EMSTAR_SCAN_REQUEST),
				     value);

	chart_add(chart, source, item->at, emstar_buf_data(value), err ? 0 : source->schema->size);
	emstar_buf_free(value);
}

static void add_data(struct file *file, struct source *source, const struct recorded_item *item)
{
	struct chart *chart = file->chart;

	if (file->described[source - chart->sources] != item->device) {
		chart_break(chart, source, item->at);
		describe(file, source, item->device);
	}
	if (item->type == RECORDED_VALUE && item->binary != !!source->schema)
		return;
	if (item->type == RECORDED_REQUEST && source->schema && !item->schema)
		add_text_request(chart, source, item);
	else
		chart_add(chart, source, item->at, item->value.data, item->value.len);
}

/* A ring may hold several runs of the recorder, so even being present starts a new line. */
static void add_start_or_end(struct file *file, struct source *source,
			     const struct recorded_item *item)
{
	bool *has_ended = &file->has_ended[source - file->chart->sources];

	source->restarts += item->type == RECORDED_UP && *has_ended &&
			    item->at >= file->chart->from;
	*has_ended |= item->type == RECORDED_GONE;
	chart_break(file->chart, source, item->at);
}

static void add_item(struct file *file, const struct recorded_item *item)
{
	struct chart *chart = file->chart;
	struct source *source = chart_find_source(chart, item->device->name);
	bool of_calls = item->type == RECORDED_REQUEST || item->type == RECORDED_LOST_CALLS;
	bool in_picture = item->at >= chart->from;

	/* The writes to a status or a stream are not its data. */
	if (of_calls && item->device->kind != EMSTAR_REQUEST)
		return;
	switch (item->type) {
	case RECORDED_VALUE:
	case RECORDED_RECORD:
	case RECORDED_FRAME:
	case RECORDED_REQUEST:
		add_data(file, source, item);
		break;
	case RECORDED_LOST:
	case RECORDED_LOST_CALLS:
		chart_lose(chart, source, item->at, item->count);
		break;
	case RECORDED_SKIPPED:
		source->skipped += in_picture ? item->count : 0;
		break;
	case RECORDED_MISSED:
		source->missed += in_picture;
		break;
	case RECORDED_PRESENT:
	case RECORDED_UP:
	case RECORDED_GONE:
	case RECORDED_END:
		add_start_or_end(file, source, item);
		break;
	default:
		break;
	}
}

static char *make_caption(const struct file *file)
{
	time_t start = recording_get_start(file->recording) / EMSTAR_SEC(1);
	char date[64] = "";
	struct tm local;

	if (localtime_r(&start, &local))
		strftime(date, sizeof(date), "%F %T %Z", &local);
	return format_text("time since %s, in %s", date, basename(file->path));
}

/* Of what was before the picture, only the value of a status and the last request matter. */
static void skip_to_start(struct file *file)
{
	for (size_t i = 0; i < file->chart->nr_sources; i++)
		if (file->chart->sources[i].kind == EMSTAR_REQUEST)
			return;
	recording_rewind(file->recording, file->chart->from);
}

static int read_items(struct file *file, bool *damaged)
{
	int64_t duration = recording_get_duration(file->recording), reached = 0;
	struct chart *chart = file->chart;
	const struct recorded_item *item;

	if (chart->from > duration)
		return fail("%s lasts only %s; give an earlier --from", file->path,
			    format_duration(duration).text);
	skip_to_start(file);
	while ((item = recording_next(file->recording)) && item->at <= chart->to) {
		add_item(file, item);
		reached = item->at;
	}
	*damaged = recording_report_damage(file->recording);
	/* Nothing is known of the time after damage, so no value is held through it. */
	chart->to = MIN(chart->to, *damaged && !item ? reached : duration);
	chart->to = MAX(chart->to, chart->from);
	chart->caption = make_caption(file);
	return EXIT_SUCCESS;
}

int plot_read_file(struct chart *chart, const char *path, bool *damaged)
{
	struct file file = { chart, path, recording_open(path) };
	int status;

	if (!file.recording)
		return EXIT_FAILURE;
	status = choose_devices(&file) ?: read_items(&file, damaged);
	recording_close(file.recording);
	return status;
}
