// SPDX-License-Identifier: MIT
/* The three schemas that a device, a server or a client can have. */
#include <errno.h>

#include "dev/schemas.h"

int emstar_schemas_copy(struct emstar_schemas *schemas, struct emstar_given_schemas given,
			struct emstar_buf *why)
{
	int err = 0;

	for (int part = 0; part < EMSTAR_NR_PARTS && !err; part++)
		if (given.part[part])
			err = emstar_schema_copy(given.part[part], &schemas->part[part], why);
	return err == -EMSGSIZE ? -EINVAL : err;
}

int emstar_schemas_parse(struct emstar_schemas *schemas, const char *text, struct emstar_buf *why)
{
	int err = 0;

	for (int part = 0; part < EMSTAR_NR_PARTS && !err; part++)
		err = emstar_part_parse(text, part, &schemas->part[part], why);
	return err == -EMSGSIZE ? -EINVAL : err;
}

void emstar_schemas_release(struct emstar_schemas *schemas)
{
	for (int part = 0; part < EMSTAR_NR_PARTS; part++)
		emstar_schema_free(schemas->part[part]);
	*schemas = (struct emstar_schemas){};
}
