/* SPDX-License-Identifier: MIT */
#ifndef TOP_H
#define TOP_H

#include "activity.h"
#include "cli/table.h"

/* Writes lines of printable text. It passes @room only if that is very small. */
void top_draw(const struct activity *activity, FILE *to, struct extent room);

void top_print_json(const struct activity *activity);

#endif
