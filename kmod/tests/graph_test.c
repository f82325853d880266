// SPDX-License-Identifier: GPL-2.0 OR MIT
/* KUnit tests of the search for cycles. */
#include <kunit/test.h>
#include <linux/prandom.h>

#include "graph.h"

#define NR_VERTICES 12
#define NR_EDGES 40
#define FAR (NR_VERTICES + 1)
#define AVOIDED 1

struct model_edge {
	struct emstar_edge edge;
	unsigned int from, to;
	bool linked, cut;
};

struct model {
	struct emstar_vertex vertices[NR_VERTICES];
	struct model_edge edges[NR_EDGES];
	unsigned int refused, linked;
};

static unsigned int cost_of(u8 flags, u8 avoid)
{
	return !avoid || flags & avoid;
}

/*
 * The fewest edges, or the fewest with a flag in @avoid. Uses Bellman-Ford, which has no code in
 * common with the search under test.
 */
static unsigned int distance(const struct model *model, unsigned int from, unsigned int to,
			     u8 avoid)
{
	unsigned int to_vertex[NR_VERTICES];
	const struct model_edge *e;
	unsigned int i;

	for (i = 0; i < NR_VERTICES; i++)
		to_vertex[i] = i == from ? 0 : FAR;
	for (i = 0; i < NR_VERTICES; i++) {
		for (e = model->edges; e < model->edges + NR_EDGES; e++) {
			unsigned int over = to_vertex[e->from] + cost_of(e->edge.flags, avoid);

			if (e->linked && !e->cut)
				to_vertex[e->to] = min(to_vertex[e->to], over);
		}
	}
	return to_vertex[to];
}

static bool came_by_an_edge(const struct model *model, const struct emstar_vertex *at)
{
	const struct model_edge *e;

	for (e = model->edges; e < model->edges + NR_EDGES; e++) {
		if (e->linked && !e->cut && &model->vertices[e->from] == at->via &&
		    &model->vertices[e->to] == at && e->edge.flags == at->via_flags)
			return true;
	}
	return false;
}

/* Whether the search finds the best cycle that @e would close, or none if there is none */
static bool search_is_right(struct model *model, const struct model_edge *e, u8 avoid)
{
	struct emstar_vertex *at = &model->vertices[e->from], *to = &model->vertices[e->to];
	unsigned int best = distance(model, e->to, e->from, avoid);
	unsigned int len = emstar_graph_cycle(at, to, avoid);
	unsigned int cost = 0;

	if (!len)
		return best == FAR;
	for (; at->via && came_by_an_edge(model, at); at = at->via, len--)
		cost += cost_of(at->via_flags, avoid);
	return at == to && len == 1 && cost == best;
}

/* Returns whether the graph agreed with the model. */
static bool try_to_link(struct model *model, struct model_edge *e)
{
	if (!search_is_right(model, e, 0) || !search_is_right(model, e, AVOIDED))
		return false;
	if (distance(model, e->to, e->from, 0) != FAR) {
		model->refused++;
		return true;
	}
	emstar_edge_link(&e->edge, &model->vertices[e->from], &model->vertices[e->to]);
	e->linked = true;
	e->cut = false;
	model->linked++;
	return true;
}

static bool take_step(struct model *model, struct rnd_state *rnd)
{
	struct model_edge *e = &model->edges[prandom_u32_state(rnd) % NR_EDGES];

	if (!e->linked) {
		e->from = prandom_u32_state(rnd) % NR_VERTICES;
		e->to = prandom_u32_state(rnd) % NR_VERTICES;
		e->edge.flags = prandom_u32_state(rnd) % 4;
		return try_to_link(model, e);
	}
	if (prandom_u32_state(rnd) % 2) {
		emstar_edge_cut(&e->edge);
		e->cut = true;
	} else {
		emstar_edge_unlink(&e->edge);
		e->linked = false;
	}
	return true;
}

static void random_graphs_agree_with_brute_force(struct kunit *test)
{
	struct model *model = kunit_kzalloc(test, sizeof(*model), GFP_KERNEL);
	struct rnd_state rnd;
	unsigned int seed, step;

	KUNIT_ASSERT_NOT_NULL(test, model);
	for (seed = 1; seed <= 10; seed++) {
		memset(model, 0, sizeof(*model));
		prandom_seed_state(&rnd, seed);

		emstar_graph_lock();
		for (step = 0; step < 1000 && take_step(model, &rnd); step++)
			;
		emstar_graph_unlock();

		KUNIT_ASSERT_EQ_MSG(test, step, 1000, "seed %u", seed);
		KUNIT_EXPECT_GT(test, model->refused, 20);
		KUNIT_EXPECT_GT(test, model->linked, 100);
	}
}

/* Each level is a diamond, so there are 2 ^ 1000 paths. Recursion would overflow the stack. */
static void a_ladder_of_diamonds_is_searched_once(struct kunit *test)
{
	const unsigned int levels = 1000;
	struct emstar_vertex *v = kunit_kcalloc(test, 3 * levels + 2, sizeof(*v), GFP_KERNEL);
	struct emstar_edge *e = kunit_kcalloc(test, 4 * levels + 1, sizeof(*e), GFP_KERNEL);
	struct emstar_vertex *bottom, *aside;
	unsigned int i;

	KUNIT_ASSERT_NOT_NULL(test, v);
	KUNIT_ASSERT_NOT_NULL(test, e);
	bottom = &v[3 * levels];
	aside = bottom + 1;

	emstar_graph_lock();
	for (i = 0; i < levels; i++) {
		emstar_edge_link(e++, &v[3 * i], &v[3 * i + 1]);
		emstar_edge_link(e++, &v[3 * i], &v[3 * i + 2]);
		emstar_edge_link(e++, &v[3 * i + 1], &v[3 * i + 3]);
		emstar_edge_link(e++, &v[3 * i + 2], &v[3 * i + 3]);
	}
	emstar_edge_link(e, bottom, aside);
	KUNIT_EXPECT_EQ(test, emstar_graph_cycle(aside, v, 0), 2 * levels + 2);
	KUNIT_EXPECT_EQ(test, emstar_graph_cycle(v, aside, 0), 0);

	emstar_edge_cut(e);
	KUNIT_EXPECT_EQ(test, emstar_graph_cycle(aside, v, 0), 0);
	emstar_graph_unlock();
}

static struct kunit_case cases[] = {
	KUNIT_CASE(random_graphs_agree_with_brute_force),
	KUNIT_CASE(a_ladder_of_diamonds_is_searched_once),
	{},
};

static struct kunit_suite graph_suite = {
	.name = "emstar_graph",
	.test_cases = cases,
};
kunit_test_suite(graph_suite);
