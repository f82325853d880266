// SPDX-License-Identifier: MIT
/* "emstar bridge import" keeps nodes/NODE/ in step with the node's catalogue. */

#include <errno.h>
#include <string.h>
#include <sys/param.h>

#include <emstar/timer.h>

#include "cli/output.h"
#include "import.h"
#include "names.h"

/*
 * A broker that is stopping sends every will. So an empty catalogue takes effect only after this
 * delay: if the broker disconnects meanwhile, the exporter may not have gone at all.
 */
#define WILL_DELAY EMSTAR_MS(250)
#define CAPACITY 4096

/*
 * A broker silently drops what it cannot queue for a slow client; mosquitto does so when this many
 * messages wait. So after receiving this many, we resync: we ask again for all retained messages.
 */
#define BROKERS_QUEUE 1000

static void resync_later(struct importer *importer)
{
	if (!emstar_timer_is_set(importer->resync))
		emstar_timer_reset(importer->resync, importer->bridge.opts.keepalive);
}

static void remove_unlisted(struct importer *importer)
{
	string_map_for_each(import, each, &importer->imports) {
		if (each->is_listed)
			each->is_listed = false;
		else
			import_remove(each);
	}
}

/* Old devices are removed first, since a new device may need the name of their directory. */
static void apply(struct importer *importer, struct json_object *entries)
{
	size_t count = json_object_array_length(entries);
	struct entry entry;

	for (size_t i = 0; i < count; i++) {
		const char *flaw = entry_read(json_object_array_get_idx(entries, i), &entry);
		struct import *import = string_map_find(&importer->imports, entry.key);

		if (flaw)
			say_ratelimited("cannot import '%s': %s", entry.key, flaw);
		else if (import && !strcmp(import->id, entry.id))
			import->is_listed = true;
	}
	remove_unlisted(importer);
	string_map_for_each(import, each, &importer->imports)
		import_clear_missing_values(each);
	for (size_t i = 0; i < count; i++)
		if (!entry_read(json_object_array_get_idx(entries, i), &entry) &&
		    !string_map_find(&importer->imports, entry.key) && import_add(importer, &entry))
			resync_later(importer);
}

static int on_catalogue(struct emstar_event *event, const struct emstar_mqtt_msg *msg, void *data)
{
	struct importer *importer = data;
	struct json_object *entries;
	const char *flaw;

	emstar_event_destroy(importer->resync_values);
	if (!msg->len) {
		emstar_timer_reset(importer->expiry, WILL_DELAY);
		return EMSTAR_RENEW;
	}
	flaw = catalogue_read(msg->data, msg->len, &entries);
	if (flaw) {
		say_ratelimited("dropped the catalogue on %s: %s", msg->topic, flaw);
		return EMSTAR_RENEW;
	}
	emstar_timer_reset(importer->expiry, EMSTAR_FOREVER);
	apply(importer, entries);
	json_object_put(entries);
	return EMSTAR_RENEW;
}

static int on_expiry(struct emstar_event *timer, void *data)
{
	struct importer *importer = data;

	if (!LIST_EMPTY(&importer->imports.items))
		say("the node %s has gone", importer->bridge.node);
	remove_unlisted(importer);
	return emstar_timer_reset(timer, EMSTAR_FOREVER);
}

static bool read_number(const struct emstar_mqtt_msg *msg, const char *name, uint64_t *number)
{
	const char *text = emstar_mqtt_get_property(msg, name) ?: "0";
	size_t digits = strspn(text, "0123456789");

	*number = strtoull(text, NULL, 10);
	return digits && digits < 20 && !text[digits];
}

static bool read_update(const struct emstar_mqtt_msg *msg, struct update *update)
{
	const char *id = emstar_mqtt_get_property(msg, "id") ?: "";
	int64_t now = emstar_now();
	uint64_t age;

	*update = (struct update){ .data = msg->data, .len = msg->len };
	if (!read_number(msg, "age-ns", &age) || !read_number(msg, "sequence", &update->sequence))
		return false;
	update->time = now - (int64_t)MIN(age, (uint64_t)now - 1);
	return memccpy(update->id, id, '\0', sizeof(update->id));
}

/*
 * An update whose id is not the import's is not applied. It is for a device that the catalogue has
 * yet to name, or it clears the value of an old one.
 */
static int take_update(struct emstar_event *event, const struct emstar_mqtt_msg *msg, void *data)
{
	struct importer *importer = data;
	struct import *import;
	struct update update;
	bool binary = false;
	char *key;

	if (!read_update(msg, &update)) {
		say_ratelimited("dropped a message on %s: its properties are malformed",
				msg->topic);
		return EMSTAR_RENEW;
	}
	if (msg->flags & EMSTAR_MQTT_RETAIN)
		cache_store(importer, msg->topic, &update);
	key = topic_key(msg->topic, importer->bridge.values, &binary);
	import = string_map_find(&importer->imports, key);
	free(key);
	if (import && !strcmp(import->id, update.id))
		import_update(import, binary, &update);
	else if (import && !*update.id && update.len)
		say_ratelimited(
			"dropped a message on %s: it is not the exporter's; writes go to %s%s",
			msg->topic, importer->bridge.calls, import->item.key);
	return EMSTAR_RENEW;
}

