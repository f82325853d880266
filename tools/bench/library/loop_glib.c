// SPDX-License-Identifier: MIT

#include <glib-unix.h>

#include "library.h"

static GSource **timers;

static void open_loop(void)
{
	check(g_main_context_acquire(NULL));
}

static gboolean on_timer(GSource *timer, GSourceFunc fn, gpointer data)
{
	g_source_set_ready_time(timer, -1);
	fired++;
	return G_SOURCE_CONTINUE;
}

static void make_timers(void)
{
	static GSourceFuncs funcs = { .dispatch = on_timer };

	timers = new_items(sizeof(GSource *));
	for (long i = 0; i < size; i++) {
		timers[i] = g_source_new(&funcs, sizeof(GSource));
		g_source_attach(timers[i], NULL);
	}
}

static void arm(void)
{
	gint64 now = g_get_monotonic_time();

	for (long i = 0; i < size; i++)
		g_source_set_ready_time(timers[i], now + delays[i] / 1000);
	check(g_source_get_ready_time(timers[0]) > 0);
}

static void cancel(void)
{
	for (long i = 0; i < size; i++)
		g_source_set_ready_time(timers[shuffle[i]], -1);
	check(g_source_get_ready_time(timers[0]) < 0);
}

static gboolean on_readable(gint fd, GIOCondition condition, gpointer index)
{
	hop((long)index);
	return G_SOURCE_CONTINUE;
}

static void watch(int fd, long index)
{
	g_unix_fd_add(fd, G_IO_IN, on_readable, (void *)index);
}

static void turn(bool may_wait)
{
	g_main_context_iteration(NULL, may_wait);
}

const struct loop_ops glib_ops = { "GLib", open_loop, make_timers, arm, cancel, watch, turn };
