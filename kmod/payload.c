// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Allocating and freeing the bytes of a request or a reply. */
#include <linux/slab.h>

#include "payload.h"

/* Allocates @len bytes for the caller to fill. On failure the payload is empty. */
int emstar_payload_alloc(struct emstar_payload *payload, u32 len, gfp_t gfp)
{
	payload->len = 0;
	if (emstar_payload_is_large(len)) {
		payload->large = kvmalloc(len, gfp);
		if (!payload->large)
			return -ENOMEM;
	}
	payload->len = len;
	return 0;
}

/* May sleep. */
void emstar_payload_free(struct emstar_payload *payload)
{
	if (emstar_payload_is_large(payload->len))
		kvfree(payload->large);
}
