/* SPDX-License-Identifier: MIT */
/* "emstar describe" gathers all that is known of a device as JSON, and prints that or its text. */
#ifndef DESCRIBE_H
#define DESCRIBE_H

#include <emstar/client.h>
#include <json-c/json_object.h>

/* Exits if memory has run out. */
struct json_object *describe_device(const char *name, struct emstar_client *client);

void print_description(struct json_object *device);

#endif
