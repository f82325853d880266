/* SPDX-License-Identifier: MIT */
/* Between party.c and the source that generate.py writes. */
#ifndef PARTY_H
#define PARTY_H

#include <emstar/declare.h>

struct view {
	const struct emstar_schema *schema;
	void (*print)(const void *value);
};

struct random_case {
	const char *status, *stream;
	/* Sets the members of nr_values structures, and no other byte. */
	void (*fill)(void *values);
	struct view same, reordered;
};

/* The last is empty. */
extern const struct random_case cases[];
extern const size_t nr_values;

/* Each prints a literal of Python, and a comma. */
void print_bool(bool value);
void print_int(long long value);
void print_uint(unsigned long long value);
void print_float(double value);
void print_text(const char *text, size_t size);

#endif
