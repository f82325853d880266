/* SPDX-License-Identifier: MIT */
#ifndef EMSTAR_DEV_SCHEMAS_H
#define EMSTAR_DEV_SCHEMAS_H

#include "schema/parts.h"

/* The schemas of a value, a request and a reply, each NULL or checked and owned */
struct emstar_schemas {
	struct emstar_schema *part[EMSTAR_NR_PARTS];
};

/* The same, as a user gives them. Any structure of options with the three members will do. */
struct emstar_given_schemas {
	const struct emstar_schema *part[EMSTAR_NR_PARTS];
};

#define EMSTAR_GIVEN_SCHEMAS(opts)      \
	((struct emstar_given_schemas){ \
		{ (opts)->schema, (opts)->request_schema, (opts)->reply_schema } })

static inline bool emstar_schemas_are_given(struct emstar_given_schemas given)
{
	return given.part[EMSTAR_PART_VALUE] || given.part[EMSTAR_PART_REQUEST] ||
	       given.part[EMSTAR_PART_REPLY];
}

/*
 * These fill in zeroed @schemas, and return 0, -ENOMEM, or -EINVAL with the cause in @why, which
 * may be NULL. Call emstar_schemas_release() even after a failure.
 */
int emstar_schemas_copy(struct emstar_schemas *schemas, struct emstar_given_schemas given,
			struct emstar_buf *why);
int emstar_schemas_parse(struct emstar_schemas *schemas, const char *text, struct emstar_buf *why);

void emstar_schemas_release(struct emstar_schemas *schemas);

#endif
