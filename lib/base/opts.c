// SPDX-License-Identifier: MIT
#include <errno.h>

#include "base/opts.h"

/* No option structure will grow this large: such a size is uninitialized memory. */
#define OPTS_SIZE_MAX 4096

int emstar_opts_convert(void *to, size_t size, const void *from)
{
	const unsigned char *bytes = from;
	size_t given;

	memset(to, 0, size);
	if (from) {
		given = *(const size_t *)from;
		if (given < sizeof(size_t) || given > OPTS_SIZE_MAX)
			return -EINVAL;
		for (size_t i = size; i < given; i++)
			if (bytes[i])
				return -E2BIG;
		memcpy(to, from, given < size ? given : size);
	}
	*(size_t *)to = size;
	return 0;
}
