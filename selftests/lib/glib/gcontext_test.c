// SPDX-License-Identifier: MIT
#include <sys/wait.h>

#include "sources.h"

/* Run until the context has nothing more to do, and its fds are being watched. */
static void settle(struct emstar_loop *loop)
{
	while (emstar_loop_run_once(loop, 0) > 0)
		continue;
}

static int add_context(struct emstar_loop *loop, GMainContext *context, struct emstar_event **ref)
{
	return emstar_gcontext_add(loop, EMSTAR_OPTS(gcontext, .context = context), ref);
}

/* Give the number of a watched fd to another file, with a new source. Returns the writing end. */
static int replace_fd(guint source, int fd, struct probe *probe)
{
	int fresh[2];

	g_source_remove(source);
	if (pipe(fresh) || dup2(fresh[0], fd) != fd || close(fresh[0]))
		abort();
	g_unix_fd_add(fd, G_IO_IN, probe_unix_fd, probe);
	return fresh[1];
}

TEST_F(loop, an_fd_number_comes_back)
{
	guint source = g_unix_fd_add(self->pair[0], G_IO_IN, probe_unix_fd, &self->a);

	ASSERT_EQ(0, add_context(self->loop, NULL, NULL));
	self->b.action = read_byte;
	self->b.limit = 1;
	for (int foreign = 0; foreign < 2; foreign++) {
		int writer;

		settle(self->loop);
		writer = replace_fd(source, self->pair[0], &self->b);
		/* This swallows the only sign that the fds have changed. */
		if (foreign)
			g_main_context_iteration(NULL, FALSE);
		settle(self->loop);
		ASSERT_EQ(1, write(writer, "x", 1));
		ASSERT_TRUE(run_until(self->loop, &self->b, 1));
		self->b.calls = 0;
		source = g_unix_fd_add(self->pair[0], G_IO_IN, probe_unix_fd, &self->a);
	}
	EXPECT_STREQ("bb", trace);
	EXPECT_EQ(0, emstar_buf_len(self->log));
}

static void close_fd(struct probe *probe)
{
	close(probe->fd);
}

TEST_F(loop, the_peer_sees_a_socket_that_a_callback_closes)
{
	char byte;

	ASSERT_EQ(0, add_context(self->loop, NULL, NULL));
	self->a = (struct probe){ .action = close_fd, .fd = self->pair[0], .limit = 1 };
	self->b.limit = 1;
	g_unix_fd_add(self->pair[0], G_IO_IN, probe_unix_fd, &self->b);
	settle(self->loop);
	g_idle_add(probe_source, &self->a);
	ASSERT_TRUE(run_until(self->loop, &self->a, 1));
	EXPECT_EQ(0, read(self->pair[1], &byte, 1));

	/* Its source was left behind, and is told so as by GLib's own loop. */
	ASSERT_TRUE(run_until(self->loop, &self->b, 1));
	EXPECT_EQ(G_IO_NVAL, self->b.revents);
}

TEST_F(loop, a_closed_fd_that_lives_on_in_a_dup_does_not_spin)
{
	guint source = g_unix_fd_add(self->pair[0], G_IO_IN, probe_unix_fd, &self->a);

	ASSERT_EQ(0, add_context(self->loop, NULL, NULL));
	settle(self->loop);
	ASSERT_LE(0, dup(self->pair[0]));
	g_source_remove(source);
	close(self->pair[0]);
	ASSERT_EQ(1, write(self->pair[1], "x", 1));
	settle(self->loop);
	EXPECT_TRUE(sleeps(self->loop));
	EXPECT_EQ(0, self->a.calls);
}

TEST_F(loop, a_source_changes_its_events_in_place)
{
	static GSourceFuncs inert;
	g_autoptr(GSource) source = g_source_new(&inert, sizeof(GSource));
	GPollFD record = { .fd = self->pair[0], .events = G_IO_IN };

	g_source_add_poll(source, &record);
	g_source_attach(source, NULL);
	ASSERT_EQ(0, add_context(self->loop, NULL, NULL));
	settle(self->loop);
	record.events = G_IO_OUT;
	EXPECT_EQ(1, emstar_loop_run_once(self->loop, PATIENCE));
	EXPECT_EQ(G_IO_OUT, record.revents);
	g_source_destroy(source);
}

TEST_F(loop, many_fds_are_all_watched)
{
	int fds[200];

	ASSERT_EQ(0, add_context(self->loop, NULL, NULL));
	self->a.limit = 1;
	for (int i = 0; i < 200; i++) {
		fds[i] = eventfd(0, 0);
		g_unix_fd_add(fds[i], G_IO_IN, probe_unix_fd, &self->a);
	}
	settle(self->loop);
	eventfd_write(fds[199], 1);
	ASSERT_TRUE(run_until(self->loop, &self->a, 1));
	EXPECT_EQ(fds[199], self->a.fd);
}

TEST_F(loop, sources_added_between_runs_keep_their_priorities)
{
	ASSERT_EQ(0, add_context(self->loop, NULL, NULL));
	settle(self->loop);
	self->a.limit = self->b.limit = 2;
	g_idle_add(probe_source, &self->a);
	g_idle_add_full(G_PRIORITY_HIGH, probe_source, &self->b, NULL);
	ASSERT_TRUE(run_until(self->loop, &self->a, 2));
	EXPECT_STREQ("bbaa", trace);
	EXPECT_TRUE(sleeps(self->loop));
}

