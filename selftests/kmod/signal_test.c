// SPDX-License-Identifier: MIT
/* A signal never makes a request run twice or vanish. */
#include <pthread.h>

#include "flight.h"
#include "kselftest_harness.h"

static struct {
	struct emstar_ioc_call call;
	char reply[64];
	volatile sig_atomic_t handled;
} * shared;

static void handle(int signal)
{
	shared->handled++;
}

static long do_catch(struct step *step)
{
	struct sigaction action = { .sa_handler = handle, .sa_flags = step->arg };

	return sys(sigaction(SIGUSR1, &action, NULL));
}

static long do_shared_call(struct step *step)
{
	return sys(ioctl(step->fd, EMSTAR_IOC_CALL, &shared->call));
}

/* The client uses an fd of the test's, which outlives it. */
FIXTURE(signals)
{
	struct remote server;
	struct peer client;
	int fd;
};

FIXTURE_SETUP(signals)
{
	enter_sandbox();
	shared = flight_share(sizeof(*shared));
	shared->call.reply = (uintptr_t)shared->reply;
	shared->call.reply_size = sizeof(shared->reply);
	remote_start(&self->server, EMSTAR_KIND_REQUEST, EMSTAR_DEVICE_CANCELS);
	self->fd = must(open("dev", O_RDWR));
	peer_fork_heir(&self->client);
	must(peer_do(&self->client, do_catch, .arg = SA_RESTART));
}

FIXTURE_TEARDOWN(signals)
{
}

static long interrupt(struct peer *peer)
{
	must(peer_blocks(peer) ? kill(peer->pid, SIGUSR1) : -1);
	return peer_finish(peer);
}

/* Leaves the client with an interrupted call that the server holds, and returns its label. */
static uint64_t interrupt_held_call(FIXTURE_DATA(signals) * self)
{
	uint64_t label;

	peer_begin(&self->client, do_shared_call, self->fd);
	label = remote_await(&self->server).head.label;
	must(interrupt(&self->client) == -EINTR ? 0 : -1);
	return label;
}

static long long requests_sent(void)
{
	return list_number(".devices", "dev", "requests");
}

TEST_F(signals, a_write_is_withdrawn_before_delivery)
{
	must(peer_do(&self->client, do_catch));
	peer_begin(&self->client, do_write, self->fd, .text = "ask");
	EXPECT_EQ(-EINTR, interrupt(&self->client));
	EXPECT_EQ(0, remote_take(&self->server).head.type);
	EXPECT_EQ(POLLOUT, ready(self->fd, POLLIN | POLLOUT));
}

TEST_F(signals, a_restarted_write_is_received_once)
{
	peer_begin(&self->client, do_write, self->fd, .text = "ask");
	ASSERT_TRUE(peer_blocks(&self->client));
	must(kill(self->client.pid, SIGUSR1));
	wait_until(requests_sent() == 2);

	must(peer_do(&self->server.peer, do_answer, self->server.fd));
	EXPECT_STREQ("ask", self->server.peer.last.message.text);
	EXPECT_EQ(3, peer_finish(&self->client));
	EXPECT_EQ(0, remote_take(&self->server).head.type);
}

TEST_F(signals, a_delivered_write_waits_on)
{
	uint64_t label;

	must(peer_do(&self->client, do_catch));
	peer_begin(&self->client, do_write, self->fd, .text = "ask");
	label = remote_await(&self->server).head.label;
	must(kill(self->client.pid, SIGUSR1));
	wait_until(strstr(read_file("/proc/%d/stat", self->client.pid), ") D "));
	EXPECT_EQ(0, shared->handled);

	EXPECT_EQ(0, remote_reply(&self->server, label, 0, "answer"));
	EXPECT_EQ(3, peer_finish(&self->client));
	EXPECT_EQ(1, shared->handled);
	EXPECT_STREQ("answer", read_text(self->fd, 64));
}

