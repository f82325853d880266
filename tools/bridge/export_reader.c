// SPDX-License-Identifier: MIT
/*
 * Reads values and records from exported devices, and publishes them. A reader reads only what it
 * can send soon, so while the network is slow or down, values coalesce and records wait in the
 * device's own ring.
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
#define NOTHING_NEW 1 /* returned in place of an error */

int reader_open(struct reader *reader, struct export *export, const struct emstar_client_opts *opts,
		emstar_fd_fn handler)
{
	struct exporter *exporter = export->exporter;
	int err = emstar_client_open(opts, &reader->client);

	reader->export = export;
	if (!err && emstar_client_get_info(reader->client)->instance != export->instance)
		err = -ENOENT;
	if (!err && handler)
		err = emstar_fd_add(exporter->bridge.loop,
				    EMSTAR_OPTS(fd, .fd = emstar_client_get_fd(reader->client),
						.events = emstar_client_get_events(reader->client),
						.handler = handler, .data = reader),
				    &reader->event);
	err = err ?: emstar_labels_add(exporter->readers, reader, &reader->label);
	if (err)
		reader_close(reader);
	return err;
}

void reader_close(struct reader *reader)
{
	if (!reader->client)
		return;
	emstar_labels_retire(reader->export->exporter->readers, reader->label);
	emstar_event_destroy(reader->event);
	emstar_client_close(reader->client);
	free(reader->topic);
	*reader = (struct reader){};
}

static void note_outcome(struct reader *reader, int error)
{
	if (error && error != reader->last_error)
		say("cannot publish on %s: %s", reader->topic, strerror(-error));
	reader->last_error = error;
}

static void on_published(struct emstar_label me, struct emstar_label you,
			 const struct emstar_result *result, void *readers)
{
	struct reader *reader = emstar_labels_get(readers, me);

	if (!reader)
		return;
	if (emstar_mqtt_is_connected(reader->export->exporter->bridge.mqtt)) {
		note_outcome(reader, result->error);
	} else if (!reader->must_rewind) {
		reader->must_rewind = true;
		reader->resend = reader->sent - reader->in_flight + 1;
	}
	reader->in_flight--;
	reader_send(reader);
}

/* No message is held for the next connection, on which it would overtake the catalogue. */
static int publish(struct reader *reader, const struct emstar_record *item, emstar_cont_fn fn)
{
	struct exporter *exporter = reader->export->exporter;
	bool is_value = reader->export->kind == EMSTAR_STATUS;
	char sequence[24], age[24];
	const char *properties[] = {
		"id", reader->export->id, "sequence", sequence, "age-ns", age, NULL,
	};
	int64_t now = emstar_now();
	int err;

	snprintf(sequence, sizeof(sequence), "%" PRIu64, item->sequence);
	snprintf(age, sizeof(age), "%" PRId64, now - MIN(MAX(item->time, 0), now));
	err = emstar_mqtt_publish(
		exporter->bridge.mqtt,
		EMSTAR_OPTS(mqtt_publish, .topic = reader->topic, .data = item->data,
			    .len = item->len, .properties = properties,
			    .cont = { fn, reader->label, exporter->readers },
			    .flags = EMSTAR_MQTT_NO_HOLD | (is_value ? EMSTAR_MQTT_RETAIN : 0)));
	reader->must_send = err;
	reader->in_flight += !err;
	reader->sent = err ? reader->sent : item->sequence;
	return err;
}

static int send_value(struct reader *reader, emstar_cont_fn fn)
{
	const struct emstar_value *value;
	int err = reader->must_send ? emstar_client_get_value(reader->client, &value) :
				      emstar_client_next_value(reader->client, &value);

	if (err)
		return err == -EAGAIN ? NOTHING_NEW : err;
	return publish(reader,
		       &(struct emstar_record){ value->data, value->len, value->sequence,
						value->time },
		       fn);
}

static int read_record(struct reader *reader)
{
	uint64_t lost;
	int err;

	do
		err = emstar_client_next_record(reader->client, &reader->record);
	while (!err && reader->record->sequence < reader->resend);
	if (err)
		return err == -EAGAIN ? NOTHING_NEW : err;
	lost = reader->resend ? reader->record->sequence - reader->resend : reader->record->lost;
	if (lost)
		say_ratelimited("%s: %" PRIu64 " records went before they could be sent",
				reader->export->name, lost);
	reader->resend = 0;
	return 0;
}

static int send_record(struct reader *reader, emstar_cont_fn fn)
{
	int err;

	if (reader->must_rewind && !emstar_client_seek(reader->client, EMSTAR_BACKLOG_ALL))
		reader->must_send = false;
	reader->must_rewind = false;
	err = reader->must_send ? 0 : read_record(reader);
	return err ?: publish(reader, reader->record, fn);
}

static int send_up_to(struct reader *reader, unsigned int records, unsigned int values,
		      emstar_cont_fn fn)
{
	bool is_stream = reader->export->kind == EMSTAR_STREAM;
	int err = 0;

	if (!emstar_mqtt_is_connected(reader->export->exporter->bridge.mqtt))
		return 0;
	while (!err && reader->in_flight < (is_stream ? records : values))
		err = is_stream ? send_record(reader, fn) : send_value(reader, fn);
	return err;
}

void reader_send(struct reader *reader)
{
	int err = reader->topic ? send_up_to(reader, RECORDS_IN_FLIGHT, 1, on_published) : 0;

	if (err == NOTHING_NEW)
		err = emstar_event_resume(reader->event);
	else
		emstar_event_pause(reader->event);
	if (err && err != -ENODEV) {
		note_outcome(reader, err);
		exporter_retry(reader->export->exporter);
	}
}

/* Sends a new value without waiting for the broker to acknowledge the last. */
void reader_send_now(struct reader *reader)
{
	if (reader->topic)
		send_up_to(reader, 0, reader->in_flight + 1, on_published);
}

/*
 * Sends what a removed device has left. These messages have no continuation, so a full publish
 * queue drops them to make room for a catalogue.
 */
void reader_drain(struct reader *reader)
{
	if (reader->topic)
		send_up_to(reader, RECORDS_AT_THE_END, 2, NULL);
}

static int on_readable(struct emstar_event *event, int fd, uint32_t revents, void *reader)
{
	reader_send(reader);
	return EMSTAR_RENEW;
}

int reader_open_with_topic(struct reader *reader, struct export *export, bool binary)
{
	int err = reader_open(reader, export,
			      EMSTAR_OPTS(client, .name = export->name, .type = binary ? "" : NULL,
					  .flags = EMSTAR_CLIENT_PASSIVE),
			      on_readable);

	if (!err)
		reader->topic = join(export->exporter->bridge.values, export->item.key,
				     binary ? BINARY_SUFFIX : "");
	return err;
}
