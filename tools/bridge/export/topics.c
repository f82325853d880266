// SPDX-License-Identifier: MIT
/*
 * A new device's values are published before the catalogue that names it, and its records after.
 * An ended device's last value or records are published before the catalogue that omits it.
 */

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "bridge/names.h"
#include "capacity.h"
#include "cli/output.h"
#include "retained.h"
#include "topics.h"

/*
 * The broker acknowledges only some 20 messages in a round trip. A stream that has been behind for
 * this long is published in bursts, in which only the last record asks for an acknowledgement.
 */
#define MAX_TIME_BEHIND EMSTAR_MS(500)
#define BURSTS_IN_A_WINDOW 4

/* A topic with no subscriber pauses for this many round trips, and leaves the link to others. */
#define PAUSE_FACTOR 4

static struct publisher *publisher_of(const struct topic *topic)
{
	return topic->job.sender->exporter->publisher;
}

static void note_outcome(struct topic *topic, int error)
{
	if (error && error != topic->last_error)
		say("cannot publish on %s: %s", topic->names[0], strerror(-error));
	topic->last_error = error;
}

static int on_pause_over(struct emstar_event *timer, void *job)
{
	job_wake(job);
	return EMSTAR_DONE;
}

/* Returns false if the connection has been lost. */
static bool take_result(const struct flight *flight, int error)
{
	struct topic *topic = flight->data;

	topic->in_flight--;
	if (!uplink_is_connected(flight->publisher))
		return false;
	capacity_note(flight);
	topic->has_no_subscriber = error == -ENXIO;
	note_outcome(topic, topic->has_no_subscriber ? 0 : error);
	if (topic->has_no_subscriber && !topic->pause)
		bridge_timer_add(&topic->job.sender->exporter->bridge, on_pause_over, topic,
				 &topic->pause);
	if (topic->has_no_subscriber)
		timer_set(topic->pause, flight_rest(flight, PAUSE_FACTOR));
	job_wake(&topic->job);
	return true;
}

/* No older value may stay retained in a refused one's place. The next connection tries again. */
static void note_refused_value(struct topic *topic, bool binary)
{
	retained_clear(publisher_of(topic), topic->names[binary]);
	topic->publications[binary] = UINT64_MAX;
}

static void on_value_published(const struct flight *flight, int error)
{
	if (take_result(flight, error) && error == -EMSGSIZE)
		note_refused_value(flight->data, flight->is_binary);
}

/* If there was no subscriber, no record that existed then can be meant for a later one. */
static void on_record_published(const struct flight *flight, int error)
{
	struct topic *topic = flight->data;

	if (!take_result(flight, error))
		return;
	topic->acked = MAX(topic->acked, topic->has_no_subscriber ? flight->end : flight->next);
	topic->next = MAX(topic->next, topic->acked);
	flight->publisher->lost += error && !topic->has_no_subscriber;
}

/* For a record, @next is the number after its own. */
static int publish(struct topic *topic, bool binary, const struct emstar_value *value,
		   uint64_t next, uint64_t flags)
{
	bool is_value = flags & EMSTAR_MQTT_RETAIN;
	char sequence[24], age[24], time[24];
	const char *properties[] = {
		"id", topic->source->id, "sequence", sequence, "age-ns", age, "time-ns", time, NULL,
	};
	int err;

	snprintf(sequence, sizeof(sequence), "%" PRIu64, value->sequence);
	snprintf(age, sizeof(age), "%" PRId64, MAX(emstar_now() - value->time, 0));
	snprintf(time, sizeof(time), "%" PRId64, value->time);
	if (!is_value)
		properties[6] = NULL;
	err = uplink_publish(publisher_of(topic),
			     EMSTAR_OPTS(mqtt_publish, .topic = topic->names[binary],
					 .data = value->data, .len = value->len,
					 .properties = properties, .flags = flags),
			     (struct flight){ is_value ? on_value_published : on_record_published,
					      topic, binary, next, topic->source->end });
	if (err)
		note_outcome(topic, err);
	topic->in_flight += !err && !(flags & EMSTAR_MQTT_NO_ACK);
	return err;
}

static void say_too_slow(const struct topic *topic, size_t len)
{
	say_ratelimited("left %zu bytes off %s: they would hold up the importers for too long", len,
			topic->names[0]);
}

static void withhold(struct topic *topic, bool binary, size_t len)
{
	if (topic->is_withheld[binary])
		return;
	say_too_slow(topic, len);
	retained_clear(publisher_of(topic), topic->names[binary]);
	topic->is_withheld[binary] = true;
}

/* Returns false if a value waits for the link to be measured, which it does only if @may_wait. */
static bool send_values(struct topic *topic, bool may_wait)
{
	struct publisher *publisher = publisher_of(topic);

	source_update(topic->source);
	for (int i = 0; i < 2; i++) {
		const struct emstar_value *value = topic->source->values[i];
		enum verdict verdict;

		if (!value || value->sequence == topic->sequences[i])
			continue;
		verdict = capacity_judge(publisher, value->len, &topic->waiting_since);
		if (verdict == LINK_IS_BEING_MEASURED && (may_wait || topic->is_withheld[i]))
			return false;
		if (verdict == LINK_IS_TOO_SLOW) {
			withhold(topic, i, value->len);
			continue;
		}
		if (publish(topic, i, value, 0, EMSTAR_MQTT_RETAIN | EMSTAR_MQTT_NEED_SUBSCRIBER))
			note_refused_value(topic, i);
		else
			topic->publications[i] = retained_count(publisher, value->len);
		topic->is_withheld[i] = false;
		topic->sequences[i] = value->sequence;
	}
	return true;
}

