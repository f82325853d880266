/* SPDX-License-Identifier: MIT */
#ifndef EMSTAR_SCHEMA_MSG_PRINT_H
#define EMSTAR_SCHEMA_MSG_PRINT_H

#include "schema/schema.h"

/* The size that a value of a checked schema has on a device, which is at least the schema's own */
size_t emstar_schema_device_size(const struct emstar_schema *schema);

#endif
