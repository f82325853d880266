/* SPDX-License-Identifier: MIT */
/* The option --schema, with which each line of input is the fields of one value. */
#ifndef SERVE_TYPED_H
#define SERVE_TYPED_H

#include <emstar/schema.h>

#include "lines.h"

/**
 * struct typed_input - the schema of a server's input
 * @path: the .msg file, or NULL if the input is plain text
 * @schema: what the file has
 * @value: the structure from the last line, or why that line is wrong
 */
struct typed_input {
	const char *path;
	struct emstar_schema *schema;
	struct emstar_buf *value;
};

/* clang-format off */
#define SCHEMA_FLAG(input)								\
	{ "schema", 0, "FILE", take_text, &(input)->path,				\
	  "a .msg file; each line is then a JSON object of its fields" }
/* clang-format on */

/* Reads the file, if there is one, and makes @lines suit it. Returns an exit status. */
int typed_input_start(struct typed_input *input, struct lines *lines);

enum typed_line {
	LINE_VALUE,
	LINE_BLANK,
	LINE_WRONG,
};

/* Reads a line that @lines has passed on, and says what is wrong with it, if anything. */
enum typed_line typed_input_read(struct typed_input *input, const struct lines *lines,
				 const char *line, size_t len);

void typed_input_release(struct typed_input *input);

#endif
