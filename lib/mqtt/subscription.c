// SPDX-License-Identifier: MIT
/* A subscription's event. The connection drives it through subscription_list.c. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include <emstar/notify.h>

#include "base/opts.h"
#include "mqtt/subscription.h"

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
	subscription->id = subscription->broker_id = emstar_subscriptions_new_id(mqtt);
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
	if (!subscription->sent.serial || !emstar_mqtt_is_connected(mqtt->event) ||
	    emstar_mqtt_is_inherited(mqtt))
		return;
	mosquitto_unsubscribe(mqtt->client, NULL, subscription->filter);
	emstar_mqtt_stamp(mqtt);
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
	    !emstar_mqtt_is_filter(opts->filter) || !strcmp(opts->filter, EMSTAR_BARRIER_FILTER))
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
