// SPDX-License-Identifier: MIT
/* A copy of a message to be published, and its way into libmosquitto. */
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

static void pack(struct emstar_letter *letter, const struct emstar_mqtt_publish_opts *opts)
{
	char *at;

	letter->correlation = mempcpy(letter->payload, opts->data ?: "", opts->len);
	letter->topic = mempcpy(letter->correlation, opts->correlation ?: "",
				opts->correlation_len);
	letter->response_topic = stpcpy(letter->topic, opts->topic) + 1;
	letter->pairs = stpcpy(letter->response_topic, opts->response_topic ?: "") + 1;
	at = letter->pairs;
	for (const char *const *text = opts->properties; text && *text; text++)
		at = stpcpy(at, *text) + 1;
}

int emstar_letter_new(struct emstar_mqtt *mqtt, const struct emstar_mqtt_publish_opts *opts,
		      struct emstar_letter **letter)
{
	struct emstar_letter *new;
	size_t cost;

	if (!is_valid(opts))
		return -EINVAL;
	if (opts->len > mqtt->opts.max_size)
		return -EMSGSIZE;
	cost = measure(opts);
	new = malloc(sizeof(*new) + cost);
	if (!new)
		return -ENOMEM;
	*new = (struct emstar_letter){
		.mqtt = mqtt,
		.cont = opts->cont,
		.deadline = opts->deadline ?: EMSTAR_FOREVER,
		.flags = opts->flags,
		.len = opts->len,
		.correlation_len = opts->correlation_len,
		.cost = cost,
	};
	emstar_list_init(&new->link);
	pack(new, opts);
	*letter = new;
	return 0;
}

void emstar_letter_free(struct emstar_letter *letter)
{
	emstar_event_destroy(letter->timer);
	free(letter);
}

/* The list is made anew for each sending: of a copied one, libmosquitto 2.0.11 sends only the head. */
static int add_properties(mosquitto_property **list, const struct emstar_letter *letter)
{
	const char *name = letter->pairs;
	int rc = 0;

	if (*letter->response_topic)
		rc = mosquitto_property_add_string(list, MQTT_PROP_RESPONSE_TOPIC,
						   letter->response_topic);
	if (!rc && letter->correlation_len)
		rc = mosquitto_property_add_binary(list, MQTT_PROP_CORRELATION_DATA,
						   letter->correlation, letter->correlation_len);
	while (!rc && name < letter->payload + letter->cost) {
		const char *value = name + strlen(name) + 1;

		rc = mosquitto_property_add_string_pair(list, MQTT_PROP_USER_PROPERTY, name, value);
		name = value + strlen(value) + 1;
	}
	return rc;
}

/* The broker's clock counts whole seconds, so the message gets two more than the whole ones left. */
static int add_timeout(mosquitto_property **list, int64_t left)
{
	char text[24];

	left = left < MAX_TIMEOUT ? left : MAX_TIMEOUT;
	snprintf(text, sizeof(text), "%" PRId64, (left + EMSTAR_MS(1) - 1) / EMSTAR_MS(1));
	return mosquitto_property_add_int32(list, MQTT_PROP_MESSAGE_EXPIRY_INTERVAL, left / EMSTAR_SEC(1) + 2) ?:
		       mosquitto_property_add_string_pair(list, MQTT_PROP_USER_PROPERTY,
							  "timeout-ms", text);
}

/* Hand it to the client, which sets ->mid. */
int emstar_letter_send(struct emstar_letter *letter)
{
	int64_t left = letter->deadline - emstar_now();
	mosquitto_property *properties = NULL;
	int rc;

	if (left <= 0)
		return letter->delivered ? -ETIMEDOUT : -ETIME;
	rc = add_properties(&properties, letter);
	if (!rc && letter->deadline != EMSTAR_FOREVER &&
	    !(letter->flags & EMSTAR_LETTER_OWN_DEADLINE))
		rc = add_timeout(&properties, left);
	if (!rc)
		rc = mosquitto_publish_v5(letter->mqtt->client, &letter->mid, letter->topic,
					  (int)letter->len, letter->payload,
					  letter->flags & EMSTAR_MQTT_NO_ACK ? 0 : 1,
					  letter->flags & EMSTAR_MQTT_RETAIN, properties);
	mosquitto_property_free_all(&properties);
	if (rc)
		letter->mid = 0;
	return errno_of(rc);
}
