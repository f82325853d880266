// SPDX-License-Identifier: MIT
/* Several threads serve one device. */
#include <glob.h>
#include <pthread.h>
#include <sys/syscall.h>

#include "flight.h"
#include "kselftest_harness.h"

FIXTURE(threads)
{
	struct remote server;
	int fd;
};

FIXTURE_SETUP(threads)
{
	enter_sandbox();
	remote_start(&self->server, EMSTAR_KIND_REQUEST, 0);
	self->fd = must(open("dev", O_RDWR));
}

FIXTURE_TEARDOWN(threads)
{
}

#define THREADS 4
#define REQUESTS 1000

static pthread_barrier_t barrier;

static void run_threads(void *(*run)(void *), int *server)
{
	pthread_t threads[THREADS];

	for (int i = 0; i < THREADS; i++)
		must(-pthread_create(&threads[i], NULL, run, server));
	for (int i = 0; i < THREADS; i++)
		must(-pthread_join(threads[i], NULL));
}

static void *hold_until_all_do(void *data)
{
	struct message message;
	int *server = data;

	must(receive(*server, 0, &message));
	pthread_barrier_wait(&barrier);
	must(reply(*server, message.head.label, 0, ""));
	return NULL;
}

static long do_hold_one_each(struct step *step)
{
	must(-pthread_barrier_init(&barrier, NULL, THREADS));
	run_threads(hold_until_all_do, &step->fd);
	return 0;
}

static int threads_in_ioctl(pid_t pid)
{
	char pattern[64];
	glob_t found;
	int count = 0;

	snprintf(pattern, sizeof(pattern), "/proc/%d/task/*/syscall", pid);
	must(-glob(pattern, 0, NULL, &found));
	for (size_t i = 0; i < found.gl_pathc; i++)
		count += strtol(read_file("%s", found.gl_pathv[i]), NULL, 10) == SYS_ioctl;
	globfree(&found);
	return count;
}

TEST_F(threads, a_batch_wakes_as_many_as_it_needs)
{
	peer_begin(&self->server.peer, do_hold_one_each, self->server.fd);
	wait_until(threads_in_ioctl(self->server.peer.pid) == THREADS);
	ASSERT_EQ(THREADS, flight_fill(self->fd, THREADS, 0));
	for (int i = 0; i < THREADS; i++)
		EXPECT_EQ(ANSWERED, flight_await(self->fd).head.outcome);
}

/* Now and then it takes a request into a bad buffer, for another thread to find. */
static void *echo(void *data)
{
	struct emstar_ioc_serve bad = { .buffer = BAD_ADDRESS,
					.size = 1024,
					.flags = EMSTAR_IOC_NOWAIT };
	struct message message;
	int *server = data;

	for (int i = 0; receive(*server, 0, &message) == 1; i++) {
		must(reply(*server, message.head.label, 0, message.text));
		if (i % 16 == 0)
			serve(*server, bad);
	}
	return NULL;
}

static long do_echo(struct step *step)
{
	run_threads(echo, &step->fd);
	return 0;
}

TEST_F(threads, each_request_goes_to_one_and_the_end_wakes_all)
{
	int server = peer_take_fd(&self->server.peer, self->server.fd);
	static bool completed[REQUESTS];
	char text[16];

	peer_begin(&self->server.peer, do_echo, self->server.fd);
	for (int i = 0; i < REQUESTS; i++) {
		struct emstar_ioc_submission entry = { .data = (uintptr_t)text, .cookie = i };

		entry.len = snprintf(text, sizeof(text), "%d", i);
		ASSERT_EQ(1, flight_submit(self->fd, &entry, 1, 0));
	}
	for (int i = 0; i < REQUESTS; i++) {
		struct completion done = flight_await(self->fd);

		ASSERT_EQ(ANSWERED, done.head.outcome);
		ASSERT_EQ(done.head.cookie, strtoul(done.text, NULL, 10));
		ASSERT_FALSE(completed[done.head.cookie]);
		completed[done.head.cookie] = true;
	}
	must(ioctl(server, EMSTAR_IOC_DESTROY, 0));
	EXPECT_EQ(0, peer_finish(&self->server.peer));
}

TEST(a_write_that_returns_does_not_undo_the_reads_made_meanwhile)
{
	struct peer server, writer;
	int status, fd;

	enter_sandbox();
	peer_fork(&server);
	status = must(peer_create_status(&server, "dev", EMSTAR_DEVICE_WRITABLE));
	fd = must(open("dev", O_RDWR));
	EXPECT_STREQ("f", read_text(fd, 1));

	peer_fork_heir(&writer);
	peer_begin(&writer, do_write, fd, .text = "set");
	ASSERT_TRUE(peer_blocks(&writer));
	EXPECT_STREQ("ir", read_text(fd, 2));
	must(peer_do(&server, do_answer, status));
	must(peer_finish(&writer));
	EXPECT_STREQ("st", read_text(fd, 64));
}

TEST_HARNESS_MAIN
