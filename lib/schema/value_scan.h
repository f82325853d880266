/* SPDX-License-Identifier: MIT */
#ifndef EMSTAR_SCHEMA_VALUE_SCAN_H
#define EMSTAR_SCHEMA_VALUE_SCAN_H

#include <emstar/schema.h>

/* Working memory that one scan leaves for the next. All zeros is none. */
struct emstar_scan_room {
	char *value;
	struct emstar_buf *string;
};

/*
 * Makes room for scans with the checked @schema. Returns 0 or -ENOMEM. Call
 * emstar_scan_room_release() even after a failure.
 */
int emstar_scan_room_init(struct emstar_scan_room *room, const struct emstar_schema *schema);
void emstar_scan_room_release(struct emstar_scan_room *room);

/* As emstar_schema_scan(), for valid options whose schema is the one that @room was made for. */
int emstar_schema_scan_in(const struct emstar_scan_room *room, const struct emstar_scan_opts *opts,
			  struct emstar_buf *value);

/*
 * As emstar_schema_scan(), but drops the fields that only @known has, which is a checked schema or
 * NULL. A name that neither schema has is a mistake, and is refused.
 */
int emstar_schema_scan_known(const struct emstar_scan_opts *given,
			     const struct emstar_schema *known, struct emstar_buf *value);

#endif
