// SPDX-License-Identifier: MIT
/* Asks the kernel which dependency cycle a connection would close. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include <emstar/explain.h>

#include "dev/cycle.h"
#include "dev/features.h"
#include "dev/path.h"

/* The kernel's answer. Without details, each element has only its first member, the hop. */
struct answer {
	char *elements;
	size_t size;
	bool has_details;
};

/* Returns the length of the cycle. The caller frees ->elements, whatever happens. */
static int ask(int dir, const char *leaf, bool for_writing, struct answer *answer)
{
	struct emstar_ioc_cycle arg = { .name = (uintptr_t)leaf };
	int length;

	answer->has_details = !emstar_feature_check(dir, EMSTAR_FEATURE_REFUSALS);
	answer->size = answer->has_details ? sizeof(struct emstar_ioc_edge) :
					     sizeof(struct emstar_ioc_hop);
	if (answer->has_details)
		arg.flags = EMSTAR_CYCLE_DETAILS | (for_writing ? EMSTAR_CYCLE_WRITE : 0);

	/* The graph can change between one call and the next. */
	while ((length = emstar_ioctl(dir, EMSTAR_IOC_CYCLE, &arg)) > (int)arg.nr_hops &&
	       arg.nr_hops < EMSTAR_BATCH_MAX) {
		arg.nr_hops = MIN(length, EMSTAR_BATCH_MAX);
		free(answer->elements);
		answer->elements = calloc(arg.nr_hops, answer->size);
		if (!answer->elements)
			return -ENOMEM;
		arg.hops = (uintptr_t)answer->elements;
	}
	return length;
}

/*
 * A hop is a device and its owner, so an edge starts at the owner of the hop before it. The first
 * starts at the owner of the last. The edges and the text that they point to are one allocation.
 */
static int make_edges(const struct answer *answer, size_t length, struct emstar_cycle *cycle)
{
	size_t count = MIN(length, EMSTAR_BATCH_MAX);
	struct emstar_cycle_edge *edges;
	struct emstar_ioc_edge *hops;

	edges = calloc(count, sizeof(*edges) + sizeof(*hops));
	if (!edges)
		return -ENOMEM;
	hops = (struct emstar_ioc_edge *)(edges + count);
	for (size_t i = 0; i < count; i++)
		memcpy(&hops[i], answer->elements + i * answer->size, answer->size);

	for (size_t i = 0; i < count; i++) {
		static const struct emstar_ioc_edge unknown;
		size_t before = (i ?: length) - 1;
		const struct emstar_ioc_edge *from = before < count ? &hops[before] : &unknown;

		edges[i] = (struct emstar_cycle_edge){
			.module = answer->has_details ? from->module : from->hop.comm,
			.device = hops[i].hop.device,
			.pid = from->hop.pid,
			.only_reads = hops[i].flags & EMSTAR_EDGE_READS,
			.for_child = hops[i].flags & EMSTAR_EDGE_FOR_CHILD,
		};
	}
	*cycle = (struct emstar_cycle){ edges, count, length };
	return 0;
}

int emstar_cycle_find(const char *name, bool for_writing, struct emstar_cycle *cycle)
{
	char path[PATH_MAX], real[PATH_MAX];
	struct answer answer = { 0 };
	const char *leaf;
	int ret, dir;

	*cycle = (struct emstar_cycle){ 0 };
	ret = emstar_path(name, path, sizeof(path));
	if (ret)
		return ret;
	/* The name may be a symbolic link from outside the mount. */
	dir = emstar_path_open_parent(realpath(path, real) ? real : path, 0, &leaf);
	if (dir < 0)
		return dir;
	ret = ask(dir, leaf, for_writing, &answer);
	close(dir);

	if (ret > 0 && answer.elements)
		ret = make_edges(&answer, ret, cycle);
	free(answer.elements);
	return MIN(ret, 0);
}

int emstar_cycle_print(struct emstar_buf *buf, const char *name)
{
	struct emstar_cycle cycle;
	int err = emstar_cycle_find(name, true, &cycle);

	if (err || !cycle.length)
		return err;
	emstar_cycle_print_edges(buf, &cycle);
	free((void *)cycle.edges);
	return emstar_buf_error(buf) ?: (int)cycle.length;
}
