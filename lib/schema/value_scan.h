/* SPDX-License-Identifier: MIT */
#ifndef EMSTAR_SCHEMA_VALUE_SCAN_H
#define EMSTAR_SCHEMA_VALUE_SCAN_H

#include <emstar/schema.h>

/*
 * As emstar_schema_scan(), but drops the fields that only @known has, which is a checked schema or
 * NULL. A name that neither schema has is a mistake, and is refused.
 */
int emstar_schema_scan_known(const struct emstar_scan_opts *given,
			     const struct emstar_schema *known, struct emstar_buf *value);

#endif
