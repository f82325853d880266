// SPDX-License-Identifier: MIT
/* File events and mounts. It needs no module, but it needs root. */
#include <sys/mount.h>
#include <sys/stat.h>

#include <emstar/file.h>

#include "lib/dev/rig.h"
#include "lib/loop/fixture.h"

#define DISK RIG_DIR "/disk"
#define PLACE RIG_DIR "/place"

/* Calls go to the trace as + created, ~ changed, = replaced, - removed. */
static int on_file(struct emstar_event *event, const char *path, int change, void *data)
{
	trace_add("?+~=-"[change]);
	return EMSTAR_RENEW;
}

static void put(const char *path)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_APPEND, 0644);

	RIG_CHECK(write(fd, "x", 1) == 1 && !close(fd));
}

static void watch_place(struct emstar_loop *loop, int64_t settle)
{
	rig_mount();
	RIG_CHECK(!mkdir(DISK, 0755) && !mkdir(PLACE, 0755));
	put(DISK "/conf");
	RIG_CHECK(!emstar_file_add(loop,
				   EMSTAR_OPTS(file, .path = PLACE "/conf", .settle = settle,
					       .handler = on_file),
				   NULL));
}

static void mount_disk(const char *place)
{
	RIG_CHECK(!mount(DISK, place, NULL, MS_BIND, NULL));
}

static const char *heard(struct emstar_loop *loop, int64_t timeout)
{
	memset(trace, 0, sizeof(trace));
	while (emstar_loop_run_once(loop, timeout) > 0)
		;
	return trace;
}

TEST_F(loop, the_path_is_followed_through_mounts_and_unmounts)
{
	watch_place(self->loop, 0);
	mount_disk(PLACE);
	ASSERT_STREQ("+", heard(self->loop, 0));
	put(DISK "/conf");
	ASSERT_STREQ("~", heard(self->loop, 0));
	ASSERT_EQ(0, umount(PLACE));
	ASSERT_STREQ("-", heard(self->loop, 0));
	put(PLACE "/conf");
	ASSERT_STREQ("+", heard(self->loop, 0));
	mount_disk(PLACE);
	ASSERT_STREQ("=", heard(self->loop, 0));
	mount_disk(DISK);
	ASSERT_STREQ("", heard(self->loop, 0));
	ASSERT_TRUE(sleeps(self->loop));
}

TEST_F(loop, a_mount_is_reported_once_it_has_settled)
{
	ASSERT_EQ(0, make_virtual(&self->loop));
	watch_place(self->loop, EMSTAR_SEC(10));
	mount_disk(PLACE);
	ASSERT_STREQ("", heard(self->loop, EMSTAR_SEC(6)));
	mount_disk(DISK);
	ASSERT_STREQ("+", heard(self->loop, EMSTAR_SEC(6)));
}

TEST_F(loop, a_mount_reaches_a_loop_inside_another)
{
	int fd = emstar_loop_get_fd(self->loop);

	watch_place(self->loop, 0);
	ASSERT_STREQ("", heard(self->loop, 0));
	mount_disk(PLACE);
	ASSERT_TRUE(readable(fd, 20000));
	ASSERT_STREQ("+", heard(self->loop, 0));
}

TEST_F(loop, a_file_is_watched_where_there_is_no_proc)
{
	rig_mount();
	ASSERT_EQ(0, mount("none", "/proc", "tmpfs", 0, NULL));
	ASSERT_EQ(0, emstar_file_add(self->loop,
				     EMSTAR_OPTS(file, .path = RIG_DIR "/conf", .handler = on_file),
				     NULL));
	put(RIG_DIR "/conf");
	ASSERT_STREQ("+", heard(self->loop, 0));
}

TEST_HARNESS_MAIN
