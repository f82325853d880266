// SPDX-License-Identifier: MIT
/*
 * The queue of outgoing messages: it admits them, keeps within its limits, and gives their results.
 * They wait here for a connection, and stay until the broker has acknowledged them.
 */
#include <errno.h>
#include <string.h>

#include <emstar/log.h>
#include <emstar/notify.h>
#include <emstar/timer.h>

#include "mqtt/core.h"

void emstar_publish_queue_init(struct emstar_publish_queue *queue)
{
	emstar_list_init(&queue->waiting);
	emstar_list_init(&queue->in_flight);
	emstar_list_init(&queue->unwritten);
	emstar_list_init(&queue->no_subscriber);
	emstar_list_init(&queue->failed);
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
void emstar_publish_queue_finish(struct emstar_outgoing *msg, int error)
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
				emstar_publish_queue_finish(msg, -ENOBUFS);
		}
	}
	return fits(mqtt, count, bytes) ? 0 : -EAGAIN;
}

static int on_deadline(struct emstar_event *timer, void *data)
{
	struct emstar_outgoing *msg = data;
	struct emstar_event *event = msg->mqtt->event;

	emstar_composite_hold(event);
	emstar_publish_queue_finish(msg, msg->delivered || msg->mid ? -ETIMEDOUT : -ETIME);
	emstar_composite_drop(event);
	return EMSTAR_DONE;
}

static int admit(struct emstar_mqtt *mqtt, struct emstar_outgoing *msg)
{
	int64_t left = msg->deadline - emstar_now();
	int err = mqtt->client && !(msg->flags & EMSTAR_OUTGOING_REPLY) ?
			  emstar_outgoing_check(msg) :
			  0;

	if (err)
		return err;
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
	emstar_outgoing_move(msg, &mqtt->queue.waiting);
	emstar_notify_raise(mqtt->io);
	return 0;
}
