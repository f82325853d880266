/* SPDX-License-Identifier: MIT */
/* Creates, updates and removes the local device that stands for one of the node's. */
#ifndef IMPORT_DEVICE_H
#define IMPORT_DEVICE_H

#include "importer.h"

/* Finds the import, or adds one with no entry. Returns NULL if no device can have this key. */
struct import *import_get(struct importer *importer, const char *key);
void import_remove(struct import *import);

/* Removes the imports that are not marked as listed, and unmarks the others. */
void imports_remove_unlisted(struct importer *importer);

/* Hides the import and forgets its entry and values. Its position stays. */
void import_clear(struct import *import);

/* Makes the import stand for another device, and hides it. Returns what is wrong, or NULL. */
const char *import_set_entry(struct import *import, struct json_object *json, uint64_t version);

void import_set_value(struct import *import, bool binary, const struct update *update);

/* Creates the local device, unless it exists. A failure is logged, and sets off ->retry. */
void import_show(struct import *import);
void import_hide(struct import *import);

#endif
