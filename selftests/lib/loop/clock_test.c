// SPDX-License-Identifier: MIT
#include <emstar/stats.h>

#include "fixture.h"

struct ticks {
	int count;
	int64_t work, start[8], due[8];
	uint64_t missed[8];
};

static int note_tick(struct emstar_event *timer, void *data)
{
	struct emstar_loop *loop = emstar_event_get_loop(timer);
	struct ticks *ticks = data;

	ticks->start[ticks->count] = emstar_loop_now(loop);
	ticks->due[ticks->count] = emstar_timer_get_due(timer);
	ticks->missed[ticks->count++] = emstar_timer_get_missed(timer);
	emstar_loop_spend(loop, ticks->work);
	return ticks->count < 3 ? EMSTAR_RENEW : EMSTAR_DONE;
}

static void stall(struct emstar_loop *loop, void *data)
{
	emstar_loop_spend(loop, EMSTAR_MS(35));
}

/* Three ticks of a 10 ms timer, after a task of 35 ms. */
static bool run_stalled(struct emstar_loop *loop, struct ticks *ticks, uint32_t flags)
{
	if (emstar_timer_add(loop,
			     EMSTAR_OPTS(timer, .event.name = "sample", .interval = EMSTAR_MS(10),
					 .handler = note_tick, .data = ticks, .flags = flags),
			     NULL) ||
	    emstar_post_add(loop, EMSTAR_OPTS(post, .event.name = "plan", .handler = stall), NULL))
		return false;
	while (ticks->count < 3)
		if (emstar_loop_run_once(loop, EMSTAR_FOREVER) <= 0)
			return false;
	return true;
}

TEST_F(loop, after_a_stall_a_timer_skips_and_counts)
{
	struct ticks ticks = { 0 };

	ASSERT_EQ(0, make_virtual(&self->loop));
	ASSERT_TRUE(run_stalled(self->loop, &ticks, 0));
	ASSERT_EQ(EMSTAR_MS(35), ticks.start[0]);
	ASSERT_EQ(EMSTAR_MS(30), ticks.due[0]);
	ASSERT_EQ(2, ticks.missed[0]);
	ASSERT_EQ(EMSTAR_MS(40), ticks.start[1]);
	ASSERT_EQ(0, ticks.missed[1]);
}

TEST_F(loop, after_a_stall_a_timer_may_catch_up)
{
	struct ticks ticks = { 0 };

	ASSERT_EQ(0, make_virtual(&self->loop));
	ASSERT_TRUE(run_stalled(self->loop, &ticks, EMSTAR_TIMER_CATCH_UP));
	for (int i = 0; i < 3; i++) {
		ASSERT_EQ(EMSTAR_MS(35), ticks.start[i]);
		ASSERT_EQ(EMSTAR_MS(10) * (i + 1), ticks.due[i]);
		ASSERT_EQ(0, ticks.missed[i]);
	}
}

static int add_on_clock(struct emstar_loop *loop, struct probe *probe, uint32_t clock, int64_t at)
{
	probe->limit = 1;
	return emstar_timer_add(loop,
				EMSTAR_OPTS(timer, .at = at, .handler = probe_event, .data = probe,
					    .clock = clock),
				&probe->ref);
}

TEST_F(loop, each_real_clock_wakes_the_loop_and_not_early)
{
	static const clockid_t ids[] = { CLOCK_MONOTONIC, CLOCK_BOOTTIME, CLOCK_REALTIME };

	ASSERT_EQ(-EINVAL, add_on_clock(self->loop, &self->a, 3, 1));
	for (int clock = EMSTAR_CLOCK_WALL; clock >= 0; clock--) {
		struct timespec now;
		int64_t at;

		clock_gettime(ids[clock], &now);
		at = EMSTAR_SEC(now.tv_sec) + now.tv_nsec + EMSTAR_MS(5);
		self->a.calls = 0;
		ASSERT_EQ(0, add_on_clock(self->loop, &self->a, clock, at));
		ASSERT_LE(emstar_timer_get_remaining(self->a.ref), EMSTAR_MS(5));
		ASSERT_EQ(1, emstar_loop_run_once(self->loop, EMSTAR_FOREVER));
		clock_gettime(ids[clock], &now);
		ASSERT_GE(EMSTAR_SEC(now.tv_sec) + now.tv_nsec, at);
	}
	/* The year 2200 */
	ASSERT_EQ(0, add_on_clock(self->loop, &self->b, EMSTAR_CLOCK_WALL, EMSTAR_SEC(7258118400)));
	ASSERT_TRUE(sleeps(self->loop));
}

