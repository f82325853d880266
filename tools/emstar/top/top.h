/* SPDX-License-Identifier: MIT */
/* The two forms of top's output: tables and JSON. */
#ifndef TOP_H
#define TOP_H

#include "activity.h"
#include "cli/table.h"

/* Writes lines of printable text. They exceed @room only if it is very small. */
void top_draw(const struct activity *activity, FILE *to, struct extent room);

void top_print_json(const struct activity *activity);

#endif
