/* SPDX-License-Identifier: MIT */
/* Parses the text of the kernel's lists (.devices and the others) into rows. */
#ifndef EMSTAR_DEV_ROWS_H
#define EMSTAR_DEV_ROWS_H

#include <emstar/buf.h>
#include <emstar/listing.h>

struct emstar_column;

struct emstar_row_format {
	const char *file;
	size_t size; /* of a row, whose first member is the device's name */
	const struct emstar_column *columns;
};

/* Returns NULL if @kind is not an enum emstar_listing_kind. */
const struct emstar_row_format *emstar_row_format(int kind);

/*
 * Appends to @rows each row whose name starts with @prefix, with the prefix removed. The rows point
 * into @text, which is split in place. Returns 0, -EBADMSG or the error of @rows.
 */
int emstar_rows_parse(const struct emstar_row_format *format, char *text, const char *prefix,
		      struct emstar_buf *rows);

#endif
