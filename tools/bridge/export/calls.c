// SPDX-License-Identifier: MIT
#include <errno.h>
#include <string.h>
#include <sys/param.h>

#include <emstar/fd.h>

#include "bridge/names.h"
#include "calls.h"
#include "cli/alloc.h"
#include "cli/output.h"
#include "session.h"
#include "topics.h"

/* A request that has been submitted to a device */
struct call {
	struct emstar_label request;
	int64_t deadline;
	char importer[IMPORTER_ID_LEN + 1]; /* the id that the caller has, if it is an importer */
};

static void read_changes(struct exporter *exporter, pid_t owner)
{
	string_map_for_each(export, each, &exporter->exports) {
		struct source *source = export_get_live(each);

		if (source && source->owner == owner)
			source_update(source);
	}
}

/* As on one machine, a reply never overtakes a change that its server made earlier. */
static void relay(struct source *source, const struct call *call,
		  const struct emstar_result *result)
{
	struct exporter *exporter = source->export->exporter;
	struct session *session = string_map_find(&exporter->sessions, call->importer);

	if (session) {
		session_reply(session, source->owner, call->request, call->deadline, result);
		return;
	}
	topics_send_changes(exporter->publisher, source->owner);
	emstar_mqtt_relay(exporter->service, call->request, result);
}

static int relay_results(struct source *source)
{
	struct exporter *exporter = source->export->exporter;
	struct emstar_result result;
	struct emstar_label label;
	struct call *call;

	for (;;) {
		bool is_new_batch = !emstar_client_has_result(source->calls.client);
		int err = emstar_client_next_result(source->calls.client, &label, NULL, &result);

		if (err)
			return err;
		if (is_new_batch)
			read_changes(exporter, source->owner);
		if (result.flags & EMSTAR_RESULT_PROGRESS)
			continue;
		call = emstar_labels_retire(exporter->calls, label);
		relay(source, call, &result);
		free(call);
	}
}

static int on_results(struct emstar_event *event, int fd, uint32_t revents, void *source)
{
	return relay_results(source) == -EAGAIN ? EMSTAR_RENEW : EMSTAR_DONE;
}

void calls_close(struct source *source)
{
	if (!source->calls.client)
		return;
	emstar_client_disconnect(source->calls.client);
	relay_results(source);
	reader_close(&source->calls);
}

static int connect_for_calls(struct source *source)
{
	uint32_t access = source->kind == EMSTAR_REQUEST ? EMSTAR_ACCESS_CALL : EMSTAR_ACCESS_WRITE;
	int err = reader_open(&source->calls, source,
			      EMSTAR_OPTS(client, .name = source->export->name, .access = access),
			      on_results);

	if (err)
		reader_close(&source->calls);
	return err == -ENOENT ? -ENODEV : err;
}

static int submit(struct source *source, const struct emstar_mqtt_msg *msg,
		  struct emstar_label request)
{
	struct emstar_labels *calls = source->export->exporter->calls;
	struct call *call = new_array(1, sizeof(*call));
	struct emstar_label label = EMSTAR_LABEL_NIL;
	int64_t timeout = 0;
	int err = source->calls.client ? 0 : connect_for_calls(source);

	*call = (struct call){ request, msg->deadline };
	memccpy(call->importer, importer_id(msg->response_topic ?: ""), '\0', IMPORTER_ID_LEN);
	if (msg->deadline != EMSTAR_FOREVER)
		timeout = MAX(msg->deadline - emstar_now(), 1);
	err = err ?: emstar_labels_add(calls, call, &label);
	if (!err)
		err = emstar_client_submit(source->calls.client, msg->data, msg->len, timeout,
					   label, NULL);
	if (err) {
		emstar_labels_retire(calls, label);
		free(call);
	}
	return err;
}

/* Cuts the schema's id off @key, which may be NULL. Returns the id, or NULL if there is none. */
static const char *cut_schema_id(char *key)
{
	char *suffix = key ? strstr(key, SCHEMA_SUFFIX) : NULL;

	if (!suffix)
		return NULL;
	*suffix = '\0';
	return suffix + strlen(SCHEMA_SUFFIX);
}

static int on_request(struct emstar_event *service, const struct emstar_mqtt_msg *msg,
		      struct emstar_label label, struct emstar_buf *reply, void *data)
{
	struct exporter *exporter = data;
	bool binary = false;
	char *key = topic_key(msg->topic, exporter->bridge.calls, &binary);
	const char *schema_id = cut_schema_id(key);
	struct source *source = export_get_live(string_map_find(&exporter->exports, key));
	const char *why = "";
	int err;

	if (!source || binary) {
		err = -ENODEV;
		why = "no such device is exported\n";
	} else if (!source->allows_calls) {
		err = -EACCES;
		why = "the exporter's --allow-calls does not name this device\n";
	} else if (schema_id && strcmp(schema_id, source->schema_id) != 0) {
		err = -EPROTOTYPE;
		why = "its server now has another schema, so the request did not run\n";
	} else {
		err = submit(source, msg, label);
	}
	free(key);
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
	int err = emstar_labels_new(&exporter->calls);

	if (!err)
		err = emstar_mqtt_service_add(bridge->loop,
					      EMSTAR_OPTS(mqtt_service, .mqtt = bridge->mqtt,
							  .filter = filter, .handler = on_request,
							  .data = exporter),
					      &exporter->service);
	free(filter);
	return err;
}
