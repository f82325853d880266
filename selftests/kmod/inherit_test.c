// SPDX-License-Identifier: MIT
/* When a server runs at the priority of its callers, and that it always gets its own back. */
#include <pthread.h>
#include <sched.h>
#include <sys/resource.h>

#include "kselftest_harness.h"
#include "priorities.h"

#define URGENT 50

static int inherit(struct peer *peer, int fd)
{
	return peer_do(peer, do_ioctl, fd, EMSTAR_IOC_INHERIT);
}

static int start_server(struct peer *peer, const char *name)
{
	int fd;

	peer_fork(peer);
	fd = must(peer_create_request(peer, name));
	must(inherit(peer, fd));
	return fd;
}

static bool has_kernel_thread(pid_t tid)
{
	char name[32];

	snprintf(name, sizeof(name), "emstar-pi/%d", tid);
	return find_named(name);
}

/* A peer serves "dev" and inherits. The test is its client. */
FIXTURE(inherit)
{
	struct remote remote;
	struct peer *server;
	pid_t pid;
	int fd;
};

FIXTURE_SETUP(inherit)
{
	enter_sandbox();
	self->server = &self->remote.peer;
	self->remote.fd = start_server(self->server, "dev");
	self->pid = self->server->pid;
	self->fd = must(open("dev", O_RDWR));
}

FIXTURE_TEARDOWN(inherit)
{
}

/* The first boost waits for the kernel's thread to run once. */
#define EXPECT_PRIORITY(priority, tid) wait_until(running_priority(tid) == (priority))

TEST_F(inherit, from_queueing_until_the_answer)
{
	uint64_t label = send_at(URGENT, self->fd, "ask");

	EXPECT_PRIORITY(URGENT, self->pid);
	remote_await(&self->remote);
	must(remote_report(&self->remote, label, "half"));
	EXPECT_EQ(URGENT, running_priority(self->pid));
	EXPECT_EQ(SCHED_OTHER, sched_getscheduler(self->pid));
	must(remote_reply(&self->remote, label, 0, ""));
	EXPECT_EQ(0, running_priority(self->pid));
}

TEST_F(inherit, the_most_urgent_of_all_its_devices_counts)
{
	int second = must(peer_create_request(self->server, "second"));
	uint64_t low = send_at(10, self->fd, "low"), high, twin;
	int fd = must(open("second", O_RDWR));

	high = send_at(URGENT, fd, "high");
	EXPECT_PRIORITY(10, self->pid);
	must(inherit(self->server, second));
	EXPECT_EQ(URGENT, running_priority(self->pid));

	twin = send_at(URGENT, self->fd, "twin");
	must(flight_cancel(fd, high));
	EXPECT_EQ(URGENT, running_priority(self->pid));
	must(flight_cancel(self->fd, twin));
	EXPECT_EQ(10, running_priority(self->pid));
	must(flight_cancel(self->fd, low));
	EXPECT_EQ(0, running_priority(self->pid));
}

TEST_F(inherit, an_ordinary_client_raises_nobody)
{
	must(setpriority(PRIO_PROCESS, self->pid, 10));
	must(setpriority(PRIO_PROCESS, 0, -20));
	flight_send(self->fd, "ask");
	EXPECT_EQ(30, scheduler_priority(self->pid));
	EXPECT_EQ(0, list_number(".devices", "dev", "boost"));
}

TEST_F(inherit, a_server_is_never_lowered)
{
	set_priority(self->pid, 70);
	send_at(URGENT, self->fd, "ask");
	EXPECT_EQ(70, running_priority(self->pid));
	EXPECT_EQ(70, list_number(".devices", "dev", "priority"));
	EXPECT_EQ(URGENT, list_number(".devices", "dev", "boost"));
}

TEST_F(inherit, a_change_of_its_own_priority_holds_afterwards)
{
	const int changes[] = { 20, URGENT, 70, 0 };

	for (size_t i = 0; i < ARRAY_SIZE(changes); i++) {
		uint64_t label = send_at(URGENT, self->fd, "ask");

		set_priority(self->pid, changes[i]);
		must(setpriority(PRIO_PROCESS, self->pid, 7));
		EXPECT_PRIORITY(changes[i] > URGENT ? changes[i] : URGENT, self->pid);
		must(flight_cancel(self->fd, label));
		EXPECT_EQ(changes[i], running_priority(self->pid));
	}
	EXPECT_EQ(27, scheduler_priority(self->pid));
}

static long do_try_to_keep_priority(struct step *step)
{
	must(setrlimit(RLIMIT_RTPRIO, &(struct rlimit){ 0, 0 }));
	return sys(sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ URGENT - 1 }));
}

