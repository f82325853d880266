// SPDX-License-Identifier: MIT
/* EMSTAR_IOC_LINES: a line end that only completes the last write is no request. */
#include "flight.h"
#include "kselftest_harness.h"

FIXTURE(lines)
{
	struct remote remote;
	int fd;
};

FIXTURE_SETUP(lines)
{
	enter_sandbox();
	remote_start(&self->remote, EMSTAR_KIND_REQUEST, 0);
	self->fd = must(open("dev", O_RDWR | O_NONBLOCK));
}

FIXTURE_TEARDOWN(lines)
{
}

static void take_lines(struct remote *remote)
{
	must(peer_do(&remote->peer, do_ioctl, remote->fd, EMSTAR_IOC_LINES));
}

/* Writes @text, and answers it with "reply" if it became a request. */
static bool is_request(struct remote *remote, int fd, const char *text)
{
	struct message message;

	must(write_text(fd, text) == strlen(text) ? 0 : -EIO);
	message = remote_take(remote);
	if (message.head.label)
		must(remote_reply(remote, message.head.label, 0, "reply"));
	return message.head.label;
}

TEST_F(lines, every_write_is_a_request_unless_the_server_says)
{
	EXPECT_TRUE(is_request(&self->remote, self->fd, "21"));
	EXPECT_TRUE(is_request(&self->remote, self->fd, "\n"));
}

TEST_F(lines, the_line_end_is_no_request_and_leaves_the_reply)
{
	take_lines(&self->remote);
	EXPECT_TRUE(is_request(&self->remote, self->fd, "21"));
	EXPECT_FALSE(is_request(&self->remote, self->fd, "\n"));
	EXPECT_STREQ("reply", read_text(self->fd, 64));
	EXPECT_TRUE(is_request(&self->remote, self->fd, "22"));
	EXPECT_FALSE(is_request(&self->remote, self->fd, "\r\n"));
}

TEST_F(lines, an_empty_line_is_a_request)
{
	take_lines(&self->remote);
	EXPECT_TRUE(is_request(&self->remote, self->fd, "\n"));
	EXPECT_TRUE(is_request(&self->remote, self->fd, "21\n"));
	EXPECT_TRUE(is_request(&self->remote, self->fd, "\n"));
	EXPECT_TRUE(is_request(&self->remote, self->fd, "22"));
	EXPECT_FALSE(is_request(&self->remote, self->fd, "\n"));
	EXPECT_TRUE(is_request(&self->remote, self->fd, "\n"));
}

TEST_F(lines, each_file_has_its_own_line)
{
	take_lines(&self->remote);
	EXPECT_TRUE(is_request(&self->remote, self->fd, "21"));
	EXPECT_TRUE(is_request(&self->remote, must(open("dev", O_RDWR | O_NONBLOCK)), "\n"));
}

TEST_F(lines, the_line_end_does_not_wait_and_hides_no_error)
{
	take_lines(&self->remote);
	must(write_text(self->fd, "bad"));
	EXPECT_EQ(1, write_text(self->fd, "\n"));
	must(remote_reply(&self->remote, remote_await(&self->remote).head.label, ERANGE, ""));
	EXPECT_EQ(-ERANGE, sys(close(self->fd)));
}

TEST_F(lines, the_end_of_a_line_that_was_too_long_is_no_request)
{
	static char line[EMSTAR_SIZE_MAX + 1];

	take_lines(&self->remote);
	EXPECT_EQ(-EMSGSIZE, sys(write(self->fd, line, sizeof(line))));
	EXPECT_FALSE(is_request(&self->remote, self->fd, "\n"));

	line[EMSTAR_SIZE_MAX] = '\n';
	EXPECT_EQ(-EMSGSIZE, sys(write(self->fd, line, sizeof(line))));
	EXPECT_TRUE(is_request(&self->remote, self->fd, "\n"));
}

TEST_F(lines, a_submission_is_always_a_request)
{
	take_lines(&self->remote);
	EXPECT_TRUE(is_request(&self->remote, self->fd, "21"));
	flight_send(self->fd, "\n");
	EXPECT_STREQ("\n", remote_take(&self->remote).text);
}

TEST_HARNESS_MAIN
