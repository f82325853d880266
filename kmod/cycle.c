// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Copies a cycle out of the graph, and leaves out the hops that may not be seen. */
#include <linux/slab.h>

#include "cycle.h"
#include "device.h"

/* Returns NULL when out of memory. */
struct emstar_cycle *emstar_cycle_alloc(unsigned int max_hops)
{
	struct emstar_cycle *cycle;

	cycle = kvzalloc(struct_size(cycle, hops, max_hops), GFP_KERNEL_ACCOUNT);
	if (cycle) {
		cycle->root = "";
		cycle->avoid = EMSTAR_EDGE_READS;
		cycle->max_hops = max_hops;
	}
	return cycle;
}

/* @cycle may be NULL. */
void emstar_cycle_free(struct emstar_cycle *cycle)
{
	unsigned int i;

	if (!cycle)
		return;
	put_pid(cycle->start.pid);
	for (i = 0; i < emstar_cycle_nr_stored(cycle); i++)
		put_pid(cycle->hops[i].owner.pid);
	kvfree(cycle);
}

static const char *path_below(const char *root, const struct emstar_device *dev)
{
	size_t len = strlen(root);

	if (!len)
		return dev->path;
	return !strncmp(dev->path, root, len) && dev->path[len] == '/' ? dev->path + len + 1 : "";
}

/*
 * Follows the last search backwards, from @last, a device that @start owns. Processes and devices
 * alternate. The graph lock keeps every linked vertex alive. Devices of other mounts are hidden.
 */
static void copy_hops(struct emstar_cycle *cycle, struct emstar_process *start,
		      struct emstar_vertex *last, const struct emstar_mount *mount)
{
	struct emstar_process *owner = start;
	struct emstar_vertex *at = last;
	unsigned int i = cycle->length;

	emstar_pid_identify(get_pid(start->pid), &cycle->start);
	while (i--) {
		struct emstar_device *dev = container_of(at, struct emstar_device, vertex);
		const char *path = dev->mount == mount ? path_below(cycle->root, dev) : "";

		if (i < cycle->max_hops && (*path || owner == start)) {
			emstar_pid_identify(get_pid(owner->pid), &cycle->hops[i].owner);
			cycle->hops[i].flags = *path ? at->via_flags : 0;
			strscpy_pad(cycle->hops[i].device, path, sizeof(cycle->hops[i].device));
		}
		if (i) {
			owner = container_of(at->via, struct emstar_process, vertex);
			at = owner->vertex.via;
		}
	}
}

/* Finds the cycle that an edge with @flags would close. */
void emstar_cycle_trace_edge(struct emstar_cycle *cycle, struct emstar_process *from,
			     struct emstar_device *dev, u8 flags)
{
	cycle->length = emstar_graph_cycle(&from->vertex, &dev->vertex, cycle->avoid) / 2;
	if (!cycle->length)
		return;
	dev->vertex.via_flags = flags;
	copy_hops(cycle, from, from->vertex.via, dev->mount);
}

/* Finds the cycle that @adopter would close by becoming the owner of @dev. */
void emstar_cycle_trace_adoption(struct emstar_cycle *cycle, struct emstar_process *adopter,
				 struct emstar_device *dev)
{
	cycle->length = emstar_graph_cycle(&dev->vertex, &adopter->vertex, cycle->avoid) / 2;
	if (cycle->length)
		copy_hops(cycle, adopter, &dev->vertex, dev->mount);
}
