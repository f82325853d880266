// SPDX-License-Identifier: MIT
/* sim/control, which cuts, restores and shapes the links; and sim/links, which shows them. */

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <emstar/loop.h>
#include <emstar/status.h>

#include "init.h"

/* In packets. It also holds those that are only delayed, so it is short only where a rate is set. */
#define QUEUE_WITH_RATE 1000
#define QUEUE_WITHOUT_RATE 1000000
#define SMALLEST_PACKET_BITS (8 * 64)

#define LINKS_MAX (NODES_MAX * (NODES_MAX - 1) / 2)
#define ALL_NODES (-1)

struct link {
	int a, b;
	bool is_cut;
	struct shape shape;
};

struct network {
	char **nodes;
	int count;
	struct link links[LINKS_MAX];
	struct emstar_event *status;
};

static uint64_t queue_length(const struct shape *shape)
{
	double in_flight = (double)shape->rate * (double)shape->delay / 1e9 / SMALLEST_PACKET_BITS;

	if (!shape->rate || in_flight > QUEUE_WITHOUT_RATE)
		return QUEUE_WITHOUT_RATE;
	return QUEUE_WITH_RATE + (uint64_t)in_flight;
}

/* A new handle makes a new queue, so a cut also drops what is on its way. A new shape does not. */
static void add_direction(struct emstar_buf *script, const struct link *link, int from, int to)
{
	const struct shape *shape = &link->shape;

	emstar_buf_printf(script, "qdisc replace dev " LINK_NAME " root ", from, to);
	if (link->is_cut)
		emstar_buf_printf(script, "handle 2: netem loss 100%%\n");
	else
		emstar_buf_printf(script,
				  "handle 1: netem limit %" PRIu64 " delay %" PRId64
				  "us loss %.9f%% rate %" PRIu64 "bit\n",
				  queue_length(shape), shape->delay / 1000, shape->loss,
				  shape->rate);
}

static void add_link(struct emstar_buf *script, const struct link *link)
{
	add_direction(script, link, link->a, link->b);
	add_direction(script, link, link->b, link->a);
}

static int find_node(const struct network *network, const struct emstar_scalar *name, int *node,
		     struct emstar_buf *reply)
{
	*node = ALL_NODES;
	for (int i = 0; network->nodes[i]; i++)
		if (!strcasecmp(network->nodes[i], name->text))
			*node = i;
	if (*node != ALL_NODES || !name->given)
		return 0;
	emstar_buf_printf(reply, "there is no node '%s'; the nodes are:", name->text);
	for (char **other = network->nodes; *other; other++)
		emstar_buf_printf(reply, " %s", *other);
	emstar_buf_printf(reply, "\n");
	return -EINVAL;
}

static bool reaches(const struct link *link, int node)
{
	return node == ALL_NODES || link->a == node || link->b == node;
}

static int change_link(struct link *link, const struct emstar_args *args, struct emstar_buf *reply)
{
	if (!strcmp(args->command->name, "shape"))
		return shape_change(&link->shape, args, reply);
	link->is_cut = !strcmp(args->command->name, "cut");
	return 0;
}

/* A wrong value is found at the first link, before anything has changed. */
static int change_links(struct emstar_event *event, const struct emstar_args *args,
			struct emstar_buf *reply, void *data)
{
	struct network *network = data;
	struct emstar_buf *script;
	int a, b, err;

	err = find_node(network, emstar_args_get(args, "node"), &a, reply) ?:
		      find_node(network, emstar_args_get(args, "other"), &b, reply);
	if (err)
		return err;
	if (a == b && a != ALL_NODES) {
		emstar_buf_printf(reply, "a link joins two different nodes\n");
		return -EINVAL;
	}
	script = new_buf();
	for (struct link *link = network->links; link < network->links + network->count; link++) {
		if (err || !reaches(link, a) || !reaches(link, b))
			continue;
		err = change_link(link, args, reply);
		if (!err)
			add_link(script, link);
	}
	run_batch("tc", script);
	emstar_status_publish(network->status);
	return err ?: EMSTAR_RENEW;
}

static void print_links(struct emstar_event *status, struct emstar_buf *buf, void *data)
{
	const struct network *network = data;

	for (int i = 0; i < network->count; i++) {
		const struct link *link = &network->links[i];

		emstar_buf_printf(buf, "%s %s %s ", network->nodes[link->a],
				  network->nodes[link->b], link->is_cut ? "cut" : "up");
		shape_print(&link->shape, buf);
		emstar_buf_printf(buf, "\n");
	}
}

#define NODE_PARAMS                                                                             \
	{ "node", EMSTAR_PARAM_STRING, EMSTAR_PARAM_POSITIONAL, .help = "by default all" },     \
	{                                                                                       \
		"other", EMSTAR_PARAM_STRING, EMSTAR_PARAM_POSITIONAL, .help = "by default all" \
	}

static const struct emstar_param node_params[] = { NODE_PARAMS, {} };
static const struct emstar_param shape_params[] = { NODE_PARAMS, SHAPE_PARAMS, {} };

static const struct emstar_command commands[] = {
	{ "cut", change_links, "Drop all packets between the nodes.", node_params },
	{ "restore", change_links, "Undo a cut.", node_params },
	{ "shape", change_links, "Change the values that are given.", shape_params },
	{},
};

static void shape_all(struct network *network, const struct shape *shape)
{
	struct emstar_buf *script = new_buf();

	for (int a = 0; network->nodes[a]; a++) {
		for (int b = a + 1; network->nodes[b]; b++) {
			network->links[network->count] = (struct link){ a, b, .shape = *shape };
			add_link(script, &network->links[network->count++]);
		}
	}
	run_batch("tc", script);
}

void serve_links(const struct plan *plan, int ready)
{
	static struct network network;
	struct emstar_loop *loop;
	int err;

	prctl(PR_SET_NAME, "sim");
	network.nodes = plan->nodes;
	shape_all(&network, &plan->settings.shape);
	err = emstar_loop_new(NULL, &loop);
	if (!err)
		err = emstar_status_add(loop,
					EMSTAR_OPTS(status, .name = "sim/links",
						    .print = print_links, .data = &network),
					&network.status);
	if (!err)
		err = emstar_command_add(loop,
					 EMSTAR_OPTS(command, .name = "sim/control",
						     .commands = commands, .data = &network),
					 NULL);
	errno = -err;
	check(err, "serve sim/links and sim/control");
	close(ready);
	_exit(emstar_loop_run(loop));
}
