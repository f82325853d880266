// SPDX-License-Identifier: MIT
/* A write that has returned is delivered, whatever becomes of its fd and its process. */
#include <sys/wait.h>

#include "flight.h"
#include "kselftest_harness.h"
#include "records.h"

#define POST (O_WRONLY | O_NONBLOCK)
#define NOTICES (EMSTAR_DEVICE_CONNECTIONS | EMSTAR_DEVICE_CANCELS)

static long do_close(struct step *step)
{
	return sys(close(step->fd));
}

static long do_exec(struct step *step)
{
	must(fcntl(step->fd, F_SETFD, FD_CLOEXEC));
	return sys(execl("/bin/sh", "sh", "-c", ":", NULL));
}

/* The test serves "dev", and the writer has a write to it in flight. */
FIXTURE(posted)
{
	struct peer writer;
	int server, fd;
};

FIXTURE_VARIANT(posted)
{
	unsigned int kind;
};

FIXTURE_VARIANT_ADD(posted, status){ EMSTAR_KIND_STATUS };
FIXTURE_VARIANT_ADD(posted, request){ EMSTAR_KIND_REQUEST };
FIXTURE_VARIANT_ADD(posted, stream){ EMSTAR_KIND_STREAM };

static int create(unsigned int kind, unsigned int flags, int64_t timeout)
{
	struct emstar_ioc_create args = {
		.kind = kind,
		.flags = EMSTAR_DEVICE_WRITABLE | flags,
		.timeout = timeout,
	};

	return must(create_with("dev", args));
}

FIXTURE_SETUP(posted)
{
	enter_sandbox();
	peer_fork(&self->writer);
	self->server = create(variant->kind, 0, LONG_TIMEOUT);
	self->fd = must(peer_open(&self->writer, "dev", O_RDWR | O_NONBLOCK));
	must(peer_do(&self->writer, do_write, self->fd, .text = "21"));
}

FIXTURE_TEARDOWN(posted)
{
}

/* Answers the request that waits, and gives its text. */
static const char *answer(int server, unsigned int error)
{
	static struct message message;

	if (receive(server, EMSTAR_IOC_NOWAIT, &message) != 1)
		return "(nothing)";
	must(reply(server, message.head.label, error, ""));
	return message.text;
}

TEST_F(posted, close_waits_for_the_answer)
{
	peer_begin(&self->writer, do_close, self->fd);
	ASSERT_TRUE(peer_blocks(&self->writer));
	EXPECT_STREQ("21", answer(self->server, 0));
	EXPECT_EQ(0, peer_finish(&self->writer));
}

TEST_F(posted, close_gives_the_refusal)
{
	peer_begin(&self->writer, do_close, self->fd);
	ASSERT_TRUE(peer_blocks(&self->writer));
	answer(self->server, ERANGE);
	EXPECT_EQ(-ERANGE, peer_finish(&self->writer));
	EXPECT_EQ(0, list_rows(".connections", "dev"));
}

TEST_F(posted, close_gives_no_error_twice)
{
	answer(self->server, ERANGE);
	EXPECT_EQ(-ERANGE, peer_do(&self->writer, do_fsync, self->fd));
	EXPECT_EQ(0, peer_do(&self->writer, do_close, self->fd));
}

TEST_F(posted, a_later_write_hides_no_error)
{
	answer(self->server, ERANGE);
	must(peer_do(&self->writer, do_write, self->fd, .text = "22"));
	answer(self->server, EDOM);
	must(peer_do(&self->writer, do_write, self->fd, .text = "23"));
	answer(self->server, 0);
	EXPECT_EQ(-ERANGE, peer_do(&self->writer, do_close, self->fd));
}

static long do_overwrite_copy(struct step *step)
{
	return sys(dup2(STDERR_FILENO, must(dup(step->fd))));
}

TEST_F(posted, dup2_hides_no_error)
{
	answer(self->server, ERANGE);
	must(peer_do(&self->writer, do_overwrite_copy, self->fd));
	EXPECT_EQ(-ERANGE, peer_do(&self->writer, do_close, self->fd));
}

TEST_F(posted, a_write_by_another_process_hides_no_error_from_the_opener)
{
	int copy = peer_take_fd(&self->writer, self->fd);
	pid_t pid;

	answer(self->server, ERANGE);
	pid = must(fork());
	if (!pid)
		_exit(write_text(copy, "22") < 0);
	must(waitpid(pid, NULL, 0));
	EXPECT_STREQ("22", answer(self->server, 0));
	EXPECT_EQ(-ERANGE, peer_do(&self->writer, do_close, self->fd));
}

TEST_F(posted, close_hears_of_the_devices_end)
{
	peer_begin(&self->writer, do_close, self->fd);
	ASSERT_TRUE(peer_blocks(&self->writer));
	close(self->server);
	EXPECT_EQ(-ENODEV, peer_finish(&self->writer));
}

TEST_F(posted, another_holder_neither_waits_nor_takes_the_error)
{
	EXPECT_EQ(0, close(peer_take_fd(&self->writer, self->fd)));
	EXPECT_STREQ("21", answer(self->server, ERANGE));
	EXPECT_EQ(0, close(peer_take_fd(&self->writer, self->fd)));
	EXPECT_EQ(-ERANGE, peer_do(&self->writer, do_close, self->fd));
}

TEST_F(posted, a_writer_that_disconnects_gives_it_up)
{
	must(peer_do(&self->writer, do_ioctl, self->fd, EMSTAR_IOC_DISCONNECT));
	EXPECT_EQ(0, peer_do(&self->writer, do_close, self->fd));
	EXPECT_STREQ("(nothing)", answer(self->server, 0));
}

