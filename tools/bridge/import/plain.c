// SPDX-License-Identifier: MIT
#include <string.h>
#include <sys/param.h>

#include "bridge/names.h"
#include "cache.h"
#include "calls.h"
#include "cli/output.h"
#include "device.h"
#include "plain.h"
#include "presence.h"
#include "records.h"

/* How long retained values may come after the catalogue, before one that is missing is blanked */
#define BLANK_DELAY EMSTAR_SEC(1)

/* Mosquitto drops messages for a client that is so many behind: a last value too, or a will. */
#define BROKER_QUEUE 1000

/* Fetching the values again takes no more of the link than this. */
#define REFETCH_BYTES_PER_MS 1

static bool read_time(const struct emstar_mqtt_msg *msg, const char *name, int64_t *time)
{
	bool ok = read_property(msg, name, time);

	*time = MAX(MIN(*time, SYNC_TIME_MAX), -SYNC_TIME_MAX);
	return ok;
}

static bool read_update(const struct emstar_mqtt_msg *msg, struct plain_update *parsed)
{
	const char *id = emstar_mqtt_get_property(msg, "id") ?: "";
	int64_t age, sequence;

	if (!read_time(msg, "age-ns", &age) || !read_time(msg, "time-ns", &parsed->remote_time) ||
	    !read_property(msg, "sequence", &sequence) || age < 0 || sequence < 0)
		return false;
	parsed->update = (struct update){ sequence, emstar_now() - age ?: -1, msg->data, msg->len };
	return memccpy(parsed->id, id, '\0', sizeof(parsed->id));
}

/* Each message gives an upper bound of the offset. The one that was delayed least is the best. */
static void note_offset(struct plain *plain, int64_t offset)
{
	int64_t drift = (emstar_now() - plain->clock_read_at) / CLOCK_DRIFT;

	plain->clock_offset = plain->clock_read_at ? MIN(plain->clock_offset + drift, offset) :
						     offset;
	plain->clock_read_at = emstar_now();
}

static void note_value_time(struct plain *plain, const struct plain_update *value)
{
	if (value && value->remote_time)
		note_offset(plain, value->update.time - value->remote_time);
}

/* The catalogue says when it expires on the exporter's clock, and the broker how soon that is. */
void plain_note_catalogue(struct importer *importer, const struct emstar_mqtt_msg *msg)
{
	uint64_t run = hash_format("%s", emstar_mqtt_get_property(msg, "run") ?: "");
	struct plain *plain = &importer->plain;
	int64_t expires;

	if (run != plain->run)
		plain->clock_read_at = 0;
	plain->run = run;
	if (read_time(msg, "expires-ns", &expires) && expires && msg->deadline != EMSTAR_FOREVER)
		note_offset(plain, msg->deadline - expires);
}

/* The age in a retained message lacks the time that the broker has held it. The clock adds that. */
static void take_value(struct import *import, bool binary, const struct plain_update *value)
{
	struct plain *plain = &import->importer->plain;
	struct update update = value->update;

	import->has_update[binary] = true;
	if (update.sequence && update.sequence <= import->values[binary].sequence)
		return;
	note_value_time(plain, value);
	if (value->remote_time)
		update.time = value->remote_time + plain->clock_offset ?: -1;
	import_set_value(import, binary, &update);
}

static void take_update(struct import *import, bool binary, struct plain_update *parsed)
{
	if (import->entry.info.kind != EMSTAR_STREAM || binary) {
		take_value(import, binary, parsed);
		return;
	}
	if (parsed->update.sequence)
		parsed->update.sequence += import->entry.numbering.base;
	records_append(import, &parsed->update);
	records_flush(import);
}

/*
 * An update whose id is not the import's is not applied. It is for a device that the catalogue has
 * yet to name, or it clears the value of an old one.
 */
static int on_update(struct emstar_event *event, const struct emstar_mqtt_msg *msg, void *data)
{
	struct importer *importer = data;
	struct plain *plain = &importer->plain;
	struct plain_update parsed;
	struct import *import;
	bool binary = false;
	char *key;

	if (event == plain->values && ++plain->nr_messages == BROKER_QUEUE)
		timer_set(plain->refetch,
			  MAX(importer->bridge.opts.keepalive,
			      EMSTAR_MS(plain->cache_bytes / REFETCH_BYTES_PER_MS)));
	if (event != plain->values && !(msg->flags & EMSTAR_MQTT_RETAIN))
		return EMSTAR_RENEW;
	if (!read_update(msg, &parsed)) {
		say_ratelimited("dropped a message on %s: its properties are malformed",
				msg->topic);
		return EMSTAR_RENEW;
	}
	if (msg->flags & EMSTAR_MQTT_RETAIN)
		cache_store(plain, msg->topic, &parsed);
	key = topic_key(msg->topic, importer->bridge.values, &binary);
	import = string_map_find(&importer->imports, key);
	free(key);
	if (!import || !import->json)
		return EMSTAR_RENEW;
	if (!strcmp(import->entry.id, parsed.id))
		take_update(import, binary, &parsed);
	else if (!*parsed.id && msg->len)
		say_ratelimited(
			"dropped a message on %s: it is not the exporter's; writes go to %s%s",
			msg->topic, importer->bridge.calls, import->item.key);
	return EMSTAR_RENEW;
}

