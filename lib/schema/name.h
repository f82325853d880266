/* SPDX-License-Identifier: MIT */
/* Turns the names of fields, constants and types into the forms that ROS 2 accepts. */
#ifndef EMSTAR_SCHEMA_NAME_H
#define EMSTAR_SCHEMA_NAME_H

#include "base/text.h"

#define EMSTAR_FIELD_NAME_MAX 63

/* Padding is written as fields with this name, followed by their offset. */
#define EMSTAR_PADDING_NAME "emstar_padding_"

struct emstar_name {
	char text[2 * (EMSTAR_FIELD_NAME_MAX + 1)];
};

/* These give accel_x and MODE_FAST. The text is empty if @text cannot be a name. */
struct emstar_name emstar_field_name(struct emstar_text text);
struct emstar_name emstar_constant_name(struct emstar_text text);

/*
 * Gives "package/Type" for "package/msg/Type", "struct my_type", "ns::MyType" or anything else.
 * @package is for a name that has none, and may itself be the name of a type.
 */
struct emstar_name emstar_type_name(struct emstar_text text, const char *package);

static inline const char *emstar_type_leaf(const char *name)
{
	return strchr(name, '/') + 1;
}

static inline bool emstar_is_name_char(char c)
{
	return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') ||
	       c == '_';
}

#endif
