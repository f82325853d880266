// SPDX-License-Identifier: MIT
/*
 * The kernel's graph lies between two that the model can see: the edges that surely exist, and
 * those that may. The first must have no cycle, and the second must have one behind each refusal.
 * A verdict counts only if no edge was taken away meanwhile.
 */
#include "model.h"

/* What a search has reached */
struct reach {
	bool sure;
	/* It leaves out the edges that ancestors have for their descendants. */
	bool skips_ancestors;
	uint64_t lives;
	bool servers[NR_FILES];
};

static uint64_t bit_if_alive(unsigned int life)
{
	struct slot *slot = &world->slots[life_slot(life)];

	return life && slot->life == life && !slot->doomed ? life_bit(life) : 0;
}

static bool is_kept(const struct file *file)
{
	for_each_slot(slot)
		if (file->keepers & 1U << (slot - world->slots) && !slot->doomed)
			return true;
	return false;
}

/* A client file's edges start at these; a server file's end at them. */
static uint64_t lives_of(const struct file *file, bool sure)
{
	if (!file->holders)
		return 0;
	/* A dead owner's device may have been replaced. */
	if (sure)
		return file->has_edge && !file->cut && is_kept(file) ? bit_if_alive(file->life) : 0;
	if (file->is_server)
		return file->gone ? 0 : file->lives;
	return file->lives | (file->has_edge && !file->gone ? life_bit(file->life) : 0);
}

uint64_t graph_owners(const struct file *server, bool sure)
{
	return lives_of(server, sure);
}

/* These edges last as long as the connection, even if its opener dies or they stop waiting. */
static uint64_t ancestors_of(const struct file *client, bool sure)
{
	uint64_t bits = 0;

	if (!client->holders)
		return 0;
	if (!sure)
		return client->borrowers_ancestors | (client->gone ? 0 : client->ancestors);
	if (!client->ancestors || client->cut || !is_kept(client))
		return 0;
	for (int i = 0; i < NR_SLOTS; i++)
		bits |= bit_if_alive(client->sure_ancestors[i]);
	return bits;
}

static uint64_t dependents_of(const struct file *client, const struct reach *reach)
{
	return lives_of(client, reach->sure) |
	       (reach->skips_ancestors ? 0 : ancestors_of(client, reach->sure));
}

static void reach_servers(struct reach *reach, const struct file *client)
{
	for_each_file(file) {
		uint64_t ours = client->instance, theirs = file->instance;

		if (file->is_server && file->name == client->name &&
		    (ours && theirs ? ours == theirs : !reach->sure)) {
			reach->servers[file - world->files] = true;
			reach->lives |= lives_of(file, reach->sure);
		}
	}
}

/* Goes on from @reach->lives and from @start, which is added only if it is reached again. */
static void search(struct reach *reach, uint64_t start)
{
	uint64_t done = 0, next;

	while ((next = (reach->lives | start) & ~done)) {
		done |= next;
		for_each_file(file)
			if (!file->is_server && dependents_of(file, reach) & next)
				reach_servers(reach, file);
	}
}

/* While it is calm the conductor holds files, which the model does not show. */
bool graph_has_changed(unsigned int changes)
{
	return world->calm || changes != world->changes;
}

void graph_check_acyclic(void)
{
	unsigned int changes = world->changes;
	uint64_t starts = life_bit(my_slot->life) | family_ancestors(true);

	for (; starts; starts &= starts - 1) {
		uint64_t start = starts & -starts;
		struct reach reach = { .sure = true };

		search(&reach, start);
		check(!(reach.lives & start) || changes != world->changes, "the graph has a cycle");
	}
}

/* @has_plain_cycle says that there may be one even without the edges of ancestors. */
static void judge_refusal(bool has_plain_cycle, bool has_cycle, unsigned int changes,
			  const char *what)
{
	if (graph_has_changed(changes))
		return;
	check(has_cycle, "%s was refused, though it closes no cycle", what);
	world->refusals++;
	world->refusals_for_ancestors += !has_plain_cycle;
}

static bool edge_may_close_cycle(const struct file *client, uint64_t from, bool skips_ancestors)
{
	struct reach reach = { .skips_ancestors = skips_ancestors };

	reach_servers(&reach, client);
	search(&reach, 0);
	return reach.lives & from;
}

void graph_check_refusal(const struct file *client, bool writes, unsigned int changes)
{
	uint64_t me = life_bit(my_slot->life);
	uint64_t ancestors = writes ? family_waiting_ancestors(false) : 0;
	bool has_cycle = edge_may_close_cycle(client, me | ancestors, false);

	judge_refusal(edge_may_close_cycle(client, me, true), has_cycle, changes, "an edge");
}

static bool adoption_may_close_cycle(const struct file *server, bool skips_ancestors)
{
	struct reach reach = { .skips_ancestors = skips_ancestors };

	search(&reach, life_bit(my_slot->life));
	return reach.servers[server - world->files];
}

void graph_check_adoption_refusal(const struct file *server, unsigned int changes)
{
	bool has_cycle = adoption_may_close_cycle(server, false);

	judge_refusal(adoption_may_close_cycle(server, true), has_cycle, changes, "an adoption");
}
