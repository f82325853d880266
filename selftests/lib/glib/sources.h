/* SPDX-License-Identifier: MIT */
/* GLib callbacks that record their calls, and the setting that every case shares. */
#ifndef EMSTAR_SELFTESTS_GLIB_SOURCES_H
#define EMSTAR_SELFTESTS_GLIB_SOURCES_H

#include <glib-unix.h>

#include <emstar/glib.h>

#include "lib/loop/fixture.h"

__attribute__((constructor)) static void fail_on_warnings(void)
{
	g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING);
}

static inline gboolean probe_source(gpointer probe)
{
	return probe_event(NULL, probe) == EMSTAR_RENEW;
}

static inline gboolean probe_unix_fd(gint fd, GIOCondition condition, gpointer probe)
{
	return probe_fd(NULL, fd, condition, probe) == EMSTAR_RENEW;
}

/* An action, which attaches the probe in ->data as an idle source. */
static inline void add_idle(struct probe *probe)
{
	g_idle_add(probe_source, probe->data);
}

#endif
