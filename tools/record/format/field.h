/* SPDX-License-Identifier: MIT */
#ifndef RECORD_FORMAT_FIELD_H
#define RECORD_FORMAT_FIELD_H

#include <emstar/schema.h>

/* Returns the size of the field, or of each element if it is an array. */
static inline size_t element_size(const struct emstar_field *field)
{
	if (field->nested)
		return field->nested->size;
	switch (field->type) {
	case EMSTAR_FIELD_INT64:
	case EMSTAR_FIELD_UINT64:
	case EMSTAR_FIELD_FLOAT64:
		return 8;
	case EMSTAR_FIELD_INT32:
	case EMSTAR_FIELD_UINT32:
	case EMSTAR_FIELD_FLOAT32:
		return 4;
	case EMSTAR_FIELD_INT16:
	case EMSTAR_FIELD_UINT16:
		return 2;
	default:
		return 1;
	}
}

#endif
