// SPDX-License-Identifier: MIT
/*
 * The input is an MCAP file. Most seeds have no compression and no checksums, so that a change
 * reaches the code that decodes their messages.
 */
#include <limits.h>
#include <stdio.h>

#include <emstar/schema.h>

#include "fuzz.h"
#include "record/format/recording.h"

/* Whatever its topic is, a name stays inside the mount, and can be created. */
static void check_name(const char *name)
{
	REQUIRE(strlen(name) < PATH_MAX);
	for (const char *part = name, *end;; part = end + 1) {
		end = strchrnul(part, '/');
		REQUIRE(end > part && end - part <= NAME_MAX && *part != '.');
		if (!*end)
			break;
	}
	for (; *name; name++)
		REQUIRE((unsigned char)*name >= ' ' && *name != 0x7f);
}

static void check_devices(struct recording *recording)
{
	size_t count = recording_count_devices(recording);

	for (size_t i = 0; i < count; i++) {
		struct recorded_device *device = recording_get_device(recording, i);
		size_t len = strlen(device->name);

		check_name(device->name);
		REQUIRE(device->index < count);
		for (size_t j = i + 1; j < count; j++) {
			const struct recorded_device *other = recording_get_device(recording, j);

			REQUIRE(!strcmp(device->name, other->name) ==
				(device->index == other->index));
			REQUIRE(strncmp(device->name, other->name, len) || other->name[len] != '/');
		}
		device->wanted = true;
	}
}

/* Appends all of its data to @story, so that ASan sees any that is not there. */
static void check_item(const struct recorded_item *item, struct emstar_buf *story)
{
	REQUIRE(item->device->wanted && item->age >= 0 && item->error <= 0);
	REQUIRE(item->type != RECORDED_VALUE || item->device->kind == EMSTAR_STATUS);
	REQUIRE(item->type != RECORDED_RECORD || item->device->kind == EMSTAR_STREAM);
	REQUIRE(item->type != RECORDED_FRAME || item->device->kind == EMSTAR_FRAMES);
	REQUIRE(!item->schema || item->schema->size == item->value.len);
	emstar_buf_printf(story, "%d %s", item->type, item->device->name);
	emstar_buf_append(story, item->value.data, item->value.len);
	if (item->frame_len)
		emstar_buf_append(story, item->frame, item->frame_len);
	if (item->schema)
		REQUIRE(!emstar_schema_print(story, item->schema, item->value.data,
					     EMSTAR_PRINT_JSON));
}

static struct emstar_text read_items(struct recording *recording, int64_t from)
{
	struct emstar_buf *story = fuzz_buf();
	const struct recorded_item *item;
	int64_t at = 0;

	recording_rewind(recording, from);
	while ((item = recording_next(recording))) {
		REQUIRE(item->at >= at && item->at <= recording_get_duration(recording));
		at = item->at;
		check_item(item, story);
	}
	return fuzz_text(story);
}

static void check_recording(struct recording *recording)
{
	struct emstar_text story;

	check_devices(recording);
	story = read_items(recording, 0);
	recording_check_sums(recording);
	/* As with --loop. Damage that the first pass has found may shorten the second. */
	if (!recording_report_damage(recording))
		REQUIRE(fuzz_same(story, read_items(recording, 0)));
	for (size_t i = 0; i < recording_count_devices(recording); i += 2)
		recording_get_device(recording, i)->wanted = false;
	read_items(recording, recording_get_duration(recording) / 2);
}

void fuzz(struct emstar_text input)
{
	struct recording *recording = recording_open(fuzz_file(input));

	if (recording)
		check_recording(recording);
	recording_close(recording);
}