TEST_F(posted, it_outlasts_a_writer_that_is_killed_in_close)
{
	peer_begin(&self->writer, do_close, self->fd);
	ASSERT_TRUE(peer_blocks(&self->writer));
	peer_kill(&self->writer);
	EXPECT_EQ(0, list_number(".connections", "dev", "edge"));
	EXPECT_EQ(1, list_rows(".requests", "dev"));
	EXPECT_STREQ("21", answer(self->server, 0));
	EXPECT_EQ(0, list_rows(".connections", "dev"));
}

TEST_F(posted, it_outlasts_an_exec_which_does_not_wait)
{
	peer_begin(&self->writer, do_exec, self->fd);
	must(waitpid(self->writer.pid, NULL, 0));
	EXPECT_STREQ("21", answer(self->server, 0));
}

TEST_F(posted, the_device_may_end_after_the_writer)
{
	peer_kill(&self->writer);
	EXPECT_EQ(1, list_rows(".requests", "dev"));
	close(self->server);
	EXPECT_EQ(0, list_rows(".requests", "dev"));
}

static void post_and_exit(const char *text)
{
	pid_t pid = must(fork());

	if (!pid) {
		must(write_text(must(open("dev", POST)), text));
		_exit(0);
	}
	must(waitpid(pid, NULL, 0));
}

static unsigned int next_type(int server, struct message *message)
{
	return receive(server, EMSTAR_IOC_NOWAIT, message) == 1 ? message->head.type : 0;
}

TEST(the_server_hears_of_the_disconnect_after_its_answer)
{
	struct message message;
	uint64_t label;
	int server;

	enter_sandbox();
	server = create(EMSTAR_KIND_REQUEST, NOTICES, LONG_TIMEOUT);
	post_and_exit("ask");
	EXPECT_EQ(EMSTAR_MESSAGE_CONNECT, next_type(server, &message));
	ASSERT_EQ(EMSTAR_MESSAGE_REQUEST, next_type(server, &message));
	label = message.head.label;
	EXPECT_EQ(0, next_type(server, &message));
	EXPECT_EQ(0, reply(server, label, 0, "unheard"));
	EXPECT_EQ(EMSTAR_MESSAGE_DISCONNECT, next_type(server, &message));
}

TEST(writers_that_exit_are_served_in_their_order)
{
	int server;

	enter_sandbox();
	server = create(EMSTAR_KIND_STATUS, 0, LONG_TIMEOUT);
	post_and_exit("one");
	post_and_exit("two");
	EXPECT_STREQ("one", answer(server, 0));
	EXPECT_STREQ("two", answer(server, 0));
}

TEST(the_deadline_bounds_the_close_and_the_connection)
{
	struct peer writer;
	int fd;

	enter_sandbox();
	peer_fork(&writer);
	create(EMSTAR_KIND_STATUS, NOTICES, MS(50));
	fd = must(peer_open(&writer, "dev", POST));
	must(peer_do(&writer, do_write, fd, .text = "21"));
	EXPECT_EQ(-ETIME, peer_do(&writer, do_close, fd));

	post_and_exit("22");
	wait_until(!list_rows(".connections", "dev"));
	EXPECT_EQ(2, list_number(".devices", "dev", "failures"));
}

TEST(an_earlier_timeout_does_not_invite_the_last_write_again)
{
	struct message message;
	struct peer writer;
	int server, fd;

	enter_sandbox();
	peer_fork(&writer);
	server = create(EMSTAR_KIND_STATUS, 0, MS(200));
	fd = must(peer_open(&writer, "dev", POST));
	must(peer_do(&writer, do_write, fd, .text = "expires"));
	must(peer_do(&writer, do_poll, fd, POLLERR));
	/* On a slow machine this one may time out as well. */
	do
		must(peer_do(&writer, do_write, fd, .text = "applied"));
	while (receive(server, EMSTAR_IOC_NOWAIT, &message) != 1 ||
	       reply(server, message.head.label, 0, ""));
	EXPECT_EQ(-EIO, peer_do(&writer, do_fsync, fd));
	EXPECT_EQ(0, peer_do(&writer, do_close, fd));
}

TEST(only_the_write_outlasts_the_fd)
{
	struct peer writer;
	int server, fd;

	enter_sandbox();
	peer_fork(&writer);
	server = create(EMSTAR_KIND_REQUEST, 0, LONG_TIMEOUT);
	fd = must(peer_open(&writer, "dev", O_RDWR | O_NONBLOCK));
	must(peer_do(&writer, do_flight_send, fd, .text = "submitted"));
	must(peer_do(&writer, do_write, fd, .text = "written"));
	peer_kill(&writer);
	EXPECT_STREQ("written", answer(server, 0));
	EXPECT_STREQ("(nothing)", answer(server, 0));
}

TEST(a_write_whose_fd_is_gone_makes_no_edge)
{
	struct peer writer;
	int fd, copy;

	enter_sandbox();
	peer_fork(&writer);
	must(peer_create_request(&writer, "back"));
	create(EMSTAR_KIND_REQUEST, 0, LONG_TIMEOUT);
	fd = must(peer_open(&writer, "dev", POST));
	copy = peer_take_fd(&writer, fd);
	peer_close(&writer, fd);
	EXPECT_EQ(-EDEADLK, sys(open("back", O_RDWR)));

	if (!must(fork())) {
		must(write_text(copy, "ask"));
		_exit(0);
	}
	must(wait(NULL));
	close(copy);
	EXPECT_EQ(1, list_rows(".requests", "dev"));
	EXPECT_LE(0, sys(open("back", O_RDWR)));
}

TEST_HARNESS_MAIN
