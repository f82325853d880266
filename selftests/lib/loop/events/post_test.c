// SPDX-License-Identifier: MIT
#include "lib/loop/fixture.h"

static struct emstar_loop *the_loop;

static void post_again(struct probe *probe)
{
	if (add_task(the_loop, probe))
		abort();
}

TEST_F(loop, tasks_run_by_priority_and_then_in_order_unless_destroyed)
{
	struct probe d = { .letter = 'd', .opts.priority = EMSTAR_PRIORITY_HIGH };

	ASSERT_EQ(0, add_task(self->loop, &self->a));
	ASSERT_EQ(0, add_task(self->loop, &self->b));
	ASSERT_EQ(0, add_task(self->loop, &self->c));
	ASSERT_EQ(0, add_task(self->loop, &d));
	ASSERT_STREQ("", trace);
	emstar_event_destroy(self->b.ref);
	ASSERT_TRUE(run_until(self->loop, &self->c, 1));
	ASSERT_STREQ("-dac", trace);
	ASSERT_EQ(NULL, self->a.ref);
	ASSERT_TRUE(sleeps(self->loop));
}

TEST_F(loop, a_task_that_posts_itself_starves_no_fd_timer_task_or_quit)
{
	struct probe once = { .letter = 't' };

	the_loop = self->loop;
	self->a.action = post_again;
	ASSERT_EQ(0, add_task(self->loop, &self->a));
	ASSERT_EQ(0, add_task(self->loop, &once));
	ASSERT_EQ(0, add_fd(self->loop, &self->b, self->pair[0], POLLOUT));
	ASSERT_EQ(0, add_timer(self->loop, &self->c, 0));
	ASSERT_TRUE(run_until(self->loop, &self->a, 2));
	ASSERT_STREQ("bcabctbca", trace);
	emstar_loop_quit(self->loop, 5);
	ASSERT_EQ(5, emstar_loop_run(self->loop));
}

#define POSTS 500

struct poster {
	pthread_t thread;
	int numbers[POSTS], next;
};

static struct poster posters[3];

static void check_number(struct emstar_loop *loop, void *data)
{
	struct poster *poster = &posters[((char *)data - (char *)posters) / sizeof(*poster)];

	if (*(int *)data != poster->next++)
		abort();
}

static void *post_numbers(void *data)
{
	struct poster *poster = data;

	for (int i = 0; i < POSTS; i++) {
		poster->numbers[i] = i;
		if (emstar_loop_post(the_loop, EMSTAR_OPTS(post, .event.name = "number",
							   .handler = check_number,
							   .data = &poster->numbers[i])))
			abort();
	}
	return NULL;
}

TEST_F(loop, any_thread_can_post_and_keeps_its_order)
{
	the_loop = self->loop;
	for (int i = 0; i < 3; i++)
		ASSERT_EQ(0, pthread_create(&posters[i].thread, NULL, post_numbers, &posters[i]));
	for (int i = 0; i < 3 * POSTS; i++)
		ASSERT_EQ(1, emstar_loop_run_once(self->loop, PATIENCE));
	for (int i = 0; i < 3; i++) {
		pthread_join(posters[i].thread, NULL);
		ASSERT_EQ(POSTS, posters[i].next);
	}
}

TEST_F(loop, both_ways_of_posting_share_one_order_and_are_discarded_with_the_loop)
{
	const struct emstar_post_opts *opts = EMSTAR_OPTS(post, .handler = probe_task,
							  .discard = probe_discarded,
							  .data = &self->a);

	ASSERT_EQ(-EINVAL, emstar_loop_post(self->loop, EMSTAR_OPTS(post, .data = NULL)));
	ASSERT_EQ(0, emstar_loop_post(self->loop, opts));
	ASSERT_EQ(0, add_task(self->loop, &self->b));
	ASSERT_EQ(0, add_task(self->loop, &self->c));
	ASSERT_TRUE(run_until(self->loop, &self->b, 1));
	ASSERT_EQ(0, emstar_loop_post(self->loop, opts));
	emstar_loop_free(self->loop);
	self->loop = NULL;
	ASSERT_STREQ("ab--", trace);
}

TEST_F(loop, an_outer_loop_is_told_of_each_task)
{
	int fd = emstar_loop_get_fd(self->loop);

	ASSERT_EQ(0, emstar_loop_run_once(self->loop, 0));
	ASSERT_EQ(0, add_task(self->loop, &self->a));
	ASSERT_EQ(0, add_task(self->loop, &self->b));
	while (!self->b.calls) {
		ASSERT_TRUE(readable(fd, 0));
		emstar_loop_run_once(self->loop, 0);
	}
}

TEST_HARNESS_MAIN