/* The first subscription stays, so that no record is missed. */
void plain_fetch_again(struct importer *importer)
{
	struct plain *plain = &importer->plain;

	plain->nr_messages = 0;
	emstar_event_destroy(plain->values_again);
	bridge_subscribe(&importer->bridge, importer->bridge.values, "+/#", on_update,
			 &plain->values_again);
}

/*
 * A value that a new connection has not brought has become empty. Its number is forgotten too, so
 * the value is taken again if it was only late.
 */
static int on_blank(struct emstar_event *timer, void *data)
{
	struct importer *importer = data;

	string_map_for_each(import, each, &importer->imports)
		for (int i = 0; i < 2; i++)
			if (!each->has_update[i] && each->values[i].len)
				import_set_value(each, i, &(struct update){});
	return EMSTAR_RENEW;
}

static const struct plain_update *find_cached_value(struct importer *importer,
						    const struct entry *entry, bool binary)
{
	char *topic = join(importer->bridge.values, entry->key, binary ? BINARY_SUFFIX : "");
	const struct plain_update *value = cache_find(&importer->plain, topic);

	free(topic);
	return value && !strcmp(value->id, entry->id) ? value : NULL;
}

static uint64_t version_of(const struct entry *entry)
{
	return hash_format("%s", entry->id);
}

static void show_entry(struct importer *importer, struct json_object *json,
		       const struct entry *entry)
{
	struct import *import = import_get(importer, entry->key);

	if (!import->json) {
		import_set_entry(import, json, version_of(entry));
		if (entry->info.kind == EMSTAR_STREAM)
			records_resume(import, &entry->numbering, UINT64_MAX);
	}
	for (int i = 0; i < 2 && entry->info.kind == EMSTAR_STATUS; i++) {
		const struct plain_update *value = find_cached_value(importer, entry, i);

		if (value)
			take_value(import, i, value);
	}
	import_show(import);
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
		else if (import)
			import->is_listed = import->version == version_of(&entry);
		if (!flaw)
			note_value_time(&importer->plain,
					find_cached_value(importer, &entry, false));
	}
	imports_remove_unlisted(importer);
	for (size_t i = 0; i < count; i++) {
		struct json_object *json = json_object_array_get_idx(entries, i);

		if (!entry_read(json, &entry))
			show_entry(importer, json, &entry);
	}
}

void plain_take_catalogue(struct importer *importer, const struct emstar_mqtt_msg *msg,
			  struct json_object *entries)
{
	struct plain *plain = &importer->plain;
	int64_t left = msg->deadline - emstar_now();

	emstar_event_destroy(plain->values_again);
	presence_confirm(importer, msg->deadline == EMSTAR_FOREVER ? EMSTAR_FOREVER : left);
	string_map_for_each(import, each, &importer->imports)
		each->is_listed = false;
	apply(importer, entries);
	forwards_resume(importer);
	timer_set(plain->blank, BLANK_DELAY);
}

void plain_note_lost_broker(struct importer *importer)
{
	cache_clear(&importer->plain);
	timer_set(importer->plain.blank, EMSTAR_FOREVER);
	string_map_for_each(import, each, &importer->imports)
		each->has_update[0] = each->has_update[1] = false;
}

void plain_start(struct importer *importer)
{
	struct bridge *bridge = &importer->bridge;

	bridge_subscribe(bridge, bridge->values, "#", on_update, &importer->plain.values);
	bridge_timer_add(bridge, on_blank, importer, &importer->plain.blank);
	importer->plain.nr_messages = 0;
}

void plain_stop(struct importer *importer)
{
	emstar_event_destroy(importer->plain.values);
	emstar_event_destroy(importer->plain.values_again);
	emstar_event_destroy(importer->plain.blank);
	timer_set(importer->plain.refetch, EMSTAR_FOREVER);
	cache_clear(&importer->plain);
}
