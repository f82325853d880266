// SPDX-License-Identifier: MIT
/*
 * Values and records on their way to the broker. A tap reads only what it can send soon, so while
 * the network is slow or down, values coalesce and records wait in the device's own ring.
 */

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "cli/output.h"
#include "export.h"
#include "names.h"

#define RECORDS_IN_FLIGHT 64
#define RECORDS_AT_THE_END 65536
#define DRY 1 /* in place of an error: nothing is new */

int tap_open(struct tap *tap, struct export *export, const struct emstar_client_opts *opts,
	     emstar_fd_fn handler)
{
	struct exporter *exporter = export->exporter;
	int err = emstar_client_open(opts, &tap->client);

	tap->export = export;
	if (!err && emstar_client_get_info(tap->client)->instance != export->instance)
		err = -ENOENT;
	if (!err && handler)
		err = emstar_fd_add(exporter->bridge.loop,
				    EMSTAR_OPTS(fd, .fd = emstar_client_get_fd(tap->client),
						.events = emstar_client_get_events(tap->client),
						.handler = handler, .data = tap),
				    &tap->event);
	err = err ?: emstar_labels_add(exporter->taps, tap, &tap->label);
	if (err)
		tap_close(tap);
	return err;
}

void tap_close(struct tap *tap)
{
	if (!tap->client)
		return;
	emstar_labels_retire(tap->export->exporter->taps, tap->label);
	emstar_event_destroy(tap->event);
	emstar_client_close(tap->client);
	free(tap->topic);
	*tap = (struct tap){};
}

static void note_outcome(struct tap *tap, int error)
{
	if (error && error != tap->refusal)
		say("cannot publish on %s: %s", tap->topic, strerror(-error));
	tap->refusal = error;
}

static void on_published(struct emstar_label me, struct emstar_label you,
			 const struct emstar_result *result, void *taps)
{
	struct tap *tap = emstar_labels_get(taps, me);

	if (!tap)
		return;
	if (emstar_mqtt_is_connected(tap->export->exporter->bridge.mqtt)) {
		note_outcome(tap, result->error);
	} else if (!tap->must_rewind) {
		tap->must_rewind = true;
		tap->resend = tap->sent - tap->flying + 1;
	}
	tap->flying--;
	tap_pump(tap);
}

/* Nothing is held for the next connection, on which it would overtake the catalogue. */
static int publish(struct tap *tap, const struct emstar_record *item, emstar_cont_fn fn)
{
	struct exporter *exporter = tap->export->exporter;
	bool is_value = tap->export->kind == EMSTAR_STATUS;
	char sequence[24], age[24];
	const char *properties[] = {
		"id", tap->export->id, "sequence", sequence, "age-ns", age, NULL,
	};
	int64_t now = emstar_now();
	int err;

	snprintf(sequence, sizeof(sequence), "%" PRIu64, item->sequence);
	snprintf(age, sizeof(age), "%" PRId64, now - MIN(MAX(item->time, 0), now));
	err = emstar_mqtt_publish(
		exporter->bridge.mqtt,
		EMSTAR_OPTS(mqtt_publish, .topic = tap->topic, .data = item->data, .len = item->len,
			    .properties = properties, .cont = { fn, tap->label, exporter->taps },
			    .flags = EMSTAR_MQTT_NO_HOLD | (is_value ? EMSTAR_MQTT_RETAIN : 0)));
	tap->is_owed = err;
	tap->flying += !err;
	tap->sent = err ? tap->sent : item->sequence;
	return err;
}

static int send_value(struct tap *tap, emstar_cont_fn fn)
{
	const struct emstar_value *value;
	int err = tap->is_owed ? emstar_client_get_value(tap->client, &value) :
				 emstar_client_next_value(tap->client, &value);

	if (err)
		return err == -EAGAIN ? DRY : err;
	return publish(tap,
		       &(struct emstar_record){ value->data, value->len, value->sequence,
						value->time },
		       fn);
}

static int read_record(struct tap *tap)
{
	uint64_t lost;
	int err;

	do
		err = emstar_client_next_record(tap->client, &tap->record);
	while (!err && tap->record->sequence < tap->resend);
	if (err)
		return err == -EAGAIN ? DRY : err;
	lost = tap->resend ? tap->record->sequence - tap->resend : tap->record->lost;
	if (lost)
		say_sparingly("%s: %" PRIu64 " records went before they could be sent",
			      tap->export->name, lost);
	tap->resend = 0;
	return 0;
}

static int send_record(struct tap *tap, emstar_cont_fn fn)
{
	int err;

	if (tap->must_rewind && !emstar_client_seek(tap->client, EMSTAR_BACKLOG_ALL))
		tap->is_owed = false;
	tap->must_rewind = false;
	err = tap->is_owed ? 0 : read_record(tap);
	return err ?: publish(tap, tap->record, fn);
}

static int send_up_to(struct tap *tap, unsigned int records, unsigned int values, emstar_cont_fn fn)
{
	bool is_stream = tap->export->kind == EMSTAR_STREAM;
	int err = 0;

	if (!emstar_mqtt_is_connected(tap->export->exporter->bridge.mqtt))
		return 0;
	while (!err && tap->flying < (is_stream ? records : values))
		err = is_stream ? send_record(tap, fn) : send_value(tap, fn);
	return err;
}

void tap_pump(struct tap *tap)
{
	int err = tap->topic ? send_up_to(tap, RECORDS_IN_FLIGHT, 1, on_published) : 0;

	if (err == DRY)
		err = emstar_event_resume(tap->event);
	else
		emstar_event_pause(tap->event);
	if (err && err != -ENODEV) {
		note_outcome(tap, err);
		exporter_retry(tap->export->exporter);
	}
}

/* Sends a new value without waiting for the last to land. */
void tap_hurry(struct tap *tap)
{
	if (tap->topic)
		send_up_to(tap, 0, tap->flying + 1, on_published);
}

/* These have no continuation, so a full connection drops them before a catalogue. */
void tap_drain(struct tap *tap)
{
	if (tap->topic)
		send_up_to(tap, RECORDS_AT_THE_END, 2, NULL);
}

static int on_readable(struct emstar_event *event, int fd, uint32_t revents, void *tap)
{
	tap_pump(tap);
	return EMSTAR_RENEW;
}

int tap_open_reader(struct tap *tap, struct export *export, bool binary)
{
	int err = tap_open(tap, export,
			   EMSTAR_OPTS(client, .name = export->name, .type = binary ? "" : NULL),
			   on_readable);

	if (!err)
		tap->topic = join(export->exporter->bridge.values, export->member.key,
				  binary ? BINARY_SUFFIX : "");
	return err;
}
