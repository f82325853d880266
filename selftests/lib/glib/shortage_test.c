// SPDX-License-Identifier: MIT
/* Both directions, with each allocation failing in turn. GLib's own cannot: it would abort. */
#include <emstar/timer.h>

#include "shortage.h"
#include "sources.h"

static void run_glib_in_a_loop(const void *backend)
{
	struct emstar_loop *loop = new_loop(backend, 0);
	GMainContext *context = g_main_context_new();
	struct probe probe = { .limit = 1 };
	GSource *source;
	int fds[2];

	REQUIRE(!pipe(fds));
	source = g_unix_fd_source_new(fds[0], G_IO_IN);
	g_source_set_callback(source, G_SOURCE_FUNC(probe_unix_fd), &probe, NULL);
	g_source_attach(source, context);
	RETRY(emstar_gcontext_add(loop, EMSTAR_OPTS(gcontext, .context = context), NULL));
	while (emstar_loop_run_once(loop, 0) > 0)
		continue;
	REQUIRE(write(fds[1], "x", 1) == 1);
	RUN_TO(loop, probe.calls);
	emstar_loop_free(loop);
	g_source_unref(source);
	g_main_context_unref(context);
	close(fds[0]);
	close(fds[1]);
}

TEST_F(loop, an_fd_that_cannot_be_watched_is_still_served)
{
	ASSERT_LT(0, fail_each_allocation(run_glib_in_a_loop, variant->backend));
}

static void never_quit(struct emstar_event *event, int code, void *data)
{
	REQUIRE(!"a loop that quits");
}

static void run_a_loop_in_glib(const void *backend)
{
	struct emstar_loop *loop = new_loop(backend, 0);
	GMainContext *context = g_main_context_new();
	struct probe probe = { .limit = 1 };

	RETRY(emstar_gsource_add(loop, EMSTAR_OPTS(gsource, .context = context, .quit = never_quit),
				 NULL));
	RETRY(add_timer(loop, &probe, 0));
	while (!probe.calls)
		g_main_context_iteration(context, TRUE);
	emstar_loop_free(loop);
	g_main_context_unref(context);
}

TEST_F(loop, a_source_that_cannot_be_made_leaves_the_loop_fit_for_another)
{
	ASSERT_LT(0, fail_each_allocation(run_a_loop_in_glib, variant->backend));
}

TEST_HARNESS_MAIN
