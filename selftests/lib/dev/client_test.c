// SPDX-License-Identifier: MIT
/* Opening and closing clients, and reading values. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <sys/inotify.h>
#include <sys/stat.h>

#include "kselftest_harness.h"
#include "rig.h"

/* A process may read its own device if that is passive. */
#define PASSIVE(...) \
	EMSTAR_OPTS(server, .kind = EMSTAR_STATUS, .flags = EMSTAR_DEV_PASSIVE, __VA_ARGS__)
#define TRY_OPEN(...) try_open(EMSTAR_OPTS(client, __VA_ARGS__))

static int try_open(const struct emstar_client_opts *opts)
{
	struct emstar_client *client = (void *)&client;
	int err = emstar_client_open(opts, &client);

	RIG_CHECK(!err == !!client);
	emstar_client_close(client);
	return err;
}

TEST(names_are_relative_to_the_root)
{
	char path[PATH_MAX];

	unsetenv("EMSTAR_ROOT");
	EXPECT_STREQ("/dev/emstar", emstar_root());
	setenv("EMSTAR_ROOT", "", 1);
	EXPECT_STREQ("/dev/emstar", emstar_root());
	setenv("EMSTAR_ROOT", "/mnt/", 1);
	ASSERT_EQ(0, emstar_path("a/b", path, sizeof(path)));
	EXPECT_STREQ("/mnt/a/b", path);
	ASSERT_EQ(0, emstar_path("/a/b", path, sizeof("/a/b")));
	EXPECT_STREQ("/a/b", path);
	EXPECT_EQ(-ENAMETOOLONG, emstar_path("/a/bc", path, sizeof("/a/b")));
	EXPECT_EQ(-EINVAL, emstar_path("", path, sizeof(path)));
}

TEST(opens_by_name_by_path_and_through_a_link)
{
	rig_mount();
	rig_create(PASSIVE(.name = "a/b"));
	ASSERT_EQ(0, symlink(RIG_ROOT "/a/b", RIG_DIR "/link"));

	EXPECT_EQ(0, TRY_OPEN(.name = "a/b"));
	EXPECT_EQ(0, TRY_OPEN(.name = RIG_ROOT "/a/b", .kind = EMSTAR_STATUS));
	EXPECT_EQ(0, TRY_OPEN(.name = RIG_DIR "/link"));
}

TEST(each_refusal_has_its_errno)
{
	int next_fd;

	rig_mount();
	rig_create(PASSIVE(.name = "a/b"));
	rig_create(EMSTAR_OPTS(server, .name = "mine", .kind = EMSTAR_STATUS));
	next_fd = dup(STDERR_FILENO);
	close(next_fd);

	EXPECT_EQ(-ENOENT, TRY_OPEN(.name = "a/c"));
	EXPECT_EQ(-EISDIR, TRY_OPEN(.name = "a"));
	EXPECT_EQ(-ENOTDIR, TRY_OPEN(.name = "a/b/c"));
	EXPECT_EQ(-EDEADLK, TRY_OPEN(.name = "mine"));
	EXPECT_EQ(-EMEDIUMTYPE, TRY_OPEN(.name = "a/b", .kind = EMSTAR_STREAM));
	EXPECT_EQ(-EACCES, TRY_OPEN(.name = "a/b", .access = EMSTAR_ACCESS_WRITE));
	EXPECT_EQ(-ENODATA, TRY_OPEN(.name = "a/b", .type = ""));
	EXPECT_EQ(-EINVAL, TRY_OPEN(.name = "a/b", .access = 4));
	EXPECT_EQ(-EINVAL, TRY_OPEN(.name = ""));
	EXPECT_EQ(-EINVAL, try_open(NULL));
	EXPECT_EQ(next_fd, dup(STDERR_FILENO));
}