static const struct record *next_record(const struct topic *topic, uint64_t from)
{
	return record_log_find(&topic->job.export->log, from, topic->source->end);
}

/* Counts the records that it passes over, and @record too if that was not published. */
static void move_past(struct topic *topic, const struct record *record, bool is_published)
{
	if (!topic->has_no_subscriber)
		publisher_of(topic)->lost += record->number - topic->next + !is_published;
	topic->next = record->number + 1;
}

static void send_record(struct topic *topic, const struct record *record, uint64_t flags)
{
	struct emstar_value value = { record->data, record->len,
				      record->number - topic->source->numbering.base,
				      record->time };

	move_past(topic, record, !publish(topic, false, &value, record->number + 1, flags));
}

static size_t burst_size(const struct topic *topic)
{
	bool is_behind = topic->behind_since &&
			 emstar_now() - topic->behind_since > MAX_TIME_BEHIND;

	if (!is_behind || topic->has_no_subscriber)
		return 0;
	return topic->job.sender->window.size / BURSTS_IN_A_WINDOW;
}

/* Starts at @record, which may be NULL. Returns whether more records are waiting. */
static bool send_burst(struct topic *topic, const struct record *record)
{
	const struct window *window = &topic->job.sender->window;
	const struct record *after = NULL;
	uint64_t end = window->sent + burst_size(topic);
	bool is_last = !record;

	for (; !is_last; record = after) {
		after = next_record(topic, record->number + 1);
		/* A long record starts a burst of its own, so that it is judged. */
		is_last = !after || after->len > SHORT_MESSAGE || window->sent >= end;
		send_record(topic, record,
			    is_last ? EMSTAR_MQTT_NEED_SUBSCRIBER : EMSTAR_MQTT_NO_ACK);
	}
	topic->behind_since = after ? topic->behind_since ?: emstar_now() : 0;
	return after;
}

static void take_source(struct topic *topic, struct source *source)
{
	const char *values = topic->job.sender->exporter->bridge.values;

	topic->source = source_get(source);
	topic->names[0] = topic->names[0] ?: join(values, topic->job.export->item.key, "");
	topic->names[1] = topic->names[1] ?: join(topic->names[0], BINARY_SUFFIX, "");
	topic->sequences[0] = topic->sequences[1] = 0;
	topic->is_withheld[0] = topic->is_withheld[1] = false;
	topic->next = topic->acked = source->first_new;
	topic->has_no_subscriber = false;
	topic->behind_since = 0;
}

void topic_drop_source(struct topic *topic)
{
	for (int i = 0; i < 2 && topic->source && topic->source->values[i]; i++)
		retained_clear_later(publisher_of(topic), topic->names[i]);
	publisher_of(topic)->changes += !!topic->listed_at;
	topic->listed_at = 0;
	source_put(topic->source);
	topic->source = NULL;
}

void topic_remove(struct topic *topic)
{
	emstar_event_destroy(topic->pause);
	source_put(topic->source);
	free(topic->names[0]);
	free(topic->names[1]);
	job_remove(&topic->job);
}

static bool must_wait(const struct topic *topic)
{
	if (topic->source->kind != EMSTAR_STREAM)
		return topic->in_flight || topic->pause;
	if (!topic->listed_at)
		return false;
	return topic->listed_at > publisher_of(topic)->announced ||
	       (topic->has_no_subscriber && (topic->in_flight || topic->pause));
}

/* Returns whether the job has more to do at once. */
static bool send_next(struct topic *topic)
{
	const struct record *record;
	enum verdict verdict;

	if (must_wait(topic))
		return false;
	if (!send_values(topic, true))
		return false;
	if (!topic->listed_at) {
		topic->listed_at = ++publisher_of(topic)->changes;
		return true;
	}
	record = next_record(topic, topic->next);
	verdict = record ? capacity_judge(publisher_of(topic), record->len, &topic->waiting_since) :
			   LINK_CAN_TAKE_IT;
	if (verdict == LINK_IS_BEING_MEASURED)
		return false;
	if (verdict == LINK_IS_TOO_SLOW) {
		say_too_slow(topic, record->len);
		move_past(topic, record, false);
		return true;
	}
	if (send_burst(topic, record))
		return true;
	if (!topic->source->ended_at || topic->in_flight)
		return false;
	topic_drop_source(topic);
	return true;
}

void topic_step(struct topic *topic)
{
	struct source *live = export_get_live(topic->job.export);
	bool has_more;

	if (!topic->source && !live) {
		topic_remove(topic);
		return;
	}
	if (!topic->source)
		take_source(topic, live);
	has_more = send_next(topic);
	job_dequeue(&topic->job);
	if (has_more)
		job_wake(&topic->job);
}

bool topic_is_changing(const struct topic *topic)
{
	return !topic->listed_at ||
	       (topic->source->ended_at && topic->source->kind != EMSTAR_STREAM);
}

void topic_resume(struct topic *topic)
{
	for (int i = 0; i < 2; i++)
		if (topic->publications[i] > publisher_of(topic)->broker_mark)
			topic->sequences[i] = 0;
	topic->is_withheld[0] = topic->is_withheld[1] = false;
	topic->next = topic->acked;
	topic->has_no_subscriber = false;
	topic->behind_since = 0;
	job_wake(&topic->job);
}

void topics_send_changes(struct publisher *publisher, pid_t owner)
{
	if (!publisher->is_ready)
		return;
	sender_for_each_job(topic, each, &publisher->sender)
		if (each->listed_at && each->source->owner == owner)
			send_values(each, false);
}
