// SPDX-License-Identifier: MIT
/* Reads the connections, gives each message its log time, and counts what is missing. */

#include <sys/param.h>

#include "../progress.h"
#include "node_times.h"
#include "source.h"

/* Data that is younger when it is read has no delay worth measuring. */
#define PROMPT EMSTAR_MS(2)

/*
 * Messages of equal log times keep their order only within a lane, so the event comes a nanosecond
 * before the device's first data.
 */
void source_introduce(struct source *source, int64_t time)
{
	struct recorded_item event = { source->is_late ? RECORDED_UP : RECORDED_PRESENT,
				       .instance = source->instance, .pid = source->pid };

	if (source->is_introduced)
		return;
	source->is_introduced = true;
	source->recorder->totals.devices++;
	source->recorder->begin = MIN(source->recorder->begin, time);
	store_event(source->recorder, source->device, &event, time - 1);
	for (size_t i = 0; i < source->nr_inputs; i++)
		source->inputs[i].min_log_time = MAX(source->inputs[i].min_log_time, time);
}

static void warn_of_loss(struct input *input)
{
	static const char *const causes[NR_ROLES] = {
		[ROLE_RECORD] = "records; unless its server declared a gap, enlarge its ring",
		[ROLE_HEADER] = "frames; they came faster than they could be written",
		[ROLE_REQUEST] = "requests or outcomes; they came before the tap, or too fast",
	};

	progress_warn("%s: lost %s", input->source->name, causes[input->store.role]);
	input->has_warned = true;
}

/* Of a status, only the view that "emstar watch" shows is counted. */
static void store_loss(struct input *input, uint64_t count)
{
	struct recorded_item event = { RECORDED_LOST, .count = count };
	struct source *source = input->source;
	struct totals *totals = &source->recorder->totals;
	enum role role = input->store.role;

	if (role == ROLE_TEXT || role == ROLE_BINARY) {
		if (!input->store.is_counted)
			return;
		event.type = RECORDED_SKIPPED;
		totals->skipped += count;
	} else {
		event.type = role == ROLE_REQUEST ? RECORDED_LOST_CALLS : RECORDED_LOST;
		totals->lost += count;
		if (!input->has_warned)
			warn_of_loss(input);
	}
	store_event(source->recorder, source->device, &event, input->min_log_time);
}

/* Call it with the time of the first data of each read. Returns the time now. */
static int64_t begin_batch(struct input *input, int64_t time)
{
	int64_t now = emstar_now();

	if (time < now - PROMPT)
		measure_delay(input->client, &input->delay);
	else
		input->delay = 0;
	return now;
}

/*
 * The log time is when the data was published, however late it is read. Its own time may be any,
 * but is as a rule that moment, or earlier by a sensor's steady delay.
 */
static inline struct stamp place(struct input *input, uint64_t sequence, int64_t time, int64_t now)
{
	int64_t published = MIN(time, now);

	if (sequence >= input->first_new) {
		published = MIN(published, now - input->delay) + input->delay;
		published = MAX(published, input->store.recorder->caught_up);
	}
	input->min_log_time = MAX(input->min_log_time, published);
	if (!input->source->is_introduced)
		source_introduce(input->source, input->min_log_time);
	return (struct stamp){ sequence, time, input->min_log_time };
}

static inline struct stamp place_next(struct input *input, uint64_t sequence, int64_t time,
				      int64_t now)
{
	struct stamp stamp = place(input, sequence, time, now);

	if (sequence > input->next)
		store_loss(input, sequence - input->next);
	input->next = sequence + 1;
	return stamp;
}

static int read_value(struct input *input)
{
	const struct emstar_value *value;
	int err = emstar_client_next_value(input->client, &value);
	struct stamp stamp;

	if (err)
		return err;
	stamp = place_next(input, value->sequence, value->time, begin_batch(input, value->time));
	store_data(&input->store, &stamp, (struct bytes){ value->data, value->len });
	return 0;
}

/* Whether the record was there at the start, and is older than what was asked for */
static bool is_too_old(struct input *input, const struct emstar_record *record)
{
	if (input->source->is_introduced || record->sequence >= input->next)
		return false;
	if (record->sequence == 1 && record->time >= input->store.recorder->start - YOUNG_STREAM)
		input->min_log_time = MIN(input->min_log_time, record->time);
	return record->time < input->min_log_time;
}

static int read_records(struct input *input)
{
	const struct emstar_record *record;
	int err = emstar_client_next_record(input->client, &record);
	int64_t now = err ? 0 : begin_batch(input, record->time);

	while (!err) {
		if (!is_too_old(input, record)) {
			struct stamp stamp = place_next(input, record->sequence, record->time, now);

			store_data(&input->store, &stamp,
				   (struct bytes){ record->data, record->len });
		}
		if (!emstar_client_has_record(input->client))
			break;
		err = emstar_client_next_record(input->client, &record);
	}
	return err;
}

static int read_frame(struct input *input)
{
	const struct emstar_frame *frame;
	int err = emstar_client_next_frame(input->client, &frame);
	struct stamp stamp;

	if (err)
		return err;
	stamp = place_next(input, frame->sequence, frame->time, begin_batch(input, frame->time));
	store_frame(&input->store, &stamp, frame);
	return 0;
}

/* @lost is all that the tap has lost. The requests before it began are two entries each. */
static void store_lost_calls(struct input *input, uint64_t lost)
{
	if (input->source->is_late)
		lost += 2 * emstar_client_get_untapped(input->client);
	if (lost > input->next)
		store_loss(input, lost - input->next);
	input->next = MAX(input->next, lost);
}

static int read_calls(struct input *input)
{
	const struct emstar_tap_entry *entry;
	int err;

	while (!(err = emstar_client_next_tap_entry(input->client, &entry))) {
		struct stamp stamp = place(input, entry->sequence, entry->time, emstar_now());

		input->tap_lost += entry->lost;
		store_lost_calls(input, input->tap_lost);
		store_call(entry->type == EMSTAR_TAP_OUTCOME ? &input->replies : &input->store,
			   &stamp, entry);
		if (!emstar_client_has_tap_entry(input->client))
			break;
	}
	return err;
}

int input_read(struct input *input)
{
	input->source->recorder->is_busy = true;
	switch (input->store.role) {
	case ROLE_RECORD:
		return read_records(input);
	case ROLE_HEADER:
		return read_frame(input);
	case ROLE_REQUEST:
		return read_calls(input);
	default:
		return read_value(input);
	}
}

bool input_is_blocked(const struct input *input)
{
	return queue_is_full(&input->source->recorder->queue,
			     input->store.role == ROLE_HEADER ? LANE_FRAMES : LANE_SMALL);
}

/* A tap is never large, so all of it is taken. */
static void finish_tap(struct input *input)
{
	uint64_t lost = emstar_client_get_info(input->client)->lost;
	int64_t end = emstar_now();

	while (input->min_log_time <= end && !input_read(input))
		;
	source_introduce(input->source, end);
	store_lost_calls(input, lost);
}

void input_finish(struct input *input, bool keeps_limit)
{
	uint64_t newest = emstar_client_get_info(input->client)->sequence;

	if (input->store.role == ROLE_REQUEST) {
		finish_tap(input);
		return;
	}
	while (input->next <= newest && !(keeps_limit && input_is_blocked(input)) &&
	       !input_read(input))
		;
	source_introduce(input->source, MAX(input->min_log_time, emstar_now()));
	if (input->next <= newest)
		store_loss(input, newest + 1 - input->next);
}
