// SPDX-License-Identifier: MIT
/*
 * "emstar bridge export" keeps the broker in step with the mount. The values of new devices are
 * published before the catalogue that names them, and those of removed devices are cleared after
 * it. So a client that follows the catalogue never sees a device without its value.
 */

#include <errno.h>
#include <string.h>
#include <sys/random.h>

#include <emstar/module.h>
#include <emstar/timer.h>

#include "cli/alloc.h"
#include "cli/json.h"
#include "cli/output.h"
#include "export.h"
#include "names.h"

#define CATALOGUE_GAP EMSTAR_MS(20) /* so that a burst of new devices sends few catalogues */
#define SHUTDOWN_TIMEOUT EMSTAR_SEC(2)
#define CAPACITY (1 << 18)

static int retain(struct exporter *exporter, const char *topic, const char *text, emstar_cont_fn fn)
{
	return emstar_mqtt_publish(exporter->bridge.mqtt,
				   EMSTAR_OPTS(mqtt_publish, .topic = topic, .data = text,
					       .len = strlen(text),
					       .cont = { .fn = fn, .data = exporter },
					       .flags = EMSTAR_MQTT_RETAIN | EMSTAR_MQTT_NO_HOLD));
}

static void clear_if_unused(struct exporter *exporter, const char *topic)
{
	bool binary = false;
	char *key = topic_key(topic, exporter->bridge.values, &binary);
	struct export *export = string_map_find(&exporter->exports, key);

	if (key && (!export || export->kind != EMSTAR_STATUS ||
		    !(binary ? export->binary.client : export->text.client)))
		retain(exporter, topic, "", NULL);
	free(key);
}

/* Clears values that a killed exporter left. The broker sends them as each connection starts. */
static int on_old_value(struct emstar_event *event, const struct emstar_mqtt_msg *msg,
			void *exporter)
{
	if (msg->len && msg->flags & EMSTAR_MQTT_RETAIN)
		clear_if_unused(exporter, msg->topic);
	return EMSTAR_RENEW;
}

static void on_catalogue_sent(struct emstar_label me, struct emstar_label you,
			      const struct emstar_result *result, void *data)
{
	struct exporter *exporter = data;

	if (result->error && emstar_mqtt_is_connected(exporter->bridge.mqtt))
		say("cannot publish on %s: %s", exporter->bridge.catalogue,
		    strerror(-result->error));
	emstar_timer_reset(exporter->gap, CATALOGUE_GAP);
}

static void send_catalogue(struct exporter *exporter)
{
	struct json_object *entries = must(json_object_new_array());
	char *text;
	int err;

	string_map_for_each(export, each, &exporter->exports)
		if (each->entry)
			json_push(entries, json_object_get(each->entry));
	text = catalogue_write(entries);
	err = retain(exporter, exporter->bridge.catalogue, text, on_catalogue_sent);
	if (err) {
		say_ratelimited("cannot publish a catalogue of %zu bytes: %s", strlen(text),
				strerror(-err));
		exporter_retry(exporter);
	}
	exporter->must_send_catalogue = err;
	free(text);
}

static void send_all(struct exporter *exporter, uint32_t kind)
{
	string_map_for_each(export, each, &exporter->exports) {
		if (each->kind != kind)
			continue;
		reader_send(&each->text);
		reader_send(&each->binary);
	}
}

static void synchronize(struct exporter *exporter)
{
	struct string_map old_topics = {};
	int err;

	emstar_event_pause(exporter->changes);
	if (!emstar_mqtt_is_connected(exporter->bridge.mqtt))
		return;
	err = scan_devices(exporter, &old_topics);
	if (err) {
		say_ratelimited("cannot list the devices: %s", strerror(-err));
		exporter_retry(exporter);
		return;
	}
	send_all(exporter, EMSTAR_STATUS);
	if (exporter->must_send_catalogue)
		send_catalogue(exporter);
	else
		emstar_timer_reset(exporter->gap, CATALOGUE_GAP);
	string_map_for_each(string_map_item, each, &old_topics) {
		clear_if_unused(exporter, each->key);
		string_map_remove(&old_topics, each);
	}
	send_all(exporter, EMSTAR_STREAM);
}

static int on_change(struct emstar_event *event, int fd, uint32_t revents, void *exporter)
{
	synchronize(exporter);
	return EMSTAR_RENEW;
}

static int on_gap_over(struct emstar_event *timer, void *data)
{
	struct exporter *exporter = data;

	emstar_timer_reset(timer, EMSTAR_FOREVER);
	if (emstar_event_resume(exporter->changes))
		exporter_retry(exporter);
	return EMSTAR_RENEW;
}

static int on_retry(struct emstar_event *timer, void *exporter)
{
	emstar_timer_reset(timer, EMSTAR_FOREVER);
	synchronize(exporter);
	return EMSTAR_RENEW;
}

static int on_report(struct emstar_event *mqtt, const struct emstar_report *report, void *data)
{
	struct exporter *exporter = data;

	say("%s", report->message);
	if (report->news != EMSTAR_LINK_UP)
		return EMSTAR_RENEW;
	exporter->must_send_catalogue = true;
	string_map_for_each(export, each, &exporter->exports)
		if (each->kind == EMSTAR_STATUS)
			each->text.must_send = each->binary.must_send = true;
	synchronize(exporter);
	return EMSTAR_RENEW;
}

static void on_catalogue_cleared(struct emstar_label me, struct emstar_label you,
				 const struct emstar_result *result, void *exporter)
{
	emstar_module_finish(((struct exporter *)exporter)->bridge.module, EXIT_SUCCESS);
}

