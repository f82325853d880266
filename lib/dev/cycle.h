/* SPDX-License-Identifier: MIT */
/* Dependency cycles: asking the kernel for one, and the words that describe one. */
#ifndef EMSTAR_DEV_CYCLE_H
#define EMSTAR_DEV_CYCLE_H

#include <emstar/buf.h>
#include <emstar/listing.h>

struct emstar_cycle {
	const struct emstar_cycle_edge *edges;
	size_t nr_edges;
	size_t length; /* more than nr_edges if the end of a long cycle is left out */
};

/* cycle.c */

/*
 * Finds the cycle that this process would close by opening @name. Returns 0, and the caller frees
 * @cycle->edges; or an error of emstar_cycle_print(). After an error, or if there is no cycle,
 * @cycle is empty.
 */
int emstar_cycle_find(const char *name, bool for_writing, struct emstar_cycle *cycle);

/* cycle_text.c */

/* Prints "a -> b -> a (a[1] needs x, b[2] needs y)". */
void emstar_cycle_print_edges(struct emstar_buf *buf, const struct emstar_cycle *cycle);
void emstar_cycle_print_cure(struct emstar_buf *buf, const struct emstar_cycle *cycle);

#endif
