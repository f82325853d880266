// SPDX-License-Identifier: MIT
/* Requests by plain, blocking write and read. */
#include <sys/uio.h>

#include "helpers.h"
#include "kselftest_harness.h"

/* The test is the client. */
FIXTURE(request)
{
	struct peer server;
	int server_fd;
	int fd;
};

FIXTURE_SETUP(request)
{
	enter_sandbox();
	peer_fork(&self->server);
	self->server_fd = must(peer_create_request(&self->server, "dev"));
	self->fd = must(open("dev", O_RDWR));
}

FIXTURE_TEARDOWN(request)
{
}

/* Writes "ask", has the server answer, and returns what the write did. */
static int ask(FIXTURE_DATA(request) * self, int error, const char *answer)
{
	struct step step = { do_answer, self->server_fd, error };
	int result;

	snprintf(step.text, sizeof(step.text), "%s", answer);
	peer_send(&self->server, &step);
	result = write_text(self->fd, "ask");
	must(peer_finish(&self->server));
	return result;
}

TEST_F(request, read_gives_the_usage_before_the_first_write)
{
	EXPECT_STREQ("us", read_text(self->fd, 2));
	EXPECT_STREQ("age", read_text(self->fd, 64));
	EXPECT_STREQ("", read_text(self->fd, 64));
	EXPECT_EQ(0, lseek(self->fd, 0, SEEK_SET));
	EXPECT_STREQ("usage", read_text(self->fd, 64));
}

TEST_F(request, read_gives_the_reply_and_an_end_of_file)
{
	EXPECT_EQ(3, ask(self, 0, "answer"));
	EXPECT_STREQ("ask", self->server.last.message.text);
	EXPECT_EQ(POLLIN, ready(self->fd, POLLIN));
	EXPECT_STREQ("ans", read_text(self->fd, 3));
	EXPECT_STREQ("wer", read_text(self->fd, 64));
	EXPECT_STREQ("", read_text(self->fd, 64));
	EXPECT_STREQ("", read_text(self->fd, 64));
	EXPECT_EQ(0, ready(self->fd, POLLIN));

	EXPECT_EQ(4, lseek(self->fd, -2, SEEK_END));
	EXPECT_STREQ("er", read_text(self->fd, 64));
	EXPECT_STREQ("(ESPIPE)", pread_text(self->fd, 64, 0));
	EXPECT_STREQ("usage", read_file("dev"));
}

TEST_F(request, a_new_write_drops_an_unread_reply)
{
	must(ask(self, 0, "unread"));
	must(ask(self, 0, "half read"));
	EXPECT_STREQ("half", read_text(self->fd, 4));
	must(ask(self, 0, "last"));
	EXPECT_STREQ("last", read_text(self->fd, 64));

	must(ask(self, 0, "unread"));
	EXPECT_EQ(-EIO, ask(self, EIO, ""));
	EXPECT_STREQ("", read_text(self->fd, 64));
}

TEST_F(request, a_write_fails_with_the_servers_errno)
{
	static const int plain[] = { EPERM, EINVAL, ERANGE, ESTALE, EMSTAR_ERRNO_MAX };

	for (size_t i = 0; i < ARRAY_SIZE(plain); i++) {
		EXPECT_EQ(-plain[i], ask(self, plain[i], ""));
	}
}

TEST_F(request, errnos_that_tell_of_delivery_cannot_be_forged)
{
	static const int kept[] = { ENODEV,	ETIME,	   EDEADLK, EAGAIN,    EINTR,
				    ECONNRESET, ETIMEDOUT, ENOBUFS, EOPNOTSUPP };

	for (size_t i = 0; i < ARRAY_SIZE(kept); i++) {
		EXPECT_EQ(-EREMOTEIO, ask(self, kept[i], ""));
	}
}

TEST_F(request, one_writev_is_one_request)
{
	struct iovec parts[] = { { "one\n", 4 }, { "two\n", 4 } };

	peer_begin(&self->server, do_answer, self->server_fd);
	EXPECT_EQ(8, sys(writev(self->fd, parts, ARRAY_SIZE(parts))));
	EXPECT_EQ(0, peer_finish(&self->server));
	EXPECT_STREQ("one\ntwo\n", self->server.last.message.text);
}

