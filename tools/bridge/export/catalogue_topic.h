/* SPDX-License-Identifier: MIT */
/*
 * Publishes the catalogue. It expires at the broker unless it is published again, because a broker
 * that is down when the exporter dies never sends the will that would clear it.
 */
#ifndef EXPORT_CATALOGUE_TOPIC_H
#define EXPORT_CATALOGUE_TOPIC_H

#include "uplink.h"

void catalogue_topic_start(struct publisher *publisher);

/* Publishes the catalogue if it has changed and this is the time for it. */
void catalogue_topic_update(struct publisher *publisher);

#endif