TEST_F(inherit, a_server_cannot_make_the_priority_its_own_or_its_childs)
{
	struct peer child;

	send_at(URGENT, self->fd, "ask");
	EXPECT_PRIORITY(URGENT, self->pid);
	peer_fork_child(self->server, &child);
	EXPECT_EQ(0, running_priority(child.pid));
	peer_act_as(self->server, ALICE, ALICE);
	EXPECT_EQ(-EPERM, peer_do(self->server, do_try_to_keep_priority));
}

TEST_F(inherit, it_ends_at_the_deadline)
{
	struct emstar_ioc_submission entry = { .deadline = now() + MS(100) };

	set_priority(0, URGENT);
	must(flight_submit(self->fd, &entry, 1, 0));
	EXPECT_EQ(ETIME, flight_await(self->fd).head.error);
	EXPECT_PRIORITY(0, self->pid);
}

TEST_F(inherit, it_ends_with_the_connection)
{
	send_at(URGENT, self->fd, "ask");
	EXPECT_PRIORITY(URGENT, self->pid);
	close(self->fd);
	EXPECT_EQ(0, running_priority(self->pid));
}

TEST_F(inherit, it_ends_with_the_device)
{
	send_at(URGENT, self->fd, "ask");
	EXPECT_PRIORITY(URGENT, self->pid);
	must(peer_do(self->server, do_ioctl, self->remote.fd, EMSTAR_IOC_DESTROY));
	EXPECT_EQ(0, running_priority(self->pid));
	EXPECT_EQ(-ENODEV, inherit(self->server, self->remote.fd));

	EXPECT_TRUE(has_kernel_thread(self->pid));
	must(peer_close(self->server, self->remote.fd));
	wait_until(!has_kernel_thread(self->pid));
}

TEST_F(inherit, it_ends_when_the_caller_is_killed)
{
	long (*const ways[])(struct step *) = { do_write, do_call };
	struct peer client;

	for (size_t i = 0; i < ARRAY_SIZE(ways); i++) {
		peer_fork(&client);
		set_priority(client.pid, URGENT);
		peer_begin(&client, ways[i], must(peer_open(&client, "dev", O_RDWR)), .text = "a");
		remote_await(&self->remote);
		EXPECT_PRIORITY(URGENT, self->pid);
		peer_kill(&client);
		EXPECT_EQ(0, running_priority(self->pid));
	}
}

TEST_F(inherit, a_write_that_nobody_waits_for_lends_nothing)
{
	struct peer client;
	int fd;

	peer_fork(&client);
	set_priority(client.pid, URGENT);
	fd = must(peer_open(&client, "dev", O_RDWR | O_NONBLOCK));
	must(peer_do(&client, do_write, fd, .text = "ask"));
	EXPECT_PRIORITY(URGENT, self->pid);
	peer_kill(&client);
	EXPECT_EQ(0, running_priority(self->pid));
	EXPECT_STREQ("ask", remote_take(&self->remote).text);
}

TEST_F(inherit, it_ends_at_an_adoption_and_the_new_owner_must_ask)
{
	int server = peer_take_fd(self->server, self->remote.fd);
	struct peer next;

	peer_fork_heir(&next);
	send_at(URGENT, self->fd, "ask");
	EXPECT_PRIORITY(URGENT, self->pid);
	EXPECT_EQ(-EPERM, inherit(&next, server));

	must(peer_do(&next, do_ioctl, server, EMSTAR_IOC_ADOPT));
	EXPECT_EQ(0, running_priority(self->pid));
	EXPECT_EQ(0, running_priority(next.pid));
	EXPECT_STREQ("-", list_text(".devices", "dev", "boost"));
	must(inherit(&next, server));
	EXPECT_PRIORITY(URGENT, next.pid);
}

static void *inherit_and_exit(void *step)
{
	return (void *)sys(ioctl(((struct step *)step)->fd, EMSTAR_IOC_INHERIT, 0));
}

static long do_inherit_in_thread(struct step *step)
{
	pthread_t thread;
	void *result;

	must(-pthread_create(&thread, NULL, inherit_and_exit, step));
	must(-pthread_join(thread, &result));
	return (long)result;
}

TEST_F(inherit, it_moves_to_another_thread_which_may_exit)
{
	uint64_t label = send_at(URGENT, self->fd, "ask");

	EXPECT_PRIORITY(URGENT, self->pid);
	must(peer_do(self->server, do_inherit_in_thread, self->remote.fd));
	EXPECT_EQ(0, running_priority(self->pid));
	must(flight_cancel(self->fd, label));
	send_at(30, self->fd, "again");
	must(inherit(self->server, self->remote.fd));
	EXPECT_PRIORITY(30, self->pid);
}