TEST(other_files_are_never_opened)
{
	int inotify = inotify_init1(IN_NONBLOCK);

	rig_mount();
	ASSERT_EQ(0, mkfifo(RIG_DIR "/fifo", 0666));
	ASSERT_EQ(0, mknod(RIG_DIR "/file", S_IFREG | 0666, 0));
	ASSERT_LT(0, inotify_add_watch(inotify, RIG_DIR, IN_OPEN));

	EXPECT_EQ(-ENOTTY, TRY_OPEN(.name = RIG_DIR "/fifo"));
	EXPECT_EQ(-ENOTTY, TRY_OPEN(.name = RIG_DIR "/file", .access = EMSTAR_ACCESS_CALL));
	EXPECT_EQ(-ENOTTY, TRY_OPEN(.name = RIG_DIR));
	EXPECT_EQ(-ENOTTY, TRY_OPEN(.name = "/dev/null"));
	EXPECT_EQ(0, rig_peek(inotify, POLLIN));
}

TEST(a_wrapped_fd_stays_the_callers)
{
	const struct emstar_value *value;
	struct emstar_server *server;
	struct emstar_client *client;
	char text[8] = "";
	int fd;

	rig_mount();
	server = rig_create(PASSIVE(.name = "s", .text = "1\n"));
	fd = open(RIG_ROOT "/s", O_RDONLY);
	ASSERT_EQ(0, emstar_client_wrap(fd, &client));
	EXPECT_EQ(fd, emstar_client_get_fd(client));
	ASSERT_EQ(0, emstar_client_next_value(client, &value));
	EXPECT_STREQ("1\n", value->data);
	emstar_client_close(client);

	ASSERT_EQ(0, emstar_server_publish(server, "2\n", 2));
	EXPECT_EQ(2, pread(fd, text, sizeof(text), 0));
	EXPECT_STREQ("2\n", text);

	EXPECT_EQ(-ENOTTY, emstar_client_wrap(emstar_server_get_fd(server), &client));
	EXPECT_EQ(-ENOTTY, emstar_client_wrap(open(RIG_ROOT, O_RDONLY), &client));
	EXPECT_EQ(-ENOTTY, emstar_client_wrap(open("/dev/null", O_RDONLY), &client));
	EXPECT_EQ(-EBADF, emstar_client_wrap(-1, &client));
	EXPECT_EQ(NULL, client);
}

TEST(info_describes_the_device_and_shows_a_restart)
{
	const struct emstar_dev_info *info;
	struct emstar_server *server;
	struct emstar_client *client;

	rig_mount();
	server = rig_create(PASSIVE(.name = "s", .type = "t/1", .max_size = 99, .timeout = 7));
	client = rig_open("s", 0);
	info = emstar_client_get_info(client);
	EXPECT_EQ(EMSTAR_STATUS, info->kind);
	EXPECT_EQ(EMSTAR_DEV_PASSIVE, info->flags);
	EXPECT_STREQ("t/1", info->type);
	EXPECT_EQ(99, info->max_size);
	EXPECT_EQ(7, info->timeout);
	EXPECT_EQ(getpid(), info->owner_pid);
	EXPECT_EQ(emstar_server_get_info(server)->instance, info->instance);

	emstar_server_destroy(server);
	server = rig_create(PASSIVE(.name = "s"));
	EXPECT_EQ(0, emstar_client_get_info(client)->owner_pid);
	EXPECT_NE(emstar_server_get_info(server)->instance, info->instance);
}

TEST(values_coalesce_and_the_last_is_never_missed)
{
	const struct emstar_value *value;
	struct emstar_server *server;
	struct emstar_client *client;
	int64_t before;
	int fd;

	rig_mount();
	server = rig_create(PASSIVE(.name = "s", .text = "the first\n"));
	client = rig_open("s", 0);
	fd = emstar_client_get_fd(client);
	ASSERT_EQ(POLLIN, emstar_client_get_events(client));
	EXPECT_EQ(POLLIN, rig_peek(fd, POLLIN));
	ASSERT_EQ(0, emstar_client_next_value(client, &value));
	EXPECT_STREQ("the first\n", value->data);
	EXPECT_EQ(1, value->sequence);
	EXPECT_EQ(0, rig_peek(fd, POLLIN));
	EXPECT_EQ(-EAGAIN, emstar_client_next_value(client, &value));
	ASSERT_EQ(0, emstar_client_get_value(client, &value));
	EXPECT_EQ(10, value->len);

	emstar_server_publish(server, "2", 1);
	before = emstar_now();
	emstar_server_publish(server, NULL, 0);
	ASSERT_EQ(0, emstar_client_next_value(client, &value));
	EXPECT_STREQ("", value->data);
	EXPECT_EQ(3, value->sequence);
	EXPECT_TRUE(before <= value->time && value->time <= emstar_now());
	EXPECT_EQ(0, rig_peek(fd, POLLIN));

	emstar_server_publish(server, "last", 4);
	emstar_server_destroy(server);
	ASSERT_EQ(0, emstar_client_next_value(client, &value));
	EXPECT_STREQ("last", value->data);
	EXPECT_EQ(POLLHUP, rig_peek(fd, POLLIN));
	EXPECT_EQ(-ENODEV, emstar_client_next_value(client, &value));
}

