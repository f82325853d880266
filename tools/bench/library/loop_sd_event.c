// SPDX-License-Identifier: MIT

#include <systemd/sd-event.h>

#include "library.h"

static sd_event *loop;
static sd_event_source **timers;

static void open_loop(void)
{
	check(sd_event_new(&loop) >= 0);
}

static int on_timer(sd_event_source *timer, uint64_t time, void *data)
{
	fired++;
	return 0;
}

static void make_timers(void)
{
	timers = new_items(sizeof(sd_event_source *));
	for (long i = 0; i < size; i++)
		check(sd_event_add_time(loop, &timers[i], CLOCK_MONOTONIC, 0, 1, on_timer, NULL) >=
			      0 &&
		      sd_event_source_set_enabled(timers[i], SD_EVENT_OFF) >= 0);
}

static void arm(void)
{
	int64_t now = emstar_now();

	for (long i = 0; i < size; i++) {
		sd_event_source_set_time(timers[i], (now + delays[i]) / 1000);
		sd_event_source_set_enabled(timers[i], SD_EVENT_ONESHOT);
	}
	check(sd_event_source_get_enabled(timers[0], NULL) > 0);
}

static void cancel(void)
{
	for (long i = 0; i < size; i++)
		sd_event_source_set_enabled(timers[shuffle[i]], SD_EVENT_OFF);
	check(!sd_event_source_get_enabled(timers[0], NULL));
}

static int on_readable(sd_event_source *source, int fd, uint32_t revents, void *index)
{
	hop((long)index);
	return 0;
}

static void watch(int fd, long index)
{
	check(sd_event_add_io(loop, NULL, fd, EPOLLIN, on_readable, (void *)index) >= 0);
}

static void turn(bool may_wait)
{
	sd_event_run(loop, may_wait ? UINT64_MAX : 0);
}

const struct loop_ops sd_event_ops = {
	"sd-event", open_loop, make_timers, arm, cancel, watch, turn
};
