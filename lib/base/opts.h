/* SPDX-License-Identifier: MIT */
#ifndef EMSTAR_BASE_OPTS_H
#define EMSTAR_BASE_OPTS_H

#include <string.h>

#include <emstar/base.h>

int emstar_opts_convert(void *to, size_t size, const void *from);

static inline int emstar_opts_copy(void *to, size_t size, const void *from)
{
	if (!from || *(const size_t *)from != size)
		return emstar_opts_convert(to, size, from);
	memcpy(to, from, size);
	return 0;
}

/*
 * Fill *@to from a caller's option structure of any age, or with zeroes if @from is NULL. Gives
 * -EINVAL if the size was not set, and -E2BIG if a field unknown to us is in use.
 *
 * C leaves padding undefined. So an option structure must not end in padding, and the fields
 * that a later release adds must leave no holes.
 */
#define emstar_opts_read(to, from) emstar_opts_copy(to, sizeof(*(to)), 1 ? (from) : (to))

#endif
