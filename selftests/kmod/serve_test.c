// SPDX-License-Identifier: MIT
/* The server's side of a request: receiving, replying, and who asked. */
#include <pthread.h>
#include <sched.h>
#include <sys/epoll.h>

#include "helpers.h"
#include "kselftest_harness.h"

/* The test is the server. */
FIXTURE(serve)
{
	int server;
	struct peer client;
	int fd;
};

FIXTURE_SETUP(serve)
{
	enter_sandbox();
	self->server = must(create_request("dev"));
	peer_fork(&self->client);
	self->fd = must(peer_open(&self->client, "dev", O_RDWR | O_NONBLOCK));
}

FIXTURE_TEARDOWN(serve)
{
}

static struct emstar_ioc_message ask_and_receive(struct peer *client, int fd, int server)
{
	struct message message;

	must(peer_do(client, do_write, fd, .text = "ask"));
	must(receive(server, EMSTAR_IOC_NOWAIT, &message));
	return message.head;
}

TEST_F(serve, pollin_lasts_while_a_request_waits)
{
	int edges = watch(self->server, EPOLLIN | EPOLLET);
	int other = must(peer_open(&self->client, "dev", O_RDWR | O_NONBLOCK));
	struct message message;

	EXPECT_EQ(0, ready(self->server, POLLIN));
	EXPECT_EQ(-EAGAIN, receive(self->server, EMSTAR_IOC_NOWAIT, &message));

	must(peer_do(&self->client, do_write, self->fd, .text = "one"));
	EXPECT_EQ(EPOLLIN, take_events(edges));
	must(peer_do(&self->client, do_write, other, .text = "two"));
	EXPECT_EQ(1, receive(self->server, 0, &message));
	EXPECT_EQ(EMSTAR_MESSAGE_REQUEST, message.head.type);
	EXPECT_STREQ("one", message.text);
	EXPECT_EQ(POLLIN, ready(self->server, POLLIN));
	EXPECT_EQ(1, receive(self->server, 0, &message));
	EXPECT_STREQ("two", message.text);
	EXPECT_EQ(0, ready(self->server, POLLIN));

	must(fcntl(self->server, F_SETFL, O_NONBLOCK));
	EXPECT_EQ(-EAGAIN, receive(self->server, 0, &message));
}

TEST_F(serve, one_ioctl_replies_and_receives)
{
	struct emstar_ioc_reply entry = { .data = (uintptr_t) "answer", .len = 6 };
	struct message message = {};
	struct emstar_ioc_serve args = {
		.replies = (uintptr_t)&entry,
		.nr_replies = 1,
		.buffer = (uintptr_t)&message,
		.size = sizeof(message),
	};

	/* The next request is sent only after the reply, so the ioctl must reply before it waits. */
	entry.label = ask_and_receive(&self->client, self->fd, self->server).label;
	peer_begin(&self->client, do_fsync, self->fd);
	peer_begin(&self->client, do_write, self->fd, .text = "next");
	EXPECT_EQ(1, serve(self->server, args));
	EXPECT_EQ(0, entry.result);
	EXPECT_STREQ("next", message.text);
	EXPECT_NE(entry.label, message.head.label);
	EXPECT_EQ(0, peer_finish(&self->client));
	EXPECT_EQ(4, peer_finish(&self->client));

	/* Once it has replied, having nothing to receive is no error. */
	entry.label = message.head.label;
	args.flags = EMSTAR_IOC_NOWAIT;
	EXPECT_EQ(0, serve(self->server, args));
	must(peer_do(&self->client, do_read, self->fd));
	EXPECT_STREQ("answer", self->client.last.text);
}

TEST_F(serve, a_request_that_cannot_be_stored_stays)
{
	struct message message;
	struct emstar_ioc_serve args = { .buffer = (uintptr_t)&message };

	must(peer_do(&self->client, do_write, self->fd, .text = "ask"));
	args.size = EMSTAR_PACKED_SIZE(message.head, 3) - 1;
	EXPECT_EQ(-EMSGSIZE, serve(self->server, args));
	args.size++;
	args.flags = 1U << 31;
	EXPECT_EQ(-EINVAL, serve(self->server, args));
	args.flags = 0;
	args.buffer = BAD_ADDRESS;
	EXPECT_EQ(-EFAULT, serve(self->server, args));

	EXPECT_EQ(1, receive(self->server, EMSTAR_IOC_NOWAIT, &message));
	EXPECT_STREQ("ask", message.text);
}

