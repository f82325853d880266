/* SPDX-License-Identifier: MIT */
/* What the files that read .msg text share: the definitions as they were written. */
#ifndef EMSTAR_SCHEMA_MSG_H
#define EMSTAR_SCHEMA_MSG_H

#include "schema/arena.h"
#include "schema/schema.h"

#define EMSTAR_DEFINITIONS_MAX 256

/* A line that gives a field or a constant. Its field has no type, offset or ->nested yet. */
struct emstar_msg_line {
	struct emstar_msg_line *next;
	struct emstar_field field;
	struct emstar_text type;
	unsigned int number;
};

struct emstar_definition {
	/* It starts with only a name and help. Laying it out gives it the rest. */
	struct emstar_schema schema;
	struct emstar_definition *next;
	const char *path; /* NULL unless the text is from a file */
	unsigned int number; /* of its first line */
	struct emstar_msg_line *lines;
	size_t nr_lines;

	unsigned int *numbers; /* the line of each of schema.fields */
	size_t alignment; /* 0 until it has been laid out */
	bool in_progress;
};

struct emstar_msg_reader {
	struct emstar_arena *arena;
	struct emstar_definition *definitions; /* the first is the root */
	size_t nr_definitions;
	size_t nr_lines;
	struct emstar_buf *why;
	/*
	 * If not NULL, looks for the file of a type that @user nests, and reads it. Returns 0, with
	 * nothing read if there is no such file.
	 */
	int (*read_nested)(struct emstar_msg_reader *reader, const struct emstar_definition *user,
			   struct emstar_text type);
};

/* Adds the definitions in @text, of which the first is called @name. @text must outlive @reader. */
int emstar_msg_read(struct emstar_msg_reader *reader, const char *name, const char *path,
		    struct emstar_text text);

/* Lays out the root, if @err is 0, and frees what the reader holds. */
int emstar_msg_finish(struct emstar_msg_reader *reader, int err, struct emstar_schema **schema);

/* Describes a mistake on line @number of the text from @path, and returns @error. */
int emstar_msg_refuse(struct emstar_buf *why, int error, const char *path, unsigned int number,
		      const char *format, ...) EMSTAR_PRINTF(5, 6);

#endif
