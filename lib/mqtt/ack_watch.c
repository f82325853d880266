// SPDX-License-Identifier: MIT
/*
 * Finds acknowledgements that the broker has dropped, as mosquitto does when 1,000 packets are
 * queued for a client.
 *
 * Time alone proves nothing on a slow link. An acknowledgement is lost only if the broker is seen
 * to have handled a later packet. That packet is a barrier, but a flood can displace every answer
 * to one. So the flood's subscription is also given a new id, which its messages then carry.
 *
 * A lost SUBACK is mended by subscribing again. A lost PUBACK needs a new connection, because
 * libmosquitto never frees the message's slot in its window.
 */
#include "mqtt/core.h"

#define READ_AHEAD_AFTER EMSTAR_MS(250)
#define BARRIER_AFTER EMSTAR_SEC(1)
#define RENUMBER_AFTER EMSTAR_SEC(3)
#define GRACE EMSTAR_SEC(1) /* for a broker that acknowledges only after storing a message */

void emstar_ack_watch_reset(struct emstar_mqtt *mqtt)
{
	mqtt->barriers = (struct emstar_barriers){ .passed = mqtt->serial };
	mqtt->ack_watch = (struct emstar_ack_watch){
		.first_round = UINT64_MAX,
		.should_settle = mqtt->ack_watch.should_settle,
	};
}

/*
 * The retained messages of new subscriptions may fill the broker's queue on every connection. If a
 * connection's very first messages lost their acknowledgements, the next connection lets that burst
 * pass first. Otherwise it sends at once, before a steady flood can fill the queue.
 */
bool emstar_ack_watch_holds_messages(const struct emstar_mqtt *mqtt)
{
	return mqtt->ack_watch.should_settle ||
	       mqtt->ack_watch.settle.serial > mqtt->barriers.passed;
}

static struct emstar_mqtt_stamp older(struct emstar_mqtt_stamp a, struct emstar_mqtt_stamp b)
{
	return a.serial && (!b.serial || a.serial < b.serial) ? a : b;
}

static struct emstar_mqtt_stamp oldest_unanswered(struct emstar_mqtt *mqtt)
{
	struct emstar_mqtt_stamp oldest = older(emstar_publish_window_oldest(mqtt),
						emstar_subscriptions_oldest(mqtt));

	if (mqtt->ack_watch.settle.serial > mqtt->barriers.passed)
		return older(oldest, mqtt->ack_watch.settle);
	return oldest;
}

bool emstar_ack_watch_is_overdue(struct emstar_mqtt *mqtt)
{
	struct emstar_mqtt_stamp oldest = oldest_unanswered(mqtt);

	return oldest.serial && emstar_now() - oldest.time >= READ_AHEAD_AFTER;
}

/* Returns whether a PUBACK is lost. */
bool emstar_ack_watch_find_loss(struct emstar_mqtt *mqtt)
{
	struct emstar_ack_watch *watch = &mqtt->ack_watch;
	uint64_t suspect = watch->suspect, oldest;

	if (!suspect || emstar_now() < watch->suspect_until)
		return false;
	watch->suspect = 0;
	emstar_subscriptions_repeat(mqtt, suspect);
	oldest = emstar_publish_window_oldest(mqtt).serial;
	if (!oldest || oldest > suspect)
		return false;
	watch->should_settle = oldest <= watch->first_round;
	return true;
}

/* The interval doubles up to the keep-alive time, so that barriers do not load a slow link. */
static int64_t next_barrier(const struct emstar_mqtt *mqtt, struct emstar_mqtt_stamp oldest)
{
	struct emstar_mqtt_stamp last = mqtt->barriers.last;
	int64_t interval;

	if (last.serial < oldest.serial)
		return oldest.time + BARRIER_AFTER;
	interval = emstar_mqtt_earlier(last.time - oldest.time,
				       EMSTAR_SEC(mqtt->features.keepalive));
	return last.time + (interval > BARRIER_AFTER ? interval : BARRIER_AFTER);
}

static int probe(struct emstar_mqtt *mqtt, struct emstar_mqtt_stamp oldest)
{
	int64_t now = emstar_now();
	int rc = 0;

	if (now >= next_barrier(mqtt, oldest)) {
		if (now - oldest.time >= RENUMBER_AFTER)
			rc = emstar_subscriptions_renumber_busy(mqtt);
		mqtt->busy_id = 0;
		rc = rc ?: emstar_barrier_send(mqtt);
	}
	mqtt->ack_watch.next_check = next_barrier(mqtt, oldest);
	return rc;
}

static void suspect_loss(struct emstar_mqtt *mqtt, struct emstar_mqtt_stamp oldest)
{
	struct emstar_ack_watch *watch = &mqtt->ack_watch;

	if (watch->suspect < oldest.serial) {
		watch->suspect = mqtt->barriers.passed;
		watch->suspect_until = emstar_now() + GRACE;
	}
	watch->next_check = watch->suspect_until;
}

/* If the broker accepts only QoS 0, a barrier's answer stands in for the acknowledgements. */
static int end_round(struct emstar_mqtt *mqtt)
{
	struct emstar_ack_watch *watch = &mqtt->ack_watch;
	int rc = 0;

	if (watch->first_round == UINT64_MAX)
		watch->first_round = mqtt->serial;
	if (watch->should_settle) {
		rc = emstar_barrier_send(mqtt);
		watch->settle = mqtt->barriers.last;
		watch->should_settle = false;
	} else if (!mqtt->features.has_acks && mqtt->queue.nr_in_flight &&
		   to_outgoing(mqtt->queue.in_flight.prev)->sent.serial >
			   mqtt->barriers.last.serial) {
		rc = emstar_barrier_send(mqtt);
	}
	return rc;
}

/* Called after a round's other packets. Sets ->next_check. Returns an error of libmosquitto's. */
int emstar_ack_watch_send(struct emstar_mqtt *mqtt)
{
	int rc = end_round(mqtt);
	struct emstar_mqtt_stamp oldest = oldest_unanswered(mqtt);

	mqtt->ack_watch.next_check = EMSTAR_FOREVER;
	if (rc || !oldest.serial)
		return rc;
	if (oldest.serial > mqtt->barriers.passed)
		return probe(mqtt, oldest);
	suspect_loss(mqtt, oldest);
	return 0;
}