TEST_F(signals, a_call_is_withdrawn_before_delivery_and_keeps_its_deadline)
{
	int64_t before = now(), expires;

	peer_begin(&self->client, do_shared_call, self->fd);
	EXPECT_EQ(-EINTR, interrupt(&self->client));
	expires = shared->call.expires;
	EXPECT_LE(before + LONG_TIMEOUT, expires);
	EXPECT_LE(expires, now() + LONG_TIMEOUT);
	EXPECT_EQ(0, shared->call.label);
	EXPECT_EQ(0, shared->call.outcome);
	EXPECT_EQ(0, remote_take(&self->server).head.type);

	peer_begin(&self->client, do_shared_call, self->fd);
	must(peer_do(&self->server.peer, do_answer, self->server.fd));
	EXPECT_EQ(expires, self->server.peer.last.message.head.deadline);
	EXPECT_EQ(0, peer_finish(&self->client));
	EXPECT_EQ(0, shared->call.expires);
}

TEST_F(signals, a_delivered_call_resumes_from_its_label)
{
	uint64_t label = interrupt_held_call(self);

	peer_begin(&self->client, do_shared_call, self->fd);
	EXPECT_EQ(-EINTR, interrupt(&self->client));
	EXPECT_EQ(label, shared->call.label);
	EXPECT_EQ(self->server.peer.last.message.head.deadline, shared->call.expires);
	EXPECT_EQ(EINTR, shared->call.error);
	EXPECT_EQ(EMSTAR_OUTCOME_DELIVERED, shared->call.outcome);

	EXPECT_EQ(0, remote_reply(&self->server, label, 0, "answer"));
	EXPECT_EQ(0, flight_take(self->fd).head.label);
	EXPECT_EQ(0, peer_do(&self->client, do_shared_call, self->fd));
	EXPECT_STREQ("answer", shared->reply);
	EXPECT_EQ(0, shared->call.label);
	EXPECT_EQ(0, shared->call.expires);
	EXPECT_EQ(1, requests_sent());

	shared->call.label = label;
	EXPECT_EQ(-ESTALE, peer_do(&self->client, do_shared_call, self->fd));
}

TEST_F(signals, only_the_sender_resumes_a_call)
{
	struct emstar_ioc_call call = { .label = interrupt_held_call(self) };

	EXPECT_EQ(-ESTALE, sys(ioctl(self->fd, EMSTAR_IOC_CALL, &call)));
	EXPECT_EQ(1, list_rows(".requests", "dev"));
}

static void *resume(void *fd)
{
	struct emstar_ioc_call call = shared->call;

	/* Whichever thread comes second ends the wait of the first. */
	if (sys(ioctl(*(int *)fd, EMSTAR_IOC_CALL, &call)) != -EBUSY)
		return NULL;
	must(flight_cancel(*(int *)fd, shared->call.label));
	return fd;
}

static long do_count_busy_resumptions(struct step *step)
{
	pthread_t thread;
	void *mine, *its;

	must(-pthread_create(&thread, NULL, resume, &step->fd));
	mine = resume(&step->fd);
	must(-pthread_join(thread, &its));
	return !!mine + !!its;
}

TEST_F(signals, only_one_thread_resumes_a_call)
{
	interrupt_held_call(self);
	EXPECT_EQ(1, peer_do(&self->client, do_count_busy_resumptions, self->fd));
}

TEST_F(signals, an_interrupted_call_can_be_given_up)
{
	EXPECT_EQ(0, flight_cancel(self->fd, interrupt_held_call(self)));
	EXPECT_EQ(EMSTAR_MESSAGE_CANCEL, remote_take(&self->server).head.type);
	EXPECT_EQ(-ECANCELED, peer_do(&self->client, do_shared_call, self->fd));
	EXPECT_EQ(EMSTAR_OUTCOME_DELIVERED, shared->call.outcome);
}

TEST_F(signals, an_interrupted_call_learns_that_the_server_went)
{
	interrupt_held_call(self);
	peer_kill(&self->server.peer);
	EXPECT_EQ(-ECONNRESET, peer_do(&self->client, do_shared_call, self->fd));
}

