/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A copy of a cycle, which stays valid after the graph is unlocked and its vertices are gone. */
#ifndef _EMSTAR_CYCLE_H
#define _EMSTAR_CYCLE_H

#include "process.h"

struct emstar_device;

/* A device, and its owner. A hop that is hidden is all zeros. */
struct emstar_hop {
	struct emstar_identity owner;
	/* The EMSTAR_EDGE_* flags of the edge that leads to the device */
	u8 flags;
	char device[sizeof_field(struct emstar_ioc_hop, device)];
};

/* Each identity in it holds a reference on its pid. */
struct emstar_cycle {
	/*
	 * Set before tracing. Devices are shown relative to the path @root, and are hidden if they
	 * are not below it. A search follows as few edges with one of the flags @avoid as it can.
	 */
	const char *root;
	u8 avoid;
	unsigned int max_hops;

	/* The number of hops, of which the first @max_hops are stored; or 0 if there is no cycle */
	unsigned int length;
	/* The process that depends on the first device, and owns the last */
	struct emstar_identity start;
	struct emstar_hop hops[];
};

struct emstar_cycle *emstar_cycle_alloc(unsigned int max_hops);
void emstar_cycle_free(struct emstar_cycle *cycle);

/* These need the graph lock. They must not be called again once a cycle has been found. */
void emstar_cycle_trace_edge(struct emstar_cycle *cycle, struct emstar_process *from,
			     struct emstar_device *dev, u8 flags);
void emstar_cycle_trace_adoption(struct emstar_cycle *cycle, struct emstar_process *adopter,
				 struct emstar_device *dev);

static inline unsigned int emstar_cycle_nr_stored(const struct emstar_cycle *cycle)
{
	return min(cycle->length, cycle->max_hops);
}

#endif /* _EMSTAR_CYCLE_H */
