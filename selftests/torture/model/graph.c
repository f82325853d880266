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
			if (!file->is_server && lives_of(file, reach->sure) & next)
				reach_servers(reach, file);
	}
}

void graph_check_acyclic(void)
{
	uint64_t me = life_bit(my_slot->life);
	unsigned int changes = world->changes;
	struct reach reach = { .sure = true };

	search(&reach, me);
	check(!(reach.lives & me) || changes != world->changes, "the graph has a cycle");
}

static void judge_refusal(bool has_cycle, unsigned int changes, const char *what)
{
	if (world->calm || changes != world->changes)
		return;
	check(has_cycle, "%s was refused, though it closes no cycle", what);
	world->refusals++;
}

void graph_check_refusal(const struct file *client, unsigned int changes)
{
	struct reach reach = {};

	reach_servers(&reach, client);
	search(&reach, 0);
	judge_refusal(reach.lives & life_bit(my_slot->life), changes, "an edge");
}

void graph_check_adoption_refusal(const struct file *server, unsigned int changes)
{
	struct reach reach = {};

	search(&reach, life_bit(my_slot->life));
	judge_refusal(reach.servers[server - world->files], changes, "an adoption");
}
