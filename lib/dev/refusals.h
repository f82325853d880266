/* SPDX-License-Identifier: MIT */
/* Completes the rows of .refusals, whose cycles are lists within one cell. */
#ifndef EMSTAR_DEV_REFUSALS_H
#define EMSTAR_DEV_REFUSALS_H

#include <emstar/buf.h>
#include <emstar/listing.h>

/* A row as emstar_rows_parse() makes it */
struct emstar_refusal_cells {
	struct emstar_refusal_row row;
	char *cycle;
};

/*
 * Fills in the members of @rows that no column gives. The cycles are split in place, and their
 * edges replace the contents of @edges. Returns 0, -EBADMSG or the error of @edges.
 */
int emstar_refusals_complete(const struct emstar_buf *rows, struct emstar_buf *edges);

#endif
