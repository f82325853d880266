/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The dependency graph, which never has a cycle. Other objects embed its vertices and edges. */
#ifndef _EMSTAR_GRAPH_H
#define _EMSTAR_GRAPH_H

#include <linux/compiler.h>
#include <linux/list.h>

/* All zeros is a vertex with no edges. The graph lock guards every field. */
struct emstar_vertex {
	struct hlist_head out;
	unsigned long nr_in;

	/* The last search that visited it, the vertex it came from, and the next in the queue */
	u64 search;
	struct emstar_vertex *via;
	struct emstar_vertex *next;
	/* The flags of the edge from @via */
	u8 via_flags;
};

/* The graph lock guards all but @cut. Both vertices must exist until the edge is unlinked. */
struct emstar_edge {
	struct hlist_node node;
	struct emstar_vertex *to;
	bool cut;
	/* Set before it is linked. The graph gives them no meaning, but a search can avoid some. */
	u8 flags;
};

void emstar_graph_lock(void);
void emstar_graph_unlock(void);
unsigned int emstar_graph_cycle(struct emstar_vertex *from, struct emstar_vertex *to, u8 avoid);
void emstar_edge_link(struct emstar_edge *edge, struct emstar_vertex *from,
		      struct emstar_vertex *to);
void emstar_edge_unlink(struct emstar_edge *edge);

/*
 * Makes searches ignore an edge. It can be called from any context. The edge must still be unlinked
 * later.
 *
 * This needs no lock. No edge is added during a search, and a cut is never undone. So each edge
 * that a search follows was uncut when the search began, and each that it skips is cut when it
 * ends. A cycle that it finds existed at its start; and if it finds none, there is none at its end.
 */
static inline void emstar_edge_cut(struct emstar_edge *edge)
{
	WRITE_ONCE(edge->cut, true);
}

#endif /* _EMSTAR_GRAPH_H */
