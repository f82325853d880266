/* SPDX-License-Identifier: MIT */
/* Checks the size of a caller's options, without the helpers that libemstar hides. */
#ifndef EMSTAR_GLIB_OPTS_H
#define EMSTAR_GLIB_OPTS_H

#include <errno.h>
#include <stddef.h>

/* No option structure will grow this large: such a size is uninitialized memory. */
#define OPTS_SIZE_MAX 4096

/*
 * Check that a caller's options can be read as ours, which are @known bytes long. No older, shorter
 * version exists, and any bytes beyond ours must be zero.
 */
static inline int check_opts(const void *opts, size_t known)
{
	size_t size = opts ? *(const size_t *)opts : 0;

	if (size < known || size > OPTS_SIZE_MAX)
		return -EINVAL;
	for (size_t i = known; i < size; i++)
		if (((const char *)opts)[i])
			return -E2BIG;
	return 0;
}

#endif
