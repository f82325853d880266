/* SPDX-License-Identifier: MIT */
/*
 * The text that the kernel stores for a device. It is a series of parts, each of which starts with
 * a line "#@ KIND ARGUMENT". To the tools of ROS 2 that line is a comment. For the kinds "value",
 * "request" and "reply", the argument is the name of a type, and its .msg text follows. Parts of
 * other kinds are for other readers, and are skipped.
 */
#ifndef EMSTAR_SCHEMA_PARTS_H
#define EMSTAR_SCHEMA_PARTS_H

#include "schema/schema.h"

enum emstar_part {
	EMSTAR_PART_VALUE,
	EMSTAR_PART_REQUEST,
	EMSTAR_PART_REPLY,
	EMSTAR_NR_PARTS,
};

/* "value", "request" or "reply" */
const char *emstar_part_name(enum emstar_part part);

/* Appends one part, for a checked schema. */
int emstar_part_print(struct emstar_buf *buf, enum emstar_part part,
		      const struct emstar_schema *schema);

/* As emstar_schema_parse(). If @text has no such part, this succeeds, and *@schema is NULL. */
int emstar_part_parse(const char *text, enum emstar_part part, struct emstar_schema **schema,
		      struct emstar_buf *why);

struct emstar_tag {
	char text[32];
};

/*
 * The type tag of a device with this layout, such as "Imu@3fa2c1". It changes with the layout, so a
 * client that checks only the tag is refused, and does not misread.
 */
struct emstar_tag emstar_schema_tag(const struct emstar_schema *schema);

#endif
