// SPDX-License-Identifier: MIT
/* A cache of retained values, which arrive before the catalogue that names their devices. */

#include <string.h>

#include "cli/output.h"
#include "import.h"
#include "names.h"

struct retained {
	struct string_map_item item;
	struct update update;
	char data[];
};

static size_t cost(const char *topic, const struct update *update)
{
	return sizeof(struct retained) + strlen(topic) + update->len;
}

static void forget(struct importer *importer, struct retained *retained)
{
	importer->cache_bytes -= cost(retained->item.key, &retained->update);
	string_map_remove(&importer->cache, &retained->item);
}

void cache_store(struct importer *importer, const char *topic, const struct update *update)
{
	struct retained *retained = string_map_find(&importer->cache, topic);

	if (retained)
		forget(importer, retained);
	if (!update->len)
		return;
	if (importer->cache_bytes + cost(topic, update) > BRIDGE_MAX_BYTES) {
		say_ratelimited("cannot keep the value on %s: the node has too many", topic);
		return;
	}
	importer->cache_bytes += cost(topic, update);
	retained = string_map_add(&importer->cache, topic, sizeof(*retained) + update->len);
	retained->update = *update;
	retained->update.data = memcpy(retained->data, update->data, update->len);
}

/* If nothing usable is cached, the value is empty: a broker does not retain empty values. */
struct update cache_find(struct importer *importer, const struct entry *entry, bool binary)
{
	char *topic = join(importer->bridge.values, entry->key, binary ? BINARY_SUFFIX : "");
	struct retained *retained = string_map_find(&importer->cache, topic);

	free(topic);
	if (retained && !strcmp(retained->update.id, entry->id) &&
	    retained->update.len <= (entry->info.max_size ?: EMSTAR_SIZE_DEFAULT))
		return retained->update;
	return (struct update){};
}

void cache_clear(struct importer *importer)
{
	string_map_for_each(retained, each, &importer->cache)
		forget(importer, each);
}
