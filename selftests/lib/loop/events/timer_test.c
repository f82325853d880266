// SPDX-License-Identifier: MIT
#include <emstar/timer.h>

#include "lib/loop/fixture.h"

static void work_for(int64_t time)
{
	int64_t end = emstar_now() + time;

	while (emstar_now() < end)
		;
}

TEST_F(loop, a_timer_fires_once_and_not_early)
{
	int64_t start = emstar_now();

	self->a.limit = 1;
	ASSERT_EQ(0, add_timer(self->loop, &self->a, EMSTAR_US(1500)));
	ASSERT_EQ(1, emstar_loop_run_once(self->loop, EMSTAR_FOREVER));
	ASSERT_GE(emstar_now() - start, EMSTAR_US(1500));
	ASSERT_EQ(NULL, self->a.ref);
	ASSERT_TRUE(sleeps(self->loop));
}

static void work_3_ms(struct probe *probe)
{
	work_for(EMSTAR_MS(3));
}

TEST_F(loop, a_periodic_timer_does_not_drift)
{
	int64_t first;

	self->a.action = work_3_ms;
	ASSERT_EQ(0, add_timer(self->loop, &self->a, EMSTAR_MS(10)));
	first = emstar_timer_get_due(self->a.ref);
	for (int i = 0; i < 10; i++) {
		int64_t due = emstar_timer_get_due(self->a.ref);

		ASSERT_EQ(1, emstar_loop_run_once(self->loop, PATIENCE));
		ASSERT_GE(emstar_now(), due + EMSTAR_MS(3));
		ASSERT_GT(emstar_timer_get_due(self->a.ref), due);
		ASSERT_LE(emstar_timer_get_due(self->a.ref), emstar_now() + EMSTAR_MS(10));
		ASSERT_EQ(0, (emstar_timer_get_due(self->a.ref) - first) % EMSTAR_MS(10));
	}
}

TEST_F(loop, ticks_missed_in_a_stall_are_skipped)
{
	int64_t at = emstar_now() - EMSTAR_MS(350);

	ASSERT_EQ(0, add_timer(self->loop, &self->a, EMSTAR_MS(100)));
	ASSERT_EQ(0, emstar_timer_reset_at(self->a.ref, at));
	ASSERT_EQ(1, emstar_loop_run_once(self->loop, 0));
	ASSERT_GE(emstar_timer_get_due(self->a.ref), at + EMSTAR_MS(400));
	ASSERT_EQ(0, (emstar_timer_get_due(self->a.ref) - at) % EMSTAR_MS(100));
}

static int64_t armed_at;

static void work_then_arm(struct probe *probe)
{
	work_for(EMSTAR_MS(30));
	armed_at = emstar_now();
	add_timer(emstar_event_get_loop(probe->ref), probe->data, EMSTAR_MS(20));
}

TEST_F(loop, a_timer_armed_after_a_long_handler_is_not_early)
{
	self->a.action = work_then_arm;
	self->a.data = &self->b;
	self->a.limit = 1;
	ASSERT_EQ(0, add_timer(self->loop, &self->a, 0));
	ASSERT_TRUE(run_until(self->loop, &self->b, 1));
	ASSERT_GE(emstar_now() - armed_at, EMSTAR_MS(20));
}

static int slow_down(struct emstar_event *timer, void *data)
{
	*(bool *)data = emstar_timer_is_set(timer);
	return emstar_timer_renew(timer, EMSTAR_SEC(3600));
}

TEST_F(loop, a_handler_renews_with_another_interval)
{
	int64_t at = emstar_now();
	bool was_set = true;

	ASSERT_EQ(0, emstar_timer_add(self->loop,
				      EMSTAR_OPTS(timer, .at = at, .handler = slow_down,
						  .data = &was_set),
				      &self->a.ref));
	ASSERT_EQ(1, emstar_loop_run_once(self->loop, 0));
	ASSERT_FALSE(was_set);
	ASSERT_EQ(at + EMSTAR_SEC(3600), emstar_timer_get_due(self->a.ref));
	ASSERT_TRUE(emstar_timer_is_set(self->a.ref));
	ASSERT_GT(emstar_timer_get_remaining(self->a.ref), EMSTAR_SEC(3500));
	ASSERT_LE(emstar_timer_get_remaining(self->a.ref), EMSTAR_SEC(3600));
}

static void stop_both(struct probe *probe)
{
	emstar_timer_reset(probe->ref, EMSTAR_FOREVER);
	emstar_timer_reset(probe->data, EMSTAR_FOREVER);
}

TEST_F(loop, a_reset_drops_a_due_tick_and_a_stopped_timer_restarts)
{
	ASSERT_EQ(0, add_timer(self->loop, &self->a, 0));
	ASSERT_EQ(0, add_timer(self->loop, &self->b, 0));
	self->a.action = stop_both;
	self->a.data = self->b.ref;
	ASSERT_EQ(1, emstar_loop_run_once(self->loop, 0));
	ASSERT_TRUE(sleeps(self->loop));
	ASSERT_FALSE(emstar_timer_is_set(self->a.ref));
	ASSERT_EQ(0, emstar_timer_get_remaining(self->b.ref));
	ASSERT_EQ(0, emstar_timer_reset(self->b.ref, EMSTAR_MS(1)));
	ASSERT_TRUE(run_until(self->loop, &self->b, 2));
	ASSERT_STREQ("abb", trace);
}

