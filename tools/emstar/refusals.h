/* SPDX-License-Identifier: MIT */
/* The current refusals of a mount, as "graph", "top" and "doctor" show them. */
#ifndef REFUSALS_H
#define REFUSALS_H

#include <emstar/explain.h>
#include <json-c/json_object.h>

/**
 * struct refusals - the current refusals; all zeroes before the first refusals_read()
 * @listing: the kernel's list, or NULL if the kernel module is too old to have it
 * @rows: the current ones. Those that stand come first, and then the newest.
 * @count: how many there are
 * @nr_standing: how many of them stand
 */
struct refusals {
	struct emstar_listing *listing;
	const struct emstar_refusal_row **rows;
	size_t count;
	size_t nr_standing;
};

/* Returns 0 or an error of emstar_listing_open(). Release @refusals in either case. */
int refusals_read(struct refusals *refusals);
void refusals_release(struct refusals *refusals);

/* Returns an &enum emstar_refusal_part of @row, which the caller frees. It is not escaped. */
char *refusal_text(const struct emstar_refusal_row *row, int part);

const char *refusal_state_name(const struct emstar_refusal_row *row);
struct json_object *refusals_as_json(const struct refusals *refusals);

#endif
