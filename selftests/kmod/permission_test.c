// SPDX-License-Identifier: MIT
/* Who may serve where, and who may read and call. */
#include <sys/syscall.h>

#include <linux/landlock.h>

#include "helpers.h"
#include "kselftest_harness.h"

static void make_home(const char *path, uid_t uid, mode_t mode)
{
	must(mkdir(path, 0));
	must(chown(path, uid, uid));
	must(chmod(path, mode));
}

TEST(a_user_serves_only_where_it_may_write)
{
	struct peer server;
	int fd;

	enter_sandbox();
	make_home("alice", ALICE, 0755);
	make_home("bob", BOB, 0755);
	peer_fork(&server);
	peer_act_as(&server, ALICE, ALICE);

	EXPECT_EQ(-EACCES, peer_create_request(&server, "dev"));
	EXPECT_EQ(-EACCES, peer_create_request(&server, "bob/dev"));
	fd = must(peer_create_request(&server, "alice/dev"));
	EXPECT_EQ(ALICE, stat_of("alice/dev").st_uid);
	EXPECT_EQ(ALICE, stat_of("alice/dev").st_gid);

	peer_begin(&server, do_answer, fd);
	EXPECT_EQ(2, write_text(must(open("alice/dev", O_WRONLY)), "hi"));

	/* The node goes even if its server could no longer unlink it. */
	must(peer_finish(&server));
	must(chmod("alice", 0555));
	must(peer_close(&server, fd));
	EXPECT_FALSE(exists("alice/dev"));
}

TEST(creating_needs_search_permission_too)
{
	enter_sandbox();
	make_home("dir", ALICE, 0600);
	act_as(ALICE, ALICE);
	EXPECT_EQ(-EACCES, create_request("dir/dev"));
	EXPECT_EQ(-EACCES, sys(mkdir("mine", 0755)));
}

TEST(mode_0644_lets_others_read_but_not_call)
{
	struct peer server;
	int fd;

	enter_sandbox();
	peer_fork(&server);
	must(peer_create_request(&server, "dev"));
	must(chmod("dev", 0644));
	act_as(BOB, BOB);

	EXPECT_EQ(-EACCES, sys(open("dev", O_RDWR)));
	EXPECT_EQ(-EACCES, sys(open("dev", O_WRONLY)));
	fd = must(open("dev", O_RDONLY));
	EXPECT_STREQ("usage", read_text(fd, 64));
	EXPECT_EQ(-EBADF, write_text(fd, "hi"));
	EXPECT_EQ(-EBADF, call_text(fd, "hi"));
	EXPECT_EQ(0, list_number(".devices", "dev", "requests"));
}

TEST(mode_0640_lets_only_the_group_read)
{
	enter_sandbox();
	must(create_status("dev", EMSTAR_DEVICE_PASSIVE, "value"));
	must(chown("dev", 0, ALICE));
	must(chmod("dev", 0640));

	act_as(BOB, BOB);
	EXPECT_EQ(-EACCES, sys(open("dev", O_RDONLY)));
	EXPECT_EQ(-EPERM, sys(chmod("dev", 0666)));
	act_as(BOB, ALICE);
	EXPECT_STREQ("value", read_file("dev"));
}

TEST(receiving_needs_an_fd_open_for_reading)
{
	char buffer[64];
	struct emstar_ioc_fetch fetch = { .data = (uintptr_t)buffer, .size = sizeof(buffer) };
	struct emstar_ioc_call call = { .reply = (uintptr_t)buffer, .reply_size = sizeof(buffer) };
	struct peer server;
	int status, request;

	enter_sandbox();
	peer_fork(&server);
	must(peer_create_status(&server, "status", EMSTAR_DEVICE_WRITABLE));
	must(peer_create_request(&server, "request"));
	status = must(open("status", O_WRONLY));
	request = must(open("request", O_WRONLY));

	EXPECT_STREQ("(EBADF)", read_text(status, 64));
	EXPECT_EQ(-EBADF, sys(ioctl(status, EMSTAR_IOC_FETCH, &fetch)));
	EXPECT_EQ(-EBADF, sys(ioctl(request, EMSTAR_IOC_CALL, &call)));
}

