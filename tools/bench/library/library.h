/* SPDX-License-Identifier: MIT */
#ifndef LIBRARY_H
#define LIBRARY_H

#include <emstar/emstar.h>

#include "../race.h"

extern const struct race loop_races[], message_races[], task_races[];

/**
 * struct loop_ops - an event library, as the races use it. Its timers and watches are made once,
 *                   and used again, which is the fastest way in each.
 * @name: the variant that chooses it
 * @open: makes the loop
 * @make_timers: makes as many as the race's size, which are not set
 * @arm: sets each to its delay, from one reading of the clock. When it fires, it counts in fired.
 * @cancel: stops them all, in the order of the shuffle
 * @watch: calls hop() with @index whenever @fd is readable
 * @turn: runs one round
 */
struct loop_ops {
	const char *name;
	void (*open)(void);
	void (*make_timers)(void);
	void (*arm)(void);
	void (*cancel)(void);
	void (*watch)(int fd, long index);
	void (*turn)(bool may_wait);
};

extern const struct loop_ops ours_ops, libev_ops, libuv_ops, glib_ops, sd_event_ops, epoll_ops;

/* A counter that shares no cache line with what another thread reads */
#define APART(type)                       \
	struct {                          \
		_Alignas(128) type count; \
	}

extern int64_t *delays; /* in nanoseconds */
extern int *shuffle;
extern long fired;

void hop(long index);

/* Returns zeroes, for as many as the race's size. */
void *new_items(size_t item_size);

#endif
