// SPDX-License-Identifier: MIT
/*
 * The queue of outgoing messages. They wait here for a connection, and stay until the broker has
 * acknowledged them.
 */
#include <errno.h>
#include <mqtt_protocol.h>
#include <string.h>

#include <emstar/log.h>
#include <emstar/notify.h>
#include <emstar/timer.h>

#include "mqtt/core.h"

#define MAX_UNWRITTEN 64
#define MAX_MID_DISTANCE 60000
#define MAX_LOSSES 5
#define INSIST_INTERVAL EMSTAR_MS(250)

#define to_outgoing(at) emstar_container_of(at, struct emstar_outgoing, link)

void emstar_publish_queue_init(struct emstar_publish_queue *queue)
{
	emstar_list_init(&queue->waiting);
	emstar_list_init(&queue->in_flight);
	emstar_list_init(&queue->unwritten);
	emstar_list_init(&queue->no_subscriber);
	emstar_list_init(&queue->failed);
}

static void move(struct emstar_outgoing *msg, struct emstar_list *to)
{
	emstar_list_remove(&msg->link);
	emstar_list_append(to, &msg->link);
}

static void put_first(struct emstar_publish_queue *queue, struct emstar_list *msgs)
{
	emstar_list_splice(msgs, &queue->waiting);
	emstar_list_splice(&queue->waiting, msgs);
}

static void end_in_flight(struct emstar_outgoing *msg)
{
	if (msg->flags & EMSTAR_MQTT_NO_ACK)
		msg->mqtt->queue.nr_unwritten--;
	else
		msg->mqtt->queue.nr_in_flight--;
	msg->acknowledged = false;
	msg->mid = 0;
}

/*
 * Give up a message without calling its continuation. Returns whether the broker may still pass it
 * on.
 */
bool emstar_publish_queue_withdraw(struct emstar_outgoing *msg)
{
	struct emstar_publish_queue *queue = &msg->mqtt->queue;
	bool delivered = msg->delivered || msg->mid;

	if (msg->ref)
		*msg->ref = NULL;
	msg->ref = NULL;
	msg->finished = true;
	emstar_event_destroy(msg->timer);
	if (msg->mid)
		return delivered;
	queue->count--;
	queue->bytes -= msg->size;
	emstar_list_remove(&msg->link);
	emstar_outgoing_free(msg);
	return delivered;
}

static void count_drop(struct emstar_outgoing *msg, int error)
{
	struct emstar_publish_queue *queue = &msg->mqtt->queue;

	queue->dropped++;
	if (!queue->has_warned)
		emstar_log(EMSTAR_LOG_WARNING, "dropping MQTT messages, the first for %s: %s",
			   msg->topic, strerror(-error));
	queue->has_warned = true;
}

/* Give a message its result. The continuation may do anything, even destroy the connection. */
static void finish(struct emstar_outgoing *msg, int error)
{
	struct emstar_result result = { .error = error, .data = "" };
	struct emstar_cont cont = msg->cont;
	struct emstar_mqtt *mqtt = msg->mqtt;
	bool notifies = !msg->finished && !emstar_mqtt_is_inherited(mqtt);

	if (notifies && error && error != -ECANCELED && !cont.fn)
		count_drop(msg, error);
	if (emstar_publish_queue_withdraw(msg) || !error)
		result.flags = EMSTAR_RESULT_DELIVERED;
	if (!error && !mqtt->queue.count)
		mqtt->queue.has_warned = false;
	if (notifies)
		emstar_cont_call(cont, EMSTAR_LABEL_NIL, &result);
}

static bool fits(const struct emstar_mqtt *mqtt, size_t count, size_t bytes)
{
	return count <= mqtt->opts.capacity && bytes <= mqtt->opts.max_bytes;
}

/*
 * Returns 0 if dropping the oldest messages that have no continuation makes room for @size bytes.
 * They are dropped only with @drop, so that a dry run can show first whether that is enough.
 * Messages in ->no_subscriber are older than those in ->waiting.
 */
static int make_room(struct emstar_mqtt *mqtt, size_t size, bool drop)
{
	struct emstar_list *lists[] = { &mqtt->queue.no_subscriber, &mqtt->queue.waiting };
	size_t count = mqtt->queue.count + 1, bytes = mqtt->queue.bytes + size;

	for (int i = 0; i < 2; i++) {
		struct emstar_list *at = lists[i]->next;

		while (at != lists[i] && !fits(mqtt, count, bytes)) {
			struct emstar_outgoing *msg = to_outgoing(at);

			at = at->next;
			if (msg->cont.fn)
				continue;
			count--;
			bytes -= msg->size;
			if (drop)
				finish(msg, -ENOBUFS);
		}
	}
	return fits(mqtt, count, bytes) ? 0 : -EAGAIN;
}

