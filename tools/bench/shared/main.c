// SPDX-License-Identifier: MIT
/* The races in shared memory, against iceoryx. */

#include "shared.h"

int main(int argc, char **argv)
{
	static const struct race *const tables[] = { message_races, mapped_races, NULL };

	return race_main(tables, argc, argv);
}
