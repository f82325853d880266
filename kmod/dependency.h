/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The edges that a connection, a request or a wait adds to the graph. */
#ifndef _EMSTAR_DEPENDENCY_H
#define _EMSTAR_DEPENDENCY_H

#include <linux/slab.h>

#include "process.h"

struct emstar_cycle;
struct emstar_device;

/* An edge from a process to a device. All zeros is none. It is fixed from add until remove. */
struct emstar_dependency {
	struct emstar_edge edge;
	struct emstar_process *process;
	/* The same edge from each ancestor that waits for the process. The first one owns these. */
	struct emstar_dependency *next;
};

int emstar_dependency_add(struct emstar_dependency *dep, struct emstar_device *dev, bool writes);
void emstar_dependency_remove(struct emstar_dependency *dep);
int emstar_dependency_trace(struct emstar_device *dev, bool writes, struct emstar_cycle *cycle);

/* See emstar_edge_cut(). @dep may be NULL, and must not be in the middle of being removed. */
static inline void emstar_dependency_cut(struct emstar_dependency *dep)
{
	for (; dep; dep = dep->next)
		emstar_edge_cut(&dep->edge);
}

/* For a dependency that was allocated on its own. @dep may be NULL. */
static inline void emstar_dependency_free(struct emstar_dependency *dep)
{
	if (dep) {
		emstar_dependency_remove(dep);
		kfree(dep);
	}
}

#endif /* _EMSTAR_DEPENDENCY_H */
