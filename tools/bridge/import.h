/* SPDX-License-Identifier: MIT */
/* The importer's state, and the functions that its files share. */
#ifndef IMPORT_H
#define IMPORT_H

#include <emstar/server.h>
#include <linux/emstar.h>

#include "bridge.h"
#include "catalogue.h"
#include "string_map.h"

/* A value or a record, parsed from its message */
struct update {
	char id[ID_SIZE];
	uint64_t sequence;
	int64_t time;
	const void *data;
	size_t len;
};

struct view {
	uint64_t sequence; /* of the last update, or 0 if none is known */
	bool is_empty;
	bool has_update; /* one has arrived on this connection */
};

struct import {
	struct string_map_item item;
	struct importer *importer;
	char *name;
	char id[ID_SIZE];
	uint32_t kind;
	struct emstar_server *server;
	struct emstar_event *event;
	struct view text, binary;
	LIST_HEAD(, forward) forwards;
	bool is_listed;
};

struct importer {
	struct bridge bridge;
	int64_t grace;
	char *dir; /* "nodes/NODE/" */
	struct string_map imports;
	struct string_map cache; /* the broker's retained values, by topic */
	size_t cache_bytes;
	struct emstar_event *caller, *expiry;
	struct emstar_event *resync; /* a timer */
	struct emstar_event *catalogue, *resync_values; /* subscriptions */
	unsigned int since_resync; /* how many messages have arrived */
};

/* import_cache.c */
void cache_store(struct importer *importer, const char *topic, const struct update *update);
struct update cache_find(struct importer *importer, const struct entry *entry, bool binary);
void cache_clear(struct importer *importer);

/* import_device.c */
int import_add(struct importer *importer, const struct entry *entry);
void import_remove(struct import *import);
void import_update(struct import *import, bool binary, const struct update *update);
void import_clear_missing_values(struct import *import);

/* import_calls.c */
int forwards_start(struct import *import);
void forwards_end(struct import *import);

#endif
