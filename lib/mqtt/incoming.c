// SPDX-License-Identifier: MIT
/* Parses the properties and the deadline of a received message. */
#include <mqtt_protocol.h>
#include <stdlib.h>
#include <string.h>

#include "mqtt/core.h"

#define MAX_TIMEOUT_DIGITS 12 /* 31 years */

const char *emstar_mqtt_get_property(const struct emstar_mqtt_msg *msg, const char *name)
{
	for (const char *const *pair = msg->properties; *pair; pair += 2)
		if (!strcmp(pair[0], name))
			return pair[1];
	return NULL;
}

/* Newer releases of libmosquitto give NULL for an empty string. */
static bool read_pair(const mosquitto_property *property, char **pair)
{
	if (!mosquitto_property_read_string_pair(property, MQTT_PROP_USER_PROPERTY, &pair[0],
						 &pair[1], false))
		return false;
	pair[0] = pair[0] ?: strdup("");
	pair[1] = pair[1] ?: strdup("");
	return pair[0] && pair[1];
}

static const char *read_properties(struct emstar_mqtt_parsed *parsed,
				   const mosquitto_property *property)
{
	char **pair = parsed->properties;
	uint16_t len = 0;
	bool ok = true;

	for (; property && ok; property = mosquitto_property_next(property)) {
		int id = mosquitto_property_identifier(property);

		if (id == MQTT_PROP_RESPONSE_TOPIC && !parsed->response_topic) {
			ok = mosquitto_property_read_string(property, id, &parsed->response_topic,
							    false);
		} else if (id == MQTT_PROP_CORRELATION_DATA && !parsed->correlation) {
			ok = mosquitto_property_read_binary(property, id, &parsed->correlation,
							    &len, false);
		} else if (id == MQTT_PROP_USER_PROPERTY) {
			if (pair - parsed->properties == 2L * EMSTAR_MQTT_MAX_PROPERTIES)
				return "it has too many properties";
			ok = read_pair(property, pair);
			pair += 2;
		}
	}
	parsed->msg.response_topic = parsed->response_topic;
	parsed->msg.correlation = len ? parsed->correlation : NULL;
	parsed->msg.correlation_len = len;
	return ok ? NULL : "out of memory";
}

/*
 * The broker subtracts the time that it held the message from the expiry interval, in whole
 * seconds. The deadline is the earlier of that interval and "timeout-ms".
 */
static const char *read_deadline(struct emstar_mqtt_msg *msg, const mosquitto_property *properties)
{
	const char *timeout = emstar_mqtt_get_property(msg, "timeout-ms");
	int64_t left = EMSTAR_FOREVER;
	uint32_t expiry;

	if (timeout) {
		size_t digits = strspn(timeout, "0123456789");

		if (!digits || digits > MAX_TIMEOUT_DIGITS || timeout[digits])
			return "its timeout-ms is not a whole number of up to 12 digits";
		left = EMSTAR_MS(strtoll(timeout, NULL, 10));
	}
	if (mosquitto_property_read_int32(properties, MQTT_PROP_MESSAGE_EXPIRY_INTERVAL, &expiry,
					  false) &&
	    EMSTAR_SEC(expiry) < left)
		left = EMSTAR_SEC(expiry);
	msg->deadline = emstar_time_add(emstar_now(), left);
	return NULL;
}

/* Returns NULL, or what is wrong. Either way the caller clears @parsed. */
const char *emstar_mqtt_parse(struct emstar_mqtt_parsed *parsed,
			      const struct mosquitto_message *message,
			      const mosquitto_property *properties)
{
	*parsed = (struct emstar_mqtt_parsed){
		.msg.topic = message->topic,
		.msg.data = message->payload ?: "",
		.msg.len = message->payloadlen,
		.msg.properties = (const char *const *)parsed->properties,
		.msg.flags = message->retain ? EMSTAR_MQTT_RETAIN : 0,
	};
	return read_properties(parsed, properties) ?: read_deadline(&parsed->msg, properties);
}

void emstar_mqtt_parsed_clear(struct emstar_mqtt_parsed *parsed)
{
	for (int i = 0; i < 2 * EMSTAR_MQTT_MAX_PROPERTIES; i++)
		free(parsed->properties[i]);
	free(parsed->response_topic);
	free(parsed->correlation);
}
