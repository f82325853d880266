// SPDX-License-Identifier: MIT
/*
 * Subscription events. Each has an MQTT subscription identifier, and the broker tags a message with
 * the identifiers of the subscriptions that it matches.
 */
#include <errno.h>
#include <mqtt_protocol.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <emstar/log.h>
#include <emstar/notify.h>

#include "base/opts.h"
#include "mqtt/core.h"

#define MAX_ID 268435455

enum phase {
	UNSENT,
	SENT,
	CONFIRMED,
	REFUSED,
};

struct subscription {
	struct emstar_list link;
	struct emstar_event *event;
	struct emstar_mqtt *mqtt;
	struct emstar_mqtt_subscription_opts opts;
	char *filter;
	enum phase phase;
	uint32_t id;
	int mid;
};

#define to_subscription(at) emstar_container_of(at, struct subscription, link)

#define for_each_subscription(each, mqtt)                                                \
	for (struct subscription * (each) = to_subscription((mqtt)->subscriptions.next); \
	     &(each)->link != &(mqtt)->subscriptions; (each) = to_subscription((each)->link.next))

/*
 * A paused subscription misses its messages and reports. But if a handler has paused the whole
 * connection, what is being read is still delivered.
 */
static bool ignores_input(const struct subscription *subscription)
{
	return emstar_event_is_paused(subscription->event) &&
	       !emstar_event_is_paused(subscription->mqtt->event);
}

static void report(struct subscription *subscription, uint32_t news, int error, const char *what)
{
	struct emstar_event *event = subscription->event;
	char message[EMSTAR_LOG_MAX];
	struct emstar_report report = { news, error, subscription->filter, message };

	snprintf(message, sizeof(message), "the subscription to %s %s", subscription->filter, what);
	if (!subscription->opts.report) {
		if (error)
			emstar_log(EMSTAR_LOG_ERROR, "%s", message);
	} else if (!ignores_input(subscription)) {
		emstar_composite_hold(event);
		emstar_apply_verdict(event, subscription->opts.report(event, &report,
								      subscription->opts.data));
		emstar_composite_drop(event);
	}
}

static int subscribe(struct subscription *subscription)
{
	int qos = subscription->opts.flags & EMSTAR_MQTT_AT_MOST_ONCE ? 0 : 1;
	int options = MQTT_SUB_OPT_RETAIN_AS_PUBLISHED;
	mosquitto_property *properties = NULL;
	int rc;

	if (subscription->opts.flags & EMSTAR_MQTT_NO_LOCAL)
		options |= MQTT_SUB_OPT_NO_LOCAL;
	rc = mosquitto_property_add_varint(&properties, MQTT_PROP_SUBSCRIPTION_IDENTIFIER,
					   subscription->id) ?:
		     mosquitto_subscribe_v5(subscription->mqtt->client, &subscription->mid,
					    subscription->filter, qos, options, properties);
	mosquitto_property_free_all(&properties);
	subscription->phase = SENT;
	subscription->mqtt->nr_packets++;
	return rc;
}

/* Returns an error of libmosquitto's, which should end the connection. */
int emstar_subscriptions_send(struct emstar_mqtt *mqtt)
{
	int rc = 0;

	for_each_subscription(each, mqtt)
		if (!rc && each->phase == UNSENT)
			rc = subscribe(each);
	return rc;
}

void emstar_subscriptions_acknowledge(struct emstar_mqtt *mqtt, int mid, int reason)
{
	char what[EMSTAR_MQTT_CAUSE_SIZE];

	for_each_subscription(each, mqtt) {
		if (each->phase != SENT || each->mid != mid)
			continue;
		each->phase = reason < MQTT_RC_UNSPECIFIED ? CONFIRMED : REFUSED;
		snprintf(what, sizeof(what), "is refused: %s", mosquitto_reason_string(reason));
		if (each->phase == CONFIRMED)
			report(each, EMSTAR_LINK_UP, 0, "stands");
		else
			report(each, EMSTAR_LINK_REFUSED,
			       reason == MQTT_RC_NOT_AUTHORIZED ? -EACCES : -EREMOTEIO, what);
		return;
	}
}

static void deliver(struct emstar_mqtt *mqtt, uint32_t id, const struct emstar_mqtt_msg *msg)
{
	for_each_subscription(each, mqtt) {
		struct emstar_event *event = each->event;

		if (each->id != id || ignores_input(each) || !emstar_event_is_alive(event))
			continue;
		emstar_composite_hold(event);
		emstar_apply_verdict(event, each->opts.handler(event, msg, each->opts.data));
		emstar_composite_drop(event);
		return;
	}
}