static int on_deadline(struct emstar_event *timer, void *data)
{
	struct emstar_outgoing *msg = data;
	struct emstar_event *event = msg->mqtt->event;

	emstar_composite_hold(event);
	finish(msg, msg->delivered || msg->mid ? -ETIMEDOUT : -ETIME);
	emstar_composite_drop(event);
	return EMSTAR_DONE;
}

static int admit(struct emstar_mqtt *mqtt, struct emstar_outgoing *msg)
{
	int64_t left = msg->deadline - emstar_now();
	int err = 0;

	if (msg->size > mqtt->opts.max_bytes)
		return -EMSGSIZE;
	if (msg->flags & EMSTAR_MQTT_NO_HOLD && !mqtt->client)
		return -ENOTCONN;
	if (left <= 0)
		return -ETIME;
	if (msg->deadline != EMSTAR_FOREVER && emstar_event_is_alive(mqtt->event))
		err = emstar_timer_add(emstar_event_get_loop(mqtt->event),
				       EMSTAR_OPTS(timer, .event.parent = mqtt->event,
						   .interval = left, .handler = on_deadline,
						   .data = msg),
				       &msg->timer);
	err = err ?: make_room(mqtt, msg->size, false);
	return err ?: make_room(mqtt, msg->size, true);
}

/* This still works while the connection's children are being destroyed with it. */
int emstar_publish_queue_add(struct emstar_mqtt *mqtt, const struct emstar_mqtt_publish_opts *opts,
			     struct emstar_outgoing **ref)
{
	struct emstar_outgoing *msg;
	int err;

	if (emstar_mqtt_is_inherited(mqtt))
		return -ECHILD;
	if (mqtt->queue.is_closed)
		return -ENOENT;
	err = emstar_outgoing_new(mqtt, opts, &msg);
	if (err)
		return err;
	err = admit(mqtt, msg);
	if (err) {
		emstar_outgoing_free(msg);
		return err;
	}
	msg->ref = ref;
	if (ref)
		*ref = msg;
	mqtt->queue.count++;
	mqtt->queue.bytes += msg->size;
	move(msg, &mqtt->queue.waiting);
	emstar_notify_raise(mqtt->io);
	return 0;
}

static int send_one(struct emstar_outgoing *msg)
{
	struct emstar_publish_queue *queue = &msg->mqtt->queue;
	int err = emstar_outgoing_send(msg);

	if (err)
		return err;
	msg->mqtt->nr_packets++;
	queue->last_mid = msg->mid;
	if (msg->flags & EMSTAR_MQTT_NO_ACK) {
		queue->nr_unwritten++;
		move(msg, &queue->unwritten);
	} else {
		queue->nr_in_flight++;
		move(msg, &queue->in_flight);
	}
	return 0;
}

/*
 * Beyond the broker's window, libmosquitto would hold a message back and let later ones overtake
 * it. It also numbers every message with 16 bits, and would use a number that is still in flight.
 */
static bool may_send(const struct emstar_outgoing *msg)
{
	const struct emstar_publish_queue *queue = &msg->mqtt->queue;

	if (queue->nr_in_flight &&
	    (uint16_t)(queue->last_mid - to_outgoing(queue->in_flight.next)->mid) >
		    MAX_MID_DISTANCE)
		return false;
	if (msg->flags & EMSTAR_MQTT_NO_ACK)
		return queue->nr_unwritten < MAX_UNWRITTEN;
	return queue->nr_in_flight < msg->mqtt->features.limits.max_unacknowledged;
}

/* The loop is bounded, in case a continuation keeps publishing messages that fail. */
void emstar_publish_queue_send(struct emstar_mqtt *mqtt)
{
	struct emstar_publish_queue *queue = &mqtt->queue;

	for (int i = 0; i < MAX_UNWRITTEN + EMSTAR_MQTT_MAX_WINDOW; i++) {
		struct emstar_outgoing *msg = to_outgoing(queue->waiting.next);
		int err;

		if (emstar_list_empty(&queue->waiting) || !may_send(msg))
			return;
		err = send_one(msg);
		if (err) {
			finish(msg, err);
			emstar_notify_raise(mqtt->io);
		}
	}
}

static int on_insist(struct emstar_event *timer, void *data)
{
	struct emstar_mqtt *mqtt = data;

	emstar_list_splice(&mqtt->queue.waiting, &mqtt->queue.no_subscriber);
	emstar_notify_raise(mqtt->io);
	return EMSTAR_DONE;
}

static int insist(struct emstar_mqtt *mqtt, struct emstar_outgoing *msg)
{
	move(msg, &mqtt->queue.no_subscriber);
	if (mqtt->queue.insist)
		return 0;
	return emstar_timer_add(emstar_event_get_loop(mqtt->event),
				EMSTAR_OPTS(timer, .event.parent = mqtt->event,
					    .interval = INSIST_INTERVAL, .handler = on_insist,
					    .data = mqtt),
				&mqtt->queue.insist);
}

