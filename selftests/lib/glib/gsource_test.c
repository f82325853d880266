// SPDX-License-Identifier: MIT
#include "sources.h"

static int quit_code;

static void note_quit(struct emstar_event *event, int code, void *probe)
{
	quit_code = code;
	probe_event(event, probe);
}

static int add_source(struct emstar_loop *loop, GMainContext *context, struct probe *probe)
{
	return emstar_gsource_add(
		loop, EMSTAR_OPTS(gsource, .context = context, .quit = note_quit, .data = probe),
		&probe->ref);
}

static void iterate_until(GMainContext *context, const struct probe *probe)
{
	while (!probe->calls)
		g_main_context_iteration(context, TRUE);
}

static void free_loop(struct probe *probe)
{
	g_clear_pointer((struct emstar_loop **)probe->data, emstar_loop_free);
}

TEST_F(loop, the_quit_handler_frees_the_loop)
{
	self->a.action = free_loop;
	self->a.data = &self->loop;
	ASSERT_EQ(0, add_source(self->loop, NULL, &self->a));
	emstar_loop_quit(self->loop, 3);
	iterate_until(NULL, &self->a);
	EXPECT_EQ(3, quit_code);
	EXPECT_FALSE(g_main_context_iteration(NULL, FALSE));
}

static void destroy_other(struct probe *probe)
{
	emstar_event_destroy(((struct probe *)probe->data)->ref);
}

TEST_F(loop, a_handler_destroys_the_event)
{
	self->b.action = destroy_other;
	self->b.data = &self->a;
	ASSERT_EQ(0, add_source(self->loop, NULL, &self->a));
	ASSERT_EQ(0, add_timer(self->loop, &self->b, 0));
	emstar_loop_quit(self->loop, 3);
	iterate_until(NULL, &self->b);
	EXPECT_FALSE(g_main_context_iteration(NULL, FALSE));
	EXPECT_STREQ("b", trace);
	EXPECT_EQ(3, emstar_loop_run(self->loop));
}

static void iterate_within(struct probe *probe)
{
	g_idle_add(probe_source, probe->data);
	iterate_until(NULL, probe->data);
}

TEST_F(loop, a_handler_runs_a_nested_glib_loop)
{
	self->b.action = iterate_within;
	self->b.data = &self->c;
	self->c.limit = 1;
	ASSERT_EQ(0, add_source(self->loop, NULL, &self->a));
	ASSERT_EQ(0, add_timer(self->loop, &self->b, 0));
	iterate_until(NULL, &self->b);
	EXPECT_STREQ("bc", trace);
	EXPECT_NE(NULL, self->a.ref);
}

TEST_F(loop, the_source_takes_a_priority)
{
	ASSERT_EQ(0, add_source(self->loop, NULL, &self->a));
	ASSERT_EQ(0, add_timer(self->loop, &self->b, 0));
	EXPECT_EQ(NULL, emstar_gsource_get_source(NULL));
	EXPECT_EQ(NULL, emstar_gsource_get_source(self->b.ref));
	g_source_set_priority(emstar_gsource_get_source(self->a.ref), G_PRIORITY_LOW);
	self->c.limit = 2;
	g_idle_add(probe_source, &self->c);
	iterate_until(NULL, &self->b);
	EXPECT_STREQ("ccb", trace);
}

static gpointer run_main_loop(gpointer main_loop)
{
	g_main_loop_run(main_loop);
	return NULL;
}

static void quit_main_loop(struct probe *probe)
{
	g_main_loop_quit(probe->data);
}

TEST_F(loop, another_thread_iterates_the_context)
{
	g_autoptr(GMainContext) context = g_main_context_new();
	g_autoptr(GMainLoop) main_loop = g_main_loop_new(context, FALSE);
	GThread *thread = g_thread_new("runner", run_main_loop, main_loop);

	self->b.action = quit_main_loop;
	self->b.data = main_loop;
	ASSERT_EQ(0, add_fd(self->loop, &self->b, self->pair[0], POLLIN));
	ASSERT_EQ(0, add_source(self->loop, context, &self->a));
	ASSERT_EQ(1, write(self->pair[1], "x", 1));
	g_thread_join(thread);
	EXPECT_STREQ("b", trace);
}

TEST_F(loop, needs_a_quit_handler)
{
	EXPECT_EQ(-EINVAL, emstar_gsource_add(self->loop, NULL, NULL));
	EXPECT_EQ(-EINVAL, emstar_gsource_add(self->loop, EMSTAR_OPTS(gsource), NULL));
}

TEST_HARNESS_MAIN
