/* SPDX-License-Identifier: MIT */
/* The three things that "emstar replay" can do with a recording's wanted devices. */
#ifndef RECORD_REPLAY_REPLAY_H
#define RECORD_REPLAY_REPLAY_H

#include "../format/recording.h"

/**
 * struct replay_opts - the command line
 * @path: the recording
 * @from: where to start, as a time since the recording began
 * @to: where to end, or EMSTAR_FOREVER
 * @speed: how many times faster than it was recorded
 * @delay: how long the devices exist before their first data and after their last
 * @loop: start again at the end
 * @quiet: show no progress
 * @json: list in JSON
 * @binary: print the binary views of statuses
 */
struct replay_opts {
	const char *path;
	int64_t from;
	int64_t to;
	double speed;
	int64_t delay;
	bool loop;
	bool quiet;
	bool json;
	bool binary;
};

/* Each returns an exit status. */
int play_recording(struct recording *recording, const struct replay_opts *opts);
int list_recording(struct recording *recording, const struct replay_opts *opts);
int print_recording(struct recording *recording, const struct replay_opts *opts);

/* Whether the item is a value of the view that "emstar watch" does not show */
static inline bool is_other_view(const struct recorded_item *item)
{
	return item->type == RECORDED_VALUE && item->binary != !!item->device->schema;
}

/* Whether the item is data or a call, and not an event */
static inline bool is_message(const struct recorded_item *item)
{
	return item->type < RECORDED_PRESENT;
}

/* Shows a line that says that the time @at has been reached, if one is due. */
void show_position(const struct recording *recording, int64_t at, uint64_t nr_messages);

#endif
