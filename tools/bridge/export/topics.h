/* SPDX-License-Identifier: MIT */
/* Publishes values and records for plain MQTT clients, one in each message. */
#ifndef EXPORT_TOPICS_H
#define EXPORT_TOPICS_H

#include "source.h"
#include "uplink.h"

/* The job that publishes one export */
struct topic {
	struct job job;
	struct source *source;
	char *names[2]; /* of the topics for the text or records, and for the binary view */
	uint64_t listed_at; /* the change that put ->source in the catalogue, or 0 */
	unsigned int in_flight;
	int last_error; /* that was logged */
	bool has_no_subscriber;
	int64_t waiting_since; /* for capacity_judge() */
	bool is_withheld[2]; /* the value is too long for the link, and its topic is cleared */
	struct emstar_event *pause; /* a timer */

	uint64_t sequences[2]; /* of the values that were published, or 0 */
	uint64_t publications[2]; /* and their numbers among all retained messages */

	uint64_t next, acked; /* the first records not yet published, and not yet acknowledged */
	int64_t behind_since; /* 0 while the records are published as they come */
};

/* Does the next thing that the job needs. It may take the job from the queue, or remove it. */
void topic_step(struct topic *topic);

/* Whether the job will change the catalogue once its values are published */
bool topic_is_changing(const struct topic *topic);

/* On a new connection, prepares to publish again what the broker lacks. */
void topic_resume(struct topic *topic);

/* Arranges for the retained values to be cleared, and leaves the catalogue. */
void topic_drop_source(struct topic *topic);
void topic_remove(struct topic *topic);

/* Publishes the changed statuses of the process @owner now, however busy the link is. */
void topics_send_changes(struct publisher *publisher, pid_t owner);

#endif
