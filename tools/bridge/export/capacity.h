/* SPDX-License-Identifier: MIT */
/*
 * A plain message cannot be cut, and nothing passes it on its way to the broker. So while there are
 * importers, a long one is published only if the link can take it in a few seconds.
 */
#ifndef EXPORT_CAPACITY_H
#define EXPORT_CAPACITY_H

#include "uplink.h"

/* A message of this length is always published. */
#define SHORT_MESSAGE 16384

enum verdict {
	LINK_CAN_TAKE_IT,
	LINK_IS_BEING_MEASURED, /* every job is woken afterwards */
	LINK_IS_TOO_SLOW,
};

void capacity_start(struct publisher *publisher);

/* For a new connection, whose importers have yet to open their sessions */
void capacity_reset(struct publisher *publisher);

/* *@waiting_since is 0 at first. It lets the caller use a measurement, however late its turn is. */
enum verdict capacity_judge(struct publisher *publisher, size_t len, int64_t *waiting_since);

/* Learns from a message that has just been acknowledged. */
void capacity_note(const struct flight *flight);

#endif