void emstar_subscriptions_deliver(struct emstar_mqtt *mqtt, const struct mosquitto_message *message,
				  const mosquitto_property *properties)
{
	struct emstar_mqtt_parsed parsed;
	const char *flaw = emstar_mqtt_parse(&parsed, message, properties);
	uint32_t id;

	if (parsed.msg.len > mqtt->opts.max_size)
		flaw = "it is too long";
	if (flaw)
		emstar_log(EMSTAR_LOG_WARNING, "dropped a message of %zu bytes on %s: %s",
			   parsed.msg.len, message->topic, flaw);
	for (bool skip = false; !flaw; skip = true) {
		properties = mosquitto_property_read_varint(properties,
							    MQTT_PROP_SUBSCRIPTION_IDENTIFIER, &id,
							    skip);
		if (!properties)
			break;
		deliver(mqtt, id, &parsed.msg);
	}
	emstar_mqtt_parsed_clear(&parsed);
}

static struct subscription *find_sent(struct emstar_mqtt *mqtt)
{
	for_each_subscription(each, mqtt)
		if (each->phase != UNSENT)
			return each;
	return NULL;
}

void emstar_subscriptions_disconnected(struct emstar_mqtt *mqtt)
{
	struct subscription *subscription;

	while ((subscription = find_sent(mqtt))) {
		bool was_confirmed = subscription->phase == CONFIRMED;

		subscription->phase = UNSENT;
		if (was_confirmed)
			report(subscription, EMSTAR_LINK_LOST, 0, "waits for the broker");
	}
}

/* Subscriptions with another parent were not destroyed with the connection's children. */
void emstar_subscriptions_close(struct emstar_mqtt *mqtt)
{
	while (!emstar_list_empty(&mqtt->subscriptions))
		emstar_event_destroy(to_subscription(mqtt->subscriptions.next)->event);
}

static int subscription_init(struct emstar_event *event, void *state, const void *arg)
{
	const struct emstar_mqtt_subscription_opts *opts = arg;
	struct subscription *subscription = state;
	struct emstar_mqtt *mqtt;
	int err = emstar_mqtt_get(opts->mqtt, &mqtt);

	emstar_list_init(&subscription->link);
	if (err)
		return err;
	for_each_subscription(each, mqtt)
		if (!strcmp(each->filter, opts->filter))
			return -EEXIST;
	subscription->filter = strdup(opts->filter);
	if (!subscription->filter)
		return -ENOMEM;
	mqtt->last_id = mqtt->last_id % MAX_ID + 1;
	subscription->id = mqtt->last_id;
	subscription->event = event;
	subscription->mqtt = mqtt;
	subscription->opts = *opts;
	emstar_list_append(&mqtt->subscriptions, &subscription->link);
	return emstar_notify_raise(mqtt->io);
}

static void subscription_stop(struct emstar_event *event, void *state)
{
	struct subscription *subscription = state;
	struct emstar_mqtt *mqtt = subscription->mqtt;

	emstar_list_remove(&subscription->link);
	if (subscription->phase == UNSENT || !emstar_mqtt_is_connected(mqtt->event) ||
	    emstar_mqtt_is_inherited(mqtt))
		return;
	mosquitto_unsubscribe(mqtt->client, NULL, subscription->filter);
	emstar_notify_raise(mqtt->io);
}

static void subscription_release(void *state)
{
	free(((struct subscription *)state)->filter);
}

static const struct emstar_event_kind subscription_kind = {
	.size = sizeof(subscription_kind),
	.name = "mqtt subscription",
	.state_size = sizeof(struct subscription),
	.init = subscription_init,
	.stop = subscription_stop,
	.release = subscription_release,
};

/* A malformed "$share" filter is refused here, because the broker would disconnect us for it. */
static bool is_valid(const struct emstar_mqtt_subscription_opts *opts)
{
	const char *group;
	size_t len;

	if (!opts->handler || opts->flags & ~(EMSTAR_MQTT_NO_LOCAL | EMSTAR_MQTT_AT_MOST_ONCE) ||
	    !emstar_mqtt_is_filter(opts->filter))
		return false;
	if (strcmp(opts->filter, "$share") && strncmp(opts->filter, "$share/", 7))
		return true;
	group = opts->filter + 6 + !!opts->filter[6];
	len = strcspn(group, "/+#");
	return !(opts->flags & EMSTAR_MQTT_NO_LOCAL) && len && group[len] == '/' && group[len + 1];
}

int emstar_mqtt_subscription_add(struct emstar_loop *loop,
				 const struct emstar_mqtt_subscription_opts *given,
				 struct emstar_event **ref)
{
	struct emstar_mqtt_subscription_opts opts;
	int err = emstar_opts_read(&opts, given);

	if (err || !is_valid(&opts))
		return err ?: -EINVAL;
	return emstar_mqtt_composite_add(loop, opts.mqtt,
					 EMSTAR_OPTS(composite, .event = opts.event,
						     .kind = &subscription_kind, .arg = &opts,
						     .data = opts.data),
					 ref);
}
