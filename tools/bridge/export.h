/* SPDX-License-Identifier: MIT */
/* The exporter's state, and the functions that its files share. */
#ifndef EXPORT_H
#define EXPORT_H

#include <emstar/fd.h>
#include <emstar/listing.h>
#include <emstar/timer.h>

#include "bridge.h"
#include "catalogue.h"
#include "string_map.h"

#define RETRY_DELAY EMSTAR_SEC(3)

/*
 * A connection to an exported device, from which its values, records or results are read. ->client
 * is NULL while it is closed.
 */
struct reader {
	struct export *export;
	struct emstar_client *client;
	struct emstar_event *event; /* paused while nothing can be sent */
	struct emstar_label label;
	char *topic;
	const struct emstar_record *record; /* the last that was read */
	uint64_t sent; /* the sequence number of the last that was sent */
	uint64_t resend; /* if not 0, that of the first one lost in a disconnection */
	bool must_rewind;
	unsigned int in_flight; /* messages that the broker does not have yet */
	bool must_send; /* the current value, or ->record, has yet to be sent */
	int last_error; /* the last that was logged */
};

struct export
{
	struct string_map_item item;
	struct exporter *exporter;
	char *name;
	char id[ID_SIZE];
	uint64_t instance;
	uint32_t kind;
	pid_t owner;
	struct json_object *entry; /* NULL while the device cannot be opened */
	struct reader text, binary, calls;
	int error; /* of the last attempt to open it */
	bool allows_calls, is_listed;
};

struct patterns {
	char **pattern;
	int count;
};

struct exporter {
	struct bridge bridge;
	struct patterns exported, callable;
	struct string_map exports;
	struct emstar_labels *readers;
	struct emstar_listing *listing;
	struct emstar_event *changes; /* paused from a change until its catalogue is sent */
	struct emstar_event *gap, *retry, *service;
	uint64_t session;
	bool must_send_catalogue, is_stopping;
};

/* After a failure, makes the exporter scan and send again later. */
static inline void exporter_retry(struct exporter *exporter)
{
	if (!emstar_timer_is_set(exporter->retry))
		emstar_timer_reset(exporter->retry, RETRY_DELAY);
}

/* export_scan.c. @old_topics, unless it is NULL, collects the topics of removed statuses. */
int scan_devices(struct exporter *exporter, struct string_map *old_topics);
void export_remove(struct export *export, struct string_map *old_topics);

/* export_reader.c */
int reader_open(struct reader *reader, struct export *export, const struct emstar_client_opts *opts,
		emstar_fd_fn handler);
int reader_open_with_topic(struct reader *reader, struct export *export, bool binary);
void reader_send(struct reader *reader);
void reader_send_now(struct reader *reader);
void reader_drain(struct reader *reader);
void reader_close(struct reader *reader);

/* export_calls.c */
int calls_serve(struct exporter *exporter);
void calls_close(struct export *export);

#endif
