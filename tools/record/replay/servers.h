/* SPDX-License-Identifier: MIT */
/* The devices that a replay serves. Functions that return an int return an exit status. */
#ifndef RECORD_REPLAY_SERVERS_H
#define RECORD_REPLAY_SERVERS_H

#include "../format/recording.h"

struct servers;

/* They serve the wanted devices of @recording. */
struct servers *servers_new(struct recording *recording);
void servers_free(struct servers *servers);

/* Fails if one of the names is taken. */
int servers_check_names(const struct servers *servers);

/* Starts a pass through the recording. Items then only set the state, until servers_open(). */
void servers_rewind(struct servers *servers);

/* Publishes that state, and creates the streams and frame devices that are yet to come. */
int servers_open(struct servers *servers);

/* Ends the statuses that are left from the last pass, and do not exist yet in this one. */
void servers_end_unannounced(struct servers *servers);

/* @time is that of the item's data, on the clock of emstar_now(). */
int servers_play(struct servers *servers, const struct recorded_item *item, int64_t time);

/* Publishes what servers_play() has held back to send along with more. */
int servers_flush(struct servers *servers);

#endif
