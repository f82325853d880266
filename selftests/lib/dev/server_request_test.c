// SPDX-License-Identifier: MIT
/* Receiving and replying, with the clients in another process. */
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <sys/stat.h>

#include "kselftest_harness.h"
#include "rig.h"

#define REQUEST(...) EMSTAR_OPTS(server, .name = "r", .kind = EMSTAR_REQUEST, __VA_ARGS__)

static const char alphabet[] = "abcdefghijklmnopqrstuvwxyz";

static struct emstar_result await_result(struct emstar_client *client, struct emstar_label *me)
{
	struct emstar_result result;

	if (!emstar_client_has_result(client))
		rig_poll(emstar_client_get_fd(client), POLLPRI);
	RIG_CHECK(!emstar_client_next_result(client, me, NULL, &result));
	return result;
}

static void call_for_pong(void *unused)
{
	struct emstar_result result;

	rig_drop_privileges();
	RIG_CHECK(!emstar_client_call(rig_open("r", EMSTAR_ACCESS_CALL), "ping", 4, EMSTAR_SEC(20),
				      &result));
	RIG_CHECK(strcmp(result.data, "pong") == 0);
}

static struct emstar_server *create_for_all(const struct emstar_server_opts *opts)
{
	rig_mount();
	umask(0);
	return rig_create(opts);
}

TEST(a_request_says_who_sent_it)
{
	struct emstar_server *server = create_for_all(REQUEST());
	int64_t start = emstar_now();
	const struct emstar_msg *msg;
	pid_t child;

	EXPECT_EQ(-EAGAIN, emstar_server_next(server, &msg));
	EXPECT_EQ(NULL, msg);
	child = rig_fork(call_for_pong, NULL);
	ASSERT_EQ(POLLIN, rig_poll(emstar_server_get_fd(server), POLLIN));
	ASSERT_EQ(0, emstar_server_next(server, &msg));
	EXPECT_EQ(EMSTAR_MSG_REQUEST, msg->type);
	EXPECT_STREQ("ping", msg->data);
	EXPECT_EQ(4, msg->len);
	EXPECT_EQ(child, msg->pid);
	EXPECT_EQ(RIG_USER, msg->uid);
	EXPECT_EQ(RIG_USER, msg->gid);
	EXPECT_NE(0, msg->connection);
	EXPECT_LE(start + EMSTAR_SEC(20), msg->deadline);

	EXPECT_EQ(0, emstar_server_reply(server, msg->label, 0, "pong", 4));
	EXPECT_EQ(-ESTALE, emstar_server_reply(server, msg->label, 0, "again", 5));
	EXPECT_EQ(-ESTALE, emstar_server_reply(server, EMSTAR_LABEL_NIL, 0, NULL, 0));
	EXPECT_EQ(0, rig_join(child));
}

TEST(a_bad_reply_leaves_the_request_waiting)
{
	struct emstar_server *server = create_for_all(REQUEST(.max_size = 4));
	pid_t child = rig_fork(call_for_pong, NULL);
	const struct emstar_msg *msg;

	ASSERT_EQ(0, emstar_server_wait(server, &msg));
	EXPECT_EQ(-EMSGSIZE, emstar_server_reply(server, msg->label, 0, "pong!", 5));
	EXPECT_EQ(-EMSGSIZE, emstar_server_queue_reply(server, msg->label, 0, "pong!", 5));
	EXPECT_EQ(-EINVAL, emstar_server_reply(server, msg->label, EIO, NULL, 0));
	EXPECT_EQ(-EINVAL, emstar_server_queue_reply(server, msg->label, -512, NULL, 0));
	EXPECT_EQ(0, emstar_server_queue_reply(server, msg->label, 0, "pong", 4));
	EXPECT_EQ(-EAGAIN, emstar_server_next(server, &msg));
	EXPECT_EQ(0, rig_join(child));
}

struct deferred {
	struct emstar_server *server;
	struct emstar_label label;
};