static int on_shutdown_timeout(struct emstar_event *timer, void *module)
{
	emstar_module_finish(module, EXIT_SUCCESS);
	return EMSTAR_DONE;
}

/* Clear the retained values before exiting, since the will can clear only the catalogue. */
static int on_shutdown(struct emstar_event *module, void *data)
{
	struct exporter *exporter = data;
	int err;

	exporter->is_stopping = true;
	synchronize(exporter);
	err = retain(exporter, exporter->bridge.catalogue, "", on_catalogue_cleared);
	if (!err)
		err = emstar_timer_add(exporter->bridge.loop,
				       EMSTAR_OPTS(timer, .interval = SHUTDOWN_TIMEOUT,
						   .handler = on_shutdown_timeout, .data = module),
				       NULL);
	return err ? EMSTAR_DONE : EMSTAR_DEFER;
}

/* Streams skip their existing records, which an earlier exporter may already have sent. */
static int start(struct exporter *exporter)
{
	struct bridge *bridge = &exporter->bridge;
	char *filter = join(bridge->values, "#", "");
	int err = emstar_mqtt_subscription_add(
		bridge->loop,
		EMSTAR_OPTS(mqtt_subscription, .mqtt = bridge->mqtt, .filter = filter,
			    .handler = on_old_value, .data = exporter,
			    .flags = EMSTAR_MQTT_NO_LOCAL),
		NULL);

	free(filter);
	if (!err && getrandom(&exporter->session, sizeof(exporter->session), GRND_INSECURE) < 0)
		err = -errno;
	if (!err)
		err = emstar_fd_add(bridge->loop,
				    EMSTAR_OPTS(fd, .fd = emstar_listing_get_fd(exporter->listing),
						.events = POLLIN, .handler = on_change,
						.data = exporter),
				    &exporter->changes);
	err = err ?: bridge_timer_add(bridge, on_gap_over, &exporter->gap);
	err = err ?: bridge_timer_add(bridge, on_retry, &exporter->retry);
	err = err ?: emstar_labels_new(&exporter->readers);
	err = err ?: calls_serve(exporter);
	err = err ?: scan_devices(exporter, NULL);
	string_map_for_each(export, each, &exporter->exports)
		if (each->kind == EMSTAR_STREAM && each->entry)
			emstar_client_seek(each->text.client, 0);
	return err;
}

static int export_devices(struct exporter *exporter)
{
	struct bridge *bridge = &exporter->bridge;
	int err = emstar_listing_open(NULL, EMSTAR_LISTING_DEVICES, &exporter->listing);
	char *client_id;
	int status;

	if (err)
		return fail_explained(EMSTAR_OPTS(explain, .name = emstar_root(),
						  .action = EMSTAR_ACTION_LIST, .error = err));
	/* With the same id, a new connection has the broker send the old one's will first. */
	client_id = join("emstar-export-", bridge->node_level, "");
	bridge->opts.client_id = client_id;
	bridge->opts.will_topic = bridge->catalogue;
	bridge->opts.flags |= EMSTAR_MQTT_RETAIN_WILL;
	bridge->opts.capacity = CAPACITY;
	bridge->opts.report = on_report;
	bridge->opts.data = exporter;
	status = bridge_open(bridge, on_shutdown);
	free(client_id);
	return status ?: bridge_run(bridge, start(exporter));
}

static const char *take_pattern(const char *text, void *to)
{
	struct patterns *patterns = to;
	size_t len = strlen(text);

	if (!len || *text == '/')
		return "a pattern that is relative to the root, such as 'gps/*'";
	patterns->pattern =
		must(reallocarray(patterns->pattern, patterns->count + 1, sizeof(char *)));
	patterns->pattern[patterns->count++] = must(strndup(text, len - (text[len - 1] == '/')));
	return NULL;
}

static void free_patterns(struct patterns *patterns)
{
	while (patterns->count)
		free(patterns->pattern[--patterns->count]);
	free(patterns->pattern);
}

static int run_export(int argc, char **argv)
{
	struct exporter exporter = {};
	struct flag own = { "allow-calls",	0,
			    "PATTERN",		take_pattern,
			    &exporter.callable, "let the network write to these; may be repeated" };
	struct args args = bridge_parse(&exporter.bridge, &export_verb, own, argc, argv);
	int status;

	for (char **word = args.operands.word; *word; word++) {
		const char *expected = take_pattern(*word, &exporter.exported);

		if (expected)
			usage_error(&export_verb, "'%s' is not %s", *word, expected);
	}
	status = export_devices(&exporter);

	string_map_for_each(export, each, &exporter.exports)
		export_remove(each, NULL);
	bridge_close(&exporter.bridge);
	emstar_labels_free(exporter.readers);
	emstar_listing_close(exporter.listing);
	free_patterns(&exporter.exported);
	free_patterns(&exporter.callable);
	return status;
}

const struct verb export_verb = {
	.name = "bridge export",
	.operands = "--broker HOST:PORT --node NODE [OPTION...] PATTERN...",
	.summary = "Publish the devices that match, now and later, until signalled",
	.details =
		"A pattern is a device, a directory, or either with the shell's wildcards, in quotes.\n"
		"The topics are emstar/NODE/DEVICE, emstar-call/NODE/DEVICE and emstar-catalogue/NODE.\n",
	.noun = "pattern",
	.min_operands = 1,
	.max_operands = ANY_NUMBER,
	.run = run_export,
};
