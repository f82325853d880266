/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A counter in user memory, to which an addition cannot fail once the counter has been pinned. */
#ifndef _EMSTAR_COUNTER_H
#define _EMSTAR_COUNTER_H

#include <linux/types.h>

struct emstar_counter {
	/* NULL if the caller has no counter */
	struct page *page;
	unsigned int offset;
};

int emstar_counter_pin(struct emstar_counter *counter, u64 address);
void emstar_counter_add_and_unpin(struct emstar_counter *counter, u64 count);

#endif /* _EMSTAR_COUNTER_H */
