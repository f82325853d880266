// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The dependency graph: its lock, its edges, and the search for a cycle. */
#include <linux/mutex.h>
#include <linux/sched.h>

#include "graph.h"

static DEFINE_MUTEX(graph_lock);
static u64 last_search;

void emstar_graph_lock(void)
{
	mutex_lock(&graph_lock);
}

void emstar_graph_unlock(void)
{
	mutex_unlock(&graph_lock);
}

/*
 * A breadth-first search. Its queue is linked through the vertices, so it neither allocates nor
 * recurses.
 */
static bool reaches(struct emstar_vertex *start, struct emstar_vertex *goal)
{
	struct emstar_vertex *at, *last = start;
	struct emstar_edge *edge;

	start->search = ++last_search;
	start->via = NULL;
	start->next = NULL;

	for (at = start; at && at != goal; at = at->next) {
		hlist_for_each_entry(edge, &at->out, node) {
			if (edge->to->search == last_search || READ_ONCE(edge->cut))
				continue;
			last->next = edge->to;
			last = edge->to;
			last->search = last_search;
			last->via = at;
			last->next = NULL;
		}
		cond_resched();
	}
	return at;
}

/**
 * emstar_graph_cycle() - find a shortest cycle that a new edge would close
 * @from: where the edge would start
 * @to: where it would end
 *
 * Return: the number of vertices in the cycle, or 0. Until the graph is unlocked or searched again,
 * ->via leads from @from backwards along the cycle to @to, and then to NULL.
 */
unsigned int emstar_graph_cycle(struct emstar_vertex *from, struct emstar_vertex *to)
{
	unsigned int len = 0;

	lockdep_assert_held(&graph_lock);

	if ((from != to && !from->nr_in) || !reaches(to, from))
		return 0;
	for (; from; from = from->via)
		len++;
	return len;
}

/* The caller has checked with emstar_graph_cycle(), and has held the lock since. */
void emstar_edge_link(struct emstar_edge *edge, struct emstar_vertex *from,
		      struct emstar_vertex *to)
{
	lockdep_assert_held(&graph_lock);

	edge->to = to;
	edge->cut = false;
	hlist_add_head(&edge->node, &from->out);
	to->nr_in++;
}

void emstar_edge_unlink(struct emstar_edge *edge)
{
	lockdep_assert_held(&graph_lock);

	hlist_del(&edge->node);
	edge->to->nr_in--;
	edge->to = NULL;
}
