/* SPDX-License-Identifier: MIT */
#ifndef BRIDGE_H
#define BRIDGE_H

#include <emstar/mqtt_call.h>

#include "cli/args.h"

/* The longest message, which only a catalogue comes near */
#define BRIDGE_MAX_SIZE ((size_t)8 << 20)

/* The most that either direction holds of values and records */
#define BRIDGE_MAX_BYTES ((size_t)256 << 20)

#define IMPORT_DIR "nodes/"

/* Follows the topic of a status. No part of a device's name starts with a dot. */
#define BINARY_SUFFIX "/.binary"

/* What both directions have. The command line fills in the first two. */
struct bridge {
	const char *node;
	struct emstar_mqtt_opts opts;
	struct emstar_loop *loop;
	struct emstar_event *module, *mqtt;
	char *node_level; /* escaped */
	char *values, *calls, *catalogue; /* topics; the first two end in a slash */
};

extern const struct verb export_verb;
extern const struct verb import_verb;

/* Like parse_args(), with the flags that both directions have, and @own. */
struct args bridge_parse(struct bridge *bridge, const struct verb *verb, struct flag own, int argc,
			 char **argv);

/*
 * Starts to connect, with @bridge->opts. @shutdown, which may be NULL, gets their data. This and the
 * next return an exit status.
 */
int bridge_open(struct bridge *bridge, emstar_event_fn shutdown);

/* Runs the loop, unless @err tells that an event could not be added. */
int bridge_run(struct bridge *bridge, int err);

/* Adds one that is not set, whose handler gets the data of @bridge->opts. Returns an errno. */
int bridge_timer_add(struct bridge *bridge, emstar_event_fn handler, struct emstar_event **ref);

void bridge_close(struct bridge *bridge);

#endif
