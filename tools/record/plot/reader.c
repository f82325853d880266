// SPDX-License-Identifier: MIT
/*
 * In "a.b.c", the device may be "a.b.c", "a.b" or "a". It is the longest of those that exists. If
 * none does, each gets a reader, and it is the first that appears.
 */

#include <errno.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>

#include <emstar/follow.h>
#include <emstar/frame_reader.h>
#include <emstar/watch.h>

#include "cli/alloc.h"
#include "cli/loop.h"
#include "reader.h"

/**
 * struct reader - reads one name
 * @name: the name
 * @set: the readers that it is among
 * @next: the next of them
 * @source: gets the data; NULL until the device has appeared
 * @event: a watch, a follow event or a frame reader
 * @kind: the kind of device that @event reads
 * @late: the device that is there now, or comes next, was not there at the start
 * @since: no value of this device is drawn before this time
 * @sequence: the number of the last value, or 0 if the status has none
 * @lost: how many of the losses of @event have been counted
 * @lost_ahead: how many of those the next record will report again
 */
struct reader {
	char *name;
	struct readers *set;
	struct reader *next;
	struct source *source;
	struct emstar_event *event;
	uint32_t kind;
	bool late;
	int64_t since;
	uint64_t sequence;
	uint64_t lost;
	uint64_t lost_ahead;
};

static int subscribe(struct reader *reader, uint32_t kind);

static int64_t now(const struct reader *reader)
{
	return emstar_now() - reader->set->start;
}

/* A server may give its data any time, but the future is not in the picture. */
static int64_t time_of(const struct reader *reader, int64_t time)
{
	return MIN(time - reader->set->start, now(reader));
}

static int on_value(struct emstar_event *event, const struct emstar_value *value, void *data)
{
	struct reader *reader = data;

	if (reader->sequence && value->sequence > reader->sequence)
		reader->source->skipped += value->sequence - reader->sequence - 1;
	reader->sequence = value->sequence;
	chart_add(reader->set->chart, reader->source,
		  MAX(time_of(reader, value->time), reader->since), value->data, value->len);
	return EMSTAR_RENEW;
}

static void add_record(struct reader *reader, const struct emstar_record *record)
{
	struct readers *set = reader->set;
	int64_t time = time_of(reader, record->time);
	uint64_t lost = record->lost - MIN(record->lost, reader->lost_ahead);

	reader->lost += lost;
	reader->lost_ahead = 0;
	set->earliest = MIN(set->earliest, time);
	chart_lose(set->chart, reader->source, time, lost);
	chart_add(set->chart, reader->source, time, record->data, record->len);
}

static int on_record(struct emstar_event *event, const struct emstar_record *record, void *reader)
{
	add_record(reader, record);
	return EMSTAR_RENEW;
}

static int on_frame(struct emstar_event *event, const struct emstar_frame *frame, void *data)
{
	struct reader *reader = data;

	if (frame->time >= reader->set->start || reader->set->backlog || reader->sequence)
		add_record(reader,
			   &(struct emstar_record){ frame->header, frame->header_len,
						    .time = frame->time, .lost = frame->lost });
	reader->sequence = frame->sequence;
	return EMSTAR_RENEW;
}

static void update(struct reader *reader)
{
	uint64_t lost = reader->kind == EMSTAR_FRAMES ?
				emstar_frame_reader_get_lost(reader->event) :
				emstar_follow_get_lost(reader->event);

	if (lost > reader->lost) {
		chart_lose(reader->set->chart, reader->source, now(reader), lost - reader->lost);
		reader->lost_ahead += lost - reader->lost;
		reader->lost = lost;
	}
	if (reader->kind == EMSTAR_STATUS && reader->sequence &&
	    !emstar_watch_get_value(reader->event)) {
		chart_break(reader->set->chart, reader->source, now(reader));
		reader->sequence = 0;
	}
}

static int give_up(struct reader *reader, const char *message)
{
	if (!reader->set->failure)
		reader->set->failure = must(strdup(message));
	return quit(reader->event, EXIT_FAILURE);
}

static void set_absence(struct source *source, const char *message)
{
	free(source->absence);
	source->absence = message ? must(strdup(message)) : NULL;
}

/* Gives the device to the operands that wait for it. Returns whether any operand has it. */
static bool claim(struct reader *reader)
{
	struct chart *chart = reader->set->chart;

	for (size_t i = 0; i < chart->nr_operands; i++)
		if (!chart->operands[i].source && operand_names(&chart->operands[i], reader->name))
			chart_set_source(chart, &chart->operands[i], reader->name);
	reader->source = chart_find_source(chart, reader->name);
	return reader->source;
}

static int on_up(struct reader *reader, const struct emstar_dev_info *info)
{
	struct chart *chart = reader->set->chart;

	if (!claim(reader))
		return EMSTAR_DONE;
	set_absence(reader->source, NULL);
	reader->source->restarts += !!reader->source->kind;
	reader->since = reader->late ? now(reader) : chart->sliding ? INT64_MIN : 0;
	reader->sequence = 0;
	reader->lost_ahead = 0;
	chart_describe(chart, reader->source, info->kind, info->type, info->schema);
	return chart_get_problem(chart) ? give_up(reader, chart_get_problem(chart)) : EMSTAR_RENEW;
}

/* A device that cannot be opened counts as a status, so that a watch waits for it or says why. */
static uint32_t kind_of(const char *name)
{
	struct emstar_client *client;
	uint32_t kind = EMSTAR_STATUS;

	if (!emstar_client_open(EMSTAR_OPTS(client, .name = name, .flags = EMSTAR_CLIENT_PASSIVE),
				&client))
		kind = emstar_client_get_info(client)->kind;
	emstar_client_close(client);
	return kind;
}