static void *reply_and_shut_down(void *arg)
{
	struct deferred *deferred = arg;

	rig_await_sleep(getpid());
	RIG_CHECK(!emstar_server_reply(deferred->server, deferred->label, 0, "pong", 4));
	RIG_CHECK(!emstar_server_shutdown(deferred->server));
	return NULL;
}

TEST(a_thread_can_reply_and_end_a_wait)
{
	struct deferred deferred = { .server = create_for_all(REQUEST()) };
	pid_t child = rig_fork(call_for_pong, NULL);
	const struct emstar_msg *msg;
	pthread_t thread;

	ASSERT_EQ(0, emstar_server_wait(deferred.server, &msg));
	deferred.label = msg->label;
	ASSERT_EQ(0, emstar_server_queue_reply(deferred.server, EMSTAR_LABEL_NIL, 0, NULL, 0));
	ASSERT_EQ(0, pthread_create(&thread, NULL, reply_and_shut_down, &deferred));
	EXPECT_EQ(-ENODEV, emstar_server_wait(deferred.server, &msg));
	pthread_join(thread, NULL);
	EXPECT_EQ(0, rig_join(child));
}

static void ignore(int signal)
{
}

static void call_and_interrupt(void *unused)
{
	RIG_CHECK(!emstar_client_call(rig_open("r", EMSTAR_ACCESS_CALL), "", 0, 0, NULL));
	rig_await_sleep(getppid());
	RIG_CHECK(!kill(getppid(), SIGUSR1));
}

TEST(a_signal_ends_a_wait_that_has_sent_replies)
{
	struct emstar_server *server = create_for_all(REQUEST());
	struct sigaction action = { .sa_handler = ignore };
	const struct emstar_msg *msg;
	pid_t child;

	sigaction(SIGUSR1, &action, NULL);
	child = rig_fork(call_and_interrupt, NULL);
	ASSERT_EQ(0, emstar_server_wait(server, &msg));
	ASSERT_EQ(0, emstar_server_queue_reply(server, msg->label, 0, NULL, 0));
	EXPECT_EQ(-EINTR, emstar_server_wait(server, &msg));
	EXPECT_EQ(0, rig_join(child));
}

/* Sends each tail of the alphabet, and expects replies that start with it. */
static void submit_alphabet(void *unused)
{
	struct emstar_client *client = rig_open("r", EMSTAR_ACCESS_CALL);
	struct emstar_result result;
	struct emstar_label me;

	for (me.value = 0; me.value < sizeof(alphabet); me.value++)
		RIG_CHECK(!emstar_client_submit(client, alphabet + me.value,
						strlen(alphabet + me.value), 0, me, NULL));
	rig_pause();
	for (size_t i = 0; i < sizeof(alphabet); i++) {
		result = await_result(client, &me);
		RIG_CHECK(!result.error && strcmp(result.data, alphabet + me.value) == 0);
	}
}

TEST(a_batch_gives_strings_and_its_replies_may_overflow_the_queue)
{
	struct emstar_server *server = create_for_all(REQUEST());
	pid_t child = rig_fork(submit_alphabet, NULL);
	const struct emstar_msg *msg;
	static char reply[20000];

	ASSERT_EQ(0, emstar_server_set_batch(server, 64));
	rig_await(child);
	for (size_t i = 0; i < sizeof(alphabet); i++) {
		ASSERT_EQ(i > 0, emstar_server_has_msg(server));
		ASSERT_EQ(0, emstar_server_next(server, &msg));
		ASSERT_STREQ(alphabet + i, msg->data);
		memcpy(reply, msg->data, msg->len + 1);
		ASSERT_EQ(0,
			  emstar_server_queue_reply(server, msg->label, 0, reply, sizeof(reply)));
	}
	EXPECT_FALSE(emstar_server_has_msg(server));
	EXPECT_EQ(0, emstar_server_flush(server));
	rig_resume(child);
	EXPECT_EQ(0, rig_join(child));
}

