// SPDX-License-Identifier: GPL-2.0 OR MIT
/* KUnit tests of the search for cycles. */
#include <kunit/test.h>
#include <linux/prandom.h>

#include "graph.h"

#define NR_VERTICES 12
#define NR_EDGES 40
#define FAR (NR_VERTICES + 1)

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

/* Uses Bellman-Ford, which has no code in common with the search under test. */
static unsigned int distance(const struct model *model, unsigned int from, unsigned int to)
{
	unsigned int to_vertex[NR_VERTICES];
	const struct model_edge *e;
	unsigned int i;

	for (i = 0; i < NR_VERTICES; i++)
		to_vertex[i] = i == from ? 0 : FAR;
	for (i = 0; i < NR_VERTICES; i++) {
		for (e = model->edges; e < model->edges + NR_EDGES; e++) {
			if (e->linked && !e->cut)
				to_vertex[e->to] = min(to_vertex[e->to], to_vertex[e->from] + 1);
		}
	}
	return to_vertex[to];
}

static bool is_path(const struct model *model, const struct emstar_vertex *end, unsigned int start)
{
	for (; end->via; end = end->via) {
		if (distance(model, end->via - model->vertices, end - model->vertices) != 1)
			return false;
	}
	return end == &model->vertices[start];
}

/* Returns whether the graph agreed with the model. */
static bool try_to_link(struct model *model, struct model_edge *e)
{
	struct emstar_vertex *from = &model->vertices[e->from], *to = &model->vertices[e->to];
	unsigned int back = distance(model, e->to, e->from);
	unsigned int cycle = emstar_graph_cycle(from, to);

	if (back != FAR) {
		model->refused++;
		return cycle == back + 1 && is_path(model, from, e->to);
	}
	emstar_edge_link(&e->edge, from, to);
	e->linked = true;
	e->cut = false;
	model->linked++;
	return !cycle;
}

static bool take_step(struct model *model, struct rnd_state *rnd)
{
	struct model_edge *e = &model->edges[prandom_u32_state(rnd) % NR_EDGES];

	if (!e->linked) {
		e->from = prandom_u32_state(rnd) % NR_VERTICES;
		e->to = prandom_u32_state(rnd) % NR_VERTICES;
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
	KUNIT_EXPECT_EQ(test, emstar_graph_cycle(aside, v), 2 * levels + 2);
	KUNIT_EXPECT_EQ(test, emstar_graph_cycle(v, aside), 0);

	emstar_edge_cut(e);
	KUNIT_EXPECT_EQ(test, emstar_graph_cycle(aside, v), 0);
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
