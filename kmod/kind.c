// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The list of all kinds of device. */
#include <linux/kernel.h>

#include "kind.h"

static const struct emstar_kind *const kinds[] = {
	&emstar_status_kind,
	&emstar_request_kind,
	&emstar_stream_kind,
	&emstar_frames_kind,
};

/* Returns NULL if no kind has this number. */
const struct emstar_kind *emstar_kind_find(u32 id)
{
	int i;

	for (i = 0; i < ARRAY_SIZE(kinds); i++) {
		if (kinds[i]->id == id)
			return kinds[i];
	}
	return NULL;
}

/* The size that fits a connection of any kind */
size_t __init emstar_kinds_connection_size(void)
{
	size_t size = 0;
	int i;

	for (i = 0; i < ARRAY_SIZE(kinds); i++)
		size = max(size, kinds[i]->connection_size);
	return size;
}
