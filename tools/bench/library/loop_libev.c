// SPDX-License-Identifier: MIT

#include <ev.h>

#include "library.h"

/* libev's macros cast between its watchers. */
#pragma GCC diagnostic ignored "-Wstrict-aliasing"

static struct ev_loop *loop;
static ev_timer *timers;

static void open_loop(void)
{
	loop = ev_loop_new(EVBACKEND_EPOLL);
	check(loop);
}

static void on_timer(struct ev_loop *of, ev_timer *timer, int events)
{
	fired++;
}

static void make_timers(void)
{
	timers = new_items(sizeof(*timers));
	for (long i = 0; i < size; i++)
		ev_init(&timers[i], on_timer);
}

static void arm(void)
{
	ev_now_update(loop);
	for (long i = 0; i < size; i++) {
		ev_timer_set(&timers[i], (double)delays[i] * 1e-9, 0);
		ev_timer_start(loop, &timers[i]);
	}
	check(ev_is_active(&timers[0]));
}

static void cancel(void)
{
	for (long i = 0; i < size; i++)
		ev_timer_stop(loop, &timers[shuffle[i]]);
	check(!ev_is_active(&timers[0]));
}

static void on_readable(struct ev_loop *of, ev_io *io, int events)
{
	hop((long)io->data);
}

static void watch(int fd, long index)
{
	static ev_io *watches;

	watches = watches ?: new_items(sizeof(*watches));
	ev_io_init(&watches[index], on_readable, fd, EV_READ);
	watches[index].data = (void *)index;
	ev_io_start(loop, &watches[index]);
}

static void turn(bool may_wait)
{
	ev_run(loop, may_wait ? EVRUN_ONCE : EVRUN_NOWAIT);
}

const struct loop_ops libev_ops = { "libev", open_loop, make_timers, arm, cancel, watch, turn };
