/* SPDX-License-Identifier: MIT */
/* Encodes what has been read from a device as messages, and queues them. */
#ifndef RECORD_RECORDER_STORE_H
#define RECORD_RECORDER_STORE_H

#include "recorder.h"

/**
 * struct store - where one sort of a device's data goes
 * @recorder: the recorder
 * @device: the device
 * @role: the sort of data
 * @schema: its structure, or NULL
 * @is_binary: if it is not that structure, it is stored as bytes even if it looks like text
 * @is_counted: it is not the second view of a status
 * @channel: that of the last message, or NULL
 */
struct store {
	struct recorder *recorder;
	struct known_device *device;
	enum role role;
	const struct emstar_schema *schema;
	bool is_binary;
	bool is_counted;
	struct channel *channel;
};

/* The number and the times of a message. Both times are on the clock of emstar_now(). */
struct stamp {
	uint64_t sequence;
	int64_t time;
	int64_t log_time;
};

/* @schema is borrowed. */
struct store store_new(struct recorder *recorder, struct known_device *device, enum role role,
		       const struct emstar_schema *schema);

/* Stores a value or a record. */
void store_data(struct store *store, const struct stamp *stamp, struct bytes data);

/* @store is for the header. */
void store_frame(struct store *store, const struct stamp *stamp, const struct emstar_frame *frame);

/* @store is for the request or the reply. */
void store_call(struct store *store, const struct stamp *stamp,
		const struct emstar_tap_entry *entry);

/* Sets the device of @event. */
void store_event(struct recorder *recorder, struct known_device *device,
		 struct recorded_item *event, int64_t time);

#endif
