// SPDX-License-Identifier: MIT

#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "cycles.h"

struct emstar_listing *open_refusals(const char *device)
{
	struct emstar_listing *refusals = NULL, *wider;
	char path[PATH_MAX], real[PATH_MAX];

	if (emstar_path(device, path, sizeof(path)) || !realpath(path, real))
		return NULL;
	/* A listing covers one directory, so go up to the root of the mount. */
	while (real[1] && !emstar_listing_open(dirname(real), EMSTAR_LISTING_REFUSALS, &wider)) {
		emstar_listing_close(refusals);
		refusals = wider;
	}
	return refusals;
}

static bool passes_through_a_command(const struct emstar_refusal_row *row)
{
	for (size_t i = 0; i < row->nr_edges; i++)
		if (row->edges[i].for_child && row->edges[i].pid == getpid())
			return true;
	return false;
}

const struct emstar_refusal_row *find_refused_cycle(struct emstar_listing *refusals, int64_t since)
{
	const struct emstar_refusal_row *newest = NULL;
	int64_t max_age;

	if (!refusals || emstar_listing_update(refusals))
		return NULL;
	max_age = emstar_now() - since;
	for (size_t i = 0; i < emstar_listing_count(refusals); i++) {
		const struct emstar_refusal_row *row = emstar_listing_refusal(refusals, i);

		if (row->age <= max_age && passes_through_a_command(row)) {
			newest = row;
			max_age = row->age;
		}
	}
	return newest;
}