static bool is_whole_operand(const struct reader *reader)
{
	const struct chart *chart = reader->set->chart;

	for (size_t i = 0; i < chart->nr_operands; i++)
		if (!chart->operands[i].source && !strcmp(chart->operands[i].text, reader->name))
			return true;
	return false;
}

/* A refusal ends the plot, unless the device has been read before and so may come back. */
static int refuse(struct reader *reader, const char *message)
{
	if (!claim(reader))
		return EMSTAR_DONE;
	if (!reader->source->kind)
		return give_up(reader, message);
	set_absence(reader->source, message);
	return EMSTAR_RENEW;
}

static int on_other_kind(struct reader *reader)
{
	uint32_t kind = kind_of(reader->name);
	char *message;
	int verdict;

	if (kind != EMSTAR_REQUEST) {
		emstar_event_destroy(reader->event);
		if (subscribe(reader, kind))
			emstar_loop_quit(reader->set->loop, EXIT_FAILURE);
		return EMSTAR_DONE;
	}
	message = format_text("%s is a request device, and has no value; record its requests with "
			      "'emstar record --calls', and plot the file",
			      reader->name);
	verdict = refuse(reader, message);
	free(message);
	return verdict;
}

static int on_report(struct emstar_event *event, const struct emstar_report *report, void *data)
{
	struct reader *reader = data;

	switch (report->news) {
	case EMSTAR_LINK_UP:
		return on_up(reader, report->info);
	case EMSTAR_LINK_REFUSED:
		if (report->error == -EMEDIUMTYPE)
			return on_other_kind(reader);
		if (report->error == -EISDIR && !reader->source && !is_whole_operand(reader))
			return EMSTAR_RENEW;
		return refuse(reader, report->message);
	case EMSTAR_LINK_MISSED:
		if (claim(reader))
			reader->source->missed++;
		break;
	case EMSTAR_LINK_LOST:
		update(reader);
		chart_break(reader->set->chart, reader->source, now(reader));
		set_absence(reader->source, report->message);
		break;
	}
	reader->late = true;
	return EMSTAR_RENEW;
}

static int subscribe(struct reader *reader, uint32_t kind)
{
	uint64_t backlog = reader->late ? EMSTAR_BACKLOG_FROM_FIRST : reader->set->backlog;
	uint64_t flags = EMSTAR_CLIENT_PASSIVE | EMSTAR_CLIENT_ANY_SCHEMA;
	struct emstar_loop *loop = reader->set->loop;
	int err;

	reader->kind = kind;
	reader->lost = 0;
	if (kind == EMSTAR_FRAMES)
		err = emstar_frame_reader_add(loop,
					      EMSTAR_OPTS(frame_reader, .name = reader->name,
							  .handler = on_frame, .report = on_report,
							  .data = reader,
							  .flags = flags | EMSTAR_CLIENT_IN_ORDER),
					      &reader->event);
	else if (kind == EMSTAR_STREAM)
		err = emstar_follow_add(loop,
					EMSTAR_OPTS(follow, .name = reader->name,
						    .handler = on_record, .report = on_report,
						    .data = reader, .backlog = backlog,
						    .flags = flags),
					&reader->event);
	else
		err = emstar_watch_add(loop,
				       EMSTAR_OPTS(watch, .name = reader->name, .handler = on_value,
						   .report = on_report, .data = reader,
						   .flags = flags),
				       &reader->event);
	return check_client(reader->name, err);
}

static int add_reader(struct readers *set, const char *name)
{
	struct reader *reader;

	for (reader = set->first; reader; reader = reader->next)
		if (!strcmp(reader->name, name))
			return EXIT_SUCCESS;
	reader = must(malloc(sizeof(*reader)));
	*reader = (struct reader){ must(strdup(name)), set, set->first };
	set->first = reader;
	return subscribe(reader, kind_of(name));
}

/* Cuts the last ".FIELD" off @name. Returns false if it has none. */
static bool shorten(char *name)
{
	char *dot = strrchr(name, '.');

	if (!dot || dot == name || dot[-1] == '/' || strchr(dot, '/'))
		return false;
	*dot = '\0';
	return true;
}

static bool device_exists(const char *name)
{
	char path[PATH_MAX];
	struct stat file;

	return emstar_path(name, path, sizeof(path)) >= 0 && !stat(path, &file) &&
	       S_ISCHR(file.st_mode);
}

static int start_operand(struct readers *set, struct operand *operand)
{
	char *name = must(strdup(operand->text));
	int status;

	do {
		if (device_exists(name))
			chart_set_source(set->chart, operand, name);
	} while (!operand->source && shorten(name));
	if (!operand->source)
		memcpy(name, operand->text, strlen(operand->text) + 1);
	do {
		status = add_reader(set, name);
	} while (!status && !operand->source && shorten(name));
	free(name);
	return status;
}

int readers_start(struct readers *readers)
{
	for (size_t i = 0; i < readers->chart->nr_operands; i++)
		if (start_operand(readers, &readers->chart->operands[i]))
			return EXIT_FAILURE;
	return EXIT_SUCCESS;
}

void readers_update(struct readers *readers)
{
	for (struct reader *reader = readers->first; reader; reader = reader->next)
		if (reader->source)
			update(reader);
}

void readers_release(struct readers *readers)
{
	for (struct reader *reader; (reader = readers->first); free(reader)) {
		readers->first = reader->next;
		emstar_event_destroy(reader->event);
		free(reader->name);
	}
	free(readers->failure);
}
