// SPDX-License-Identifier: MIT
/* Creating, handing over and ending devices. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "kselftest_harness.h"
#include "rig.h"

#define STATUS(...) EMSTAR_OPTS(server, .kind = EMSTAR_STATUS, __VA_ARGS__)

static int try_create(const struct emstar_server_opts *opts)
{
	struct emstar_server *server = (void *)&server;
	int err = emstar_server_create(opts, &server);

	RIG_CHECK(!err == !!server);
	emstar_server_destroy(server);
	return err;
}

static mode_t mode_of(const char *path)
{
	struct stat st;

	return stat(path, &st) ? 0 : st.st_mode;
}

TEST(makes_its_directories)
{
	rig_mount();
	rig_create(STATUS(.name = "a/b/c"));
	EXPECT_EQ(S_IFDIR | 0755, mode_of(RIG_ROOT "/a/b"));
	EXPECT_EQ(S_IFCHR | 0644, mode_of(RIG_ROOT "/a/b/c"));

	rig_create(STATUS(.name = RIG_ROOT "/a//d/e", .mode = 0660, .dir_mode = 0770));
	EXPECT_EQ(S_IFDIR | 0750, mode_of(RIG_ROOT "/a/d"));
	EXPECT_EQ(S_IFCHR | 0640, mode_of(RIG_ROOT "/a/d/e"));

	setenv("EMSTAR_ROOT", RIG_ROOT "/robot", 1);
	rig_create(STATUS(.name = "f"));
	EXPECT_EQ(S_IFCHR | 0644, mode_of(RIG_ROOT "/robot/f"));
}

TEST(makes_nothing_outside_a_mount)
{
	rig_mount();
	EXPECT_EQ(-EINVAL, try_create(STATUS(.name = "new/../../a/b")));
	EXPECT_EQ(-ENOTTY, try_create(STATUS(.name = "../a/b")));
	EXPECT_EQ(-ENOTTY, try_create(STATUS(.name = RIG_DIR "/a/b")));
	EXPECT_EQ(0, mode_of(RIG_DIR "/a"));
	EXPECT_EQ(0, emstar_mount_check(NULL));
	EXPECT_EQ(0, emstar_mount_check("not/yet"));

	ASSERT_EQ(0, umount(RIG_ROOT));
	EXPECT_EQ(-ENOTTY, try_create(STATUS(.name = "a/b")));
	EXPECT_EQ(-ENOTTY, emstar_mount_check(NULL));
	EXPECT_EQ(0, rmdir(RIG_ROOT));
}

TEST(each_refusal_has_its_errno)
{
	char long_name[257] = "";

	rig_mount();
	rig_create(STATUS(.name = "a/b"));
	EXPECT_EQ(-EEXIST, try_create(STATUS(.name = "a/b")));
	EXPECT_EQ(-EEXIST, try_create(STATUS(.name = "a")));
	EXPECT_EQ(-ENOTDIR, try_create(STATUS(.name = "a/b/c")));
	EXPECT_EQ(-EINVAL, try_create(STATUS(.name = "a/")));
	EXPECT_EQ(-EINVAL, try_create(STATUS(.name = ".x")));
	EXPECT_EQ(-EINVAL, try_create(STATUS(.name = ".x/y")));
	EXPECT_EQ(-EINVAL, try_create(STATUS(.name = "x\n")));
	EXPECT_EQ(-EINVAL, try_create(STATUS(.name = NULL)));
	EXPECT_EQ(-EINVAL, try_create(EMSTAR_OPTS(server, .name = "x")));
	EXPECT_EQ(-EINVAL, try_create(STATUS(.name = "x", .type = "two words")));
	EXPECT_EQ(0, try_create(STATUS(.name = "x", .type = "a-type-of-31-characters-will-do")));
	EXPECT_EQ(-EINVAL,
		  try_create(STATUS(.name = "x", .type = "a-type-that-has-32-characters-in")));
	EXPECT_EQ(-EMSGSIZE, try_create(STATUS(.name = "x", .max_size = SIZE_MAX / 2 + 1)));
	EXPECT_EQ(-EMSGSIZE, try_create(STATUS(.name = "x", .max_size = 2, .text = "abc")));

	memset(long_name, 'n', 255);
	EXPECT_EQ(0, try_create(STATUS(.name = long_name)));
	long_name[255] = 'n';
	EXPECT_EQ(-ENAMETOOLONG, try_create(STATUS(.name = long_name)));
}

TEST(a_user_serves_only_where_it_may_write)
{
	rig_mount();
	ASSERT_EQ(0, mkdir(RIG_ROOT "/home", 0755));
	ASSERT_EQ(0, chown(RIG_ROOT "/home", RIG_USER, RIG_USER));
	rig_drop_privileges();
	EXPECT_EQ(0, try_create(STATUS(.name = "home/a/b")));
	EXPECT_EQ(-EACCES, try_create(STATUS(.name = "a")));
	EXPECT_EQ(-EACCES, try_create(STATUS(.name = "a/b")));
}

TEST(publishing_needs_a_status_and_a_view)
{
	struct emstar_server *status, *request;

	rig_mount();
	status = rig_create(STATUS(.name = "s"));
	request = rig_create(EMSTAR_OPTS(server, .name = "r", .kind = EMSTAR_REQUEST));
	EXPECT_EQ(-EMEDIUMTYPE, emstar_server_publish(request, "1", 1));
	EXPECT_EQ(-EINVAL, emstar_server_publish_views(status, NULL, 0, NULL, 0));
	EXPECT_EQ(-EINVAL, emstar_server_publish_views(status, NULL, 0, "1", 1));
	ASSERT_EQ(0, emstar_server_shutdown(status));
	EXPECT_EQ(-ENODEV, emstar_server_publish(status, "1", 1));
}

static void destroy(void *server)
{
	emstar_server_destroy(server);
}

static void hold(void *unused)
{
	rig_pause();
}

TEST(only_the_owner_destroys_and_it_does_so_at_once)
{
	struct emstar_server *server;

	rig_mount();
	server = rig_create(STATUS(.name = "s"));
	ASSERT_EQ(0, rig_join(rig_fork(destroy, server)));
	EXPECT_NE(0, mode_of(RIG_ROOT "/s"));

	rig_await(rig_fork(hold, NULL));
	emstar_server_destroy(server);
	EXPECT_EQ(0, mode_of(RIG_ROOT "/s"));
}

static void adopt_and_answer(void *server)
{
	const struct emstar_msg *msg;

	RIG_CHECK(emstar_server_next(server, &msg) == -EPERM);
	RIG_CHECK(!emstar_server_adopt(server));
	rig_pause();
	RIG_CHECK(!emstar_server_wait(server, &msg));
	RIG_CHECK(!emstar_server_queue_reply(server, msg->label, 0, "adopted", 7));
	emstar_server_destroy(server);
}

TEST(a_child_that_adopts_keeps_the_device)
{
	struct emstar_server *server;
	struct emstar_result result;
	pid_t child;

	rig_mount();
	server = rig_create(EMSTAR_OPTS(server, .name = "r", .kind = EMSTAR_REQUEST));
	child = rig_fork(adopt_and_answer, server);
	rig_await(child);
	EXPECT_EQ(child, emstar_server_get_info(server)->owner_pid);
	emstar_server_destroy(server);
	rig_resume(child);

	ASSERT_EQ(0, emstar_client_call(rig_open("r", EMSTAR_ACCESS_CALL), "", 0, 0, &result));
	EXPECT_STREQ("adopted", result.data);
	EXPECT_EQ(0, rig_join(child));
}

TEST(a_wrapped_fd_stays_the_callers)
{
	struct emstar_server *server, *wrapped;
	struct emstar_client *client;

	rig_mount();
	server = rig_create(STATUS(.name = "s", .flags = EMSTAR_DEV_PASSIVE));
	ASSERT_EQ(0, emstar_server_wrap(emstar_server_get_fd(server), &wrapped));
	EXPECT_EQ(0, emstar_server_publish(wrapped, "1", 1));
	emstar_server_destroy(wrapped);
	EXPECT_EQ(0, emstar_server_publish(server, "2", 1));
	EXPECT_EQ(3, emstar_server_get_info(server)->sequence);

	client = rig_open("s", 0);
	EXPECT_EQ(-ENOTTY, emstar_server_wrap(emstar_client_get_fd(client), &wrapped));
	EXPECT_EQ(-EBADF, emstar_server_wrap(-1, &wrapped));
	EXPECT_EQ(NULL, wrapped);
}

TEST_HARNESS_MAIN
