// SPDX-License-Identifier: MIT
/* Sends each pose to the broker that settings/broker names. Poses are queued while it is down. */
#include <stdio.h>
#include <string.h>

#include <emstar/mqtt.h>

#include "gateway.h"

static struct emstar_event *mqtt;
static char broker[EMSTAR_PARAM_TEXT_MAX + 1];

static int on_report(struct emstar_event *event, const struct emstar_report *report, void *data)
{
	emstar_log(EMSTAR_LOG_NOTICE, "%s", report->message);
	return EMSTAR_RENEW;
}

static int on_broker(struct emstar_event *event, const struct emstar_value *value, void *data)
{
	char wanted[sizeof(broker)];

	/*
	 * The same value comes again when the settings module restarts. Keep the MQTT event then,
	 * since replacing it would lose the queued poses.
	 */
	snprintf(wanted, sizeof(wanted), "%.*s", (int)strcspn(value->data, "\n"),
		 (const char *)value->data);
	if (mqtt && strcmp(wanted, broker) == 0)
		return EMSTAR_RENEW;
	memcpy(broker, wanted, sizeof(broker));
	emstar_event_destroy(mqtt);
	/* The library logs a bad address. Keep running, since the option may be corrected. */
	emstar_mqtt_add(emstar_event_get_loop(event),
			EMSTAR_OPTS(mqtt, .broker = broker, .report = on_report,
				    .max_delay = EMSTAR_SEC(2)),
			&mqtt);
	return EMSTAR_RENEW;
}

static int on_pose(struct emstar_event *event, const struct emstar_value *value, void *data)
{
	emstar_mqtt_publish(mqtt,
			    EMSTAR_OPTS(mqtt_publish, .topic = "gateway/pose", .data = value->data,
					.len = strcspn(value->data, "\n")));
	return EMSTAR_RENEW;
}

static int start(struct emstar_loop *loop, struct emstar_event *module, void *data)
{
	int err = emstar_watch_add(
		loop, EMSTAR_OPTS(watch, .name = "settings/broker", .handler = on_broker), NULL);

	if (err)
		return err;
	return emstar_watch_add(loop,
				EMSTAR_OPTS(watch, .name = "fusion/pose", .handler = on_pose,
					    .report = on_report),
				NULL);
}

int main(int argc, char **argv)
{
	return emstar_module_run(
		EMSTAR_OPTS(module, .argc = &argc, .argv = argv, .usage = "usage: uplink"), start);
}
