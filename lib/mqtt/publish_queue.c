// SPDX-License-Identifier: MIT
/* Letters wait here for a connection, and stay until the broker has them. */
#include <errno.h>
#include <mqtt_protocol.h>
#include <string.h>

#include <emstar/log.h>
#include <emstar/notify.h>
#include <emstar/timer.h>

#include "base/opts.h"
#include "mqtt/core.h"

#define ALL_FLAGS                                                                                \
	(EMSTAR_MQTT_RETAIN | EMSTAR_MQTT_NO_ACK | EMSTAR_MQTT_NO_RESEND | EMSTAR_MQTT_NO_HOLD | \
	 EMSTAR_MQTT_INSIST)
#define MAX_FLYING 64
#define MAX_LOSSES 5
#define INSIST_INTERVAL EMSTAR_MS(250)

#define to_letter(at) emstar_container_of(at, struct emstar_letter, link)

void emstar_outbox_init(struct emstar_outbox *outbox)
{
	emstar_list_init(&outbox->waiting);
	emstar_list_init(&outbox->flying);
	emstar_list_init(&outbox->unheard);
	emstar_list_init(&outbox->failed);
}

static void move(struct emstar_letter *letter, struct emstar_list *to)
{
	emstar_list_remove(&letter->link);
	emstar_list_append(to, &letter->link);
}

static void put_first(struct emstar_outbox *outbox, struct emstar_list *letters)
{
	emstar_list_splice(letters, &outbox->waiting);
	emstar_list_splice(&outbox->waiting, letters);
}

static void land(struct emstar_letter *letter)
{
	letter->mqtt->outbox.nr_flying--;
	letter->mid = 0;
}

/* Ends the sender's interest in it. Returns whether the broker may pass it on. */
bool emstar_outbox_withdraw(struct emstar_letter *letter)
{
	struct emstar_outbox *outbox = &letter->mqtt->outbox;
	bool delivered = letter->delivered || letter->mid;

	if (letter->ref)
		*letter->ref = NULL;
	letter->ref = NULL;
	letter->settled = true;
	emstar_event_destroy(letter->timer);
	if (letter->mid)
		return delivered;
	outbox->count--;
	outbox->bytes -= letter->cost;
	emstar_list_remove(&letter->link);
	emstar_letter_free(letter);
	return delivered;
}

static void count_drop(struct emstar_letter *letter, int error)
{
	struct emstar_outbox *outbox = &letter->mqtt->outbox;

	outbox->dropped++;
	if (!outbox->has_warned)
		emstar_log(EMSTAR_LOG_WARNING, "dropping MQTT messages, the first for %s: %s",
			   letter->topic, strerror(-error));
	outbox->has_warned = true;
}

/* The continuation may do anything. */
static void settle(struct emstar_letter *letter, int error)
{
	struct emstar_result result = { .error = error, .data = "" };
	struct emstar_cont cont = letter->cont;
	struct emstar_mqtt *mqtt = letter->mqtt;
	bool tells = !letter->settled && !emstar_mqtt_is_inherited(mqtt);

	if (tells && error && error != -ECANCELED && !cont.fn)
		count_drop(letter, error);
	if (emstar_outbox_withdraw(letter) || !error)
		result.flags = EMSTAR_RESULT_DELIVERED;
	if (!error && !mqtt->outbox.count)
		mqtt->outbox.has_warned = false;
	if (tells)
		emstar_cont_call(cont, EMSTAR_LABEL_NIL, &result);
}

static bool fits(const struct emstar_mqtt *mqtt, size_t count, size_t bytes)
{
	return count <= mqtt->opts.capacity && bytes <= mqtt->opts.max_bytes;
}

/* Drops nothing unless that is enough. Unheard letters are older than waiting ones. */
static int make_room(struct emstar_mqtt *mqtt, size_t cost, bool drop)
{
	struct emstar_list *lists[] = { &mqtt->outbox.unheard, &mqtt->outbox.waiting };
	size_t count = mqtt->outbox.count + 1, bytes = mqtt->outbox.bytes + cost;

	for (int i = 0; i < 2; i++) {
		struct emstar_list *at = lists[i]->next;

		while (at != lists[i] && !fits(mqtt, count, bytes)) {
			struct emstar_letter *letter = to_letter(at);

			at = at->next;
			if (letter->cont.fn)
				continue;
			count--;
			bytes -= letter->cost;
			if (drop)
				settle(letter, -ENOBUFS);
		}
	}
	return fits(mqtt, count, bytes) ? 0 : -EAGAIN;
}

