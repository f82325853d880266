/* SPDX-License-Identifier: MIT */
/* The state of the publisher, which serves plain MQTT clients, and its flow of messages. */
#ifndef EXPORT_UPLINK_H
#define EXPORT_UPLINK_H

#include "exporter.h"

/* What capacity.c knows of the link */
struct capacity {
	size_t longest; /* the message that the link has shown it can take in good time */
	int64_t shown_at;
	size_t wanted; /* the message for which it is being measured, or 0 */
	int64_t slow_until, slow_delay; /* it is not measured again before this, after a failure */
	struct emstar_event *expectation; /* a timer, which runs while importers may yet answer */
};

struct publisher {
	struct sender sender;
	bool is_ready; /* the broker is connected, and has told what it still retains */
	bool takes_sessions; /* the broker allows their topics */
	size_t in_flight; /* messages that the broker has yet to acknowledge */
	int64_t rest_until;
	uint64_t lost; /* records that plain subscribers have missed */
	struct capacity capacity;

	/* catalogue_topic.c */
	uint64_t changes, announced; /* to the catalogue; and how many of them were published */
	int64_t catalogue_due; /* when it goes out even if incomplete */
	int64_t next_catalogue; /* not before this; EMSTAR_FOREVER while one is in flight */
	int64_t announced_at, slow_link_clear_at; /* when the last one was sent, and is through */
	struct emstar_event *refresh; /* a timer */

	/* retained.c */
	uint64_t publications; /* counts the retained values and the clearings */
	uint64_t last_clearing; /* its number */
	uint64_t broker_mark; /* the mark that the broker has retained */
	size_t unmarked_bytes;
	struct string_map to_clear; /* topics */
	struct emstar_event *marks, *old_values; /* subscriptions */
	struct emstar_event *mark_timer;
	int64_t sweep_start;
	bool has_swept;
};

/* What is remembered of a message until it has its result */
struct flight {
	void (*done)(const struct flight *flight, int error);
	void *data;
	bool is_binary; /* of a value */
	uint64_t next, end; /* of a record: the numbers after it, and after the newest */
	struct publisher *publisher;
	size_t len;
	struct window_mark mark;
};

/* How long to leave the link to others after this message: about @factor times its round trip */
int64_t flight_rest(const struct flight *flight, int factor);

/* Whether the link and the broker can take another message */
bool uplink_has_room(struct publisher *publisher);

/*
 * Publishes on this connection only. Returns 0, after which @flight.done, if not NULL, gets the
 * result; or a negative errno. With EMSTAR_MQTT_NO_ACK there is no result, so a message without
 * that flag must follow.
 */
int uplink_publish(struct publisher *publisher, const struct emstar_mqtt_publish_opts *given,
		   struct flight flight);

/* Publishes @len bytes that no one needs, to measure the link. Returns as uplink_publish(). */
int uplink_probe(struct publisher *publisher, size_t len, struct flight flight);

static inline bool uplink_is_connected(const struct publisher *publisher)
{
	return emstar_mqtt_is_connected(publisher->sender.exporter->bridge.mqtt);
}

#endif
