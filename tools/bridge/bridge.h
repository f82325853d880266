/* SPDX-License-Identifier: MIT */
/* The state, limits and helpers that export and import share. */
#ifndef BRIDGE_H
#define BRIDGE_H

#include <emstar/mqtt_call.h>

#include "cli/args.h"

/* The longest message, which only a catalogue comes near */
#define BRIDGE_MAX_SIZE ((size_t)8 << 20)

/* The most bytes of values and records that either direction keeps in memory */
#define BRIDGE_MAX_BYTES ((size_t)256 << 20)

#define IMPORT_DIR "nodes/"

/* Ends the topic of a status's binary view. No part of a device's name starts with a dot. */
#define BINARY_SUFFIX "/.binary"

/* The state of either direction. The command line fills in ->node and ->opts. */
struct bridge {
	const char *node;
	struct emstar_mqtt_opts opts;
	struct emstar_loop *loop;
	struct emstar_event *module, *mqtt;
	char *node_level; /* ->node, escaped as one level of a topic */
	char *values, *calls, *catalogue; /* topics; the first two end in a slash */
};

extern const struct verb export_verb;
extern const struct verb import_verb;

/* Like parse_args(), with the flags that both directions have, and @own. */
struct args bridge_parse(struct bridge *bridge, const struct verb *verb, struct flag own, int argc,
			 char **argv);

/*
 * Starts to connect, with @bridge->opts. @shutdown, which may be NULL, gets @bridge->opts.data.
 * This and bridge_run() return an exit status.
 */
int bridge_open(struct bridge *bridge, emstar_event_fn shutdown);

/* Runs the loop, or only reports @err if that is not 0: an event could not be added. */
int bridge_run(struct bridge *bridge, int err);

/* Adds a stopped timer, whose handler gets @bridge->opts.data. Returns 0 or a negative errno. */
int bridge_timer_add(struct bridge *bridge, emstar_event_fn handler, struct emstar_event **ref);

void bridge_close(struct bridge *bridge);

#endif