static struct emstar_outgoing *find(struct emstar_list *list, int mid)
{
	for (struct emstar_list *at = list->next; at != list; at = at->next)
		if (to_outgoing(at)->mid == mid)
			return to_outgoing(at);
	return NULL;
}

void emstar_publish_queue_written(struct emstar_mqtt *mqtt, int mid)
{
	struct emstar_outgoing *msg = find(&mqtt->queue.unwritten, mid);

	if (!msg)
		return;
	end_in_flight(msg);
	if (!emstar_list_empty(&mqtt->queue.waiting))
		emstar_notify_raise(mqtt->io);
	finish(msg, 0);
}

static void conclude(struct emstar_outgoing *msg)
{
	bool is_unheard = msg->reason == MQTT_RC_NO_MATCHING_SUBSCRIBERS;
	int err = 0;

	end_in_flight(msg);
	if (msg->reason >= MQTT_RC_UNSPECIFIED) {
		err = msg->reason == MQTT_RC_NOT_AUTHORIZED ? -EACCES : -EREMOTEIO;
	} else if (is_unheard && msg->flags & EMSTAR_MQTT_INSIST && !msg->finished) {
		err = insist(msg->mqtt, msg);
		if (!err)
			return;
	} else if (is_unheard && msg->flags & EMSTAR_MQTT_NEED_SUBSCRIBER) {
		msg->delivered |= !!(msg->flags & EMSTAR_MQTT_RETAIN);
		err = -ENXIO;
	}
	finish(msg, err);
}

/* Results are given in the order of sending, even if an acknowledgement is late or lost. */
void emstar_publish_queue_acknowledge(struct emstar_mqtt *mqtt, int mid, int reason)
{
	struct emstar_list *in_flight = &mqtt->queue.in_flight;
	struct emstar_outgoing *msg = find(in_flight, mid);

	if (!msg)
		return;
	msg->acknowledged = true;
	msg->reason = reason;
	emstar_notify_raise(mqtt->io);
	while (!emstar_list_empty(in_flight) && to_outgoing(in_flight->next)->acknowledged)
		conclude(to_outgoing(in_flight->next));
}

static bool survives_loss(struct emstar_outgoing *msg)
{
	uint64_t fatal = EMSTAR_MQTT_NO_HOLD;

	if (msg->mid) {
		end_in_flight(msg);
		msg->delivered = true;
		msg->losses++;
		fatal |= EMSTAR_MQTT_NO_RESEND | EMSTAR_MQTT_NO_ACK;
	}
	return !(msg->flags & fatal) && !msg->finished && msg->losses < MAX_LOSSES;
}

/* Move the messages that were sent back to the front of ->waiting, in their order. */
static void requeue_all(struct emstar_publish_queue *queue)
{
	put_first(queue, &queue->unwritten);
	put_first(queue, &queue->in_flight);
	put_first(queue, &queue->no_subscriber);
}

void emstar_publish_queue_disconnected(struct emstar_mqtt *mqtt)
{
	struct emstar_publish_queue *queue = &mqtt->queue;

	requeue_all(queue);
	for (struct emstar_list *at = queue->waiting.next, *next; at != &queue->waiting;
	     at = next) {
		next = at->next;
		if (!survives_loss(to_outgoing(at)))
			move(to_outgoing(at), &queue->failed);
	}
	while (!emstar_list_empty(&queue->failed)) {
		struct emstar_outgoing *msg = to_outgoing(queue->failed.next);

		finish(msg, msg->delivered ? -ECONNRESET : -ENOTCONN);
	}
}

/*
 * Used just before closing the socket. A broker stops reading once it fails to send an
 * acknowledgement, so these messages ask for none.
 */
static void send_all_without_ack(struct emstar_publish_queue *queue)
{
	while (!emstar_list_empty(&queue->waiting)) {
		struct emstar_outgoing *msg = to_outgoing(queue->waiting.next);

		msg->flags |= EMSTAR_MQTT_NO_ACK;
		if (send_one(msg))
			move(msg, &queue->failed);
	}
}

void emstar_publish_queue_close(struct emstar_mqtt *mqtt)
{
	struct emstar_publish_queue *queue = &mqtt->queue;

	queue->is_closed = true;
	if (mqtt->client && !emstar_mqtt_is_inherited(mqtt))
		send_all_without_ack(queue);
	requeue_all(queue);
	put_first(queue, &queue->failed);
	while (!emstar_list_empty(&queue->waiting)) {
		struct emstar_outgoing *msg = to_outgoing(queue->waiting.next);

		survives_loss(msg);
		finish(msg, -ECANCELED);
	}
}
