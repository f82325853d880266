/* SPDX-License-Identifier: MIT */
/* The format of replies, which callers and services share. */
#ifndef EMSTAR_MQTT_WIRE_H
#define EMSTAR_MQTT_WIRE_H

#include <emstar/mqtt_call.h>

#define EMSTAR_MQTT_REPLY_PREFIX "emstar-reply/"

#define EMSTAR_MQTT_MAX_OWN_PROPERTIES 8 /* of a reply, beside those for its result */

/* The user properties of a reply */
struct emstar_mqtt_result_properties {
	const char *properties[2 * (EMSTAR_MQTT_MAX_OWN_PROPERTIES + 2) + 1];
	char number[12];
};

/* @own may be NULL. */
void emstar_mqtt_result_write(struct emstar_mqtt_result_properties *encoded,
			      const struct emstar_result *result, const char *const *own);
struct emstar_result emstar_mqtt_result_read(const struct emstar_mqtt_msg *reply);

/* caller.c: like emstar_mqtt_call(), but with no reply: it ends once the broker passes it on. */
int emstar_mqtt_tell(struct emstar_event *caller, const char *topic, const void *message,
		     size_t len, int64_t timeout, struct emstar_cont cont,
		     struct emstar_label *you);

#endif