TEST_F(loop, a_flag_is_set_for_its_time_whether_or_not_the_loop_runs)
{
	struct emstar_event **flag = &self->a.ref;

	ASSERT_EQ(0, emstar_timer_add(self->loop, EMSTAR_OPTS(timer, .interval = PATIENCE), flag));
	ASSERT_TRUE(emstar_timer_is_set(*flag));
	ASSERT_EQ(-EBUSY, emstar_timer_add(self->loop, EMSTAR_OPTS(timer, .interval = 1), flag));
	ASSERT_EQ(0, emstar_timer_reset(*flag, EMSTAR_MS(1)));
	work_for(EMSTAR_MS(1));
	ASSERT_FALSE(emstar_timer_is_set(*flag));
	ASSERT_EQ(0, emstar_timer_add(self->loop, EMSTAR_OPTS(timer, .interval = 1), flag));
	ASSERT_EQ(1, emstar_loop_run_once(self->loop, PATIENCE));
	ASSERT_EQ(NULL, *flag);
}

static void quit_with_7(struct probe *probe)
{
	emstar_loop_quit(emstar_event_get_loop(probe->ref), 7);
}

static void write_on_third_call(struct probe *probe)
{
	if (probe->calls == 3)
		eventfd_write(probe->fd, 1);
}

TEST_F(loop, a_zero_timer_starves_neither_an_fd_nor_quitting)
{
	self->a.opts.priority = EMSTAR_PRIORITY_HIGHEST;
	self->a.action = write_on_third_call;
	self->a.fd = eventfd(0, 0);
	self->b.action = quit_with_7;
	ASSERT_EQ(0, add_timer(self->loop, &self->a, 0));
	ASSERT_EQ(0, add_fd(self->loop, &self->b, self->a.fd, POLLIN));
	ASSERT_EQ(7, emstar_loop_run(self->loop));
	ASSERT_STREQ("aaaab", trace);
}

static struct modelled {
	struct emstar_event *ref;
	int64_t key; /* the time, and below it the order of setting */
} model[2000];

static int64_t last_key;

static int check_order(struct emstar_event *timer, void *data)
{
	struct modelled *modelled = data;

	if (modelled->key <= last_key)
		abort();
	last_key = modelled->key;
	return EMSTAR_DONE;
}

TEST_F(loop, timers_fire_by_time_and_then_by_order_of_setting)
{
	unsigned int seed = 1;
	int live = 0;

	for (int step = 0; step < 10000; step++) {
		struct modelled *each = &model[rand_r(&seed) % 2000];
		int64_t at = 1 + rand_r(&seed) % 300;

		each->key = at << 32 | step;
		if (!each->ref) {
			ASSERT_EQ(0, emstar_timer_add(self->loop,
						      EMSTAR_OPTS(timer, .at = at, .data = each,
								  .handler = check_order),
						      &each->ref));
			live++;
		} else if (step % 3) {
			ASSERT_EQ(0, emstar_timer_reset_at(each->ref, at));
		} else {
			emstar_event_destroy(each->ref);
			live--;
		}
	}
	ASSERT_EQ(live, emstar_loop_run_once(self->loop, 0));
}

/* A stopped timer leaves the heap at its top, or in a sweep, or not before it is set again. */
TEST_F(loop, stopped_timers_do_not_fire_or_disturb_the_order)
{
	unsigned int seed = 1;
	int live = 0;

	ASSERT_EQ(0, make_virtual(&self->loop));
	for (int i = 0; i < 2000; i++)
		ASSERT_EQ(0,
			  emstar_timer_add(self->loop,
					   EMSTAR_OPTS(timer, .interval = EMSTAR_FOREVER,
						       .data = &model[i], .handler = check_order),
					   &model[i].ref));
	for (int step = 0; step < 28000; step++) {
		struct modelled *each = &model[rand_r(&seed) % 2000];
		bool stops = rand_r(&seed) % 10 < (step / 4000 % 2 ? 9 : 3);
		int64_t at = 1 + rand_r(&seed) % 300;

		live += !stops - emstar_timer_is_set(each->ref);
		each->key = at << 32 | step;
		ASSERT_EQ(0, emstar_timer_reset_at(each->ref, stops ? EMSTAR_FOREVER : at));
		ASSERT_EQ(!stops, emstar_timer_is_set(each->ref));
		if (step % 3000 == 0)
			ASSERT_EQ(0, emstar_loop_run_once(self->loop, 0));
	}
	emstar_loop_spend(self->loop, 300);
	ASSERT_EQ(live, emstar_loop_run_once(self->loop, 0));
}

TEST_F(loop, negative_times_are_refused_and_huge_ones_never_come)
{
	ASSERT_EQ(-EINVAL, add_timer(self->loop, &self->a, -1));
	ASSERT_EQ(0, add_timer(self->loop, &self->a, EMSTAR_FOREVER - 1));
	ASSERT_EQ(0, add_timer(self->loop, &self->b, EMSTAR_FOREVER / 2));
	ASSERT_EQ(-EINVAL, emstar_timer_reset(self->a.ref, -1));
	ASSERT_EQ(-EINVAL, emstar_timer_reset_at(self->a.ref, -1));
	ASSERT_EQ(-EINVAL, emstar_timer_renew(self->a.ref, -1));
	ASSERT_TRUE(sleeps(self->loop));
}

TEST_HARNESS_MAIN
