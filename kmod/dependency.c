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

/*
 * Returns whether the edges would close a cycle, and copies it to @cycle unless that is NULL. They
 * all lead to @dev, so no cycle has two of them, and each can be checked alone.
 */
static bool closes_cycle(struct emstar_dependency *dep, struct emstar_device *dev,
			 struct emstar_cycle *cycle)
{
	for (; dep; dep = dep->next) {
		if (cycle)
			emstar_cycle_trace_edge(cycle, dep->process, dev, dep->edge.flags);
		if (cycle ? cycle->length :
			    emstar_graph_cycle(&dep->process->vertex, &dev->vertex, 0))
			return true;
	}
	return false;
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
 * Memory for a cycle cannot be allocated under the graph lock, and is seldom needed. So an edge that
 * was refused is tried again with that memory, and the second result counts.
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
	else
		emstar_refusals_resolve(dev, writes ? EMSTAR_TO_WRITE : EMSTAR_TO_READ);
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
