/* SPDX-License-Identifier: MIT */
/* "emstar describe" gathers all that is known of a device as JSON, and prints that or its text. */
#ifndef DESCRIBE_H
#define DESCRIBE_H

#include <emstar/client.h>
#include <emstar/listing.h>
#include <json-c/json_object.h>

/* Exits if memory has run out. */
struct json_object *describe_device(const char *name, struct emstar_client *client);

void print_description(struct json_object *device);

/**
 * struct frame_rows - what is known of a frame device
 * @info: borrowed from the client
 * @devices: the list of its directory's devices, or NULL
 * @connections: likewise of their connections
 * @device: its row, or NULL if the lists cannot be read or no longer have it
 */
struct frame_rows {
	const struct emstar_dev_info *info;
	struct emstar_listing *devices;
	struct emstar_listing *connections;
	const struct emstar_device_row *device;
};

struct frame_rows frame_rows_read(const char *name, const struct emstar_dev_info *info);
void frame_rows_release(struct frame_rows *rows);

/* These add a frame device's buffers and readers to its JSON, or to its text. */
void describe_frames(struct json_object *json, const struct frame_rows *rows);
void print_frames(const char *name, const struct frame_rows *rows);

#endif