static int reply_with(int server, struct emstar_ioc_reply entry)
{
	struct emstar_ioc_serve args = { .replies = (uintptr_t)&entry, .nr_replies = 1 };

	must(serve(server, args));
	return entry.result;
}

#define try_reply(server, ...) reply_with(server, (struct emstar_ioc_reply){ __VA_ARGS__ })

TEST_F(serve, a_request_outlasts_bad_replies_and_takes_one_good_one)
{
	uint64_t label = ask_and_receive(&self->client, self->fd, self->server).label;

	EXPECT_EQ(ESTALE, try_reply(self->server, 0));
	EXPECT_EQ(ESTALE, try_reply(self->server, label + 1));
	EXPECT_EQ(EINVAL, try_reply(self->server, label, .error = EMSTAR_ERRNO_MAX + 1));
	EXPECT_EQ(EINVAL, try_reply(self->server, label, .flags = 1U << 31));
	EXPECT_EQ(EMSGSIZE, try_reply(self->server, label, .len = EMSTAR_SIZE_DEFAULT + 1));
	EXPECT_EQ(EFAULT, try_reply(self->server, label, .data = BAD_ADDRESS, .len = 1));
	EXPECT_EQ(-EAGAIN, peer_do(&self->client, do_read, self->fd));

	EXPECT_EQ(0, reply(self->server, label, 0, "once"));
	EXPECT_EQ(-ESTALE, reply(self->server, label, 0, "twice"));
	must(peer_do(&self->client, do_read, self->fd));
	EXPECT_STREQ("once", self->client.last.text);
}

struct later {
	int server;
	uint64_t label;
	int result;
};

static void *reply_later(void *data)
{
	struct later *later = data;

	later->result = reply(later->server, later->label, 0, "later");
	return NULL;
}

TEST_F(serve, any_thread_may_reply)
{
	struct later later = { self->server };
	pthread_t thread;

	later.label = ask_and_receive(&self->client, self->fd, self->server).label;
	must(-pthread_create(&thread, NULL, reply_later, &later));
	must(-pthread_join(thread, NULL));
	EXPECT_EQ(0, later.result);
	must(peer_do(&self->client, do_read, self->fd));
	EXPECT_STREQ("later", self->client.last.text);
}

TEST_F(serve, a_request_names_its_connection_opener_and_sender)
{
	struct emstar_ioc_message as_root, as_alice;
	struct peer sender;
	int fd;

	peer_act_as(&self->client, ALICE, BOB);
	as_root = ask_and_receive(&self->client, self->fd, self->server);
	EXPECT_EQ(0, as_root.uid);
	EXPECT_EQ(0, as_root.gid);
	EXPECT_EQ(self->client.pid, as_root.pid);

	fd = must(peer_open(&self->client, "dev", O_RDWR | O_NONBLOCK));
	fd = peer_take_fd(&self->client, fd);
	peer_fork_heir(&sender);
	as_alice = ask_and_receive(&sender, fd, self->server);
	EXPECT_EQ(ALICE, as_alice.uid);
	EXPECT_EQ(BOB, as_alice.gid);
	EXPECT_EQ(sender.pid, as_alice.pid);
	EXPECT_EQ(info_of(fd).connection, as_alice.connection);
	EXPECT_NE(as_root.connection, as_alice.connection);
}

TEST(ids_are_in_the_servers_namespaces)
{
	struct emstar_ioc_message *head;
	struct peer server;
	int server_fd;

	enter_sandbox();
	must(unshare(CLONE_NEWPID));
	peer_fork(&server);
	server_fd = must(peer_create_request(&server, "dev"));
	peer_unshare_users(&server, "0 0 1\n7 1001 1");

	act_as(ALICE, BOB);
	must(write_text(must(open("dev", O_RDWR | O_NONBLOCK)), "ask"));
	act_as(0, 0);
	must(peer_do(&server, do_receive, server_fd));
	head = &server.last.message.head;
	EXPECT_EQ(7, head->uid);
	EXPECT_EQ(strtol(read_file("/proc/sys/kernel/overflowgid"), NULL, 10), head->gid);
	EXPECT_EQ(0, head->pid);
}

TEST_HARNESS_MAIN
