/* SPDX-License-Identifier: MIT */
/* The state, limits and helpers that export and import share. */
#ifndef BRIDGE_H
#define BRIDGE_H

#include <emstar/mqtt_call.h>

#include "cli/args.h"
#include "health.h"
#include "state_file.h"

/* The longest message, which only a catalogue comes near */
#define BRIDGE_MAX_SIZE ((size_t)8 << 20)

/* The most bytes of values and records that either direction keeps in memory */
#define BRIDGE_MAX_BYTES ((size_t)256 << 20)

#define IMPORT_DIR "nodes/"

/* How long to wait before trying again to open or create a device */
#define RETRY_DELAY EMSTAR_SEC(3)

/* Ends the topic of a status's binary view. No part of a device's name starts with a dot. */
#define BINARY_SUFFIX "/.binary"

/* With a schema's id, ends the topic of a call that must reach no server with another schema. */
#define SCHEMA_SUFFIX "/.schema-"

/* The state of either direction. bridge_parse() fills in ->node and ->opts. */
struct bridge {
	const char *node;
	struct emstar_mqtt_opts opts;
	struct emstar_loop *loop;
	struct emstar_event *module, *mqtt;
	char *node_level; /* ->node, escaped as one level of a topic */
	char *values, *calls, *sync; /* the beginnings of topics, each with a slash at its end */
	char *catalogue; /* a topic */
	struct state_files state;
	struct emstar_event *clean_up; /* a timer */
	struct health health;
};

extern const struct verb export_verb;
extern const struct verb import_verb;

/* Like parse_args(), with the flags that both directions have, and @own. */
struct args bridge_parse(struct bridge *bridge, const struct verb *verb, struct flag own, int argc,
			 char **argv);

/*
 * Starts to connect, with @bridge->opts. @shutdown and @measure get @bridge->opts.data. This and
 * bridge_run() return an exit status.
 */
int bridge_open(struct bridge *bridge, const char *direction, emstar_event_fn shutdown,
		health_fn measure);

/* Runs the loop, or only reports @err if that is not 0: an event could not be added. */
int bridge_run(struct bridge *bridge, int err);

/* Adds a stopped timer, or exits if there is no memory. */
void bridge_timer_add(struct bridge *bridge, emstar_event_fn handler, void *data,
		      struct emstar_event **ref);

/* These make such a timer tick once, after @delay. timer_advance() never makes a tick later. */
void timer_set(struct emstar_event *timer, int64_t delay);
void timer_advance(struct emstar_event *timer, int64_t delay);

/* Subscribes to @prefix followed by @rest, or exits if there is no memory. */
void bridge_subscribe(struct bridge *bridge, const char *prefix, const char *rest,
		      emstar_mqtt_msg_fn handler, struct emstar_event **ref);

/* Returns whether the user property is a decimal number, or is missing, which counts as 0. */
bool read_property(const struct emstar_mqtt_msg *msg, const char *name, int64_t *number);

/* Ends all events. No handler is called after this. */
void bridge_stop(struct bridge *bridge);

void bridge_close(struct bridge *bridge);

#endif
