// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "bridge/sync.h"
#include "catalogue_topic.h"
#include "cli/alloc.h"
#include "cli/json.h"
#include "cli/output.h"
#include "session.h"
#include "topics.h"

#define MIN_GAP EMSTAR_MS(20) /* so that a burst of new devices sends few catalogues */
#define MAX_WAIT EMSTAR_SEC(5) /* for the values of new devices */

/* While an importer's link seems to be slow, catalogues take no more of it than this. */
#define SLOW_BYTES_PER_MS 1
#define RECHECK_DELAY EMSTAR_MS(50)

/* An unchanged catalogue is published again after so many keep-alives, but at no more than this. */
#define REFRESH_KEEPALIVES 4
#define REFRESH_BYTES_PER_SECOND 10

static int on_refresh(struct emstar_event *timer, void *data)
{
	struct publisher *publisher = data;

	publisher->changes++;
	timer_advance(publisher->sender.timer, 0);
	return EMSTAR_RENEW;
}

void catalogue_topic_start(struct publisher *publisher)
{
	publisher->catalogue_due = EMSTAR_FOREVER;
	bridge_timer_add(&publisher->sender.exporter->bridge, on_refresh, publisher,
			 &publisher->refresh);
}

static void on_sent(const struct flight *flight, int error)
{
	struct publisher *publisher = flight->publisher;
	int64_t now = emstar_now();

	publisher->next_catalogue = now + MAX(now - flight->mark.time, MIN_GAP);
	if (error && uplink_is_connected(publisher))
		say("cannot publish on %s: %s", publisher->sender.exporter->bridge.catalogue,
		    strerror(-error));
}

static char *write_catalogue(struct publisher *publisher)
{
	struct json_object *entries = must(json_object_new_array());

	sender_for_each_job(topic, each, &publisher->sender)
		if (each->listed_at)
			json_push(entries, json_object_get(each->source->entry));
	return catalogue_write(entries);
}

static int publish(struct publisher *publisher, const char *text, int64_t deadline)
{
	char expires[24], run[24];
	const char *sync = publisher->takes_sessions ? SYNC_PROPERTY : NULL;
	const char *properties[] = { "expires-ns",	  expires, "run", run, sync,
				     SYNC_PROPERTY_VALUE, NULL };

	snprintf(run, sizeof(run), "%016" PRIx64, publisher->sender.exporter->run);
	snprintf(expires, sizeof(expires), "%" PRId64, deadline);
	return uplink_publish(
		publisher,
		EMSTAR_OPTS(mqtt_publish, .topic = publisher->sender.exporter->bridge.catalogue,
			    .data = text, .len = strlen(text), .properties = properties,
			    .deadline = deadline, .flags = EMSTAR_MQTT_RETAIN),
		(struct flight){ on_sent });
}

static void announce(struct publisher *publisher)
{
	const struct bridge *bridge = &publisher->sender.exporter->bridge;
	char *text = write_catalogue(publisher);
	int64_t period = MAX(REFRESH_KEEPALIVES * bridge->opts.keepalive,
			     EMSTAR_SEC(strlen(text) / REFRESH_BYTES_PER_SECOND));
	int err = publish(publisher, text, emstar_now() + period + period / 2);

	if (err)
		say_ratelimited("cannot publish a catalogue of %zu bytes on %s: %s", strlen(text),
				bridge->catalogue, strerror(-err));
	else
		publisher->next_catalogue = EMSTAR_FOREVER;
	publisher->announced_at = emstar_now();
	publisher->slow_link_clear_at = emstar_now() + EMSTAR_MS(strlen(text) / SLOW_BYTES_PER_MS);
	free(text);
	timer_set(publisher->refresh, period);
	publisher->announced = publisher->changes;
	publisher->catalogue_due = EMSTAR_FOREVER;
	sender_for_each_job(topic, each, &publisher->sender)
		if (each->source)
			job_wake(&each->job);
}

static bool is_complete(struct publisher *publisher)
{
	sender_for_each_job(topic, each, &publisher->sender)
		if (topic_is_changing(each))
			return false;
	return true;
}

/* Importers need the catalogue's topic for the will, so they get every copy, outside any window. */
static bool importers_have_room(const struct publisher *publisher)
{
	if (emstar_now() >= publisher->slow_link_clear_at)
		return true;
	string_map_for_each(session, each, &publisher->sender.exporter->sessions)
		if (!session_is_clear_since(each, publisher->announced_at))
			return false;
	return true;
}

void catalogue_topic_update(struct publisher *publisher)
{
	int64_t now = emstar_now(), at;

	if (publisher->announced == publisher->changes)
		return;
	publisher->catalogue_due = MIN(publisher->catalogue_due, now + MAX_WAIT);
	at = MAX(publisher->next_catalogue,
		 is_complete(publisher) ? now : publisher->catalogue_due);
	if (at <= now && !importers_have_room(publisher))
		at = now + RECHECK_DELAY;
	if (at <= now)
		announce(publisher);
	else if (at != EMSTAR_FOREVER)
		timer_advance(publisher->sender.timer, at - now);
}
