// SPDX-License-Identifier: MIT
/* Values come before the catalogue that names their devices, and wait here. */

#include <string.h>

#include "cli/output.h"
#include "import.h"
#include "names.h"

struct retained {
	struct member member;
	struct update update;
	char data[];
};

static size_t cost(const char *topic, const struct update *update)
{
	return sizeof(struct retained) + strlen(topic) + update->len;
}

static void forget(struct importer *importer, struct retained *retained)
{
	importer->mirror_bytes -= cost(retained->member.key, &retained->update);
	roster_remove(&importer->mirror, &retained->member);
}

void mirror_store(struct importer *importer, const char *topic, const struct update *update)
{
	struct retained *retained = roster_find(&importer->mirror, topic);

	if (retained)
		forget(importer, retained);
	if (!update->len)
		return;
	if (importer->mirror_bytes + cost(topic, update) > BRIDGE_MAX_BYTES) {
		say_sparingly("cannot keep the value on %s: the node has too many", topic);
		return;
	}
	importer->mirror_bytes += cost(topic, update);
	retained = roster_add(&importer->mirror, topic, sizeof(*retained) + update->len);
	retained->update = *update;
	retained->update.data = memcpy(retained->data, update->data, update->len);
}

/* A broker retains no empty value. */
struct update mirror_find(struct importer *importer, const struct entry *entry, bool binary)
{
	char *topic = join(importer->bridge.values, entry->key, binary ? BINARY_SUFFIX : "");
	struct retained *retained = roster_find(&importer->mirror, topic);

	free(topic);
	if (retained && !strcmp(retained->update.id, entry->id) &&
	    retained->update.len <= (entry->info.max_size ?: EMSTAR_SIZE_DEFAULT))
		return retained->update;
	return (struct update){};
}

void mirror_clear(struct importer *importer)
{
	roster_for_each(retained, each, &importer->mirror)
		forget(importer, each);
}
