/* SPDX-License-Identifier: MIT */
/* The channels of the devices that are recorded. Nothing in them is freed before the end. */
#ifndef RECORD_RECORDER_CHANNELS_H
#define RECORD_RECORDER_CHANNELS_H

#include "../format/channel.h"
#include "../mcap/writer.h"

/**
 * struct known_device - a name with one set of properties, which may outlast restarts
 * @device: those properties, with no schemas
 * @has_schema: its values, records or headers are structures
 * @channels: a list of its channels
 * @repeated: belongs to the writing thread; see repeat.h
 */
struct known_device {
	struct recorded_device device;
	bool has_schema;
	struct channel *channels;
	struct repeated *repeated;
};

struct channel {
	struct mcap_definition definition; /* first, so that one leads to the other */
	struct channel_info info;
	struct known_device *owner;
	struct channel *next;
};

/**
 * struct channels - all channels
 * @run: as in &struct channel_info
 * @clock_offset: likewise
 * @by_id: their definitions. The writing thread reads those that it has been given messages of.
 * @count: how many there are
 * @nr_schemas: how many schemas they have
 * @ran_out: there has been no id left for one
 * @devices: a tsearch(3) tree of the known devices
 * @schemas: likewise of the schemas
 * @topics: likewise of the topics
 *
 * The caller sets the first two, and zeroes the rest.
 */
struct channels {
	int64_t run;
	int64_t clock_offset;
	struct mcap_definition *by_id[MCAP_NR_IDS];
	size_t count;
	size_t nr_schemas;
	bool ran_out;
	void *devices;
	void *schemas;
	void *topics;
};

/* Whether it is the data that "emstar watch" shows, whose topic is the device's own name */
bool is_main_role(const struct known_device *owner, enum role role);

/* Returns the known device with these properties, which are copied if it is new. */
struct known_device *channels_get_device(struct channels *channels,
					 const struct recorded_device *device);

/*
 * Returns the channel for a message with the number @sequence, or NULL if there are too many.
 * @schema is needed for FORM_STRUCTURE.
 */
struct channel *channels_get(struct channels *channels, struct known_device *owner, enum role role,
			     enum form form, const struct emstar_schema *schema, uint64_t sequence);

void channels_release(struct channels *channels);

#endif
