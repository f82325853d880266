/* SPDX-License-Identifier: MIT */
#ifndef EMSTAR_STATS_H
#define EMSTAR_STATS_H

#include <emstar/buf.h>
#include <emstar/loop.h>

EMSTAR_BEGIN_DECLS

/**
 * struct emstar_stats_opts - options for emstar_stats_start()
 * @size: the size of this structure, which EMSTAR_OPTS() sets
 * @slow: a handler that runs for longer is logged by name. 0 means 100 ms; with EMSTAR_FOREVER none
 *        is logged.
 */
struct emstar_stats_opts {
	size_t size;
	int64_t slow;
};

/**
 * struct emstar_stats_row - the timings of the handlers of one name; later releases may add fields
 * @name: as emstar_event_get_name() gives it. Past 1,024 names, the rest share "(others)".
 * @count: calls
 * @total: their time, on the loop's clock
 * @worst: the time of the longest call
 * @worst_delay: for timers, the longest delay from when a tick was due to the start of its handler
 */
struct emstar_stats_row {
	const char *name;
	uint64_t count;
	int64_t total;
	int64_t worst;
	int64_t worst_delay;
};

/**
 * emstar_stats_start() - start timing a loop's handlers, from zero
 * @loop: the loop
 * @opts: options, or NULL for the defaults
 *
 * While this is on, each handler costs two readings of the clock and a search by name, and a name
 * that is new costs an allocation.
 *
 * Return: 0, -EINVAL, -E2BIG or -ENOMEM.
 */
EMSTAR_EXPORT int emstar_stats_start(struct emstar_loop *loop,
				     const struct emstar_stats_opts *opts);

/**
 * emstar_stats_stop() - stop timing a loop's handlers, and discard the figures
 * @loop: the loop, or NULL
 */
EMSTAR_EXPORT void emstar_stats_stop(struct emstar_loop *loop);

/**
 * emstar_stats_get() - walk through the figures, in the order of their names
 * @loop: the loop
 * @index: counts from 0
 *
 * Return: A row, borrowed until the next emstar_stats_stop() or emstar_stats_start(); NULL past the
 * last row.
 */
EMSTAR_EXPORT const struct emstar_stats_row *emstar_stats_get(const struct emstar_loop *loop,
							      size_t index);

/**
 * emstar_stats_find() - get the figures of one name
 * @loop: the loop
 * @name: the name
 *
 * Return: A row, borrowed as from emstar_stats_get(); NULL if no such handler has run.
 */
EMSTAR_EXPORT const struct emstar_stats_row *emstar_stats_find(const struct emstar_loop *loop,
							       const char *name);

/**
 * emstar_stats_print() - write the figures as a table, in milliseconds
 * @loop: the loop
 * @buf: what to append to; borrowed
 *
 * Return: 0, or the buffer's error.
 */
EMSTAR_EXPORT int emstar_stats_print(const struct emstar_loop *loop, struct emstar_buf *buf);

EMSTAR_END_DECLS

#endif
