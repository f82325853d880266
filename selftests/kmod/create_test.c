// SPDX-License-Identifier: MIT
/* Creating a device, replacing one, and the rules that all ioctls share. */
#include <pthread.h>
#include <sys/syscall.h>

#include "helpers.h"
#include "kselftest_harness.h"

#define try_create(...) create_with("dev", (struct emstar_ioc_create){ __VA_ARGS__ })
#define try_status(...) try_create(.kind = EMSTAR_KIND_STATUS, __VA_ARGS__)

TEST(the_node_is_whole_when_the_call_returns)
{
	int server;

	enter_sandbox();
	server = must(try_status(.flags = EMSTAR_DEVICE_PASSIVE, .mode = 0604,
				 .value = text_value("first")));
	EXPECT_EQ(FD_CLOEXEC, fcntl(server, F_GETFD));
	EXPECT_EQ(S_IFCHR | 0604, stat_of("dev").st_mode);
	EXPECT_STREQ("first", read_file("dev"));
}

TEST(info_fills_in_the_defaults)
{
	struct emstar_ioc_info info;
	struct peer client;
	int server, fd;

	enter_sandbox();
	server = must(try_create(.kind = EMSTAR_KIND_REQUEST));
	info = info_of(server);
	EXPECT_EQ(EMSTAR_KIND_REQUEST, info.kind);
	EXPECT_EQ(EMSTAR_DEVICE_WRITABLE, info.flags);
	EXPECT_EQ(EMSTAR_SIZE_DEFAULT, info.max_size);
	EXPECT_EQ(MS(5000), info.timeout);
	EXPECT_EQ(getpid(), info.owner);
	EXPECT_EQ(0, info.connection);
	EXPECT_EQ(0, info.ring_size);

	peer_fork(&client);
	fd = peer_take_fd(&client, must(peer_open(&client, "dev", O_RDONLY)));
	EXPECT_EQ(info.instance, info_of(fd).instance);
	EXPECT_EQ(getpid(), info_of(fd).owner);
	EXPECT_NE(0, info_of(fd).connection);
}

TEST(a_live_name_is_taken)
{
	struct peer other;

	enter_sandbox();
	must(create_status("dev", EMSTAR_DEVICE_PASSIVE, "mine"));
	must(mkdir("dir", 0755));
	peer_fork(&other);

	EXPECT_EQ(-EEXIST, create_request("dev"));
	EXPECT_EQ(-EEXIST, peer_create_request(&other, "dev"));
	EXPECT_EQ(-EEXIST, sys(mkdir("dev", 0755)));
	EXPECT_EQ(-EEXIST, create_request("dir"));
	EXPECT_STREQ("mine", read_file("dev"));
}

TEST(a_removed_directory_takes_no_device)
{
	enter_sandbox();
	must(mkdir("dir", 0755));
	must(chdir("dir"));
	must(rmdir(FIRST_MOUNT "/dir"));
	EXPECT_EQ(-ENOENT, create_request("dev"));
}

TEST(bad_arguments_leave_no_node)
{
	enter_sandbox();
	EXPECT_EQ(-EINVAL, try_create(.kind = 0));
	EXPECT_EQ(-EINVAL, try_create(.kind = EMSTAR_KIND_STREAM + 1));
	EXPECT_EQ(-EINVAL, try_create(.kind = EMSTAR_KIND_REQUEST, .flags = EMSTAR_DEVICE_PASSIVE));
	EXPECT_EQ(-EINVAL, try_status(.flags = 1U << 31));
	EXPECT_EQ(-EINVAL, try_status(.mode = 04644));
	EXPECT_EQ(-EINVAL, try_status(.timeout = -1));
	EXPECT_EQ(-EINVAL, try_status(.ring_size = 4096));
	EXPECT_EQ(-EINVAL, try_status(.reserved = 1));
	EXPECT_EQ(-EINVAL, try_status(.borrow = 1));
	EXPECT_EQ(-EINVAL, try_status(.value.reserved = 1));
	EXPECT_EQ(-EMSGSIZE, try_status(.max_size = EMSTAR_SIZE_MAX + 1));
	EXPECT_EQ(-EMSGSIZE, try_status(.max_size = 4, .value = text_value("12345")));
	EXPECT_EQ(-EFAULT, try_status(.value.text = BAD_ADDRESS, .value.text_len = 1,
				      .value.views = EMSTAR_VALUE_TEXT));
	EXPECT_FALSE(exists("dev"));
	EXPECT_LE(0, try_status());
}

