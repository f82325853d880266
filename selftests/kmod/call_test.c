// SPDX-License-Identifier: MIT
/* The ioctl that makes a whole call. */
#include "helpers.h"
#include "kselftest_harness.h"

#define ANSWERED (EMSTAR_OUTCOME_DELIVERED | EMSTAR_OUTCOME_ANSWERED)

/* The test is the client, with a call ready to be made. */
FIXTURE(call)
{
	struct peer server;
	int server_fd;
	int fd;
	struct emstar_ioc_call args;
	char reply[16];
};

FIXTURE_SETUP(call)
{
	enter_sandbox();
	peer_fork(&self->server);
	self->server_fd = must(peer_create_request(&self->server, "dev"));
	self->fd = must(open("dev", O_RDWR));
	self->args = (struct emstar_ioc_call){
		.request = (uintptr_t) "ask",
		.request_len = 3,
		.reply = (uintptr_t)self->reply,
		.reply_size = sizeof(self->reply) - 1,
	};
}

FIXTURE_TEARDOWN(call)
{
}

static int call(int fd, struct emstar_ioc_call *args)
{
	return sys(ioctl(fd, EMSTAR_IOC_CALL, args));
}

TEST_F(call, gives_the_reply)
{
	peer_begin(&self->server, do_answer, self->server_fd, .text = "answer");
	EXPECT_EQ(0, call(self->fd, &self->args));
	EXPECT_STREQ("answer", self->reply);
	EXPECT_EQ(6, self->args.reply_len);
	EXPECT_EQ(0, self->args.error);
	EXPECT_EQ(ANSWERED, self->args.outcome);
	EXPECT_EQ(0, self->args.label);
	EXPECT_EQ(0, self->args.deadline);
	EXPECT_EQ(0, self->args.expires);

	EXPECT_EQ(0, peer_finish(&self->server));
	EXPECT_STREQ("ask", self->server.last.message.text);
	EXPECT_STREQ("usage", read_text(self->fd, 64));
}

TEST_F(call, a_failure_keeps_the_servers_errno_and_words)
{
	peer_begin(&self->server, do_answer, self->server_fd, ERANGE, .text = "too hot");
	EXPECT_EQ(-ERANGE, call(self->fd, &self->args));
	EXPECT_STREQ("too hot", self->reply);
	EXPECT_EQ(ERANGE, self->args.error);
	must(peer_finish(&self->server));

	peer_begin(&self->server, do_answer, self->server_fd, ENODEV);
	EXPECT_EQ(-EREMOTEIO, call(self->fd, &self->args));
	EXPECT_EQ(ENODEV, self->args.error);
	EXPECT_EQ(ANSWERED, self->args.outcome);
	EXPECT_EQ(0, self->args.reply_len);
}

TEST_F(call, a_reply_that_does_not_fit_is_the_clients_failure)
{
	self->args.reply_size = 5;
	peer_begin(&self->server, do_answer, self->server_fd, .text = "answer");
	EXPECT_EQ(-ENOBUFS, call(self->fd, &self->args));
	EXPECT_EQ(6, self->args.reply_len);
	EXPECT_TRUE(self->args.outcome & EMSTAR_OUTCOME_DELIVERED);
	EXPECT_EQ('\0', self->reply[5]);
	EXPECT_EQ(0, peer_finish(&self->server));

	self->args.reply = BAD_ADDRESS;
	peer_begin(&self->server, do_answer, self->server_fd, .text = "fits");
	EXPECT_EQ(-EFAULT, call(self->fd, &self->args));
	EXPECT_EQ(0, peer_finish(&self->server));
}

TEST_F(call, may_be_empty_and_may_drop_the_reply)
{
	peer_begin(&self->server, do_answer, self->server_fd, .text = "dropped");
	EXPECT_EQ(0, call_text(must(open("dev", O_WRONLY)), ""));
	EXPECT_EQ(0, peer_finish(&self->server));
	EXPECT_EQ(0, self->server.last.message.head.len);
}

#define try_call(fd, ...) call(fd, &(struct emstar_ioc_call){ __VA_ARGS__ })

TEST_F(call, bad_arguments_send_nothing)
{
	EXPECT_EQ(-EINVAL, try_call(self->fd, .flags = 1U << 31));
	EXPECT_EQ(-EINVAL, try_call(self->fd, .reserved = 1));
	EXPECT_EQ(-EINVAL, try_call(self->fd, .reserved2 = 1));
	EXPECT_EQ(-EMSGSIZE, try_call(self->fd, .request_len = EMSTAR_SIZE_DEFAULT + 1));
	EXPECT_EQ(-EFAULT, try_call(self->fd, .request = BAD_ADDRESS, .request_len = 1));
	EXPECT_EQ(-ESTALE, try_call(self->fd, .label = 12345));
	EXPECT_EQ(-EINVAL, call_text(must(open("dev", O_RDWR | O_NONBLOCK)), "ask"));
	EXPECT_EQ(0, list_number(".devices", "dev", "requests"));
}

TEST_F(call, the_outcome_says_whether_a_lost_request_was_delivered)
{
	peer_begin(&self->server, do_receive, self->server_fd);
	peer_begin(&self->server, do_ioctl, self->server_fd, EMSTAR_IOC_DESTROY);
	EXPECT_EQ(-ECONNRESET, call(self->fd, &self->args));
	EXPECT_EQ(ECONNRESET, self->args.error);
	EXPECT_EQ(EMSTAR_OUTCOME_DELIVERED, self->args.outcome);

	EXPECT_EQ(-ENODEV, call(self->fd, &self->args));
	EXPECT_EQ(ENODEV, self->args.error);
	EXPECT_EQ(0, self->args.outcome);
}

TEST_F(call, calls_on_one_fd_are_answered_in_any_order)
{
	struct peer first, second;
	uint64_t label;

	peer_fork_heir(&first);
	peer_fork_heir(&second);
	peer_begin(&first, do_call, self->fd, .text = "1");
	must(peer_do(&self->server, do_receive, self->server_fd));
	label = self->server.last.message.head.label;

	peer_begin(&second, do_call, self->fd, .text = "2");
	must(peer_do(&self->server, do_answer, self->server_fd, EDOM));
	EXPECT_EQ(-EDOM, peer_finish(&second));
	EXPECT_TRUE(peer_blocks(&first));

	must(peer_do(&self->server, do_reply, self->server_fd, ERANGE, label));
	EXPECT_EQ(-ERANGE, peer_finish(&first));
}

TEST_HARNESS_MAIN
