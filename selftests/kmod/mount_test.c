// SPDX-License-Identifier: MIT
/* Mounts and their options. */
#include <sched.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>

#include "helpers.h"
#include "kselftest_harness.h"

TEST(a_new_mount_belongs_to_the_mounter)
{
	struct statfs fs;

	enter_sandbox();
	must(statfs(".", &fs));
	EXPECT_EQ(EMSTAR_SUPER_MAGIC, fs.f_type);
	EXPECT_EQ(S_IFDIR | 0755, stat_of(".").st_mode);
	EXPECT_EQ(0, stat_of(".").st_uid);
	EXPECT_EQ(0, stat_of(".").st_gid);
}

TEST(options_set_up_the_root)
{
	enter_sandbox();
	ASSERT_EQ(0, mount_emstar(SECOND_MOUNT, "uid=1001,gid=1002,mode=1770"));
	EXPECT_EQ(S_IFDIR | 01770, stat_of(SECOND_MOUNT).st_mode);
	EXPECT_EQ(ALICE, stat_of(SECOND_MOUNT).st_uid);
	EXPECT_EQ(BOB, stat_of(SECOND_MOUNT).st_gid);
	EXPECT_NE(NULL, strstr(read_file("/proc/self/mounts"), "uid=1001,gid=1002,mode=1770"));
}

TEST(bad_options_are_refused)
{
	static const char *const bad[] = { "colour=red", "uid=alice", "mode=9", "max_nodes=many",
					   "quota=1x" };

	enter_sandbox();
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		EXPECT_EQ(-EINVAL, mount_emstar(SECOND_MOUNT, bad[i]))
		{
			TH_LOG("with %s", bad[i]);
		}
	}
}

TEST(each_mount_has_its_own_devices)
{
	enter_sandbox();
	must(mount_emstar(SECOND_MOUNT, NULL));
	must(create_status("dev", EMSTAR_DEVICE_PASSIVE, "one"));
	EXPECT_FALSE(exists(SECOND_MOUNT "/dev"));

	must(create_status(SECOND_MOUNT "/dev", EMSTAR_DEVICE_PASSIVE, "two"));
	EXPECT_STREQ("one", read_file("dev"));
	EXPECT_STREQ("two", read_file(SECOND_MOUNT "/dev"));
}

TEST(nodes_are_character_devices_of_one_major)
{
	char line[32];

	enter_sandbox();
	must(mount_emstar(SECOND_MOUNT, NULL));
	must(create_request("dev"));
	must(create_status(SECOND_MOUNT "/dev", 0, ""));

	EXPECT_TRUE(S_ISCHR(stat_of("dev").st_mode));
	EXPECT_EQ(major(stat_of("dev").st_rdev), major(stat_of(SECOND_MOUNT "/dev").st_rdev));
	snprintf(line, sizeof(line), "\n%3u emstar\n", major(stat_of("dev").st_rdev));
	EXPECT_NE(NULL, strstr(read_file("/proc/devices"), line));
}

TEST(a_node_made_elsewhere_reaches_no_device)
{
	enter_sandbox();
	must(create_status("dev", EMSTAR_DEVICE_PASSIVE, "secret"));
	must(mknod("/tmp/copy", S_IFCHR | 0666, stat_of("dev").st_rdev));
	must(mknod("/tmp/list", S_IFCHR | 0666, stat_of(".devices").st_rdev));

	EXPECT_EQ(-ENXIO, sys(open("/tmp/copy", O_RDONLY)));
	EXPECT_EQ(-ENXIO, sys(open("/tmp/list", O_RDONLY)));
}

TEST(max_nodes_counts_devices_and_directories)
{
	int server;

	enter_sandbox();
	must(mount_emstar(SECOND_MOUNT, "max_nodes=2"));
	must(chdir(SECOND_MOUNT));
	must(mkdir("dir", 0755));
	server = must(create_request("dir/a"));
	EXPECT_EQ(-ENOSPC, create_request("b"));
	EXPECT_EQ(-ENOSPC, sys(mkdir("b", 0755)));

	close(server);
	must(rmdir("dir"));
	EXPECT_LE(0, create_request("b"));
	EXPECT_LE(0, create_request("c"));
	EXPECT_EQ(-ENOSPC, create_request("d"));

	must(mount(NULL, SECOND_MOUNT, NULL, MS_REMOUNT, "max_nodes=3"));
	EXPECT_LE(0, create_request("d"));
	EXPECT_EQ(-ENOSPC, create_request("e"));
}

/* A mount shows only the options that differ from their defaults. */
TEST(the_default_limits_are_65536_nodes_and_256_mib)
{
	enter_sandbox();
	must(mount_emstar(SECOND_MOUNT, "max_nodes=65536,quota=256m"));
	EXPECT_EQ(NULL, strstr(read_file("/proc/self/mounts"), "max_nodes="));
	EXPECT_EQ(NULL, strstr(read_file("/proc/self/mounts"), "quota="));
	must(mount(NULL, SECOND_MOUNT, NULL, MS_REMOUNT, "max_nodes=65537,quota=257M"));
	EXPECT_NE(NULL, strstr(read_file("/proc/self/mounts"), "max_nodes=65537,quota=269484032"));
}

TEST(a_user_namespace_may_not_mount)
{
	enter_sandbox();
	must(mkdir(SECOND_MOUNT, 0755));
	must(unshare(CLONE_NEWUSER | CLONE_NEWNS));
	EXPECT_EQ(-EPERM, mount_emstar(SECOND_MOUNT, NULL));
	EXPECT_EQ(0, sys(mount("tmpfs", SECOND_MOUNT, "tmpfs", 0, NULL)));
}

TEST(a_bind_mount_shares_a_directory)
{
	enter_sandbox();
	must(mkdir("box", 0755));
	must(mkdir("/tmp/box", 0755));
	must(mount("box", "/tmp/box", NULL, MS_BIND, NULL));

	must(create_status("/tmp/box/inner", EMSTAR_DEVICE_PASSIVE, "in"));
	must(create_status("box/outer", EMSTAR_DEVICE_PASSIVE, "out"));
	EXPECT_STREQ("in", read_file("box/inner"));
	EXPECT_STREQ("out", read_file("/tmp/box/outer"));
}

TEST(open_fds_keep_the_mount_busy)
{
	int server, client;

	enter_sandbox();
	must(mkdir("dir", 0755));
	server = must(create_status("dir/dev", EMSTAR_DEVICE_PASSIVE, ""));
	must(chdir("/"));
	EXPECT_EQ(-EBUSY, sys(umount(FIRST_MOUNT)));

	client = must(open(FIRST_MOUNT "/dir/dev", O_RDONLY));
	close(server);
	EXPECT_EQ(-EBUSY, sys(umount(FIRST_MOUNT)));

	close(client);
	EXPECT_EQ(0, sys(umount(FIRST_MOUNT)));
}

TEST(devices_outlast_a_lazy_unmount)
{
	int server, client;

	enter_sandbox();
	server = must(create_status("dev", EMSTAR_DEVICE_PASSIVE, "old"));
	client = must(open("dev", O_RDONLY));
	must(chdir("/"));
	must(umount2(FIRST_MOUNT, MNT_DETACH));

	EXPECT_EQ(0, publish(server, "new"));
	close(server);
	EXPECT_STREQ("new", read_text(client, 64));
}

TEST_HARNESS_MAIN
