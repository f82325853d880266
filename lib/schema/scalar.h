/* SPDX-License-Identifier: MIT */
/* Booleans and numbers: their sizes, and their text. Print and parse them in the C locale. */
#ifndef EMSTAR_SCHEMA_SCALAR_H
#define EMSTAR_SCHEMA_SCALAR_H

#include <emstar/schema.h>

#include "base/text.h"

/* 0 for a type that has no size of its own */
size_t emstar_scalar_size(uint32_t type);

static inline bool emstar_scalar_is_real(uint32_t type)
{
	return type == EMSTAR_FIELD_FLOAT32 || type == EMSTAR_FIELD_FLOAT64;
}

static inline bool emstar_scalar_is_integer(uint32_t type)
{
	return type >= EMSTAR_FIELD_INT8 && type <= EMSTAR_FIELD_UINT64;
}

/* In both, the value need not be aligned. Parsing gives 0, -EINVAL or -ERANGE. */
void emstar_scalar_print(struct emstar_buf *buf, uint32_t type, const void *value, bool json);
int emstar_scalar_parse(uint32_t type, struct emstar_text text, void *value);

/* Appends why emstar_scalar_parse() gave @error, such as "'300' does not fit in int8, ...". */
void emstar_scalar_explain(struct emstar_buf *buf, uint32_t type, struct emstar_text text,
			   int error);

#endif
