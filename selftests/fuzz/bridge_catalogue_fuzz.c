// SPDX-License-Identifier: MIT
/* The input is a catalogue, as an importer gets it. */
#include "bridge/catalogue.h"
#include "bridge/names.h"
#include "cli/json.h"
#include "cli/text.h"
#include "fuzz.h"

/* Bytes that are not UTF-8 are replaced on the way out. */
static bool survives(const char *text, const char *copy)
{
	return !is_utf8(text, strlen(text)) || !strcmp(text, copy);
}

static void check_same(const struct entry *a, const struct entry *b)
{
	REQUIRE(!strcmp(a->key, b->key) && !strcmp(a->id, b->id));
	REQUIRE(survives(a->usage, b->usage) && survives(a->info.type, b->info.type));
	REQUIRE(!strcmp(a->info.schema_text, b->info.schema_text));
	REQUIRE(!strcmp(a->schema_id, b->schema_id));
	REQUIRE(a->info.kind == b->info.kind && a->info.flags == b->info.flags);
	REQUIRE(a->info.max_size == b->info.max_size && a->info.ring_size == b->info.ring_size);
	REQUIRE(a->info.timeout == b->info.timeout);
}

static void check_round_trip(const struct entry *entry)
{
	struct json_object *entries = json_object_new_array();
	struct entry copy;
	const char *text;

	json_push(entries, entry_write(entry));
	text = fuzz_keep(catalogue_write(entries));
	REQUIRE(is_utf8(text, strlen(text)));
	REQUIRE(!catalogue_read(text, strlen(text), &entries));
	REQUIRE(json_object_array_length(entries) == 1);
	REQUIRE(!entry_read(json_object_array_get_idx(entries, 0), &copy));
	check_same(entry, &copy);
	json_object_put(entries);
}

static void check_entry(struct json_object *json)
{
	struct entry entry;
	const char *flaw = entry_read(json, &entry), *name;

	REQUIRE(entry.key && (!flaw || *flaw));
	if (flaw)
		return;
	name = fuzz_keep(name_unescape(entry.key));
	REQUIRE(*name != '/' && *name != '.' && !strstr(name, "/."));
	REQUIRE(strlen(entry.id) < ID_SIZE && entry.info.timeout >= 0);
	REQUIRE(strlen(entry.schema_id) < SCHEMA_ID_SIZE && !strpbrk(entry.schema_id, "/+#"));
	/* An exporter's ids are ASCII. Others could outgrow their room as bytes are replaced. */
	if (is_utf8(entry.id, strlen(entry.id)))
		check_round_trip(&entry);
}

void fuzz(struct emstar_text input)
{
	struct json_object *entries;
	const char *flaw = catalogue_read(input.data, input.len, &entries);

	REQUIRE(flaw ? *flaw && !entries : json_object_is_type(entries, json_type_array));
	for (size_t i = 0; entries && i < json_object_array_length(entries); i++)
		check_entry(json_object_array_get_idx(entries, i));
	json_object_put(entries);
}
