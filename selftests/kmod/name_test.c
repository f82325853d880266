// SPDX-License-Identifier: MIT
/* EMSTAR_IOC_NAME, and the columns that show a process's module. */
#include <pthread.h>
#include <sched.h>
#include <sys/resource.h>

#include "helpers.h"
#include "kselftest_harness.h"

/* Each of three generations owns a device, whose name is that process's comm too. */
FIXTURE(names)
{
	struct peer parent, child, grandchild;
};

FIXTURE_SETUP(names)
{
	enter_sandbox();
	peer_fork(&self->parent);
	peer_fork_child(&self->parent, &self->child);
	peer_fork_child(&self->child, &self->grandchild);
	must(peer_do(&self->parent, do_rename, .text = "parent"));
	must(peer_do(&self->child, do_rename, .text = "child"));
	must(peer_do(&self->grandchild, do_rename, .text = "grandchild"));
	must(peer_create_request(&self->parent, "parent"));
	must(peer_create_request(&self->child, "child"));
	must(peer_create_request(&self->grandchild, "grandchild"));

	must(do_rename(&(struct step){ .text = "test" }));
	must(create_request("test"));
}

FIXTURE_TEARDOWN(names)
{
}

static const char *module_of(const char *device)
{
	return list_text(".devices", device, "module");
}

TEST_F(names, stand_beside_the_comm_in_each_list)
{
	int fd = must(peer_open(&self->parent, "child", O_RDWR | O_NONBLOCK));

	must(peer_do(&self->parent, do_write, fd, .text = "ask"));
	EXPECT_STREQ("child", module_of("child"));
	EXPECT_STREQ("parent", list_text(".connections", "child", "module"));
	EXPECT_STREQ("child", list_text(".requests", "child", "owner_module"));

	must(peer_take_name(&self->parent, "planner"));
	must(peer_take_name(&self->child, "motor"));
	EXPECT_STREQ("motor", module_of("child"));
	EXPECT_STREQ("child", list_text(".devices", "child", "comm"));
	EXPECT_STREQ("planner", list_text(".connections", "child", "module"));
	EXPECT_STREQ("motor", list_text(".connections", "child", "owner_module"));
	EXPECT_STREQ("planner", list_text(".requests", "child", "module"));
	EXPECT_STREQ("motor", list_text(".requests", "child", "owner_module"));
}

TEST_F(names, hold_on_every_mount_and_keep_none_busy)
{
	struct emstar_ioc_name args = { "everywhere" };
	int directory;

	must(mount_emstar(SECOND_MOUNT, NULL));
	directory = must(open(SECOND_MOUNT, O_RDONLY));
	must(ioctl(directory, EMSTAR_IOC_NAME, &args));
	close(directory);
	EXPECT_EQ(0, sys(umount(SECOND_MOUNT)));
	EXPECT_STREQ("everywhere", module_of("test"));
}

TEST_F(names, pass_to_descendants_alone)
{
	must(peer_take_name(&self->child, "motor"));
	EXPECT_STREQ("motor", module_of("grandchild"));
	EXPECT_STREQ("parent", module_of("parent"));
}

TEST_F(names, come_from_the_nearest_that_has_one)
{
	int fd = must(peer_take_name(&self->child, "near"));

	must(peer_take_name(&self->parent, "far"));
	EXPECT_STREQ("far", module_of("parent"));
	EXPECT_STREQ("near", module_of("child"));
	EXPECT_STREQ("near", module_of("grandchild"));

	must(peer_close(&self->child, fd));
	EXPECT_STREQ("far", module_of("grandchild"));
}

TEST_F(names, do_not_reach_an_orphan)
{
	must(peer_take_name(&self->parent, "far"));
	EXPECT_STREQ("far", module_of("grandchild"));
	peer_kill_child(&self->child);
	EXPECT_STREQ("grandchild", module_of("grandchild"));
}

TEST_F(names, give_way_to_newer_ones_while_those_last)
{
	int first = must(take_name("first")), second = must(take_name("second"));
	int third = must(take_name("third"));

	EXPECT_STREQ("third", module_of("test"));
	close(second);
	EXPECT_STREQ("third", module_of("test"));
	close(third);
	EXPECT_STREQ("first", module_of("test"));
	close(first);
	EXPECT_STREQ("test", module_of("test"));
}

TEST_F(names, last_until_the_last_copy_of_the_fd_is_closed)
{
	int fd = must(peer_take_name(&self->parent, "planner"));
	int copy = peer_take_fd(&self->parent, fd);

	must(peer_close(&self->parent, fd));
	EXPECT_STREQ("planner", module_of("parent"));
	EXPECT_STREQ("test", module_of("test"));
	close(copy);
	EXPECT_STREQ("parent", module_of("parent"));
}

