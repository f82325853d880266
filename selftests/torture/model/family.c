// SPDX-License-Identifier: MIT
/* Which actors are this one's ancestors, and which of them get an edge when it opens a device. */
#include "model.h"

/* An orphan goes to the conductor, so the line ends at the first ancestor that has died. */
uint64_t family_ancestors(bool sure)
{
	unsigned int life = my_slot->parent;
	uint64_t bits = 0;

	while (life) {
		const struct slot *slot = &world->slots[life_slot(life)];
		unsigned int parent = slot->parent;
		bool is_doomed = slot->doomed;

		/* This comes last, to show that the slot was still that life's when it was read. */
		if (slot->life != life || (sure && is_doomed))
			break;
		bits |= life_bit(life);
		life = parent;
	}
	return bits;
}

uint64_t family_waiting_ancestors(bool sure)
{
	uint64_t waiting = 0;

	for_each_file(file)
		if (file->is_server && file->waits)
			waiting |= graph_owners(file, sure);
	return waiting & family_ancestors(sure);
}

/* Any ancestor may begin to wait while the open runs, so all of them may get an edge. */
void family_begin_open(struct file *client, struct opening *opening)
{
	uint64_t sure;

	opening->changes = world->changes;
	sure = family_waiting_ancestors(true);
	for (int i = 0; i < NR_SLOTS; i++) {
		unsigned int life = world->slots[i].life;

		opening->sure_ancestors[i] = sure & life_bit(life) ? life : 0;
	}
	client->ancestors = family_ancestors(false);
}

/*
 * If nothing was taken away during the open, those who surely waited before it waited throughout,
 * and those who cannot be waiting after it never were.
 */
void family_end_open(struct file *client, const struct opening *opening)
{
	uint64_t possible = family_waiting_ancestors(false);

	if (graph_has_changed(opening->changes))
		return;
	client->ancestors = possible;
	for (int i = 0; i < NR_SLOTS; i++)
		client->sure_ancestors[i] = opening->sure_ancestors[i];
}