TEST(the_batch_can_be_limited)
{
	struct emstar_server *server = create_for_all(REQUEST());
	const struct emstar_msg *msg;

	EXPECT_EQ(-EINVAL, emstar_server_set_batch(server, 0));
	EXPECT_EQ(-EINVAL, emstar_server_set_batch(server, 1025));
	EXPECT_EQ(0, emstar_server_set_batch(server, 1024));
	EXPECT_EQ(0, emstar_server_set_batch(server, 1));
	rig_await(rig_fork(submit_alphabet, NULL));
	ASSERT_EQ(0, emstar_server_next(server, &msg));
	EXPECT_FALSE(emstar_server_has_msg(server));
	EXPECT_EQ(POLLIN, rig_peek(emstar_server_get_fd(server), POLLIN));
}

TEST(any_number_of_replies_can_be_queued)
{
	struct emstar_server *server = create_for_all(REQUEST());
	pid_t child = rig_fork(call_for_pong, NULL);
	const struct emstar_msg *msg;

	ASSERT_EQ(0, emstar_server_wait(server, &msg));
	ASSERT_EQ(0, emstar_server_queue_reply(server, msg->label, 0, "pong", 4));
	for (int i = 0; i < 1024; i++)
		ASSERT_EQ(0, emstar_server_queue_reply(server, msg->label, -EIO, "late", 4));
	EXPECT_EQ(0, rig_join(child));
}

static void submit_and_cancel(void *unused)
{
	struct emstar_client *client = rig_open("r", EMSTAR_ACCESS_CALL);
	struct emstar_label you;

	RIG_CHECK(!emstar_client_submit(client, "job", 3, 0, EMSTAR_LABEL_NIL, &you));
	RIG_CHECK(await_result(client, NULL).flags & EMSTAR_RESULT_PROGRESS);
	RIG_CHECK(!emstar_client_cancel(client, you));
	rig_pause();
}

TEST(hears_of_connections_and_cancellations)
{
	struct emstar_server *server =
		create_for_all(REQUEST(.flags = EMSTAR_DEV_CONNECTIONS | EMSTAR_DEV_CANCELS));
	pid_t child = rig_fork(submit_and_cancel, NULL);
	const struct emstar_msg *msg;
	struct emstar_msg request;

	ASSERT_EQ(0, emstar_server_wait(server, &msg));
	EXPECT_EQ(EMSTAR_MSG_CONNECT, msg->type);
	EXPECT_STREQ("", msg->data);
	ASSERT_EQ(0, emstar_server_wait(server, &msg));
	request = *msg;
	ASSERT_EQ(0, emstar_server_progress(server, request.label, "started", 7));

	ASSERT_EQ(0, emstar_server_wait(server, &msg));
	EXPECT_EQ(EMSTAR_MSG_CANCEL, msg->type);
	EXPECT_EQ(request.label.value, msg->label.value);
	EXPECT_EQ(-ESTALE, emstar_server_progress(server, request.label, NULL, 0));

	rig_await(child);
	rig_kill(child);
	ASSERT_EQ(0, emstar_server_wait(server, &msg));
	EXPECT_EQ(EMSTAR_MSG_DISCONNECT, msg->type);
	EXPECT_EQ(request.connection, msg->connection);
}

TEST(a_read_only_status_hears_of_its_readers)
{
	struct emstar_server *server =
		create_for_all(EMSTAR_OPTS(server, .name = "s", .kind = EMSTAR_STATUS,
					   .flags = EMSTAR_DEV_PASSIVE | EMSTAR_DEV_CONNECTIONS));
	struct emstar_client *client = rig_open("s", 0);
	const struct emstar_msg *msg;

	ASSERT_EQ(0, emstar_server_next(server, &msg));
	EXPECT_EQ(EMSTAR_MSG_CONNECT, msg->type);
	EXPECT_EQ(emstar_client_get_info(client)->connection, msg->connection);
	EXPECT_EQ(-EINVAL, emstar_server_queue_reply(server, msg->label, 0, NULL, 0));
}

TEST_HARNESS_MAIN