TEST_F(names, name_no_one_once_their_process_is_gone)
{
	int fd = peer_take_fd(&self->parent, must(peer_take_name(&self->parent, "planner")));

	must(open("child", O_RDONLY));
	peer_take_fd(&self->parent, must(peer_create_request(&self->parent, "left")));
	peer_kill(&self->parent);
	EXPECT_STREQ("-", module_of("left"));
	EXPECT_STREQ("child", module_of("child"));
	EXPECT_STREQ("test", list_text(".connections", "child", "module"));
	EXPECT_EQ(0, sys(close(fd)));
}

TEST_F(names, have_an_fd_that_is_good_for_nothing_else)
{
	int fd = must(take_name("name"));
	uint64_t features;

	EXPECT_EQ(FD_CLOEXEC, fcntl(fd, F_GETFD));
	EXPECT_STREQ("(EINVAL)", read_text(fd, 64));
	EXPECT_EQ(-EBADF, write_text(fd, "other"));
	EXPECT_EQ(-ENOTTY, sys(ioctl(fd, EMSTAR_IOC_FEATURES, &features)));
}

static void *name_from_a_thread(void *none)
{
	must(take_name("threaded"));
	return NULL;
}

TEST_F(names, belong_to_the_process_and_not_the_thread)
{
	pthread_t thread;

	must(-pthread_create(&thread, NULL, name_from_a_thread, NULL));
	must(-pthread_join(thread, NULL));
	EXPECT_STREQ("threaded", module_of("test"));
}

TEST_F(names, need_no_privilege_and_may_be_any_text)
{
	char longest[EMSTAR_NAME_SIZE] = {};

	act_as(BOB, BOB);
	EXPECT_LE(0, take_name("z\xc3\xa4hler \xe2\x82\xac/1"));
	EXPECT_STREQ("z\xc3\xa4hler \xe2\x82\xac/1", module_of("test"));
	memset(longest, 'x', sizeof(longest) - 1);
	EXPECT_LE(0, take_name(longest));
	EXPECT_STREQ(longest, module_of("test"));
}

TEST_F(names, that_are_bad_change_nothing)
{
	char too_long[EMSTAR_NAME_SIZE + 1] = {};
	const char *const bad[] = { "", "a\tb", "a\n", "\033[0m", "a\177", too_long };

	memset(too_long, 'x', EMSTAR_NAME_SIZE);
	must(take_name("good"));
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		EXPECT_EQ(-EINVAL, take_name(bad[i]));
	EXPECT_STREQ("good", module_of("test"));
}

TEST_F(names, are_not_given_if_there_is_no_fd_to_spare)
{
	struct emstar_ioc_name args = { "name" };
	int directory = must(open(".", O_RDONLY));
	struct rlimit limit;

	must(getrlimit(RLIMIT_NOFILE, &limit));
	must(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 0, limit.rlim_max }));
	EXPECT_EQ(-EMFILE, sys(ioctl(directory, EMSTAR_IOC_NAME, &args)));
	must(setrlimit(RLIMIT_NOFILE, &limit));
	EXPECT_STREQ("test", module_of("test"));
}

static long do_look_up(struct step *step)
{
	return snprintf(step->text, sizeof(step->text), "%s", module_of(step->text));
}

TEST_F(names, are_hidden_with_their_process_from_another_pid_namespace)
{
	struct peer inner;

	must(peer_take_name(&self->parent, "secret"));
	must(unshare(CLONE_NEWPID));
	peer_fork(&inner);
	must(peer_take_name(&inner, "guest"));
	must(peer_create_request(&inner, "inner"));
	must(peer_open(&self->parent, "inner", O_RDWR));

	must(peer_do(&inner, do_look_up, .text = "parent"));
	EXPECT_STREQ("-", inner.last.text);
	must(peer_do(&inner, do_look_up, .text = "inner"));
	EXPECT_STREQ("guest", inner.last.text);
	EXPECT_STREQ("guest", module_of("inner"));
	EXPECT_STREQ("needs parent:, needs inner:guest", peer_cycle_text(&inner, "parent", 0));
}

TEST_F(names, pass_into_a_pid_namespace)
{
	struct peer inner;

	must(take_name("container"));
	must(unshare(CLONE_NEWPID));
	peer_fork(&inner);
	must(peer_create_request(&inner, "inner"));
	EXPECT_STREQ("container", module_of("inner"));
}

TEST_HARNESS_MAIN