TEST(the_umask_applies)
{
	enter_sandbox();
	umask(027);
	must(create_request("dev"));
	must(mkdir("dir", 0777));
	EXPECT_EQ(S_IFCHR | 0640, stat_of("dev").st_mode);
	EXPECT_EQ(S_IFDIR | 0750, stat_of("dir").st_mode);
}

TEST(a_setgid_directory_gives_its_group)
{
	enter_sandbox();
	make_home("team", BOB, 02777);
	act_as(ALICE, ALICE);
	must(create_request("team/dev"));
	must(mkdir("team/dir", 0755));

	EXPECT_EQ(ALICE, stat_of("team/dev").st_uid);
	EXPECT_EQ(BOB, stat_of("team/dev").st_gid);
	EXPECT_EQ(BOB, stat_of("team/dir").st_gid);
	EXPECT_EQ(S_IFDIR | 02755, stat_of("team/dir").st_mode);
}

TEST(a_read_only_mount_takes_no_new_nodes)
{
	int server;

	enter_sandbox();
	server = must(create_status("dev", EMSTAR_DEVICE_PASSIVE, "value"));
	must(mount(NULL, FIRST_MOUNT, NULL, MS_REMOUNT | MS_BIND | MS_RDONLY, NULL));

	EXPECT_EQ(-EROFS, create_request("other"));
	EXPECT_EQ(-EROFS, sys(mkdir("other", 0755)));
	EXPECT_STREQ("value", read_file("dev"));
	close(server);
	EXPECT_FALSE(exists("dev"));
}

TEST(root_of_a_user_namespace_is_only_its_user)
{
	struct peer server;

	enter_sandbox();
	make_home("alice", ALICE, 0755);
	peer_fork(&server);
	peer_act_as(&server, ALICE, ALICE);
	peer_unshare_users(&server, "0 1001 1");

	EXPECT_EQ(-EACCES, peer_create_request(&server, "dev"));
	EXPECT_LE(0, peer_create_request(&server, "alice/dev"));
	EXPECT_EQ(ALICE, stat_of("alice/dev").st_uid);
}

/* Leaves a device of Alice's whose owner is dead, and whose server fd is still open. */
static void leave_orphan(const char *path)
{
	struct peer owner;

	peer_fork(&owner);
	peer_act_as(&owner, ALICE, ALICE);
	peer_take_fd(&owner, must(peer_create_request(&owner, path)));
	peer_kill(&owner);
}

TEST(replacing_needs_the_right_to_unlink)
{
	enter_sandbox();
	make_home("alice", ALICE, 0755);
	make_home("sticky", 0, 01777);
	make_home("open", 0, 0777);
	leave_orphan("alice/dev");
	leave_orphan("sticky/dev");
	leave_orphan("open/dev");

	act_as(BOB, BOB);
	EXPECT_EQ(-EACCES, create_request("alice/dev"));
	EXPECT_EQ(-EPERM, create_request("sticky/dev"));
	EXPECT_EQ(ALICE, stat_of("alice/dev").st_uid);
	EXPECT_EQ(ALICE, stat_of("sticky/dev").st_uid);
	EXPECT_LE(0, create_request("open/dev"));
	EXPECT_EQ(BOB, stat_of("open/dev").st_uid);

	act_as(ALICE, ALICE);
	EXPECT_LE(0, create_request("sticky/dev"));
}

/* The debug kernel has no Landlock, and there both are allowed. */
TEST(a_security_hook_treats_a_device_as_it_does_a_file)
{
	struct landlock_ruleset_attr rules = { .handled_access_fs = LANDLOCK_ACCESS_FS_MAKE_REG };
	long ruleset = syscall(SYS_landlock_create_ruleset, &rules, sizeof(rules), 0);
	long file, device;

	enter_sandbox();
	if (ruleset >= 0)
		must(syscall(SYS_landlock_restrict_self, ruleset, 0));
	file = sys(creat("/tmp/file", 0600));
	device = create_request("device");
	EXPECT_EQ(ruleset >= 0, file == -EACCES);
	EXPECT_EQ(file < 0 ? file : 0, device < 0 ? device : 0);
}

TEST_HARNESS_MAIN
