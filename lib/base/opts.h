/* SPDX-License-Identifier: MIT */
/* Reading option structures, whose size depends on the release that the caller was built with. */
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
 * Fills *@to from a caller's option structure, which may be older or newer than ours, or with
 * zeroes if @from is NULL. Returns -EINVAL if the size was not set, and -E2BIG if a field that this
 * library does not know is nonzero.
 *
 * C leaves the value of padding undefined. So an option structure must not end in padding, and the
 * fields that a later release adds must leave no holes.
 */
#define emstar_opts_read(to, from) emstar_opts_copy(to, sizeof(*(to)), 1 ? (from) : (to))

#endif