TEST(the_largest_value_comes_whole)
{
	static char big[(1 << 20) + 1];
	const struct emstar_value *value;
	struct emstar_server *server;

	rig_mount();
	memset(big, 'x', sizeof(big));
	server = rig_create(PASSIVE(.name = "s", .max_size = 1 << 20));
	ASSERT_EQ(0, emstar_server_publish(server, big, 1 << 20));
	EXPECT_EQ(-EMSGSIZE, emstar_server_publish(server, big, sizeof(big)));
	ASSERT_EQ(0, emstar_client_get_value(rig_open("s", 0), &value));
	EXPECT_EQ(1 << 20, value->len);
	EXPECT_EQ(1 << 20, strspn(value->data, "x"));
}

TEST(views_are_chosen_by_type_and_change_apart)
{
	const struct emstar_value *value;
	struct emstar_server *server;
	struct emstar_client *client;
	double number = 1.5;

	rig_mount();
	server = rig_create(PASSIVE(.name = "s", .type = "f64", .text = "1.5\n", .binary = &number,
				    .binary_len = sizeof(number)));
	EXPECT_EQ(0, TRY_OPEN(.name = "s", .type = ""));
	EXPECT_EQ(-EPROTOTYPE, TRY_OPEN(.name = "s", .type = "f32"));
	EXPECT_EQ(-EINVAL, TRY_OPEN(.name = "s", .type = "a-type-that-has-32-characters-in"));

	ASSERT_EQ(0, emstar_client_open(EMSTAR_OPTS(client, .name = "s", .type = "f64"), &client));
	ASSERT_EQ(0, emstar_client_next_value(client, &value));
	EXPECT_TRUE(*(const double *)value->data == number);
	ASSERT_EQ(0, emstar_client_select(client, NULL));
	ASSERT_EQ(0, emstar_client_next_value(client, &value));
	EXPECT_STREQ("1.5\n", value->data);

	number = 2.5;
	ASSERT_EQ(0, emstar_server_publish_views(server, NULL, 0, &number, sizeof(number)));
	EXPECT_EQ(-EAGAIN, emstar_client_next_value(client, &value));
	ASSERT_EQ(0, emstar_client_select(client, "f64"));
	ASSERT_EQ(0, emstar_client_next_value(client, &value));
	EXPECT_TRUE(*(const double *)value->data == number);
}

static void close_client(void *client)
{
	emstar_client_close(client);
}

static void hold_until_hangup(void *client)
{
	RIG_CHECK(rig_poll(emstar_client_get_fd(client), 0) & POLLHUP);
}

TEST(only_the_opener_disconnects_and_it_does_so_at_once)
{
	struct emstar_client *client;
	pid_t holder;

	rig_mount();
	rig_serve(EMSTAR_OPTS(server, .name = "r", .kind = EMSTAR_REQUEST));
	client = rig_open("r", EMSTAR_ACCESS_CALL);
	ASSERT_EQ(0, rig_join(rig_fork(close_client, client)));
	EXPECT_EQ(0, emstar_client_call(client, "hi", 2, 0, NULL));

	holder = rig_fork(hold_until_hangup, client);
	emstar_client_close(client);
	EXPECT_EQ(0, rig_join(holder));
}

TEST_HARNESS_MAIN
