/* SPDX-License-Identifier: MIT */
/*
 * Keeps track of the values that the broker retains.
 *
 * A broker may restart with none of them, or with an old copy from its disk. So the publisher
 * counts its retained messages, and now and then retains the count as a mark. On a new connection,
 * only the values that came after the broker's mark are published again.
 */
#ifndef EXPORT_RETAINED_H
#define EXPORT_RETAINED_H

#include "uplink.h"

void retained_start(struct publisher *publisher);
void retained_free(struct publisher *publisher);

/* These are for the start of a connection, once ->broker_mark is known, and for its end. */
void retained_resume(struct publisher *publisher);
void retained_suspend(struct publisher *publisher);

/* Counts a value of @len bytes that has been published, and returns its number. */
uint64_t retained_count(struct publisher *publisher, size_t len);

void retained_clear(struct publisher *publisher, const char *topic);

/* Clears the topic after the next catalogue, unless a status has taken it by then. */
void retained_clear_later(struct publisher *publisher, const char *topic);

/* Deals with one topic from retained_clear_later(). Returns false if there was none. */
bool retained_clear_next(struct publisher *publisher);

void retained_clear_mark(struct publisher *publisher);

#endif