static int on_deadline(struct emstar_event *timer, void *data)
{
	struct emstar_letter *letter = data;
	struct emstar_event *event = letter->mqtt->event;

	emstar_composite_hold(event);
	settle(letter, letter->delivered || letter->mid ? -ETIMEDOUT : -ETIME);
	emstar_composite_drop(event);
	return EMSTAR_DONE;
}

static int admit(struct emstar_mqtt *mqtt, struct emstar_letter *letter)
{
	int64_t left = letter->deadline - emstar_now();
	int err = 0;

	if (letter->cost > mqtt->opts.max_bytes)
		return -EMSGSIZE;
	if (letter->flags & EMSTAR_MQTT_NO_HOLD && !mqtt->client)
		return -ENOTCONN;
	if (left <= 0)
		return -ETIME;
	if (letter->deadline != EMSTAR_FOREVER && emstar_event_is_alive(mqtt->event))
		err = emstar_timer_add(emstar_event_get_loop(mqtt->event),
				       EMSTAR_OPTS(timer, .event.parent = mqtt->event,
						   .interval = left, .handler = on_deadline,
						   .data = letter),
				       &letter->timer);
	err = err ?: make_room(mqtt, letter->cost, false);
	return err ?: make_room(mqtt, letter->cost, true);
}

/* The connection's children may still post as they end with it. */
int emstar_outbox_post(struct emstar_mqtt *mqtt, const struct emstar_mqtt_publish_opts *opts,
		       struct emstar_letter **ref)
{
	struct emstar_letter *letter;
	int err;

	if (emstar_mqtt_is_inherited(mqtt))
		return -ECHILD;
	if (mqtt->outbox.is_closed)
		return -ENOENT;
	err = emstar_letter_new(mqtt, opts, &letter);
	if (err)
		return err;
	err = admit(mqtt, letter);
	if (err) {
		emstar_letter_free(letter);
		return err;
	}
	letter->ref = ref;
	if (ref)
		*ref = letter;
	mqtt->outbox.count++;
	mqtt->outbox.bytes += letter->cost;
	move(letter, &mqtt->outbox.waiting);
	emstar_notify_raise(mqtt->pump);
	return 0;
}

int emstar_mqtt_publish(struct emstar_event *event, const struct emstar_mqtt_publish_opts *given)
{
	struct emstar_mqtt_publish_opts opts;
	struct emstar_mqtt *mqtt;
	int err = emstar_mqtt_get(event, &mqtt) ?: emstar_opts_read(&opts, given);

	if (err || opts.flags & ~ALL_FLAGS)
		return err ?: -EINVAL;
	return emstar_outbox_post(mqtt, &opts, NULL);
}

uint64_t emstar_mqtt_get_dropped(const struct emstar_event *event)
{
	struct emstar_mqtt *mqtt;

	return emstar_mqtt_get(event, &mqtt) ? 0 : mqtt->outbox.dropped;
}

static int launch(struct emstar_letter *letter)
{
	struct emstar_outbox *outbox = &letter->mqtt->outbox;
	int err = emstar_letter_send(letter);

	if (!err) {
		outbox->nr_flying++;
		move(letter, &outbox->flying);
	}
	return err;
}

/* A continuation that publishes again, and fails again, must not keep the loop here. */
void emstar_outbox_send(struct emstar_mqtt *mqtt)
{
	struct emstar_outbox *outbox = &mqtt->outbox;

	for (int i = 0; i < MAX_FLYING; i++) {
		struct emstar_letter *letter = to_letter(outbox->waiting.next);
		int err;

		if (emstar_list_empty(&outbox->waiting) || outbox->nr_flying >= MAX_FLYING)
			return;
		err = launch(letter);
		if (err) {
			settle(letter, err);
			emstar_notify_raise(mqtt->pump);
		}
	}
}

