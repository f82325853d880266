/* SPDX-License-Identifier: MIT */
/* What callers and services agree on. */
#ifndef EMSTAR_MQTT_WIRE_H
#define EMSTAR_MQTT_WIRE_H

#include <emstar/mqtt_call.h>

#define EMSTAR_MQTT_REPLY_PREFIX "emstar-reply/"

/* The user properties of a reply */
struct emstar_mqtt_result_properties {
	const char *properties[5];
	char number[12];
};

void emstar_mqtt_result_write(struct emstar_mqtt_result_properties *encoded,
			      const struct emstar_result *result);
struct emstar_result emstar_mqtt_result_read(const struct emstar_mqtt_msg *reply);

/* caller.c: as emstar_mqtt_call(), but it is over once the broker has passed the message on. */
int emstar_mqtt_tell(struct emstar_event *caller, const char *topic, const void *message,
		     size_t len, int64_t timeout, struct emstar_cont cont,
		     struct emstar_label *you);

#endif