TEST_F(signals, a_stop_and_continue_is_invisible)
{
	long (*const ways[])(struct step *) = { do_write, do_shared_call };

	for (size_t i = 0; i < ARRAY_SIZE(ways); i++) {
		uint64_t label;

		peer_begin(&self->client, ways[i], self->fd, .text = "ask");
		ASSERT_TRUE(peer_blocks(&self->client));
		peer_stop(&self->client);
		must(kill(self->client.pid, SIGCONT));
		label = remote_await(&self->server).head.label;

		/* A delivered write stops only when it has its answer. */
		if (ways[i] == do_write)
			must(kill(self->client.pid, SIGSTOP));
		else
			peer_stop(&self->client);
		must(kill(self->client.pid, SIGCONT));
		EXPECT_EQ(0, remote_reply(&self->server, label, ERANGE, ""));
		EXPECT_EQ(-ERANGE, peer_finish(&self->client));
		EXPECT_EQ(0, remote_take(&self->server).head.type);
	}
}

TEST_F(signals, other_waits_are_interrupted_and_send_nothing)
{
	long (*const ways[])(struct step *) = { do_flight_collect, do_flight_send, do_write,
						do_shared_call };

	must(peer_do(&self->client, do_catch));
	must(flight_fill(self->fd, EMSTAR_FLIGHT_REQUESTS, 0));
	for (size_t i = 0; i < ARRAY_SIZE(ways); i++) {
		peer_begin(&self->client, ways[i], self->fd, .text = "ask");
		EXPECT_EQ(-EINTR, interrupt(&self->client));
	}
	EXPECT_EQ(0, shared->call.label);
	EXPECT_LT(now(), shared->call.expires);
	EXPECT_EQ(EMSTAR_FLIGHT_REQUESTS, requests_sent());
}

static long do_reply_and_receive(struct step *step)
{
	struct emstar_ioc_reply entry = { .label = step->label };
	struct emstar_ioc_serve args = {
		.replies = (uintptr_t)&entry,
		.nr_replies = 1,
		.buffer = (uintptr_t)&step->message,
		.size = sizeof(step->message),
	};

	return serve(step->fd, args) ?: -(long)entry.result;
}

TEST_F(signals, an_interrupted_server_does_not_repeat_its_replies)
{
	uint64_t label = flight_send(self->fd, "ask");

	remote_take(&self->server);
	must(peer_do(&self->server.peer, do_catch, .arg = SA_RESTART));
	peer_begin(&self->server.peer, do_reply_and_receive, self->server.fd, .label = label);
	EXPECT_EQ(0, interrupt(&self->server.peer));
	EXPECT_EQ(ANSWERED, flight_take(self->fd).head.outcome);

	must(peer_do(&self->server.peer, do_catch));
	peer_begin(&self->server.peer, do_receive, self->server.fd);
	EXPECT_EQ(-EINTR, interrupt(&self->server.peer));
}

static long do_dup(struct step *step)
{
	return sys(dup(step->fd));
}

TEST_F(signals, an_interrupted_call_ends_with_its_sender)
{
	uint64_t label = interrupt_held_call(self);
	struct peer heir;

	peer_fork_heir(&heir);
	peer_kill(&heir);
	must(peer_close(&self->client, must(peer_do(&self->client, do_dup, self->fd))));
	EXPECT_EQ(0, remote_take(&self->server).head.type);

	peer_kill(&self->client);
	EXPECT_EQ(label, remote_take(&self->server).head.label);
	EXPECT_EQ(0, list_rows(".requests", "dev"));
}

TEST_F(signals, a_dead_senders_room_goes_to_those_who_wait)
{
	int epoll;

	must(remote_reply(&self->server, interrupt_held_call(self), 0, ""));
	ASSERT_EQ(EMSTAR_FLIGHT_REQUESTS - 1, flight_fill(self->fd, EMSTAR_FLIGHT_REQUESTS, 0));
	epoll = watch(self->fd, POLLOUT);
	EXPECT_EQ(0, take_events(epoll));

	peer_kill(&self->client);
	EXPECT_EQ(POLLOUT, take_events(epoll));
	EXPECT_EQ(1, flight_fill(self->fd, 2, 0));
}

TEST_F(signals, a_sender_that_closed_its_fd_before_it_died_keeps_no_room)
{
	interrupt_held_call(self);
	must(peer_close(&self->client, self->fd));
	peer_kill(&self->client);
	EXPECT_EQ(EMSTAR_FLIGHT_REQUESTS, flight_fill(self->fd, EMSTAR_FLIGHT_REQUESTS, 0));
}

TEST_HARNESS_MAIN
