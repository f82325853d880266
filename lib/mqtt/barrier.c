// SPDX-License-Identifier: MIT
/*
 * A barrier is an UNSUBSCRIBE from a filter that we never use. The broker handles packets in order,
 * so its answer shows that it has handled all earlier ones. Unlike a PINGREQ, a barrier has a
 * number, and libmosquitto both sends it on demand and reports its answer.
 */
#include <string.h>

#include "mqtt/core.h"

/*
 * Returns an error of libmosquitto's. If too many barriers are unanswered, the oldest are
 * remembered in case the link is slow, and the newest in case the others were dropped.
 */
int emstar_barrier_send(struct emstar_mqtt *mqtt)
{
	struct emstar_barriers *barriers = &mqtt->barriers;
	int mid, rc = mosquitto_unsubscribe(mqtt->client, &mid, EMSTAR_BARRIER_FILTER);

	if (rc)
		return rc;
	barriers->last = emstar_mqtt_stamp(mqtt);
	barriers->count += barriers->count < EMSTAR_MAX_BARRIERS;
	barriers->unanswered[barriers->count - 1].mid = mid;
	barriers->unanswered[barriers->count - 1].serial = barriers->last.serial;
	return 0;
}

/* Note that the broker has handled the packet with @serial. */
void emstar_barrier_pass(struct emstar_mqtt *mqtt, uint64_t serial)
{
	struct emstar_barriers *barriers = &mqtt->barriers;
	size_t old = 0;

	if (serial <= barriers->passed)
		return;
	barriers->passed = serial;
	while (old < barriers->count && barriers->unanswered[old].serial <= serial)
		old++;
	barriers->count -= old;
	memmove(barriers->unanswered, barriers->unanswered + old,
		barriers->count * sizeof(*barriers->unanswered));
}

void emstar_barrier_answered(struct emstar_mqtt *mqtt, int mid)
{
	struct emstar_barriers *barriers = &mqtt->barriers;

	for (size_t i = 0; i < barriers->count; i++) {
		if (barriers->unanswered[i].mid == mid) {
			emstar_barrier_pass(mqtt, barriers->unanswered[i].serial);
			return;
		}
	}
}