static int on_report(struct emstar_event *mqtt, const struct emstar_report *report, void *data)
{
	struct importer *importer = data;

	say("%s", report->message);
	if (report->news != EMSTAR_LINK_LOST)
		return EMSTAR_RENEW;
	cache_clear(importer);
	string_map_for_each(import, each, &importer->imports)
		each->text.has_update = each->binary.has_update = false;
	return emstar_timer_reset(importer->expiry, importer->grace);
}

static int on_update(struct emstar_event *event, const struct emstar_mqtt_msg *msg, void *data)
{
	struct importer *importer = data;

	if (++importer->since_resync >= BROKERS_QUEUE)
		resync_later(importer);
	return take_update(event, msg, importer);
}

static int on_resync_value(struct emstar_event *event, const struct emstar_mqtt_msg *msg,
			   void *data)
{
	return msg->flags & EMSTAR_MQTT_RETAIN ? take_update(event, msg, data) : EMSTAR_RENEW;
}

static int subscribe(struct importer *importer, const char *prefix, const char *rest,
		     emstar_mqtt_msg_fn handler, struct emstar_event **ref)
{
	char *filter = join(prefix, rest, "");
	int err = emstar_mqtt_subscription_add(
		importer->bridge.loop,
		EMSTAR_OPTS(mqtt_subscription, .mqtt = importer->bridge.mqtt, .filter = filter,
			    .handler = handler, .data = importer),
		ref);

	free(filter);
	return err;
}

/*
 * The broker sends retained messages in the order of the subscriptions. This one must be made last,
 * so that the values arrive before the catalogue.
 */
static int subscribe_to_catalogue(struct importer *importer)
{
	return subscribe(importer, importer->bridge.catalogue, "", on_catalogue,
			 &importer->catalogue);
}

/*
 * Subscribe again, to get the retained values and the catalogue. The original subscription to
 * values stays, so that no record is missed. If no catalogue comes, the broker dropped the
 * exporter's will, and ->expiry removes the devices.
 */
static int on_resync(struct emstar_event *timer, void *data)
{
	struct importer *importer = data;

	emstar_timer_reset(timer, EMSTAR_FOREVER);
	importer->since_resync = 0;
	emstar_event_destroy(importer->resync_values);
	emstar_event_destroy(importer->catalogue);
	if (subscribe(importer, importer->bridge.values, "+/#", on_resync_value,
		      &importer->resync_values) ||
	    subscribe_to_catalogue(importer))
		resync_later(importer);
	if (!emstar_timer_is_set(importer->expiry))
		emstar_timer_reset(importer->expiry,
				   MAX(importer->grace, 2 * importer->bridge.opts.keepalive));
	return EMSTAR_RENEW;
}

static int start(struct importer *importer)
{
	struct bridge *bridge = &importer->bridge;
	int err = subscribe(importer, bridge->values, "#", on_update, NULL);

	err = err ?: subscribe_to_catalogue(importer);
	err = err ?: bridge_timer_add(bridge, on_expiry, &importer->expiry);
	err = err ?: bridge_timer_add(bridge, on_resync, &importer->resync);
	if (err)
		return err;
	return emstar_mqtt_caller_add(
		bridge->loop, EMSTAR_OPTS(mqtt_caller, .mqtt = bridge->mqtt, .capacity = CAPACITY),
		&importer->caller);
}

static int run_import(int argc, char **argv)
{
	struct importer importer = { .grace = EMSTAR_SEC(30) };
	struct flag own = { "grace",	     0,
			    "TIME",	     take_duration,
			    &importer.grace, "how long the devices outlast a lost broker (30s)" };
	struct bridge *bridge = &importer.bridge;
	int err, status;

	bridge_parse(bridge, &import_verb, own, argc, argv);
	bridge->opts.capacity = CAPACITY;
	bridge->opts.report = on_report;
	bridge->opts.data = &importer;
	importer.dir = join(IMPORT_DIR, bridge->node, "/");
	err = emstar_mount_check(NULL);
	if (err)
		status = fail_explained(EMSTAR_OPTS(explain, .name = importer.dir,
						    .action = EMSTAR_ACTION_CREATE, .error = err));
	else
		status = bridge_open(bridge, NULL) ?: bridge_run(bridge, start(&importer));

	remove_unlisted(&importer);
	cache_clear(&importer);
	bridge_close(bridge);
	free(importer.dir);
	return status;
}

const struct verb import_verb = {
	.name = "bridge import",
	.operands = "--broker HOST:PORT --node NODE [OPTION...]",
	.summary = "Show a node's devices under nodes/NODE/, until signalled",
	.details = "They go when the node does, and come back with it.\n",
	.run = run_import,
};
