/* SPDX-License-Identifier: MIT */
/* Shows buffers, and the frames that readers hold. @held is as in &struct emstar_connection_row. */
#ifndef HELD_H
#define HELD_H

#include <emstar/listing.h>
#include <json-c/json_object.h>

#include "cli/table.h"

/* The memory that each buffer of a frame device takes */
uint64_t buffer_size(const struct emstar_device_row *row);

/* Returns text such as "frames 11,12 in buffers 0,3", or "nothing". The caller frees it. */
char *held_as_text(const char *held);

/* Returns an array of objects with "buffer" and "sequence". */
struct json_object *held_as_json(const char *held);

/* Adds a reader's cells for the columns BUFFERS, LOST and HOLDS. */
void add_reader_cells(struct table *table, const struct emstar_connection_row *row);

/* Sets the members of a reader's process, and "buffers", "lost" and "held". */
void json_set_reader(struct json_object *json, const struct emstar_connection_row *row);

#endif
