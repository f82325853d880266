// SPDX-License-Identifier: MIT
#include <string.h>
#include <sys/param.h>

#include "cli/alloc.h"
#include "uplink.h"

/* While importers need the link, the publisher rests for this many round trips after a message. */
#define REST_FACTOR 3

/* A round trip may have been long because the link was cut. So a rest is at most this long. */
#define MAX_REST(bytes) (EMSTAR_SEC(10) + EMSTAR_MS(bytes))

int64_t flight_rest(const struct flight *flight, int factor)
{
	return MIN(factor * (emstar_now() - flight->mark.time),
		   MAX_REST(flight->mark.end - flight->mark.start));
}

/* A quarter of the broker's window is left for replies. */
bool uplink_has_room(struct publisher *publisher)
{
	struct sender *sender = &publisher->sender;
	size_t most = emstar_mqtt_get_limits(sender->exporter->bridge.mqtt)->max_unacknowledged;
	int64_t rest = publisher->rest_until - emstar_now();

	/* Nothing will acknowledge a burst whose last message was refused. */
	if (!publisher->in_flight)
		sender->window.acked = sender->window.sent;
	if (rest > 0)
		timer_advance(sender->timer, rest);
	return rest <= 0 && publisher->in_flight < most - most / 4 &&
	       window_has_room(&sender->window);
}

static bool importers_are_waiting(const struct publisher *publisher)
{
	int64_t lately = emstar_now() - 2 * publisher->sender.window.round_trip;
	const struct sender *each;

	LIST_FOREACH(each, &publisher->sender.exporter->senders, link)
		if (each != &publisher->sender && !TAILQ_EMPTY(&each->queue) &&
		    each->window.acked_at > lately && window_is_queueing(&each->window) &&
		    each->window.sent - each->window.acked >= each->window.size / 2)
			return true;
	return false;
}

static void acknowledge(struct publisher *publisher, const struct flight *flight)
{
	struct window *window = &publisher->sender.window;

	window_ack(window, &flight->mark, 0);
	if (window->round_trip > window->least_round_trip + window->max_queueing &&
	    importers_are_waiting(publisher))
		publisher->rest_until = emstar_now() + flight_rest(flight, REST_FACTOR);
	timer_advance(publisher->sender.timer, 0);
	health_touch(&publisher->sender.exporter->bridge.health);
}

static void on_result(struct emstar_label me, struct emstar_label you,
		      const struct emstar_result *result, void *data)
{
	struct flight *flight = data;

	flight->publisher->in_flight--;
	if (uplink_is_connected(flight->publisher))
		acknowledge(flight->publisher, flight);
	if (flight->done)
		flight->done(flight, result->error);
	free(flight);
}

int uplink_publish(struct publisher *publisher, const struct emstar_mqtt_publish_opts *given,
		   struct flight flight)
{
	struct flight *copy = NULL;
	struct emstar_mqtt_publish_opts opts = *given;
	int err;

	opts.flags |= EMSTAR_MQTT_NO_HOLD;
	if (!(opts.flags & EMSTAR_MQTT_NO_ACK)) {
		copy = new_array(1, sizeof(*copy));
		opts.cont = (struct emstar_cont){ .fn = on_result, .data = copy };
	}
	err = emstar_mqtt_publish(publisher->sender.exporter->bridge.mqtt, &opts);
	if (err) {
		free(copy);
		return err;
	}
	flight.publisher = publisher;
	flight.mark = window_send(&publisher->sender.window, opts.len);
	if (copy) {
		*copy = flight;
		publisher->in_flight++;
	}
	return 0;
}
