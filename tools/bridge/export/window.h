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
	int64_t queueing; /* how much of the latest was spent in queues on the way there */
	int64_t clear_at; /* when a message last met no long queue */
	int64_t acked_at;
	int64_t busy_since; /* the last acknowledgement, or the first sending after it */
	int64_t drain_end; /* 0 unless it is draining */
	bool is_unmeasured; /* since the start, or since it has drained */
};

/* What must be remembered of a message until it is acknowledged */
struct window_mark {
	uint64_t start, end; /* ->acked and ->sent, just after it was sent */
	int64_t time;
	int64_t since; /* the bytes from ->start to ->end are delivered after this */
};

void window_init(struct window *window, int64_t max_queueing);

/*
 * Call this before sending. Returns 0, or how long to send nothing, which may be until the next
 * acknowledgement: EMSTAR_FOREVER.
 */
int64_t window_drain(struct window *window);

/* A message of any size may be sent while this is true. */
bool window_has_room(const struct window *window);

struct window_mark window_send(struct window *window, size_t len);

/* Takes the round trip of a message that is about to be acknowledged. */
void window_measure(struct window *window, const struct window_mark *mark);

/*
 * Acknowledges the message and all before it. It has spent @queueing in queues on its way: exactly
 * so if @is_exact, or else at least.
 */
void window_ack(struct window *window, const struct window_mark *mark, int64_t queueing,
		bool is_exact);

/* Whether messages keep meeting a queue, of half the length that the sender aims for */
bool window_is_queueing(const struct window *window);

#endif
