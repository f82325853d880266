// SPDX-License-Identifier: MIT
/* The races that need no module. */

#include "library.h"

void *new_items(size_t item_size)
{
	void *items = calloc(size, item_size);

	check(items);
	return items;
}

int main(int argc, char **argv)
{
	static const struct race *const tables[] = { loop_races, message_races, task_races, NULL };

	return race_main(tables, argc, argv);
}
