// SPDX-License-Identifier: MIT
/*
 * Counts the messages of QoS 1 that the broker has dropped, from the gaps in their packet ids.
 *
 * Mosquitto waits for ever for our acknowledgement of a message that it has dropped. Once 65,535
 * of them fill our window, it sends no more messages of QoS 1. Only a new connection frees them.
 *
 * MQTT lets a broker choose ids in any order, so gaps mean nothing once an id has gone backwards.
 */
#include "mqtt/core.h"

#define NR_IDS UINT16_MAX /* from 1 up */

void emstar_id_gaps_note(struct emstar_id_gaps *gaps, int mid)
{
	int gap = (mid - gaps->last - 1 + NR_IDS) % NR_IDS;

	gaps->last = mid;
	gaps->is_unordered |= gap > NR_IDS / 2;
	if (!gaps->is_unordered)
		gaps->total += gap;
}

bool emstar_id_gaps_are_too_many(const struct emstar_id_gaps *gaps)
{
	return gaps->total > NR_IDS / 2;
}
