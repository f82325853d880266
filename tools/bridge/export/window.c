// SPDX-License-Identifier: MIT
#include <sys/param.h>

#include "window.h"

#define FIRST_SIZE 4096
#define MIN_SIZE 512
#define MAX_SIZE (8 << 20)
#define MAX_GROWTH 4 /* in one round trip */
#define OVERHEAD 128 /* of a message: its topic, and the headers of MQTT, TCP and IP */
#define PERIOD EMSTAR_SEC(5)
#define ROUND_TRIPS_BETWEEN_DRAINS 16

void window_init(struct window *window, int64_t max_queueing)
{
	*window = (struct window){ .max_queueing = max_queueing, .size = FIRST_SIZE };
}

static int64_t allowed_queueing(const struct window *window)
{
	return MAX(window->max_queueing, window->least_round_trip / 2);
}

bool window_is_queueing(const struct window *window)
{
	return window->queueing > allowed_queueing(window) / 2;
}

/*
 * A round trip that has grown may mean a queue, or a link that has become longer. To tell which,
 * let the link drain and measure it again. All windows do so at the same moments, so that none
 * measures another's queue.
 */
static void drain_if_due(struct window *window)
{
	int64_t now = emstar_now(), period = now / PERIOD;

	if (period != window->period && window_is_queueing(window) &&
	    now - window->drained_at > ROUND_TRIPS_BETWEEN_DRAINS * window->least_round_trip)
		window->is_draining = true;
	window->period = period;
	if (!window->is_draining || window->sent != window->acked)
		return;
	window->is_draining = false;
	window->drained_at = now;
	window->least_round_trip = window->queueing = 0;
	window->size = MAX(window->size / 2, MIN_SIZE);
}

bool window_has_room(struct window *window)
{
	drain_if_due(window);
	return !window->is_draining && window->sent - window->acked < window->size;
}

struct window_mark window_send(struct window *window, size_t len)
{
	window->sent += len + OVERHEAD;
	return (struct window_mark){ window->acked, window->sent, emstar_now() };
}

/*
 * Brokers use Nagle's algorithm, which can hold an acknowledgement for one more round trip. So
 * without the time of arrival, only what is beyond two round trips is surely a queue.
 */
static void measure(struct window *window, const struct window_mark *mark, int64_t arrival)
{
	int64_t transit = arrival - mark->time;

	window->acked_at = emstar_now();
	window->round_trip = MAX(window->acked_at - mark->time, 1);
	if (!window->least_round_trip || transit < window->least_transit)
		window->least_transit = transit;
	if (!window->least_round_trip || window->round_trip < window->least_round_trip)
		window->least_round_trip = window->round_trip;
	window->queueing = arrival ? MIN(transit - window->least_transit, window->round_trip) :
				     MAX(window->round_trip - 2 * window->least_round_trip, 0);
}

/* @free_growth applies while there is next to no queue. */
static double growth(const struct window *window, double free_growth)
{
	int64_t target = window->round_trip - window->queueing + allowed_queueing(window);
	double ratio = MIN((double)target / (double)window->round_trip, MAX_GROWTH);

	return window->queueing < allowed_queueing(window) / 8 ? MAX(ratio, free_growth) : ratio;
}

/*
 * The size becomes what the link has just shown it can deliver with the allowed queue. A sender
 * that had little to send has shown little, so without congestion the size shrinks only slowly.
 */
void window_ack(struct window *window, const struct window_mark *mark, int64_t arrival)
{
	size_t shown, shrunk;
	double factor;

	if (mark->end <= window->acked)
		return;
	measure(window, mark, arrival);
	factor = growth(window, arrival ? MAX_GROWTH : MAX_GROWTH / 2);
	shown = (size_t)MIN((double)(mark->end - mark->start) * factor, MAX_SIZE) + MIN_SIZE;
	shrunk = window->size - MIN((mark->end - window->acked) / 4, window->size);
	window->size = factor < 1 ? shown : MAX(shown, shrunk);
	window->acked = mark->end;
}
