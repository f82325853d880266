// SPDX-License-Identifier: MIT
#include <sys/param.h>

#include "capacity.h"

/* The longest times for a message and for a probe, beyond two round trips */
#define MAX_UPLOAD EMSTAR_SEC(3)
#define MAX_PROBE EMSTAR_SEC(1)

#define FIRST_PROBE 4096
#define TRUSTED_FOR EMSTAR_SEC(10)
#define MIN_SLOW_DELAY EMSTAR_SEC(30)
#define MAX_SLOW_DELAY EMSTAR_SEC(1800)

static size_t length_of(const struct flight *flight)
{
	return flight->mark.end - flight->mark.start;
}

static int64_t allowed_time(const struct publisher *publisher, int64_t time)
{
	return time + 2 * publisher->sender.window.least_round_trip;
}

static void take_sample(const struct flight *flight)
{
	struct capacity *capacity = &flight->publisher->capacity;
	double share = (double)allowed_time(flight->publisher, MAX_UPLOAD) /
		       (double)MAX(emstar_now() - flight->mark.since, 1);

	capacity->longest = (size_t)MIN((double)length_of(flight) * share, BRIDGE_MAX_SIZE);
	capacity->shown_at = emstar_now();
}

void capacity_note(const struct flight *flight)
{
	if (length_of(flight) > SHORT_MESSAGE)
		take_sample(flight);
}

static void finish(struct publisher *publisher)
{
	struct capacity *capacity = &publisher->capacity;

	if (capacity->longest < capacity->wanted)
		capacity->slow_delay = MIN(2 * capacity->slow_delay ?: MIN_SLOW_DELAY,
					   MAX_SLOW_DELAY);
	else
		capacity->slow_delay = 0;
	capacity->slow_until = emstar_now() + capacity->slow_delay;
	capacity->wanted = 0;
	sender_for_each_job(job, each, &publisher->sender)
		job_wake(each);
}

static void send_probe(struct publisher *publisher, size_t len);

static void on_probe(const struct flight *flight, int error)
{
	struct publisher *publisher = flight->publisher;
	struct capacity *capacity = &publisher->capacity;

	if (!uplink_is_connected(publisher))
		return;
	take_sample(flight);
	/* A broker that refuses the probe will say what it thinks of the message. */
	if (error)
		capacity->longest = capacity->wanted;
	if (capacity->longest < capacity->wanted &&
	    emstar_now() - flight->mark.time < allowed_time(publisher, MAX_PROBE))
		send_probe(publisher, MIN(2 * flight->len, capacity->wanted));
	else
		finish(publisher);
}

static void send_probe(struct publisher *publisher, size_t len)
{
	struct capacity *capacity = &publisher->capacity;

	if (!uplink_probe(publisher, len, (struct flight){ on_probe }))
		return;
	capacity->longest = capacity->wanted;
	capacity->shown_at = emstar_now();
	finish(publisher);
}

enum verdict capacity_judge(struct publisher *publisher, size_t len)
{
	struct capacity *capacity = &publisher->capacity;
	int64_t now = emstar_now();

	if (len <= SHORT_MESSAGE || LIST_EMPTY(&publisher->sender.exporter->sessions.items))
		return LINK_CAN_TAKE_IT;
	if (now < capacity->slow_until)
		return len <= capacity->longest ? LINK_CAN_TAKE_IT : LINK_IS_TOO_SLOW;
	if (len <= capacity->longest && now < capacity->shown_at + TRUSTED_FOR)
		return LINK_CAN_TAKE_IT;
	if (!capacity->wanted) {
		capacity->wanted = len;
		send_probe(publisher, FIRST_PROBE);
	}
	return capacity->wanted ? LINK_IS_BEING_MEASURED : LINK_CAN_TAKE_IT;
}
