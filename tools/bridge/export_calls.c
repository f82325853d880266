// SPDX-License-Identifier: MIT
/* Passes requests and writes from the network to exported devices, over one connection for each. */

#include <errno.h>
#include <string.h>
#include <sys/param.h>

#include "cli/output.h"
#include "export.h"
#include "names.h"

/*
 * Publish the changed statuses of @served's owner. This comes before relaying a reply so that, as
 * on one machine, a reply never overtakes a change that its server made earlier.
 */
static void send_changes(const struct export *served)
{
	string_map_for_each(export, each, &served->exporter->exports) {
		if (each->kind != EMSTAR_STATUS || each->owner != served->owner)
			continue;
		reader_send_now(&each->text);
		reader_send_now(&each->binary);
	}
}

static int relay_results(struct reader *reader)
{
	struct emstar_result result;
	struct emstar_label label;

	for (;;) {
		bool is_new_batch = !emstar_client_has_result(reader->client);
		int err = emstar_client_next_result(reader->client, &label, NULL, &result);

		if (err)
			return err;
		if (is_new_batch)
			send_changes(reader->export);
		if (!(result.flags & EMSTAR_RESULT_PROGRESS))
			emstar_mqtt_relay(reader->export->exporter->service, label, &result);
	}
}

static int on_results(struct emstar_event *event, int fd, uint32_t revents, void *reader)
{
	return relay_results(reader) == -EAGAIN ? EMSTAR_RENEW : EMSTAR_DONE;
}

void calls_close(struct export *export)
{
	if (!export->calls.client)
		return;
	emstar_client_disconnect(export->calls.client);
	relay_results(&export->calls);
	reader_close(&export->calls);
}

static int submit(struct export *export, const struct emstar_mqtt_msg *msg,
		  struct emstar_label label)
{
	uint32_t access = export->kind == EMSTAR_REQUEST ? EMSTAR_ACCESS_CALL : EMSTAR_ACCESS_WRITE;
	int64_t timeout = 0;
	int err = 0;

	if (!export->calls.client)
		err = reader_open(&export->calls, export,
				  EMSTAR_OPTS(client, .name = export->name, .access = access),
				  on_results);
	if (err)
		return err == -ENOENT ? -ENODEV : err;
	if (msg->deadline != EMSTAR_FOREVER)
		timeout = MAX(msg->deadline - emstar_now(), 1);
	return emstar_client_submit(export->calls.client, msg->data, msg->len, timeout, label,
				    NULL);
}

static int on_request(struct emstar_event *service, const struct emstar_mqtt_msg *msg,
		      struct emstar_label label, struct emstar_buf *reply, void *data)
{
	struct exporter *exporter = data;
	bool binary = false;
	char *key = topic_key(msg->topic, exporter->bridge.calls, &binary);
	struct export *export = binary ? NULL : string_map_find(&exporter->exports, key);
	const char *why = "";
	int err;

	free(key);
	if (!export || !export->entry) {
		err = -ENODEV;
		why = "no such device is exported\n";
	} else if (!export->allows_calls) {
		err = -EACCES;
		why = "the exporter's --allow-calls does not name this device\n";
	} else {
		err = submit(export, msg, label);
	}
	if (err && !msg->response_topic)
		say_ratelimited("refused a request on %s: %s", msg->topic, strerror(-err));
	if (err)
		emstar_mqtt_relay(service, label,
				  &(struct emstar_result){ err, 0, why, strlen(why) });
	return EMSTAR_DEFER;
}

int calls_serve(struct exporter *exporter)
{
	struct bridge *bridge = &exporter->bridge;
	char *filter = join(bridge->calls, "#", "");
	int err = emstar_mqtt_service_add(bridge->loop,
					  EMSTAR_OPTS(mqtt_service, .mqtt = bridge->mqtt,
						      .filter = filter, .handler = on_request,
						      .data = exporter),
					  &exporter->service);

	free(filter);
	return err;
}
