/* SPDX-License-Identifier: MIT */
#ifndef EMSTAR_SCHEMA_LITERAL_H
#define EMSTAR_SCHEMA_LITERAL_H

#include <emstar/schema.h>

/*
 * Writes the value of a constant, or the default of a field, to the empty @buf, in a form that both
 * ROS 2 and emstar_schema_scan() read. After -EINVAL or -ERANGE, @buf has the cause instead. Call
 * it in the C locale.
 */
int emstar_literal_normalize(struct emstar_buf *buf, const struct emstar_field *entry);

#endif
