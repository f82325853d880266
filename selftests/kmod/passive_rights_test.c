// SPDX-License-Identifier: MIT
/*
 * A passive open gains no right that a plain open would be refused. The cases that need more than
 * every test kernel has are in passive_confined_test.c.
 */
#include "helpers.h"
#include "kselftest_harness.h"

/* A peer owns the status "dir/dev", which is not passive. */
FIXTURE(rights)
{
	struct peer owner;
};

FIXTURE_SETUP(rights)
{
	enter_sandbox();
	must(mkdir("dir", 0755));
	peer_fork(&self->owner);
	must(peer_create_status(&self->owner, "dir/dev", EMSTAR_DEVICE_WRITABLE));
}

FIXTURE_TEARDOWN(rights)
{
}

TEST_F(rights, the_mode_applies)
{
	must(chown("dir/dev", 0, ALICE));
	must(chmod("dir/dev", 0642));

	act_as(BOB, BOB);
	EXPECT_BOTH_OPENS("(EACCES)", "dir/dev");
	EXPECT_LE(0, sys(open("dir/dev", O_WRONLY)));
	act_as(BOB, ALICE);
	EXPECT_BOTH_OPENS("first", "dir/dev");
	EXPECT_EQ(-EACCES, sys(open("dir/dev", O_RDWR | O_DSYNC)));
}

TEST_F(rights, the_mode_applies_to_the_owner_of_the_device)
{
	must(chmod("dir", 0777));
	act_as(BOB, BOB);
	must(create_status("dir/own", 0, "value"));
	EXPECT_STREQ("value", open_and_read("dir/own", EMSTAR_O_PASSIVE));
	must(chmod("dir/own", 0266));
	EXPECT_BOTH_OPENS("(EACCES)", "dir/own");
}

TEST_F(rights, the_mode_applies_to_reopening_an_o_path_fd)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/self/fd/%ld", must(open("dir/dev", O_PATH | O_DSYNC)));
	act_as(BOB, BOB);
	EXPECT_BOTH_OPENS("first", path);
	act_as(0, 0);
	must(chmod("dir/dev", 0600));
	act_as(BOB, BOB);
	EXPECT_BOTH_OPENS("(EACCES)", path);
}

TEST_F(rights, the_directory_must_be_searchable)
{
	int directory = must(open("dir", O_RDONLY));

	must(chown("dir", 0, ALICE));
	must(chmod("dir", 0714));

	act_as(BOB, BOB);
	EXPECT_BOTH_OPENS("(EACCES)", "dir/dev");
	EXPECT_EQ(-EACCES, sys(openat(directory, "dev", O_RDONLY)));
	EXPECT_EQ(-EACCES, sys(openat(directory, "dev", EMSTAR_O_PASSIVE)));
	act_as(BOB, ALICE);
	EXPECT_BOTH_OPENS("first", "dir/dev");
	EXPECT_LE(0, sys(openat(directory, "dev", EMSTAR_O_PASSIVE)));
}

TEST_F(rights, a_nodev_mount_refuses_even_root)
{
	must(mkdir("/tmp/view", 0755));
	must(mount("dir", "/tmp/view", NULL, MS_BIND, NULL));
	EXPECT_BOTH_OPENS("first", "/tmp/view/dev");

	must(mount(NULL, "/tmp/view", NULL, MS_REMOUNT | MS_BIND | MS_NODEV, NULL));
	EXPECT_BOTH_OPENS("(EACCES)", "/tmp/view/dev");
	EXPECT_BOTH_OPENS("first", "dir/dev");
}

TEST_F(rights, a_node_with_the_same_number_leads_to_no_device)
{
	must(mknod("/tmp/copy", S_IFCHR | 0666, stat_of("dir/dev").st_rdev));
	EXPECT_BOTH_OPENS("(ENXIO)", "/tmp/copy");
	EXPECT_BOTH_OPENS("first", "dir/dev");
}

TEST_HARNESS_MAIN
