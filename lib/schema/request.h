/* SPDX-License-Identifier: MIT */
/*
 * The forms that a typed request has on a device:
 *
 * - the structure;
 * - the structure and a trailer, which has a byte for each optional field (1 if it is absent), and
 *   then the byte 0xfe;
 * - text, as emstar_schema_scan() reads it.
 *
 * Text may happen to be as long as the structure. So a request that reads as text is text, and the
 * library adds the trailer to a structure that would.
 */
#ifndef EMSTAR_SCHEMA_REQUEST_H
#define EMSTAR_SCHEMA_REQUEST_H

#include "schema/schema.h"

static inline size_t emstar_request_size_with_trailer(const struct emstar_schema *schema)
{
	return schema->size + emstar_schema_count_optional(schema) + 1;
}

bool emstar_request_is_structure(const struct emstar_schema *schema, const char *data, size_t len);

/*
 * Adds the trailer, if it is needed, to the structure with which @buf ends. @absent is NULL if no
 * field is absent. Returns the buffer's error.
 */
int emstar_request_finish(struct emstar_buf *buf, const struct emstar_schema *schema,
			  const uint8_t *absent);

#endif
