// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Makes the current process, and the ancestors that wait for it, depend on a device. */
#include "cycle.h"
#include "dependency.h"
#include "device.h"
#include "refusal.h"

/* Undoes prepare(). No edge may be linked. */
static void release(struct emstar_dependency *dep)
{
	struct emstar_dependency *ancestor;

	while ((ancestor = dep->next)) {
		dep->next = ancestor->next;
		emstar_process_put(ancestor->process);
		kfree(ancestor);
	}
	emstar_process_put(dep->process);
	dep->process = NULL;
}

static int prepare_ancestors(struct emstar_dependency *dep)
{
	struct emstar_process *found[EMSTAR_ANCESTORS_MAX];
	int count = emstar_process_get_waiting_ancestors(found);
	int err = min(count, 0);

	while (count-- > 0) {
		struct emstar_dependency *ancestor = kzalloc(sizeof(*ancestor), GFP_KERNEL_ACCOUNT);

		if (!ancestor) {
			emstar_process_put(found[count]);
			err = -ENOMEM;
			continue;
		}
		ancestor->edge.flags = EMSTAR_EDGE_FOR_CHILD;
		ancestor->process = found[count];
		ancestor->next = dep->next;
		dep->next = ancestor;
	}
	return err;
}

/* Makes the edges, but does not link them. Call release() even if this fails. */
static int prepare(struct emstar_dependency *dep, struct emstar_device *dev, bool writes)
{
	dep->edge.flags = writes || dev->kind->has_replies ? 0 : EMSTAR_EDGE_READS;
	dep->process = emstar_process_get_current();
	if (!dep->process)
		return -ENOMEM;
	return writes ? prepare_ancestors(dep) : 0;
}

/* Counts the edges with one of @flags on the path by which the last search reached @at. */
static unsigned int count_edges(const struct emstar_vertex *at, u8 flags)
{
	unsigned int count = 0;

	for (; at->via; at = at->via)
		count += !!(at->via_flags & flags);
	return count;
}

/*
 * Of the edges that would close a cycle, returns the one whose cycle has the fewest edges with a
 * flag in @avoid; or NULL. They all lead to @dev, so no cycle has two of them, and each is checked
 * alone.
 */
static struct emstar_dependency *find_closing(struct emstar_dependency *dep,
					      struct emstar_device *dev, u8 avoid)
{
	struct emstar_dependency *best = NULL;
	unsigned int fewest = UINT_MAX;

	for (; dep && fewest; dep = dep->next) {
		struct emstar_vertex *from = &dep->process->vertex;

		if (emstar_graph_cycle(from, &dev->vertex, avoid) &&
		    count_edges(from, avoid) < fewest) {
			fewest = count_edges(from, avoid);
			best = dep;
		}
	}
	return best;
}

/* Returns whether the edges would close a cycle, and copies it to @cycle unless that is NULL. */
static bool closes_cycle(struct emstar_dependency *dep, struct emstar_device *dev,
			 struct emstar_cycle *cycle)
{
	struct emstar_dependency *closing;

	if (!cycle)
		return find_closing(dep, dev, 0);

	/* This repeats only if an edge was cut between the two searches. None can be added. */
	while (!cycle->length && (closing = find_closing(dep, dev, cycle->avoid)))
		emstar_cycle_trace_edge(cycle, closing->process, dev, closing->edge.flags);
	return cycle->length;
}

static int try_link(struct emstar_dependency *dep, struct emstar_device *dev,
		    struct emstar_cycle *cycle)
{
	int err;

	emstar_graph_lock();
	err = closes_cycle(dep, dev, cycle) ? -EDEADLK : 0;
	for (; dep && !err; dep = dep->next)
		emstar_edge_link(&dep->edge, &dep->process->vertex, &dev->vertex);
	emstar_graph_unlock();
	return err;
}

/*
 * Memory for a cycle cannot be allocated under the graph lock, and is seldom needed. So an edge
 * that was refused is tried again with that memory, and the second result counts.
 */
static int try_link_or_record(struct emstar_dependency *dep, struct emstar_device *dev, bool writes)
{
	struct emstar_refusal *refusal = emstar_refusal_alloc(dev);
	int err = refusal ? try_link(dep, dev, refusal->cycle) : -ENOMEM;

	if (err == -EDEADLK)
		emstar_refusal_record(refusal, dev, writes ? EMSTAR_TO_WRITE : EMSTAR_TO_READ);
	else
		emstar_refusal_free(refusal);
	return err;
}

/**
 * emstar_dependency_add() - make the current process depend on a device
 * @dep: all zeros, and left so after an error
 * @dev: the device
 * @writes: whether the process can send requests. If so, its waiting ancestors get edges too.
 *
 * Return: 0, -EDEADLK if that would close a cycle, -ELOOP or -ENOMEM.
 */
int emstar_dependency_add(struct emstar_dependency *dep, struct emstar_device *dev, bool writes)
{
	int err = prepare(dep, dev, writes) ?: try_link(dep, dev, NULL);

	if (err == -EDEADLK)
		err = try_link_or_record(dep, dev, writes);
	if (err)
		release(dep);
	else if (writes)
		emstar_refusals_resolve(dev, EMSTAR_TO_WRITE);
	return err;
}

void emstar_dependency_remove(struct emstar_dependency *dep)
{
	struct emstar_dependency *each;

	if (!dep->process)
		return;

	emstar_graph_lock();
	for (each = dep; each; each = each->next)
		emstar_edge_unlink(&each->edge);
	emstar_graph_unlock();
	release(dep);
}

/* Finds the cycle for which emstar_dependency_add() would fail, if any. */
int emstar_dependency_trace(struct emstar_device *dev, bool writes, struct emstar_cycle *cycle)
{
	struct emstar_dependency dep = {};
	int err = prepare(&dep, dev, writes);

	if (!err) {
		emstar_graph_lock();
		closes_cycle(&dep, dev, cycle);
		emstar_graph_unlock();
	}
	release(&dep);
	return err;
}
