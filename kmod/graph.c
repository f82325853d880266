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

/* Queues the new vertices that @at's edges lead to, after @last. Returns the queue's new end. */
static __always_inline struct emstar_vertex *follow(struct emstar_vertex *at,
						    struct emstar_vertex *last, u8 skip)
{
	struct emstar_edge *edge;

	hlist_for_each_entry(edge, &at->out, node) {
		if (edge->to->search == last_search || edge->flags & skip || READ_ONCE(edge->cut))
			continue;
		last->next = edge->to;
		last = edge->to;
		last->search = last_search;
		last->via = at;
		last->via_flags = edge->flags;
		last->next = NULL;
	}
	cond_resched();
	return last;
}

/*
 * A breadth-first search. Its queue is linked through the vertices, so it neither allocates nor
 * recurses. Only when the queue runs out does it follow edges with a flag in @avoid, from one
 * vertex at a time and in the queue's order. So each vertex is reached over as few of those as
 * possible.
 */
static bool reaches(struct emstar_vertex *start, struct emstar_vertex *goal, u8 avoid)
{
	struct emstar_vertex *at, *last = start, *behind = NULL;

	start->search = ++last_search;
	start->via = NULL;
	start->next = NULL;

	for (at = start; at && at != goal; at = at->next) {
		last = follow(at, last, avoid);
		while (avoid && at == last && behind != last) {
			behind = behind ? behind->next : start;
			last = follow(behind, last, 0);
		}
	}
	return at;
}

/**
 * emstar_graph_cycle() - find a cycle that a new edge would close
 * @from: where the edge would start
 * @to: where it would end
 * @avoid: the cycle has as few edges with one of these flags as possible. With 0 it is a shortest.
 *
 * Return: the number of vertices in the cycle, or 0. Until the graph is unlocked or searched again,
 * ->via leads from @from backwards along the cycle to @to, and then to NULL.
 */
unsigned int emstar_graph_cycle(struct emstar_vertex *from, struct emstar_vertex *to, u8 avoid)
{
	unsigned int len = 0;

	lockdep_assert_held(&graph_lock);

	if ((from != to && !from->nr_in) || !reaches(to, from, avoid))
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