TEST_F(request, a_refused_write_sends_nothing_and_keeps_the_reply)
{
	static char big[EMSTAR_SIZE_DEFAULT + 1];
	void *bad = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct iovec part = { "hi", 2 };

	must(ask(self, 0, "answer"));
	EXPECT_EQ(-EMSGSIZE, sys(write(self->fd, big, sizeof(big))));
	EXPECT_EQ(-EFAULT, sys(write(self->fd, bad, 1)));
	EXPECT_EQ(-EAGAIN, sys(pwritev2(self->fd, &part, 1, -1, RWF_NOWAIT)));

	EXPECT_EQ(-EAGAIN, peer_do(&self->server, do_receive, self->server_fd, EMSTAR_IOC_NOWAIT));
	EXPECT_STREQ("answer", read_text(self->fd, 64));
}

TEST_F(request, a_second_write_waits_for_the_first_to_be_answered)
{
	struct peer first, second;
	struct peer *server = &self->server;
	uint64_t label;

	peer_fork_heir(&first);
	peer_fork_heir(&second);
	peer_begin(&first, do_write, self->fd, .text = "1");
	must(peer_do(server, do_receive, self->server_fd));
	label = server->last.message.head.label;

	peer_begin(&second, do_write, self->fd, .text = "22");
	ASSERT_TRUE(peer_blocks(&second));
	EXPECT_EQ(-EAGAIN, peer_do(server, do_receive, self->server_fd, EMSTAR_IOC_NOWAIT));

	must(peer_do(server, do_reply, self->server_fd, ERANGE, label));
	EXPECT_EQ(-ERANGE, peer_finish(&first));
	must(peer_do(server, do_answer, self->server_fd, .text = "two"));
	EXPECT_EQ(2, peer_finish(&second));
	EXPECT_STREQ("two", read_text(self->fd, 64));
}

static long do_shell(struct step *step)
{
	pid_t pid = must(fork());
	int status;

	if (!pid) {
		must(dup2(must(open("/tmp/output", O_WRONLY | O_CREAT, 0600)), STDOUT_FILENO));
		must(execl("/bin/sh", "sh", "-ec", step->text, NULL));
	}
	must(waitpid(pid, &status, 0));
	return status;
}

TEST_F(request, a_shell_is_a_client)
{
	struct peer shell;

	peer_fork(&shell);
	peer_begin(&self->server, do_answer, self->server_fd, .text = ", answer");
	EXPECT_EQ(0,
		  peer_do(&shell, do_shell, .text = "cat dev; exec 3<>dev; echo hi >&3; cat <&3"));
	EXPECT_STREQ("usage, answer", read_file("/tmp/output"));
	EXPECT_EQ(0, peer_finish(&self->server));
	EXPECT_STREQ("hi\n", self->server.last.message.text);
}

TEST(a_status_takes_writes_only_if_it_is_writable)
{
	struct peer client;
	struct message message;
	int server, fd;

	enter_sandbox();
	must(create_status("plain", 0, ""));
	server = must(create_status("rate", EMSTAR_DEVICE_WRITABLE, "1"));
	peer_fork(&client);
	EXPECT_EQ(-EACCES, peer_open(&client, "plain", O_WRONLY));
	EXPECT_EQ(-EACCES, peer_open(&client, "plain", O_RDWR));

	fd = must(peer_open(&client, "rate", O_RDWR | O_TRUNC));
	peer_begin(&client, do_write, fd, .text = "fast");
	must(receive(server, 0, &message));
	EXPECT_STREQ("fast", message.text);
	EXPECT_EQ(0, reply(server, message.head.label, EINVAL, ""));
	EXPECT_EQ(-EINVAL, peer_finish(&client));

	/* The answer is only an errno, and a write does not move the reader's offset. */
	peer_begin(&client, do_write, fd, .text = "10");
	must(receive(server, 0, &message));
	must(publish(server, message.text));
	EXPECT_EQ(-EINVAL, reply(server, message.head.label, 0, "done"));
	EXPECT_EQ(0, reply(server, message.head.label, 0, ""));
	EXPECT_EQ(2, peer_finish(&client));
	EXPECT_EQ(2, peer_do(&client, do_read, fd));
	EXPECT_STREQ("10", client.last.text);
}

TEST_HARNESS_MAIN
