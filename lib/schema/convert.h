/* SPDX-License-Identifier: MIT */
/* Matches the fields of two checked schemas by name, and copies values from one to the other. */
#ifndef EMSTAR_SCHEMA_CONVERT_H
#define EMSTAR_SCHEMA_CONVERT_H

#include "schema/schema.h"

struct emstar_copy_step;

/* All zeros is a conversion that is not in use. */
struct emstar_conversion {
	/* Borrowed */
	const struct emstar_schema *from, *to;
	/* The two have the same fields at the same places, so a reader need not convert. */
	bool equal;
	/* For each optional field of ->to, 1 if ->from lacks it */
	uint8_t *absent;
	bool has_absent;

	struct emstar_copy_step *steps;
	size_t nr_steps;
};

/* The words for the two sides in a message, such as "the server" */
struct emstar_sides {
	const char *writer, *reader;
};

/*
 * Returns 0, -ENOMEM, or -EPROTOTYPE with the cause and the cure appended to @why, which may be
 * NULL. Call emstar_conversion_release() even after a failure.
 */
int emstar_conversion_init(struct emstar_conversion *conversion, const struct emstar_schema *from,
			   const struct emstar_schema *to, struct emstar_sides sides,
			   struct emstar_buf *why);
void emstar_conversion_release(struct emstar_conversion *conversion);

/*
 * Writes every byte of @to. Padding, absent fields and what follows the NUL in text become zeros,
 * and a bool becomes 0 or 1. Neither pointer need be aligned.
 */
void emstar_convert(const struct emstar_conversion *conversion, const void *from, void *to);

#endif
