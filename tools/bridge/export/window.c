// SPDX-License-Identifier: MIT
#include <sys/param.h>

#include "window.h"

#define FIRST_SIZE 4096
#define MIN_SIZE 512
#define MAX_SIZE (8 << 20)
#define MAX_GROWTH 4 /* in one round trip */
#define OVERHEAD 128 /* of a message: its topic, and the headers of MQTT, TCP and IP */
#define PERIOD EMSTAR_SEC(5)

void window_init(struct window *window, int64_t max_queueing)
{
	*window = (struct window){ .max_queueing = max_queueing, .size = FIRST_SIZE };
}

static int64_t allowed_queueing(const struct window *window)
{
	return MAX(window->max_queueing, window->least_round_trip / 2);
}

/*
 * A round trip that has grown may mean a queue, or a link that has become longer. To tell which,
 * let the link drain and measure it again. All windows do so at the same moments, so that none
 * measures another's queue.
 */
static void drain_if_due(struct window *window)
{
	int64_t period = emstar_now() / PERIOD;

	if (period != window->period && window->least_round_trip &&
	    window->round_trip > window->least_round_trip + allowed_queueing(window) / 2)
		window->is_draining = true;
	window->period = period;
	if (!window->is_draining || window->sent != window->acked)
		return;
	window->is_draining = false;
	window->least_round_trip = 0;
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

static int64_t target_round_trip(const struct window *window)
{
	return window->least_round_trip + allowed_queueing(window);
}

bool window_is_congested(const struct window *window)
{
	return window->round_trip > target_round_trip(window);
}

/*
 * The size becomes what the link has just shown it can deliver in the target round trip. A sender
 * that had little to send has shown little, so without congestion the size shrinks only slowly.
 */
static void resize(struct window *window, const struct window_mark *mark)
{
	double growth = (double)target_round_trip(window) / (double)window->round_trip;
	size_t shown = (size_t)MIN((double)(mark->end - mark->start) * MIN(growth, MAX_GROWTH),
				   MAX_SIZE);
	size_t shrunk = window->size - MIN((mark->end - window->acked) / 4, window->size);

	window->size = window_is_congested(window) ? shown + MIN_SIZE :
						     MAX(shown + MIN_SIZE, shrunk);
}

void window_ack(struct window *window, const struct window_mark *mark)
{
	if (mark->end <= window->acked)
		return;
	window->acked_at = emstar_now();
	window->round_trip = MAX(window->acked_at - mark->time, 1);
	if (!window->least_round_trip || window->round_trip < window->least_round_trip)
		window->least_round_trip = window->round_trip;
	resize(window, mark);
	window->acked = mark->end;
}
