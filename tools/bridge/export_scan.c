// SPDX-License-Identifier: MIT
/* Scans the mount's list of devices, and adds or removes exports for those that match a pattern. */

#include <errno.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "cli/alloc.h"
#include "cli/output.h"
#include "export.h"
#include "names.h"

static bool matches(const struct patterns *patterns, const char *name)
{
	for (int i = 0; i < patterns->count; i++)
		if (!fnmatch(patterns->pattern[i], name, FNM_PATHNAME | FNM_LEADING_DIR))
			return true;
	return false;
}

/* Imports are never exported. The owner's name identifies those of a bridge with another root. */
static bool is_wanted(const struct exporter *exporter, const struct emstar_device_row *row)
{
	return row->kind && strncmp(row->name, IMPORT_DIR, strlen(IMPORT_DIR)) &&
	       strcmp(row->comm, "emstar-bridge") && matches(&exporter->exported, row->name);
}

static void close_readers(struct export *export)
{
	reader_close(&export->text);
	reader_close(&export->binary);
	calls_close(export);
}

static int open_readers(struct export *export, struct entry *entry)
{
	const struct emstar_client_opts *passive = EMSTAR_OPTS(client, .name = export->name,
							       .flags = EMSTAR_CLIENT_PASSIVE);
	struct reader *text = &export->text;
	int err;

	if (export->kind == EMSTAR_REQUEST)
		err = reader_open(text, export, passive, NULL) ?:
			      emstar_client_get_usage(text->client, &entry->usage);
	else
		err = reader_open_with_topic(text, export, false);
	if (err)
		return err;
	entry->info = *emstar_client_get_info(text->client);
	if (!export->allows_calls)
		entry->info.flags &= ~EMSTAR_DEV_WRITABLE;
	if (export->kind == EMSTAR_STATUS && *entry->info.type)
		return reader_open_with_topic(&export->binary, export, true);
	return 0;
}

/* Returns whether the device was opened, and so now has an entry for the catalogue. */
static bool try_to_open(struct export *export)
{
	struct entry entry = { .key = export->item.key, .id = export->id, .usage = "" };
	int err = open_readers(export, &entry);
	bool has_ended = err == -ENOENT || err == -ENODEV;

	if (!err)
		export->entry = entry_write(&entry);
	if (err || export->kind == EMSTAR_REQUEST)
		close_readers(export);
	if (err && err != export->error && !has_ended)
		fail_explained(EMSTAR_OPTS(explain, .name = export->name,
					   .action = EMSTAR_ACTION_OPEN, .error = err));
	if (err)
		exporter_retry(export->exporter);
	export->error = err;
	return !err;
}

static struct export *export_add(struct exporter *exporter, const char *key,
				 const struct emstar_device_row *row)
{
	struct export *export = string_map_add(&exporter->exports, key, sizeof(*export));

	export->exporter = exporter;
	export->name = must(strdup(row->name));
	export->instance = row->instance;
	export->kind = row->kind;
	export->allows_calls = matches(&exporter->callable, row->name);
	snprintf(export->id, sizeof(export->id), "%016" PRIx64 "-%" PRIu64, exporter->session,
		 row->instance);
	return export;
}

static void drain_and_note_topic(struct reader *reader, struct string_map *old_topics)
{
	reader_drain(reader);
	if (old_topics && reader->topic && reader->export->kind == EMSTAR_STATUS)
		string_map_add(old_topics, reader->topic, sizeof(struct string_map_item));
}

void export_remove(struct export *export, struct string_map *old_topics)
{
	struct exporter *exporter = export->exporter;

	drain_and_note_topic(&export->text, old_topics);
	drain_and_note_topic(&export->binary, old_topics);
	close_readers(export);
	exporter->must_send_catalogue |= !!export->entry;
	json_object_put(export->entry);
	free(export->name);
	string_map_remove(&exporter->exports, &export->item);
}

static void visit(struct exporter *exporter, const struct emstar_device_row *row,
		  struct string_map *old_topics)
{
	char *key = name_escape(row->name);
	struct export *export = string_map_find(&exporter->exports, key);

	if (export && export->instance != row->instance) {
		export_remove(export, old_topics);
		export = NULL;
	}
	export = export ?: export_add(exporter, key, row);
	export->is_listed = true;
	export->owner = row->pid;
	if (!export->entry && try_to_open(export))
		exporter->must_send_catalogue = true;
	free(key);
}

int scan_devices(struct exporter *exporter, struct string_map *old_topics)
{
	int err = emstar_listing_update(exporter->listing);
	size_t count = exporter->is_stopping ? 0 : emstar_listing_count(exporter->listing);

	if (err)
		return err;
	for (size_t i = 0; i < count; i++) {
		const struct emstar_device_row *row = emstar_listing_device(exporter->listing, i);

		if (is_wanted(exporter, row))
			visit(exporter, row, old_topics);
	}
	string_map_for_each(export, each, &exporter->exports) {
		if (each->is_listed)
			each->is_listed = false;
		else
			export_remove(each, old_topics);
	}
	return 0;
}
