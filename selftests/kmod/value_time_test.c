// SPDX-License-Identifier: MIT
/* A status's value with a time that its server gives. */
#include <time.h>

#include "kselftest_harness.h"
#include "records.h"

#define HOUR MS(3600000)

FIXTURE(times)
{
	int server;
	int fd;
};

FIXTURE_SETUP(times)
{
	struct emstar_ioc_create args = {
		.kind = EMSTAR_KIND_STATUS,
		.flags = EMSTAR_DEVICE_PASSIVE,
		.type = "t",
		.time = -HOUR,
	};

	enter_sandbox();
	self->server = must(create_with("dev", args));
	self->fd = must(open("dev", O_RDONLY));
}

FIXTURE_TEARDOWN(times)
{
}

static int64_t fetch_time(int fd)
{
	char text[8];
	struct emstar_ioc_fetch fetch = { .data = (uintptr_t)text, .size = sizeof(text) };

	must(ioctl(fd, EMSTAR_IOC_FETCH, &fetch));
	return fetch.time;
}

TEST_F(times, the_first_value_is_old_in_both_views)
{
	EXPECT_EQ(-HOUR, fetch_time(self->fd));
	EXPECT_EQ(-HOUR, fetch_time(view_open("dev", EMSTAR_VIEW_BINARY)));
	EXPECT_LT(HOUR, list_number(".devices", "dev", "age"));
}

TEST_F(times, fetch_info_and_the_age_use_the_given_time)
{
	const int64_t times[] = { now(), 1, -1, EMSTAR_TIME_MIN, -HOUR };

	for (size_t i = 0; i < ARRAY_SIZE(times); i++) {
		int64_t before = now(), age;

		ASSERT_EQ(0, publish_at(self->server, "old", times[i]));
		EXPECT_EQ(POLLIN, ready(self->fd, POLLIN));
		EXPECT_EQ(times[i], fetch_time(self->fd));
		EXPECT_EQ(times[i], info_of(self->fd).time);
		EXPECT_EQ(times[i], info_of(self->server).time);
		age = list_number(".devices", "dev", "age");
		EXPECT_LE(before - times[i], age);
		EXPECT_GE(now() - times[i], age);
	}
}

TEST_F(times, zero_and_the_future_mean_now)
{
	const int64_t times[] = { 0, now() + HOUR, INT64_MAX };

	for (size_t i = 0; i < ARRAY_SIZE(times); i++) {
		int64_t before = now(), time;

		ASSERT_EQ(0, publish_at(self->server, "new", times[i]));
		time = fetch_time(self->fd);
		EXPECT_LE(before, time);
		EXPECT_GE(now(), time);
	}
}

TEST_F(times, a_view_that_is_not_named_keeps_its_time)
{
	must(publish_at(self->server, "text", -5));
	EXPECT_EQ(-HOUR, fetch_time(view_open("dev", EMSTAR_VIEW_BINARY)));
}

TEST_F(times, the_mtime_is_that_of_the_call)
{
	time_t before = time(NULL);

	must(publish_at(self->server, "old", -HOUR));
	EXPECT_LE(before, stat_of("dev").st_mtime);
}

TEST_HARNESS_MAIN
