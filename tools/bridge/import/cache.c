// SPDX-License-Identifier: MIT
#include <string.h>

#include "cache.h"
#include "cli/output.h"

struct retained {
	struct string_map_item item;
	struct plain_update value;
	char data[];
};

static size_t cost(const char *topic, const struct plain_update *value)
{
	return sizeof(struct retained) + strlen(topic) + value->update.len;
}

static void forget(struct plain *plain, struct retained *retained)
{
	plain->cache_bytes -= cost(retained->item.key, &retained->value);
	string_map_remove(&plain->cache, &retained->item);
}

void cache_store(struct plain *plain, const char *topic, const struct plain_update *value)
{
	struct retained *retained = string_map_find(&plain->cache, topic);
	size_t len = value->update.len;

	if (retained)
		forget(plain, retained);
	if (!len)
		return;
	if (plain->cache_bytes + cost(topic, value) > BRIDGE_MAX_BYTES) {
		say_ratelimited("cannot keep the value on %s: the node has too many", topic);
		return;
	}
	plain->cache_bytes += cost(topic, value);
	retained = string_map_add(&plain->cache, topic, sizeof(*retained) + len);
	retained->value = *value;
	retained->value.update.data = memcpy(retained->data, value->update.data, len);
}

const struct plain_update *cache_find(struct plain *plain, const char *topic)
{
	struct retained *retained = string_map_find(&plain->cache, topic);

	return retained ? &retained->value : NULL;
}

void cache_clear(struct plain *plain)
{
	string_map_for_each(retained, each, &plain->cache)
		forget(plain, each);
}
