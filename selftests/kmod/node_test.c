// SPDX-License-Identifier: MIT
/* Directories, names, and what may be done to a node. */
#include <dirent.h>
#include <limits.h>
#include <sys/inotify.h>

#include "helpers.h"
#include "kselftest_harness.h"

/* The names in a directory, sorted, with a slash after directories and a star after devices */
static const char *listing(const char *path)
{
	static char text[256];
	struct dirent **entries;
	int count = must(scandir(path, &entries, NULL, alphasort));
	int len = 0;

	for (int i = 0; i < count; i++) {
		int type = entries[i]->d_type;

		len += snprintf(text + len, sizeof(text) - len, "%s%s%s ", entries[i]->d_name,
				type == DT_DIR ? "/" : "", type == DT_CHR ? "*" : "");
		free(entries[i]);
	}
	free(entries);
	return text;
}

/* The mask of the one event that waits, if it is about @name; otherwise 0 */
static uint32_t next_event(int inotify, const char *name)
{
	union {
		struct inotify_event event;
		char bytes[256];
	} buffer;
	ssize_t len = read(inotify, &buffer, sizeof(buffer));

	if (len <= 0 || len != sizeof(buffer.event) + buffer.event.len)
		return 0;
	return strcmp(buffer.event.name, name) ? 0 : buffer.event.mask;
}

TEST(directories_nest_and_list)
{
	int server;

	enter_sandbox();
	must(mkdir("a", 0750));
	must(mkdir("a/b", 0755));
	server = must(create_request("a/dev"));

	EXPECT_STREQ("./ ../ .connections* .devices* .refusals* .requests* a/ ", listing("."));
	EXPECT_STREQ("./ ../ b/ dev* ", listing("a"));
	EXPECT_EQ(S_IFDIR | 0750, stat_of("a").st_mode);
	EXPECT_EQ(3, stat_of("a").st_nlink);

	EXPECT_EQ(0, sys(rmdir("a/b")));
	EXPECT_EQ(-ENOTEMPTY, sys(rmdir("a")));
	close(server);
	EXPECT_STREQ("./ ../ ", listing("a"));
	EXPECT_EQ(0, sys(rmdir("a")));
}

TEST(chmod_and_chown_work)
{
	enter_sandbox();
	must(create_request("dev"));
	EXPECT_EQ(0, sys(chmod("dev", 0640)));
	EXPECT_EQ(0, sys(chown("dev", ALICE, BOB)));

	EXPECT_EQ(S_IFCHR | 0640, stat_of("dev").st_mode);
	EXPECT_EQ(ALICE, stat_of("dev").st_uid);
	EXPECT_EQ(BOB, stat_of("dev").st_gid);
}

TEST(nodes_cannot_be_unlinked_renamed_or_linked)
{
	enter_sandbox();
	must(create_request("dev"));
	must(mkdir("dir", 0755));

	EXPECT_EQ(-EPERM, sys(unlink("dev")));
	EXPECT_EQ(-EPERM, sys(unlink(".devices")));
	EXPECT_EQ(-EPERM, sys(rename("dev", "other")));
	EXPECT_EQ(-EPERM, sys(rename("dir", "other")));
	EXPECT_EQ(-EPERM, sys(link("dev", "other")));
	EXPECT_STREQ("./ ../ .connections* .devices* .refusals* .requests* dev* dir/ ",
		     listing("."));
}

TEST(no_other_kind_of_file_can_be_made)
{
	enter_sandbox();
	EXPECT_EQ(-EPERM, sys(open("file", O_WRONLY | O_CREAT, 0644)));
	EXPECT_EQ(-EPERM, sys(symlink("target", "file")));
	EXPECT_EQ(-EPERM, sys(mkfifo("file", 0644)));
	EXPECT_EQ(-EPERM, sys(mknod("file", S_IFSOCK | 0644, 0)));
	EXPECT_EQ(-EPERM, sys(mknod("file", S_IFCHR | 0644, stat_of(".devices").st_rdev)));
	EXPECT_FALSE(exists("file"));
}