TEST(each_sort_of_fd_has_its_own_ioctls)
{
	enum {
		DIRECTORY = 1,
		SERVER = 2,
		CLIENT = 4
	};
	static const struct {
		unsigned long command;
		int sorts;
	} ioctls[] = {
		{ EMSTAR_IOC_INFO, SERVER | CLIENT },
		{ EMSTAR_IOC_CREATE, DIRECTORY },
		{ EMSTAR_IOC_CYCLE, DIRECTORY },
		{ EMSTAR_IOC_NAME, DIRECTORY },
		{ EMSTAR_IOC_PUBLISH, SERVER },
		{ EMSTAR_IOC_SERVE, SERVER },
		{ EMSTAR_IOC_ADOPT, SERVER },
		{ EMSTAR_IOC_DESTROY, SERVER },
		{ EMSTAR_IOC_FETCH, CLIENT },
		{ EMSTAR_IOC_CALL, CLIENT },
		{ EMSTAR_IOC_DISCONNECT, CLIENT },
		{ _IO(EMSTAR_IOC_MAGIC, 0xff), 0 },
		{ _IOR(EMSTAR_IOC_MAGIC, _IOC_NR(EMSTAR_IOC_INFO), __u64), 0 },
	};
	int fds[3];

	enter_sandbox();
	fds[0] = must(open(".", O_RDONLY));
	fds[1] = must(create_status("dev", EMSTAR_DEVICE_PASSIVE, ""));
	fds[2] = must(open("dev", O_RDONLY));

	for (size_t sort = 0; sort < ARRAY_SIZE(fds); sort++) {
		uint64_t features = ~0ULL;

		EXPECT_EQ(0, sys(ioctl(fds[sort], EMSTAR_IOC_FEATURES, &features)));
		EXPECT_EQ(ALL_FEATURES, features);
		for (size_t i = 0; i < ARRAY_SIZE(ioctls); i++) {
			long result = sys(ioctl(fds[sort], ioctls[i].command, BAD_ADDRESS));

			EXPECT_LT(result, 0);
			EXPECT_EQ(!(ioctls[i].sorts & (1 << sort)), result == -ENOTTY)
			{
				TH_LOG("ioctl %zu on fd %zu gave %ld", i, sort, result);
			}
		}
	}
	EXPECT_EQ(-ENOTTY, publish(must(create_request("request")), "value"));
}

TEST(a_dead_owners_device_is_replaced)
{
	struct peer owner, caller;
	int old_server, old_client, server;
	siginfo_t death;

	enter_sandbox();
	peer_fork(&owner);
	peer_fork(&caller);
	old_server = peer_take_fd(&owner, must(peer_create_request(&owner, "dev")));
	old_client = must(peer_open(&caller, "dev", O_RDWR));
	peer_begin(&caller, do_write, old_client, .text = "hi");
	ASSERT_TRUE(peer_blocks(&caller));

	/* A zombie is dead enough. */
	must(kill(owner.pid, SIGKILL));
	must(waitid(P_PID, owner.pid, &death, WEXITED | WNOWAIT));
	ASSERT_TRUE(exists("dev"));

	server = must(create_status("dev", EMSTAR_DEVICE_PASSIVE, "new"));
	EXPECT_EQ(-ENODEV, peer_finish(&caller));
	EXPECT_NE(info_of(old_server).instance, info_of(server).instance);

	EXPECT_EQ(0, sys(ioctl(old_server, EMSTAR_IOC_DESTROY, 0)));
	close(old_server);
	EXPECT_STREQ("new", read_file("dev"));
}

TEST(a_failed_creation_replaces_nothing)
{
	struct peer owner;

	enter_sandbox();
	peer_fork(&owner);
	peer_take_fd(&owner, must(peer_create_status(&owner, "dev", 0)));
	peer_kill(&owner);

	EXPECT_EQ(-EMSGSIZE, try_status(.max_size = 4, .value = text_value("12345")));
	EXPECT_STREQ("first", read_file("dev"));
}

static void *sleep_for_ever(void *unused)
{
	pause();
	return NULL;
}

static long do_end_first_thread(struct step *step)
{
	pthread_t thread;

	must(-pthread_create(&thread, NULL, sleep_for_ever, NULL));
	return syscall(SYS_exit, 0);
}

TEST(an_owner_lives_while_any_of_its_threads_does)
{
	struct peer owner;

	enter_sandbox();
	peer_fork(&owner);
	must(peer_create_request(&owner, "dev"));
	peer_begin(&owner, do_end_first_thread);
	wait_until(strstr(read_file("/proc/%d/stat", owner.pid), ") Z "));

	EXPECT_EQ(-EEXIST, create_request("dev"));
	peer_kill(&owner);
}

TEST_HARNESS_MAIN
