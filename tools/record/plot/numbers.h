/* SPDX-License-Identifier: MIT */
/* Finds the numbers in a structure, and reads them from a structure or from text. */
#ifndef RECORD_PLOT_NUMBERS_H
#define RECORD_PLOT_NUMBERS_H

#include <emstar/schema.h>

/**
 * struct number - a numeric field, or one element of an array
 * @path: such as "pose.gains[1]"
 * @unit: or ""
 * @type: an &enum emstar_field_type
 * @offset: from the start of the outermost structure
 */
struct number {
	const char *path;
	const char *unit;
	uint32_t type;
	size_t offset;
};

/* @number is borrowed. Returns whether to go on. */
typedef bool (*number_fn)(const struct number *number, void *data);

/* Calls @take for each number at or below @path, or for all if it is NULL. Returns how often. */
size_t numbers_find(const struct emstar_schema *schema, const char *path, number_fn take,
		    void *data);

/* Returns a list such as "x, pose.y, gains[0..2]", which the caller frees. It may be empty. */
char *numbers_list(const struct emstar_schema *schema);

/* @at need not be aligned. */
long double number_read(uint32_t type, const void *at);

/* Accepts one number, "true" or "false", with any white space around it. @text needs no NUL. */
bool number_parse(const char *text, size_t len, long double *value);

#endif