TEST_F(inherit, it_is_charged_to_the_server_once)
{
	int plain = must(peer_create_request(self->server, "two"));
	long long bytes = list_number(".devices", "dev", "bytes");

	EXPECT_LT(list_number(".devices", "two", "bytes") + 4096, bytes);
	must(inherit(self->server, self->remote.fd));
	EXPECT_EQ(bytes, list_number(".devices", "dev", "bytes"));

	must(mount(NULL, FIRST_MOUNT, NULL, MS_REMOUNT, "quota=16k"));
	EXPECT_EQ(-EDQUOT, inherit(self->server, plain));
	EXPECT_STREQ("-", list_text(".devices", "two", "boost"));
}

TEST_F(inherit, a_user_has_a_limited_number_of_such_devices)
{
	char name[16];
	int fd = -1;

	for (int i = 1; i <= EMSTAR_INHERITING_MAX; i++) {
		snprintf(name, sizeof(name), "%d", i);
		fd = must(create_request(name));
		ASSERT_EQ(i < EMSTAR_INHERITING_MAX ? 0 : -EAGAIN,
			  sys(ioctl(fd, EMSTAR_IOC_INHERIT, 0)));
	}
	EXPECT_EQ(0, inherit(self->server, self->remote.fd));
	must(peer_close(self->server, self->remote.fd));
	EXPECT_EQ(0, sys(ioctl(fd, EMSTAR_IOC_INHERIT, 0)));
}

#define LINKS 3

/* Each peer serves a device and has the next one open. The test is the client of the first. */
FIXTURE(chain)
{
	struct peer peers[LINKS];
	int servers[LINKS], next[LINKS];
	int fd;
};

FIXTURE_SETUP(chain)
{
	const char *names[LINKS] = { "a", "b", "c" };

	enter_sandbox();
	for (int i = 0; i < LINKS; i++)
		self->servers[i] = start_server(&self->peers[i], names[i]);
	for (int i = 0; i + 1 < LINKS; i++)
		self->next[i] = must(peer_open(&self->peers[i], names[i + 1], O_RDWR));
	self->fd = must(open("a", O_RDWR));
}

FIXTURE_TEARDOWN(chain)
{
}

TEST_F(chain, a_request_carries_the_lent_priority_only_while_it_is_lent)
{
	uint64_t label = send_at(URGENT, self->fd, "ask");

	for (int i = 0; i + 1 < LINKS; i++)
		must(peer_do(&self->peers[i], do_flight_send, self->next[i]));
	EXPECT_PRIORITY(URGENT, self->peers[2].pid);
	EXPECT_EQ(URGENT, list_number(".requests", "c", "priority"));

	must(flight_cancel(self->fd, label));
	for (int i = 0; i < LINKS; i++)
		EXPECT_EQ(0, running_priority(self->peers[i].pid));
	EXPECT_EQ(0, list_number(".requests", "c", "priority"));
}

TEST_F(chain, it_reaches_calls_that_were_already_waiting)
{
	int other = must(open("c", O_RDWR));

	ASSERT_EQ(100, flight_fill(other, 100, 0));
	for (int i = 0; i + 1 < LINKS; i++) {
		peer_begin(&self->peers[i], do_call, self->next[i], .text = "passed on");
		ASSERT_TRUE(peer_blocks(&self->peers[i]));
	}
	send_at(URGENT, self->fd, "ask");
	for (int i = 0; i < LINKS; i++)
		EXPECT_PRIORITY(URGENT, self->peers[i].pid);

	must(peer_do(&self->peers[2], do_answer, self->servers[2]));
	EXPECT_STREQ("passed on", self->peers[2].last.message.text);
	EXPECT_EQ(0, peer_finish(&self->peers[1]));
	EXPECT_EQ(0, running_priority(self->peers[2].pid));
	EXPECT_EQ(URGENT, running_priority(self->peers[1].pid));
}

TEST_F(chain, a_request_falls_back_to_the_own_priority_of_its_sender)
{
	uint64_t label;

	set_priority(self->peers[0].pid, 20);
	must(peer_do(&self->peers[0], do_flight_send, self->next[0]));
	label = send_at(URGENT, self->fd, "ask");
	EXPECT_PRIORITY(URGENT, self->peers[1].pid);
	must(flight_cancel(self->fd, label));
	EXPECT_EQ(20, running_priority(self->peers[1].pid));
}

TEST_F(chain, it_ends_when_a_server_in_the_middle_is_killed)
{
	send_at(URGENT, self->fd, "ask");
	for (int i = 0; i + 1 < LINKS; i++)
		must(peer_do(&self->peers[i], do_flight_send, self->next[i]));
	EXPECT_PRIORITY(URGENT, self->peers[2].pid);

	peer_kill(&self->peers[1]);
	EXPECT_EQ(0, running_priority(self->peers[2].pid));
	EXPECT_EQ(URGENT, running_priority(self->peers[0].pid));
}

TEST_HARNESS_MAIN
