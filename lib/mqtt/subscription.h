/* SPDX-License-Identifier: MIT */
/* The state of a subscription, which its event and its connection share. */
#ifndef EMSTAR_MQTT_SUBSCRIPTION_H
#define EMSTAR_MQTT_SUBSCRIPTION_H

#include "mqtt/core.h"

enum phase {
	UNSENT,
	SENT,
	ANSWERED, /* but not yet reported */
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
	int mid;
	struct emstar_mqtt_stamp sent;

	int error; /* of the answer */
	const char *cause;
	uint64_t position; /* of the answer, in the inbox */

	uint32_t id; /* never changes; it is the broker's too, until that is renumbered */
	uint32_t broker_id, old_broker_id;
	uint64_t renumbered; /* the serial of that packet, until a message shows the new id */
};

#define to_subscription(at) emstar_container_of(at, struct subscription, link)

#define for_each_subscription(each, mqtt)                                                \
	for (struct subscription * (each) = to_subscription((mqtt)->subscriptions.next); \
	     &(each)->link != &(mqtt)->subscriptions; (each) = to_subscription((each)->link.next))

#endif