TEST_F(loop, works_in_a_loop_that_a_third_drives)
{
	int fd = emstar_loop_get_fd(self->loop);

	ASSERT_EQ(0, add_context(self->loop, NULL, NULL));
	self->a = (struct probe){ .action = add_idle, .data = &self->b, .limit = 1 };
	self->b.limit = 1;
	ASSERT_EQ(0, add_timer(self->loop, &self->a, EMSTAR_MS(20)));
	while (!self->b.calls) {
		ASSERT_TRUE(readable(fd, 20000));
		ASSERT_LE(0, emstar_loop_run_once(self->loop, 0));
	}
	for (int rounds = 0; readable(fd, 20); rounds++) {
		ASSERT_GT(4, rounds);
		ASSERT_LE(0, emstar_loop_run_once(self->loop, 0));
	}
}

TEST_F(loop, resumes_after_a_watched_fd_was_closed)
{
	guint source = g_unix_fd_add(self->pair[0], G_IO_IN, probe_unix_fd, &self->b);

	ASSERT_EQ(0, add_context(self->loop, NULL, &self->c.ref));
	settle(self->loop);
	ASSERT_EQ(0, emstar_event_pause(self->c.ref));
	g_source_remove(source);
	close(self->pair[0]);
	self->a.limit = 1;
	g_idle_add(probe_source, &self->a);
	settle(self->loop);
	EXPECT_TRUE(sleeps(self->loop));
	EXPECT_EQ(0, self->a.calls);
	ASSERT_EQ(0, emstar_event_resume(self->c.ref));
	EXPECT_TRUE(run_until(self->loop, &self->a, 1));
}

TEST_F(loop, a_timeout_leaves_a_virtual_clock_alone)
{
	struct emstar_loop *loop;

	ASSERT_EQ(0, emstar_loop_new(EMSTAR_OPTS(loop, .backend = variant->backend,
						 .flags = EMSTAR_LOOP_VIRTUAL_CLOCK),
				     &loop));
	ASSERT_EQ(0, add_context(loop, NULL, NULL));
	self->a.limit = 1;
	g_timeout_add(30, probe_source, &self->a);
	while (!self->a.calls)
		ASSERT_LT(0, emstar_loop_run_once(loop, EMSTAR_FOREVER));
	EXPECT_EQ(0, emstar_loop_now(loop));
	emstar_loop_free(loop);
}

static void destroy_own_ref(struct probe *probe)
{
	emstar_event_destroy(probe->ref);
}

static void note_freed(gpointer probe)
{
	trace_add('!');
}

TEST_F(loop, a_callback_destroys_the_event_and_the_last_reference)
{
	GMainContext *context = g_main_context_new();
	GSource *idle = g_idle_source_new();

	self->a.action = destroy_own_ref;
	g_source_set_callback(idle, probe_source, &self->a, note_freed);
	g_source_attach(idle, context);
	g_source_unref(idle);
	ASSERT_EQ(0, add_context(self->loop, context, &self->a.ref));
	g_main_context_unref(context);
	ASSERT_TRUE(run_until(self->loop, &self->a, 1));
	EXPECT_STREQ("a!", trace);
	EXPECT_TRUE(sleeps(self->loop));
}

static gpointer add_here(gpointer loop)
{
	return g_strdup(strerrorname_np(-add_context(loop, NULL, NULL)));
}

TEST_F(loop, the_context_is_owned_while_the_event_lasts)
{
	g_autofree char *error = NULL;

	ASSERT_EQ(0, add_context(self->loop, NULL, &self->a.ref));
	EXPECT_TRUE(g_main_context_is_owner(NULL));
	EXPECT_EQ(-EEXIST, add_context(self->loop, NULL, NULL));
	error = g_thread_join(g_thread_new("rival", add_here, self->loop));
	EXPECT_STREQ("EPERM", error);
	emstar_event_destroy(self->a.ref);
	EXPECT_FALSE(g_main_context_is_owner(NULL));
	EXPECT_EQ(0, add_context(self->loop, NULL, NULL));
}

static gpointer run_here(gpointer loop)
{
	emstar_loop_run_once(loop, 0);
	return NULL;
}

TEST_F(loop, running_in_another_thread_is_reported)
{
	ASSERT_EQ(0, add_context(self->loop, NULL, &self->a.ref));
	g_thread_join(g_thread_new("runner", run_here, self->loop));
	EXPECT_EQ(NULL, self->a.ref);
	EXPECT_NE(NULL, strstr(emstar_buf_data(self->log), "added by a thread other than"));
}

TEST_F(loop, a_forked_child_frees_the_loop)
{
	int status;

	ASSERT_EQ(0, add_context(self->loop, NULL, NULL));
	self->a.limit = 1;
	g_unix_fd_add(self->pair[0], G_IO_IN, probe_unix_fd, &self->a);
	settle(self->loop);
	if (!fork()) {
		emstar_loop_free(self->loop);
		_exit(0);
	}
	ASSERT_LT(0, wait(&status));
	EXPECT_EQ(0, status);
	ASSERT_EQ(1, write(self->pair[1], "x", 1));
	EXPECT_TRUE(run_until(self->loop, &self->a, 1));
}

TEST_F(loop, options_of_other_sizes)
{
	struct {
		struct emstar_gcontext_opts opts;
		long newer;
	} future = { .newer = 1 };

	EXPECT_EQ(-EINVAL, emstar_gcontext_add(self->loop, &future.opts, NULL));
	future.opts.size = sizeof(future);
	EXPECT_EQ(-E2BIG, emstar_gcontext_add(self->loop, &future.opts, NULL));
	future.newer = 0;
	EXPECT_EQ(0, emstar_gcontext_add(self->loop, &future.opts, NULL));
}

TEST_HARNESS_MAIN
