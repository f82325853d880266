/* SPDX-License-Identifier: MIT */
/* A cache of retained values, which arrive before the catalogue that names their devices. */
#ifndef IMPORT_CACHE_H
#define IMPORT_CACHE_H

#include "importer.h"

/* A value or a record, parsed from its message on a plain topic */
struct plain_update {
	char id[ID_SIZE];
	struct update update; /* its time counts from the message's arrival */
	int64_t remote_time; /* 0 if the message has none */
};

void cache_store(struct plain *plain, const char *topic, const struct plain_update *value);

/* Returns NULL if there is none, as for an empty value, which a broker does not retain. */
const struct plain_update *cache_find(struct plain *plain, const char *topic);

void cache_clear(struct plain *plain);

#endif