TEST(inotify_sees_nodes_come_change_and_go)
{
	int inotify, server;

	enter_sandbox();
	inotify = must(inotify_init1(IN_NONBLOCK));
	must(inotify_add_watch(inotify, ".", IN_CREATE | IN_DELETE));

	must(mkdir("dir", 0755));
	EXPECT_EQ(IN_CREATE | IN_ISDIR, next_event(inotify, "dir"));
	must(rmdir("dir"));
	EXPECT_EQ(IN_DELETE | IN_ISDIR, next_event(inotify, "dir"));

	server = must(create_request("closed"));
	EXPECT_EQ(IN_CREATE, next_event(inotify, "closed"));
	close(server);
	EXPECT_EQ(IN_DELETE, next_event(inotify, "closed"));

	server = must(create_status("destroyed", EMSTAR_DEVICE_PASSIVE, ""));
	EXPECT_EQ(IN_CREATE, next_event(inotify, "destroyed"));
	must(open("destroyed", O_RDONLY));
	must(ioctl(server, EMSTAR_IOC_DESTROY, 0));
	EXPECT_EQ(IN_DELETE, next_event(inotify, "destroyed"));

	must(create_request("changed"));
	EXPECT_EQ(IN_CREATE, next_event(inotify, "changed"));
	must(inotify_add_watch(inotify, ".", IN_ATTRIB));
	must(chmod("changed", 0600));
	EXPECT_EQ(IN_ATTRIB, next_event(inotify, "changed"));
}

TEST(a_name_has_at_most_255_bytes)
{
	char name[NAME_MAX + 2] = {};

	enter_sandbox();
	memset(name, 'n', NAME_MAX + 1);
	EXPECT_EQ(-ENAMETOOLONG, create_request(name));
	EXPECT_EQ(-ENAMETOOLONG, sys(mkdir(name, 0755)));

	name[NAME_MAX] = '\0';
	EXPECT_EQ(0, sys(mkdir(name, 0755)));
	must(chdir(name));
	EXPECT_LE(0, create_request(name));
	EXPECT_TRUE(exists(name));
}

TEST(a_name_has_no_control_character_or_leading_dot)
{
	static const char *const bad[] = { ".hidden", "a\nb", "a\tb", "\033[0m", "a\177" };
	static const char *const good[] = { "a.b", "two words", "-", "temp\303\251rature", "%s" };

	enter_sandbox();
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		EXPECT_EQ(-EINVAL, create_request(bad[i]));
		EXPECT_EQ(-EINVAL, sys(mkdir(bad[i], 0755)));
	}
	for (size_t i = 0; i < ARRAY_SIZE(good); i++) {
		EXPECT_LE(0, create_request(good[i]));
		EXPECT_EQ(1, list_rows(".devices", good[i]));
	}
}

TEST(a_name_is_one_component)
{
	static const char *const bad[] = { "", ".", "..", "dir/dev", "/dev", "dev/" };
	struct emstar_ioc_create args = { .kind = EMSTAR_KIND_REQUEST };
	int root;

	enter_sandbox();
	must(mkdir("dir", 0755));
	root = must(open(".", O_RDONLY));
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		args.name = (uintptr_t)bad[i];
		EXPECT_EQ(-EINVAL, sys(ioctl(root, EMSTAR_IOC_CREATE, &args)))
		{
			TH_LOG("with '%s'", bad[i]);
		}
	}
}

TEST(a_whole_path_is_under_path_max)
{
	char name[NAME_MAX + 1] = {};

	enter_sandbox();
	memset(name, 'n', NAME_MAX);
	for (int depth = 0; depth < PATH_MAX / (NAME_MAX + 1) - 1; depth++) {
		must(mkdir(name, 0755));
		must(chdir(name));
	}
	EXPECT_LE(0, create_request("fits"));

	must(mkdir(name + 20, 0755));
	must(chdir(name + 20));
	EXPECT_EQ(-ENAMETOOLONG, create_request(name));
}

TEST_HARNESS_MAIN
