// SPDX-License-Identifier: MIT
#include <sys/param.h>

#include "window.h"

#define FIRST_SIZE 4096
#define MIN_SIZE 512
#define MAX_SIZE (8 << 20)
#define MAX_GROWTH 3 /* in one round trip */
#define HARMLESS_ROUND_TRIP EMSTAR_MS(1200)
#define OVERHEAD 128 /* of a message: its topic, and the headers of MQTT, TCP and IP */
#define MIN_PERIOD EMSTAR_SEC(5) /* between drains */
#define ROUND_TRIPS_IN_A_PERIOD 12

void window_init(struct window *window, int64_t max_queueing)
{
	*window = (struct window){ .max_queueing = max_queueing,
				   .size = FIRST_SIZE,
				   .is_unmeasured = true };
}

static int64_t allowed_queueing(const struct window *window)
{
	return MAX(window->max_queueing, window->least_round_trip / 2);
}

/* A queue that lasts for only a few round trips may be TCP's slow start. */
bool window_is_queueing(const struct window *window)
{
	return window->acked_at - window->clear_at > 4 * window->least_round_trip;
}

static int64_t start_of_period(const struct window *window, int64_t now)
{
	int64_t period = MIN_PERIOD;

	while (period < ROUND_TRIPS_IN_A_PERIOD * window->least_round_trip)
		period *= 2;
	return now - now % period;
}

/*
 * A delay that has grown may mean a queue, or a link that has become longer. To tell which, let the
 * link drain and measure it again. All windows do so at the same moments, and for a whole round
 * trip, so that none measures another's queue.
 */
int64_t window_drain(struct window *window)
{
	int64_t now = emstar_now();
	int64_t end = start_of_period(window, now) + MIN(window->round_trip, MIN_PERIOD / 2);

	if (!window->drain_end && now < end && window_is_queueing(window))
		window->drain_end = end;
	if (!window->drain_end)
		return 0;
	if (window->sent != window->acked)
		return EMSTAR_FOREVER;
	if (now < window->drain_end)
		return window->drain_end - now;
	window->drain_end = window->queueing = 0;
	window->clear_at = now;
	window->is_unmeasured = true;
	window->size = MAX(window->size / 2, MIN_SIZE);
	return 0;
}

bool window_has_room(const struct window *window)
{
	return window->sent - window->acked < window->size;
}

struct window_mark window_send(struct window *window, size_t len)
{
	int64_t now = emstar_now();

	if (window->sent == window->acked)
		window->busy_since = now;
	window->sent += len + OVERHEAD;
	return (struct window_mark){ window->acked, window->sent, now, window->busy_since };
}

/* Nagle's algorithm at the broker can double a round trip, so only more shows a longer link. */
void window_measure(struct window *window, const struct window_mark *mark)
{
	window->acked_at = window->busy_since = emstar_now();
	window->round_trip = MAX(window->acked_at - mark->time, 1);
	if (window->round_trip < window->least_round_trip ||
	    (window->is_unmeasured && window->round_trip > window->least_round_trip * 9 / 4))
		window->least_round_trip = window->round_trip;
	window->is_unmeasured = false;
}

/* With next to no queue the size grows fast, but with care if a queue could be hidden. */
static double growth(const struct window *window, bool is_exact)
{
	int64_t target = window->round_trip - window->queueing + allowed_queueing(window);

	if (window->queueing < allowed_queueing(window) / 8)
		target = is_exact ? EMSTAR_FOREVER :
				    MAX(window->round_trip * 3 / 2, HARMLESS_ROUND_TRIP);
	return MIN((double)target / (double)window->round_trip, MAX_GROWTH);
}

/*
 * The size becomes what the link has just shown it can deliver with the allowed queue. A sender
 * that had little to send has shown little, so without congestion the size shrinks only slowly.
 */
void window_ack(struct window *window, const struct window_mark *mark, int64_t queueing,
		bool is_exact)
{
	size_t shown, shrunk;
	double factor, rate;

	if (mark->end <= window->acked)
		return;
	window->queueing = MIN(MAX(queueing, 0), window->round_trip);
	if (window->queueing <= allowed_queueing(window) / 2)
		window->clear_at = window->acked_at;
	factor = growth(window, is_exact);
	rate = (double)(mark->end - mark->start) / (double)MAX(window->acked_at - mark->since, 1);
	shown = (size_t)MIN(rate * (double)window->round_trip * factor, MAX_SIZE) + MIN_SIZE;
	shrunk = window->size - MIN((mark->end - window->acked) / 4, window->size);
	window->size = factor < 1 ? shown : MAX(shown, shrunk);
	window->acked = mark->end;
}
