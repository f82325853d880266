// SPDX-License-Identifier: MIT

#include <uv.h>

#include "library.h"

static uv_loop_t loop;
static uv_timer_t *timers;

static void open_loop(void)
{
	check(!uv_loop_init(&loop));
}

static void on_timer(uv_timer_t *timer)
{
	fired++;
}

static void make_timers(void)
{
	timers = new_items(sizeof(*timers));
	for (long i = 0; i < size; i++)
		check(!uv_timer_init(&loop, &timers[i]));
}

static void arm(void)
{
	uv_update_time(&loop);
	for (long i = 0; i < size; i++)
		uv_timer_start(&timers[i], on_timer, delays[i] / EMSTAR_MS(1), 0);
	check(uv_is_active((uv_handle_t *)timers));
}

static void cancel(void)
{
	for (long i = 0; i < size; i++)
		uv_timer_stop(&timers[shuffle[i]]);
	check(!uv_is_active((uv_handle_t *)timers));
}

static void on_readable(uv_poll_t *handle, int status, int events)
{
	hop((long)handle->data);
}

static void watch(int fd, long index)
{
	static uv_poll_t *watches;

	watches = watches ?: new_items(sizeof(*watches));
	watches[index].data = (void *)index;
	check(!uv_poll_init(&loop, &watches[index], fd) &&
	      !uv_poll_start(&watches[index], UV_READABLE, on_readable));
}

static void turn(bool may_wait)
{
	uv_run(&loop, may_wait ? UV_RUN_ONCE : UV_RUN_NOWAIT);
}

const struct loop_ops libuv_ops = { "libuv", open_loop, make_timers, arm, cancel, watch, turn };
