/* SPDX-License-Identifier: MIT */
/*
 * The MQTT library's internal types, and the functions that its files share.
 *
 * Each connection to the broker has a new libmosquitto client, which is given only what it can send
 * soon. Messages and subscriptions must outlast that client, so they are kept here.
 *
 * Users' handlers run inside libmosquitto's callbacks and may destroy anything. So the client is
 * freed only outside those callbacks: when the connection is lost, or once the event has ended and
 * do_io() has returned.
 */
#ifndef EMSTAR_MQTT_CORE_H
#define EMSTAR_MQTT_CORE_H

#include <unistd.h>

#include "base/list.h"
#include "loop/kind.h"
#include "mqtt/connector.h"

#define EMSTAR_MQTT_MAX_PROPERTIES 64

/* An internal message flag: the deadline applies only here, and is not sent with the message. */
#define EMSTAR_OUTGOING_LOCAL_DEADLINE (1ULL << 63)

/* A copy of a message that is to be published */
struct emstar_outgoing {
	struct emstar_list link;
	struct emstar_mqtt *mqtt;
	struct emstar_outgoing **ref; /* if not NULL, *ref is cleared when it finishes */
	struct emstar_event *timer;
	struct emstar_cont cont;
	int64_t deadline;
	uint64_t flags;
	int mid; /* its MQTT message id while libmosquitto has it, or 0 */
	int reason; /* of its acknowledgement */
	unsigned int losses;
	bool acknowledged; /* its result waits for those of older messages */
	bool delivered; /* the broker may have passed it on */
	bool finished; /* has had its result; kept until libmosquitto is done with it */
	size_t len, correlation_len, size;
	char *correlation, *topic, *response_topic, *pairs; /* in this order, after the payload */
	char payload[];
};

struct emstar_publish_queue {
	struct emstar_list waiting, no_subscriber, failed;
	struct emstar_list in_flight; /* sent, and waiting for an acknowledgement */
	struct emstar_list unwritten; /* need no acknowledgement, and libmosquitto has them */
	struct emstar_event *insist; /* a timer that resends those in ->no_subscriber */
	size_t count, bytes, nr_in_flight, nr_unwritten;
	int last_mid;
	uint64_t dropped;
	bool has_warned; /* of a drop, since it was last empty */
	bool is_closed;
};

struct emstar_mqtt {
	struct emstar_event *event;
	struct emstar_mqtt_opts opts; /* its strings are not valid: see the connector */
	struct emstar_mqtt_connector *connector;
	pid_t pid;

	struct emstar_mqtt_features features; /* of the latest connection */
	struct mosquitto *client; /* NULL while there is no connection */
	int fd; /* a dup of the client's socket, which libmosquitto may close at any time */
	struct emstar_event *socket, *tick, *retry;
	struct emstar_event *io; /* a notify, raised when there is work for do_io() */
	int64_t since, delay;
	unsigned int nr_packets; /* given to libmosquitto since the last write */
	bool is_doing_io, is_writing;
	bool progress; /* a callback has run */
	bool has_more; /* there may be more to read, even if poll() cannot see it */
	int reason; /* of the broker's DISCONNECT */
	char refusal[EMSTAR_MQTT_CAUSE_SIZE]; /* the last that was reported */

	struct emstar_publish_queue queue;
	struct emstar_list subscriptions;
	uint32_t last_id;
};

/* Whether this process is a forked child of the one that made the connection. */
static inline bool emstar_mqtt_is_inherited(const struct emstar_mqtt *mqtt)
{
	return mqtt->pid != getpid();
}

/* connection.c */
int emstar_mqtt_get(const struct emstar_event *event, struct emstar_mqtt **mqtt);
int emstar_mqtt_composite_add(struct emstar_loop *loop, struct emstar_event *mqtt,
			      const struct emstar_composite_opts *given, struct emstar_event **ref);

/* outgoing.c */
int emstar_outgoing_new(struct emstar_mqtt *mqtt, const struct emstar_mqtt_publish_opts *opts,
			struct emstar_outgoing **msg);
void emstar_outgoing_free(struct emstar_outgoing *msg);
int emstar_outgoing_send(struct emstar_outgoing *msg);

/* publish_queue.c */
void emstar_publish_queue_init(struct emstar_publish_queue *queue);
int emstar_publish_queue_add(struct emstar_mqtt *mqtt, const struct emstar_mqtt_publish_opts *opts,
			     struct emstar_outgoing **ref);
bool emstar_publish_queue_withdraw(struct emstar_outgoing *msg);
void emstar_publish_queue_send(struct emstar_mqtt *mqtt);
void emstar_publish_queue_written(struct emstar_mqtt *mqtt, int mid);
void emstar_publish_queue_acknowledge(struct emstar_mqtt *mqtt, int mid, int reason);
void emstar_publish_queue_disconnected(struct emstar_mqtt *mqtt);
void emstar_publish_queue_close(struct emstar_mqtt *mqtt);

/* subscription.c */
int emstar_subscriptions_send(struct emstar_mqtt *mqtt);
void emstar_subscriptions_acknowledge(struct emstar_mqtt *mqtt, int mid, int reason);
void emstar_subscriptions_deliver(struct emstar_mqtt *mqtt, const struct mosquitto_message *message,
				  const mosquitto_property *properties);
void emstar_subscriptions_disconnected(struct emstar_mqtt *mqtt);
void emstar_subscriptions_close(struct emstar_mqtt *mqtt);

/* incoming.c */
struct emstar_mqtt_parsed {
	struct emstar_mqtt_msg msg;
	char *response_topic;
	void *correlation;
	char *properties[2 * EMSTAR_MQTT_MAX_PROPERTIES + 1];
};

const char *emstar_mqtt_parse(struct emstar_mqtt_parsed *parsed,
			      const struct mosquitto_message *message,
			      const mosquitto_property *properties);
void emstar_mqtt_parsed_clear(struct emstar_mqtt_parsed *parsed);

/* topic.c */
bool emstar_mqtt_is_text(const char *text);
bool emstar_mqtt_is_topic(const char *topic);
bool emstar_mqtt_is_filter(const char *filter);

#endif
