// SPDX-License-Identifier: MIT
/* The order in which a server receives the requests of real-time threads. */
#include <linux/sched.h>
#include <linux/sched/types.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "kselftest_harness.h"
#include "priorities.h"

#define PAGE 4096

/* The test is the client, on three connections. */
FIXTURE(order)
{
	struct remote remote;
	int fds[3];
};

FIXTURE_SETUP(order)
{
	enter_sandbox();
	remote_start(&self->remote, EMSTAR_KIND_REQUEST, EMSTAR_DEVICE_CANCELS);
	for (int i = 0; i < 3; i++)
		self->fds[i] = must(open("dev", O_RDWR));
}

FIXTURE_TEARDOWN(order)
{
}

/* Each message's text and priority, as in "a0 b50" */
static const char *take_all(struct remote *remote)
{
	static char text[256];
	struct message message;
	int len = 0;

	while ((message = remote_take(remote)).head.type)
		len += sprintf(text + len, " %.*s%d", (int)message.head.len, message.text,
			       message.head.priority);
	return len ? text + 1 : "";
}

TEST_F(order, the_most_urgent_comes_first)
{
	send_at(0, self->fds[0], "a");
	send_at(10, self->fds[1], "b");
	send_at(50, self->fds[2], "c");
	EXPECT_STREQ("c50 b10 a0", take_all(&self->remote));
}

TEST_F(order, it_passes_a_thousand_ordinary_requests)
{
	ASSERT_EQ(1000, flight_fill(self->fds[0], 1000, 0));
	send_at(1, self->fds[1], "urgent");
	EXPECT_STREQ("urgent", remote_take(&self->remote).text);
}

TEST_F(order, connections_of_one_priority_take_turns)
{
	send_at(0, self->fds[2], "z");
	send_at(50, self->fds[0], "a");
	send_at(50, self->fds[0], "b");
	send_at(50, self->fds[0], "c");
	send_at(50, self->fds[1], "m");
	send_at(50, self->fds[1], "n");
	EXPECT_STREQ("a50 m50 b50 n50 c50 z0", take_all(&self->remote));
}

TEST_F(order, a_connection_keeps_its_order)
{
	send_at(10, self->fds[1], "x");
	send_at(0, self->fds[0], "a");
	send_at(50, self->fds[0], "b");
	send_at(0, self->fds[0], "c");
	EXPECT_STREQ("a50 b50 x10 c0", take_all(&self->remote));
}

TEST_F(order, a_cancelled_request_takes_its_priority_with_it)
{
	send_at(10, self->fds[1], "x");
	send_at(0, self->fds[0], "a");
	must(flight_cancel(self->fds[0], send_at(50, self->fds[0], "b")));
	EXPECT_STREQ("x10 a0", take_all(&self->remote));
}

TEST_F(order, a_cancel_notice_is_as_urgent_as_its_request)
{
	uint64_t label = send_at(50, self->fds[0], "a");

	remote_await(&self->remote);
	send_at(10, self->fds[1], "x");
	must(flight_cancel(self->fds[0], label));
	EXPECT_STREQ("50 x10", take_all(&self->remote));
}

TEST_F(order, the_highest_priority_stays_below_the_thread_for_deadlines)
{
	struct sched_attr attr = { sizeof(attr), SCHED_DEADLINE, .sched_runtime = MS(100),
				   .sched_deadline = MS(1000) };

	send_at(99, self->fds[0], "a");
	must(syscall(SYS_sched_setattr, 0, &attr, 0));
	flight_send(self->fds[1], "b");
	set_priority(0, 0);
	EXPECT_STREQ("a98 b98", take_all(&self->remote));
}

TEST_F(order, the_list_shows_a_priority)
{
	send_at(42, self->fds[0], "a");
	EXPECT_EQ(42, list_number(".requests", "dev", "priority"));
}

static long do_take_batch(struct step *step)
{
	struct message room[8];

	return serve(step->fd, (struct emstar_ioc_serve){ .buffer = (uintptr_t)room,
							  .size = sizeof(room),
							  .flags = EMSTAR_IOC_NOWAIT });
}

TEST_F(order, a_batch_has_one_priority)
{
	ASSERT_EQ(3, flight_fill(self->fds[0], 3, 0));
	send_at(50, self->fds[1], "a");
	send_at(50, self->fds[2], "b");
	EXPECT_EQ(2, peer_do(&self->remote.peer, do_take_batch, self->remote.fd));
	EXPECT_EQ(3, peer_do(&self->remote.peer, do_take_batch, self->remote.fd));
}

static int open_urgency(struct remote *remote)
{
	int server = peer_take_fd(&remote->peer, remote->fd);
	int fd = sys(ioctl(server, EMSTAR_IOC_URGENCY, 0));

	close(server);
	return fd;
}

TEST_F(order, a_page_shows_the_priority_of_the_next_message)
{
	const volatile uint32_t *urgency;
	uint64_t label;

	send_at(10, self->fds[0], "a");
	urgency = mmap(NULL, PAGE, PROT_READ, MAP_SHARED, must(open_urgency(&self->remote)), 0);
	ASSERT_NE(MAP_FAILED, urgency);
	EXPECT_EQ(10, *urgency);
	send_at(0, self->fds[2], "z");
	label = send_at(50, self->fds[1], "b");
	EXPECT_EQ(50, *urgency);
	must(flight_cancel(self->fds[1], label));
	EXPECT_EQ(10, *urgency);
	remote_await(&self->remote);
	EXPECT_EQ(0, *urgency);

	send_at(50, self->fds[1], "c");
	peer_kill(&self->remote.peer);
	EXPECT_FALSE(exists("dev"));
	EXPECT_EQ(0, *urgency);
}

TEST_F(order, that_page_cannot_be_written)
{
	int fd = must(open_urgency(&self->remote));
	void *page = mmap(NULL, PAGE, PROT_READ, MAP_SHARED, fd, 0);

	EXPECT_EQ(FD_CLOEXEC, fcntl(fd, F_GETFD));
	EXPECT_EQ(-EACCES, sys(mprotect(page, PAGE, PROT_WRITE)));
	EXPECT_EQ(-EACCES, sys((long)mmap(NULL, PAGE, PROT_WRITE, MAP_SHARED, fd, 0)));
	EXPECT_EQ(-EINVAL, sys((long)mmap(NULL, PAGE, PROT_WRITE, MAP_PRIVATE, fd, 0)));
	EXPECT_EQ(-EINVAL, sys((long)mmap(NULL, PAGE, PROT_READ, MAP_SHARED, fd, PAGE)));
}

TEST(the_connect_of_a_real_time_opener_is_urgent)
{
	struct remote remote;

	enter_sandbox();
	remote_start(&remote, EMSTAR_KIND_REQUEST, EMSTAR_DEVICE_CONNECTIONS);
	must(open("dev", O_RDWR));
	set_priority(0, 30);
	must(open("dev", O_RDWR));
	set_priority(0, 0);
	EXPECT_STREQ("30 0", take_all(&remote));
}

TEST_HARNESS_MAIN
