// SPDX-License-Identifier: MIT
/* Servers that come and go under their clients. */
#include <pthread.h>
#include <stdatomic.h>
#include <sys/epoll.h>

#include "helpers.h"
#include "kselftest_harness.h"
#include "rounds.h"

#define RESTARTS rounds(1000)
#define LIVES 200
#define THREADS 3

static int start_service(int unused)
{
	return create_status("dev", EMSTAR_DEVICE_WRITABLE, "value");
}

/* Each waiter opens the device, sleeps until it ends, and returns what it was told. */

static long wait_in_write(int fd)
{
	return write_text(fd, "ask");
}

static long wait_in_call(int fd)
{
	return call_text(fd, "ask");
}

static long wait_in_poll(int fd)
{
	return do_poll(&(struct step){ .fd = fd, .arg = POLLIN });
}

static long wait_in_epoll(int fd)
{
	int epoll = watch(fd, EPOLLIN | EPOLLET);
	struct epoll_event event = {};

	must(epoll_wait(epoll, &event, 1, -1));
	close(epoll);
	return event.events;
}

static const struct {
	long (*wait)(int fd);
	long result;
} ways[] = {
	{ wait_in_write, -ENODEV },
	{ wait_in_poll, POLLHUP },
	{ wait_in_call, -ENODEV },
	{ wait_in_epoll, EPOLLHUP },
};

static long do_wait(struct step *step)
{
	int fd = must(open("dev", O_RDWR));
	long result;

	pread_text(fd, 64, 0);
	result = ways[step->arg].wait(fd);
	close(fd);
	return result;
}

FIXTURE(restart){};

FIXTURE_SETUP(restart)
{
	enter_sandbox();
}

/* Nothing of what came and went may still hold the mount. */
FIXTURE_TEARDOWN(restart)
{
	must(chdir("/"));
	EXPECT_EQ(0, sys(umount(FIRST_MOUNT)));
}

TEST_F_TIMEOUT(restart, all_waiters_wake_each_time_the_server_is_killed, 240)
{
	struct peer waiters[2];

	stay_on_one_cpu();
	for (size_t i = 0; i < ARRAY_SIZE(waiters); i++)
		peer_fork(&waiters[i]);

	/* In each round one waits for an answer and one for a value, by turns in two ways. */
	for (int round = 0; round < RESTARTS; round++) {
		pid_t server = start_idler(start_service, 0);
		int first = round % 2 * 2;

		for (int i = 0; i < 2; i++)
			peer_begin(&waiters[i], do_wait, .arg = first + i);
		for (int i = 0; i < 2; i++) {
			ASSERT_TRUE(peer_blocks(&waiters[i]));
		}
		kill_and_reap(server);
		for (int i = 0; i < 2; i++) {
			ASSERT_EQ(ways[first + i].result, peer_finish(&waiters[i]));
		}
	}
	for (size_t i = 0; i < ARRAY_SIZE(waiters); i++)
		peer_kill(&waiters[i]);
}

static atomic_bool stop;
static atomic_uint connections;
static atomic_int surprise;

static void note(long result)
{
	if (result < 0 && result != -ENOENT && result != -ENODEV)
		surprise = result;
}

static void *open_and_close(void *unused)
{
	char text[64];

	while (!stop) {
		int fd = sys(open("dev", O_RDWR | O_NONBLOCK));

		note(fd);
		if (fd >= 0) {
			connections++;
			note(sys(read(fd, text, sizeof(text))));
			note(write_text(fd, "ask"));
			close(fd);
		}
		sched_yield();
	}
	return NULL;
}

/* One life of the server: it ends when it has received a request. */
static long do_come_and_go(struct step *step)
{
	int server = must(start_service(0));

	must(receive(server, 0, &step->message));
	must(publish(server, "last"));
	if (step->arg)
		must(ioctl(server, EMSTAR_IOC_DESTROY, 0));
	return close(server);
}

TEST_F_TIMEOUT(restart, threads_open_and_close_while_the_server_comes_and_goes, 120)
{
	pthread_t threads[THREADS];
	struct peer server;

	peer_fork(&server);
	for (int i = 0; i < THREADS; i++)
		must(-pthread_create(&threads[i], NULL, open_and_close, NULL));
	for (int life = 0; life < LIVES; life++)
		must(peer_do(&server, do_come_and_go, .arg = life % 2));
	stop = true;
	for (int i = 0; i < THREADS; i++)
		must(-pthread_join(threads[i], NULL));

	EXPECT_EQ(0, atomic_load(&surprise));
	EXPECT_LE(LIVES, atomic_load(&connections));
	EXPECT_EQ(0, list_rows(".devices", "dev"));
	EXPECT_EQ(0, list_rows(".connections", "dev"));
	EXPECT_EQ(0, list_rows(".requests", "dev"));
	peer_kill(&server);
}

TEST_HARNESS_MAIN