TEST_F(loop, virtual_time_jumps_across_all_clocks_but_not_past_a_ready_fd)
{
	const int64_t day = EMSTAR_SEC(86400);
	struct probe fd = { .letter = 'f', .limit = 2 };

	ASSERT_EQ(0, make_virtual(&self->loop));
	ASSERT_EQ(0, add_on_clock(self->loop, &self->a, EMSTAR_CLOCK_MONOTONIC, 3 * day));
	ASSERT_EQ(0, add_on_clock(self->loop, &self->b, EMSTAR_CLOCK_BOOT, day));
	ASSERT_EQ(0, add_on_clock(self->loop, &self->c, EMSTAR_CLOCK_WALL,
				  emstar_loop_get_time(self->loop, EMSTAR_CLOCK_WALL) + 2 * day));
	ASSERT_EQ(0, add_fd(self->loop, &fd, self->pair[0], POLLOUT));
	ASSERT_TRUE(run_until(self->loop, &fd, 2));
	ASSERT_EQ(0, emstar_loop_run_once(self->loop, 0));
	ASSERT_EQ(0, emstar_loop_now(self->loop));

	ASSERT_EQ(0, emstar_loop_run_once(self->loop, day / 2));
	ASSERT_EQ(day / 2, emstar_loop_now(self->loop));
	for (int i = 1; i <= 3; i++) {
		ASSERT_EQ(1, emstar_loop_run_once(self->loop, EMSTAR_FOREVER));
		ASSERT_EQ(i * day, emstar_loop_now(self->loop));
	}
	ASSERT_STREQ("ffbca", trace);
}

TEST_F(loop, virtual_time_moves_when_an_outer_loop_drives)
{
	int fd;

	ASSERT_EQ(0, make_virtual(&self->loop));
	fd = emstar_loop_get_fd(self->loop);
	self->a.limit = 3;
	ASSERT_EQ(0, add_timer(self->loop, &self->a, EMSTAR_SEC(60)));
	for (int rounds = 0; readable(fd, 0); rounds++) {
		ASSERT_GT(20, rounds);
		ASSERT_LE(0, emstar_loop_run_once(self->loop, 0));
	}
	EXPECT_EQ(3, self->a.calls);
	EXPECT_EQ(EMSTAR_SEC(180), emstar_loop_now(self->loop));
}

TEST_F(loop, handlers_are_timed_by_name_and_a_slow_one_is_logged)
{
	struct ticks ticks = { .work = EMSTAR_MS(1) };

	ASSERT_EQ(0, make_virtual(&self->loop));
	ASSERT_EQ(0, emstar_stats_start(self->loop, EMSTAR_OPTS(stats, .slow = EMSTAR_MS(20))));
	ASSERT_TRUE(run_stalled(self->loop, &ticks, 0));
	ASSERT_STREQ("plan: a handler held up the loop for 35.000 ms", emstar_buf_data(self->log));
	ASSERT_EQ(EMSTAR_MS(25), emstar_stats_find(self->loop, "sample")->worst_delay);

	emstar_buf_reset(self->log);
	ASSERT_EQ(0, emstar_stats_print(self->loop, self->log));
	ASSERT_STREQ("     CALLS        TOTAL      WORST      DELAY  NAME\n"
		     "         1       35.000     35.000      0.000  plan\n"
		     "         3        3.000      1.000     25.000  sample\n",
		     emstar_buf_data(self->log));

	emstar_stats_stop(self->loop);
	emstar_buf_reset(self->log);
	ticks.count = 0;
	ASSERT_TRUE(run_stalled(self->loop, &ticks, 0));
	ASSERT_EQ(NULL, emstar_stats_get(self->loop, 0));
	ASSERT_STREQ("", emstar_buf_data(self->log));
}

TEST_F(loop, names_past_the_limit_share_a_row)
{
	char name[16];

	ASSERT_EQ(0, emstar_stats_start(self->loop, NULL));
	ASSERT_EQ(0, add_timer(self->loop, &self->a, 0));
	for (int i = 0; i < 1030; i++) {
		snprintf(name, sizeof(name), "n%d", i);
		ASSERT_EQ(0, emstar_event_set_name(self->a.ref, name));
		ASSERT_EQ(1, emstar_loop_run_once(self->loop, 0));
	}
	ASSERT_EQ(1, emstar_stats_find(self->loop, "n1023")->count);
	ASSERT_EQ(6, emstar_stats_find(self->loop, "(others)")->count);
}

TEST_HARNESS_MAIN
