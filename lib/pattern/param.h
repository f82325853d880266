/* SPDX-License-Identifier: MIT */
#ifndef EMSTAR_PATTERN_PARAM_H
#define EMSTAR_PATTERN_PARAM_H

#include <emstar/param.h>

#include "base/text.h"

extern const struct emstar_scalar emstar_scalar_none;

/* Gives 0, or -EINVAL with the mistake in @buf, which it empties first; or an error of @buf. */
int emstar_param_check(const struct emstar_param *param, struct emstar_buf *buf);

/* As emstar_param_parse(), for a param that has been checked. A string keeps its spaces. */
int emstar_param_read(const struct emstar_param *param, struct emstar_text text,
		      struct emstar_buf *buf, struct emstar_scalar *value);

/* The default; or else 0, false, nothing or the first choice */
struct emstar_text emstar_param_initial(const struct emstar_param *param);

/* Adds a phrase such as "an integer, from 1 to 10". */
void emstar_param_describe(const struct emstar_param *param, struct emstar_buf *buf);

#endif