static int on_insist(struct emstar_event *timer, void *data)
{
	struct emstar_mqtt *mqtt = data;

	emstar_list_splice(&mqtt->outbox.waiting, &mqtt->outbox.unheard);
	emstar_notify_raise(mqtt->pump);
	return EMSTAR_DONE;
}

static int insist(struct emstar_mqtt *mqtt, struct emstar_letter *letter)
{
	move(letter, &mqtt->outbox.unheard);
	if (mqtt->outbox.insist)
		return 0;
	return emstar_timer_add(emstar_event_get_loop(mqtt->event),
				EMSTAR_OPTS(timer, .event.parent = mqtt->event,
					    .interval = INSIST_INTERVAL, .handler = on_insist,
					    .data = mqtt),
				&mqtt->outbox.insist);
}

void emstar_outbox_acknowledge(struct emstar_mqtt *mqtt, int mid, int reason)
{
	struct emstar_list *flying = &mqtt->outbox.flying, *at = flying->next;
	struct emstar_letter *letter;
	int err = 0;

	while (at != flying && to_letter(at)->mid != mid)
		at = at->next;
	if (at == flying)
		return;
	letter = to_letter(at);
	land(letter);
	emstar_notify_raise(mqtt->pump);

	if (reason >= MQTT_RC_UNSPECIFIED) {
		err = reason == MQTT_RC_NOT_AUTHORIZED ? -EACCES : -EREMOTEIO;
	} else if (reason == MQTT_RC_NO_MATCHING_SUBSCRIBERS &&
		   letter->flags & EMSTAR_MQTT_INSIST && !letter->settled) {
		err = insist(mqtt, letter);
		if (!err)
			return;
	}
	settle(letter, err);
}

static bool survives_loss(struct emstar_letter *letter)
{
	uint64_t fatal = EMSTAR_MQTT_NO_HOLD;

	if (letter->mid) {
		land(letter);
		letter->delivered = true;
		letter->losses++;
		fatal |= EMSTAR_MQTT_NO_RESEND | EMSTAR_MQTT_NO_ACK;
	}
	return !(letter->flags & fatal) && !letter->settled && letter->losses < MAX_LOSSES;
}

/* Line all the letters up again, in their order. */
static void gather(struct emstar_outbox *outbox)
{
	put_first(outbox, &outbox->flying);
	put_first(outbox, &outbox->unheard);
}

void emstar_outbox_lose(struct emstar_mqtt *mqtt)
{
	struct emstar_outbox *outbox = &mqtt->outbox;

	gather(outbox);
	for (struct emstar_list *at = outbox->waiting.next, *next; at != &outbox->waiting;
	     at = next) {
		next = at->next;
		if (!survives_loss(to_letter(at)))
			move(to_letter(at), &outbox->failed);
	}
	while (!emstar_list_empty(&outbox->failed)) {
		struct emstar_letter *letter = to_letter(outbox->failed.next);

		settle(letter, letter->delivered ? -ECONNRESET : -ENOTCONN);
	}
}

/* A broker that cannot send an acknowledgement reads no further, so these ask for none. */
static void send_last_words(struct emstar_outbox *outbox)
{
	while (!emstar_list_empty(&outbox->waiting)) {
		struct emstar_letter *letter = to_letter(outbox->waiting.next);

		letter->flags |= EMSTAR_MQTT_NO_ACK;
		if (launch(letter))
			move(letter, &outbox->failed);
	}
}

void emstar_outbox_close(struct emstar_mqtt *mqtt)
{
	struct emstar_outbox *outbox = &mqtt->outbox;

	outbox->is_closed = true;
	if (mqtt->client && !emstar_mqtt_is_inherited(mqtt))
		send_last_words(outbox);
	gather(outbox);
	put_first(outbox, &outbox->failed);
	while (!emstar_list_empty(&outbox->waiting)) {
		struct emstar_letter *letter = to_letter(outbox->waiting.next);

		survives_loss(letter);
		settle(letter, -ECANCELED);
	}
}
