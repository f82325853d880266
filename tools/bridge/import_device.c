// SPDX-License-Identifier: MIT
/* Creates, updates and removes the local device that stands for one of the node's. */

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "cli/alloc.h"
#include "cli/output.h"
#include "import.h"
#include "names.h"

static struct view first_view(const struct update *update)
{
	return (struct view){ update->sequence, !update->len, true };
}

static int create(struct import *import, const struct entry *entry)
{
	const struct emstar_dev_info *info = &entry->info;
	struct update text = {}, binary = {};
	uint32_t flags = info->flags;

	if (info->kind == EMSTAR_STATUS)
		text = cache_find(import->importer, entry, false);
	if (info->kind == EMSTAR_STATUS && *info->type)
		binary = cache_find(import->importer, entry, true);
	if (info->kind == EMSTAR_REQUEST) {
		text.len = strnlen(entry->usage, info->max_size ?: EMSTAR_SIZE_DEFAULT);
		text.data = entry->usage;
	}
	if (info->kind == EMSTAR_REQUEST || flags & EMSTAR_DEV_WRITABLE)
		flags |= EMSTAR_DEV_CANCELS;
	/* The catalogue does not say whether a typed status takes text, so forward every write. */
	if (info->kind == EMSTAR_STATUS && *info->type)
		flags |= EMSTAR_DEV_BYTES;
	import->text = first_view(&text);
	import->binary = first_view(&binary);
	return emstar_server_create(
		EMSTAR_OPTS(server, .name = import->name, .kind = info->kind, .flags = flags,
			    .timeout = info->timeout, .type = *info->type ? info->type : NULL,
			    .text = text.data, .text_len = text.len, .binary = binary.data,
			    .binary_len = binary.len, .max_size = info->max_size,
			    .ring_size = info->ring_size),
		&import->server);
}

int import_add(struct importer *importer, const struct entry *entry)
{
	struct import *import = string_map_add(&importer->imports, entry->key, sizeof(*import));
	char *name = must(name_unescape(entry->key));
	int err;

	import->importer = importer;
	import->name = join(importer->dir, name, "");
	import->kind = entry->info.kind;
	memccpy(import->id, entry->id, '\0', sizeof(import->id));
	free(name);
	err = create(import, entry) ?: forwards_start(import);
	if (!err)
		return 0;
	fail_explained(EMSTAR_OPTS(explain, .name = import->name, .action = EMSTAR_ACTION_CREATE,
				   .error = err));
	import_remove(import);
	return err;
}

/* Removes the empty parents of @name, except "nodes" itself, which other bridges use too. */
static void remove_empty_dirs(char *name)
{
	char path[PATH_MAX];
	char *slash;

	while ((slash = strrchr(name + strlen(IMPORT_DIR), '/'))) {
		*slash = '\0';
		if (emstar_path(name, path, sizeof(path)) || rmdir(path))
			break;
	}
}

void import_remove(struct import *import)
{
	forwards_end(import);
	emstar_server_destroy(import->server);
	remove_empty_dirs(import->name);
	free(import->name);
	string_map_remove(&import->importer->imports, &import->item);
}

static int show(struct import *import, bool binary, const struct update *update)
{
	if (binary)
		return emstar_server_publish_views(import->server, NULL, 0, update->data,
						   update->len);
	if (import->kind == EMSTAR_STREAM)
		return emstar_server_append(import->server, update->data, update->len,
					    update->time);
	return emstar_server_publish(import->server, update->data, update->len);
}

/* Duplicates are skipped by sequence number: what was sent as a connection broke may come again. */
void import_update(struct import *import, bool binary, const struct update *update)
{
	struct view *view = binary ? &import->binary : &import->text;
	int err;

	view->has_update = true;
	if (update->sequence && update->sequence <= view->sequence)
		return;
	if (import->kind == EMSTAR_STREAM && view->sequence &&
	    update->sequence > view->sequence + 1)
		say_ratelimited("%s: %" PRIu64 " records were lost on the way", import->name,
				update->sequence - view->sequence - 1);
	err = show(import, binary, update);
	if (err) {
		say_ratelimited("dropped a message of %zu bytes for %s: %s", update->len,
				import->name, strerror(-err));
		return;
	}
	view->sequence = update->sequence ?: view->sequence;
	view->is_empty = !update->len;
}

/* If a new connection has brought the catalogue and no value, the value has become empty. */
void import_clear_missing_values(struct import *import)
{
	struct update empty = { .data = "" };

	if (import->kind != EMSTAR_STATUS)
		return;
	if (!import->text.has_update && !import->text.is_empty)
		import_update(import, false, &empty);
	if (!import->binary.has_update && !import->binary.is_empty)
		import_update(import, true, &empty);
}
