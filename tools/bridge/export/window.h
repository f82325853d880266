/* SPDX-License-Identifier: MIT */
/*
 * Limits the bytes that are on their way to a peer. The limit follows the measured rate and round
 * trip, so a long link is kept full, and on a slow link only a short queue builds up. TCP alone
 * would let minutes of data pile up in its buffers and the broker's, with every reply behind them.
 */
#ifndef EXPORT_WINDOW_H
#define EXPORT_WINDOW_H

#include <emstar/base.h>

struct window {
	int64_t max_queueing; /* the delay that the sender may add to a short round trip */
	uint64_t sent, acked; /* in bytes */
	size_t size;
	int64_t round_trip; /* the latest */
	int64_t least_round_trip; /* 0 until it is known */
	int64_t least_transit; /* on the way there, plus the offset of the peer's clock */
	int64_t queueing; /* how much of the latest round trip was spent in queues on the way there */
	int64_t acked_at, drained_at;
	int64_t period;
	bool is_draining;
};

/* What must be remembered of a message until it is acknowledged */
struct window_mark {
	uint64_t start, end; /* ->acked and ->sent, just after it was sent */
	int64_t time;
};

void window_init(struct window *window, int64_t max_queueing);

/* A message of any size may be sent while this is true. */
bool window_has_room(struct window *window);

struct window_mark window_send(struct window *window, size_t len);

/*
 * Acknowledges the message and all before it. @arrival is when it arrived, on the peer's clock, or
 * 0 if the peer does not tell.
 */
void window_ack(struct window *window, const struct window_mark *mark, int64_t arrival);

/* Whether the latest message has met a queue, of half the length that the sender aims for */
bool window_is_queueing(const struct window *window);

#endif
