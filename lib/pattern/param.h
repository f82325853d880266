/* SPDX-License-Identifier: MIT */
/* Typed parameters of commands and options: checking, parsing and describing them. */
#ifndef EMSTAR_PATTERN_PARAM_H
#define EMSTAR_PATTERN_PARAM_H

#include <emstar/param.h>

#include "base/text.h"

extern const struct emstar_scalar emstar_scalar_none;

/* Empties @buf. Returns 0, -EINVAL with the mistake described in @buf, or an error of @buf. */
int emstar_param_check(const struct emstar_param *param, struct emstar_buf *buf);

/* As emstar_param_parse(), for a param that has been checked. A string keeps its spaces. */
int emstar_param_read(const struct emstar_param *param, struct emstar_text text,
		      struct emstar_buf *buf, struct emstar_scalar *value);

/* Returns the param's default. Without one, that is 0, false, "" or the first choice. */
struct emstar_text emstar_param_initial(const struct emstar_param *param);

/* Takes the next word of a list separated by '|'. *@list becomes NULL after the last word. */
struct emstar_text emstar_param_next_choice(const char **list);

/* Adds a phrase such as "an integer, from 1 to 10". */
void emstar_param_describe(const struct emstar_param *param, struct emstar_buf *buf);

/* With locked memory, makes room in @buf for any value of @param, or for why it is refused. */
int emstar_param_reserve(const struct emstar_param *param, struct emstar_buf *buf);

#endif
