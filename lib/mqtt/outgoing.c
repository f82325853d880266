// SPDX-License-Identifier: MIT
/* Checks and copies a message that is to be published, and hands it to libmosquitto. */
#include <errno.h>
#include <inttypes.h>
#include <mqtt_protocol.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "mqtt/core.h"

#define MAX_TIMEOUT EMSTAR_SEC(900000000)

static int errno_of(int rc)
{
	switch (rc) {
	case MOSQ_ERR_SUCCESS:
		return 0;
	case MOSQ_ERR_NOMEM:
		return -ENOMEM;
	case MOSQ_ERR_OVERSIZE_PACKET:
		return -EMSGSIZE;
	default:
		return -EREMOTEIO;
	}
}

static bool is_valid(const struct emstar_mqtt_publish_opts *opts)
{
	if ((opts->len && !opts->data) || opts->deadline < 0 ||
	    (opts->correlation_len && !opts->correlation) || opts->correlation_len > UINT16_MAX)
		return false;
	for (const char *const *pair = opts->properties; pair && *pair; pair += 2)
		if (!pair[1] || !emstar_mqtt_is_text(pair[0]) || !emstar_mqtt_is_text(pair[1]))
			return false;
	return emstar_mqtt_is_topic(opts->topic) &&
	       (!opts->response_topic || emstar_mqtt_is_topic(opts->response_topic));
}

static size_t measure(const struct emstar_mqtt_publish_opts *opts)
{
	size_t size = opts->len + opts->correlation_len + strlen(opts->topic) + 1 +
		      strlen(opts->response_topic ?: "") + 1;

	for (const char *const *text = opts->properties; text && *text; text++)
		size += strlen(*text) + 1;
	return size;
}

static void pack(struct emstar_outgoing *msg, const struct emstar_mqtt_publish_opts *opts)
{
	char *at;

	msg->correlation = mempcpy(msg->payload, opts->data ?: "", opts->len);
	msg->topic = mempcpy(msg->correlation, opts->correlation ?: "", opts->correlation_len);
	msg->response_topic = stpcpy(msg->topic, opts->topic) + 1;
	msg->pairs = stpcpy(msg->response_topic, opts->response_topic ?: "") + 1;
	at = msg->pairs;
	for (const char *const *text = opts->properties; text && *text; text++)
		at = stpcpy(at, *text) + 1;
}

int emstar_outgoing_new(struct emstar_mqtt *mqtt, const struct emstar_mqtt_publish_opts *opts,
			struct emstar_outgoing **msg)
{
	struct emstar_outgoing *new;
	size_t size;

	if (!is_valid(opts))
		return -EINVAL;
	if (opts->len > mqtt->opts.max_size)
		return -EMSGSIZE;
	size = measure(opts);
	new = malloc(sizeof(*new) + size);
	if (!new)
		return -ENOMEM;
	*new = (struct emstar_outgoing){
		.mqtt = mqtt,
		.cont = opts->cont,
		.deadline = opts->deadline ?: EMSTAR_FOREVER,
		.flags = opts->flags,
		.len = opts->len,
		.correlation_len = opts->correlation_len,
		.size = size,
	};
	emstar_list_init(&new->link);
	pack(new, opts);
	*msg = new;
	return 0;
}

void emstar_outgoing_free(struct emstar_outgoing *msg)
{
	emstar_event_destroy(msg->timer);
	free(msg);
}

/*
 * The property list is rebuilt for each send, because libmosquitto 2.0.11 sends only the first
 * property of a list that was copied.
 */
static int add_properties(mosquitto_property **list, const struct emstar_outgoing *msg)
{
	const char *name = msg->pairs;
	int rc = 0;

	if (*msg->response_topic)
		rc = mosquitto_property_add_string(list, MQTT_PROP_RESPONSE_TOPIC,
						   msg->response_topic);
	if (!rc && msg->correlation_len)
		rc = mosquitto_property_add_binary(list, MQTT_PROP_CORRELATION_DATA,
						   msg->correlation, msg->correlation_len);
	while (!rc && name < msg->payload + msg->size) {
		const char *value = name + strlen(name) + 1;

		rc = mosquitto_property_add_string_pair(list, MQTT_PROP_USER_PROPERTY, name, value);
		name = value + strlen(value) + 1;
	}
	return rc;
}

/*
 * The broker's clock counts whole seconds. So that it cannot expire the message early, the expiry
 * interval is the whole seconds that are left, plus two.
 */
static int add_timeout(mosquitto_property **list, int64_t left)
{
	char text[24];

	left = left < MAX_TIMEOUT ? left : MAX_TIMEOUT;
	snprintf(text, sizeof(text), "%" PRId64, (left + EMSTAR_MS(1) - 1) / EMSTAR_MS(1));
	return mosquitto_property_add_int32(list, MQTT_PROP_MESSAGE_EXPIRY_INTERVAL, left / EMSTAR_SEC(1) + 2) ?:
		       mosquitto_property_add_string_pair(list, MQTT_PROP_USER_PROPERTY,
							  "timeout-ms", text);
}

/* Hand the message to libmosquitto, which sets ->mid. */
int emstar_outgoing_send(struct emstar_outgoing *msg)
{
	int64_t left = msg->deadline - emstar_now();
	mosquitto_property *properties = NULL;
	int rc;

	if (left <= 0)
		return msg->delivered ? -ETIMEDOUT : -ETIME;
	rc = add_properties(&properties, msg);
	if (!rc && msg->deadline != EMSTAR_FOREVER &&
	    !(msg->flags & EMSTAR_OUTGOING_LOCAL_DEADLINE))
		rc = add_timeout(&properties, left);
	if (!rc)
		rc = mosquitto_publish_v5(msg->mqtt->client, &msg->mid, msg->topic, (int)msg->len,
					  msg->payload, msg->flags & EMSTAR_MQTT_NO_ACK ? 0 : 1,
					  msg->flags & EMSTAR_MQTT_RETAIN, properties);
	mosquitto_property_free_all(&properties);
	if (rc)
		msg->mid = 0;
	return errno_of(rc);
}
