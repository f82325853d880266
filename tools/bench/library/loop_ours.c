// SPDX-License-Identifier: MIT

#include "library.h"

static struct emstar_loop *loop;
static struct emstar_event **timers;

static void open_loop(void)
{
	check(!emstar_loop_new(EMSTAR_OPTS(loop, .backend = variant), &loop));
}

static int on_timer(struct emstar_event *timer, void *data)
{
	fired++;
	return EMSTAR_RENEW;
}

static void make_timers(void)
{
	timers = new_items(sizeof(struct emstar_event *));
	for (long i = 0; i < size; i++)
		check(!emstar_timer_add(
			loop, EMSTAR_OPTS(timer, .interval = EMSTAR_FOREVER, .handler = on_timer),
			&timers[i]));
}

static void arm(void)
{
	int64_t now = emstar_loop_now(loop);

	for (long i = 0; i < size; i++)
		emstar_timer_reset_at(timers[i], now + delays[i]);
	check(emstar_timer_is_set(timers[0]));
}

static void cancel(void)
{
	for (long i = 0; i < size; i++)
		emstar_timer_reset_at(timers[shuffle[i]], EMSTAR_FOREVER);
	check(!emstar_timer_is_set(timers[0]));
}

static int on_readable(struct emstar_event *event, int fd, uint32_t revents, void *index)
{
	hop((long)index);
	return EMSTAR_RENEW;
}

static void watch(int fd, long index)
{
	check(!emstar_fd_add(loop,
			     EMSTAR_OPTS(fd, .fd = fd, .events = POLLIN, .handler = on_readable,
					 .data = (void *)index),
			     NULL));
}

static void turn(bool may_wait)
{
	emstar_loop_run_once(loop, may_wait ? EMSTAR_FOREVER : 0);
}

const struct loop_ops ours_ops = { "emstar", open_loop, make_timers, arm, cancel, watch, turn };
