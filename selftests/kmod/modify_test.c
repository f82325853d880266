// SPDX-License-Identifier: MIT
/* A publication is a modification of the node, for inotify and for stat. */
#include <limits.h>
#include <sys/inotify.h>
#include <time.h>

#include "kselftest_harness.h"
#include "records.h"

static int watch_path(const char *path)
{
	int inotify = must(inotify_init1(IN_NONBLOCK));

	must(inotify_add_watch(inotify, path, IN_MODIFY));
	return inotify;
}

/* The name in the next event, which is empty if the node itself is watched */
static const char *next_modified(int inotify)
{
	static _Alignas(struct inotify_event) char buffer[sizeof(struct inotify_event) + NAME_MAX];
	const struct inotify_event *event = (void *)buffer;

	if (read(inotify, buffer, sizeof(buffer)) < 0 || event->mask != IN_MODIFY)
		return "(none)";
	return event->len ? event->name : "";
}

static int64_t to_ns(struct timespec time)
{
	return time.tv_sec * MS(1000) + time.tv_nsec;
}

static int64_t wall_clock(void)
{
	struct timespec time;

	must(clock_gettime(CLOCK_REALTIME, &time));
	return to_ns(time);
}

FIXTURE(modify)
{
	int server;
};

FIXTURE_VARIANT(modify)
{
	bool is_stream;
	int (*change)(int server, const char *text);
};

FIXTURE_VARIANT_ADD(modify, status){ false, publish };
FIXTURE_VARIANT_ADD(modify, stream){ true, stream_append };

FIXTURE_SETUP(modify)
{
	enter_sandbox();
	self->server = must(variant->is_stream ? stream_create("dev", 0, 0) :
						 create_status("dev", 0, "first"));
}

FIXTURE_TEARDOWN(modify)
{
}

TEST_F(modify, a_watcher_of_the_node_hears)
{
	int inotify = watch_path("dev");

	for (int i = 0; i < 2; i++) {
		EXPECT_STREQ("(none)", next_modified(inotify));
		must(variant->change(self->server, "new"));
		wait_until(ready(inotify, POLLIN));
		EXPECT_STREQ("", next_modified(inotify));
	}
}

TEST_F(modify, a_watcher_of_the_directory_hears)
{
	int inotify = watch_path(".");

	must(variant->change(self->server, "new"));
	wait_until(ready(inotify, POLLIN));
	EXPECT_STREQ("dev", next_modified(inotify));
	EXPECT_STREQ("(none)", next_modified(inotify));
}

TEST_F(modify, a_refused_change_is_none)
{
	static char too_long[EMSTAR_SIZE_MAX + 2];
	int64_t before = to_ns(stat_of("dev").st_mtim);
	int inotify = watch_path("dev");

	memset(too_long, 'x', sizeof(too_long) - 1);
	EXPECT_EQ(-EMSGSIZE, variant->change(self->server, too_long));
	EXPECT_EQ(before, to_ns(stat_of("dev").st_mtim));
	/* Closing waits for the events that are on their way. */
	close(self->server);
	EXPECT_STREQ("(none)", next_modified(inotify));
}

TEST_F(modify, the_mtime_is_that_of_the_last_change)
{
	for (int i = 0; i < 2; i++) {
		int64_t before = wall_clock(), after;

		must(variant->change(self->server, "new"));
		after = wall_clock();
		EXPECT_LE(before, to_ns(stat_of("dev").st_mtim));
		EXPECT_GE(after, to_ns(stat_of("dev").st_mtim));
		EXPECT_LE(before, to_ns(stat_of("dev").st_ctim));
	}
}

TEST_HARNESS_MAIN
