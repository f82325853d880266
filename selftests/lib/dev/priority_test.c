// SPDX-License-Identifier: MIT
/* Real-time callers of a server that has no loop. */
#include <pthread.h>
#include <unistd.h>

#include "kselftest_harness.h"
#include "priority.h"

static const struct script flood[] = { { 0, 1000, "ordinary" }, {} };
static const struct script urgent[] = { { URGENT, 1, "urgent" }, { URGENT, 1, "12345678" }, {} };

static struct emstar_server *create(uint32_t flags)
{
	rig_mount();
	return rig_create(EMSTAR_OPTS(server, .name = "r", .kind = EMSTAR_REQUEST, .flags = flags));
}

static const struct emstar_msg *answer(struct emstar_server *server)
{
	const struct emstar_msg *msg;

	RIG_CHECK(!emstar_server_next(server, &msg));
	RIG_CHECK(!emstar_server_queue_reply(server, msg->label, 0, NULL, 0));
	return msg;
}

TEST(an_urgent_request_passes_the_batch_and_so_does_its_answer)
{
	struct emstar_server *server = create(0);
	pid_t caller = start_script(urgent);
	const struct emstar_msg *msg;

	next_step(start_script(flood));
	ASSERT_EQ(0, emstar_server_set_batch(server, 64));
	EXPECT_EQ(0, answer(server)->priority);

	for (const struct script *step = urgent; step->count; step++) {
		next_step(caller);
		msg = answer(server);
		EXPECT_STREQ(step->text, msg->data);
		EXPECT_EQ(URGENT, msg->priority);
		EXPECT_STREQ("ordinary", answer(server)->data);
		EXPECT_EQ(0, count_urgent());
	}
	for (int i = 3; i < 64; i++)
		ASSERT_STREQ("ordinary", answer(server)->data);
	EXPECT_FALSE(emstar_server_has_msg(server));
}

TEST(it_passes_a_batch_of_the_default_size)
{
	struct emstar_server *server = create(0);
	pid_t caller = start_script(urgent);

	next_step(start_script(flood));
	while (!emstar_server_has_msg(server))
		answer(server);
	next_step(caller);
	EXPECT_STREQ("urgent", answer(server)->data);
}

TEST(it_does_not_pass_a_request_of_its_own_connection)
{
	static const struct script both[] = { { 0, 3, "12345678" }, { URGENT, 1, "last" }, {} };
	struct emstar_server *server = create(0);
	pid_t caller = start_script(both);

	next_step(caller);
	ASSERT_EQ(0, emstar_server_set_batch(server, 64));
	answer(server);
	next_step(caller);
	EXPECT_STREQ("12345678", answer(server)->data);
	EXPECT_STREQ("12345678", answer(server)->data);
	EXPECT_STREQ("last", answer(server)->data);
	EXPECT_FALSE(emstar_server_has_msg(server));
	EXPECT_EQ(0, emstar_server_flush(server));
	EXPECT_EQ(0, count_urgent());
}

static void await_boost(pid_t tid)
{
	while (running_priority(tid) != URGENT)
		usleep(1000);
}

TEST(the_creator_inherits_until_it_answers)
{
	struct emstar_server *server = create(EMSTAR_DEV_INHERIT);

	next_step(start_script(urgent));
	await_boost(gettid());
	answer(server);
	EXPECT_EQ(URGENT, running_priority(gettid()));
	EXPECT_EQ(0, emstar_server_flush(server));
	EXPECT_EQ(0, running_priority(gettid()));
}

static void *serve_boosted(void *server)
{
	answer(server);
	await_boost(gettid());
	RIG_CHECK(!running_priority(getpid()));
	return NULL;
}

TEST(the_thread_that_asks_for_messages_takes_over)
{
	struct emstar_server *server = create(EMSTAR_DEV_INHERIT);
	pthread_t thread;

	next_step(start_script(urgent));
	ASSERT_EQ(0, pthread_create(&thread, NULL, serve_boosted, server));
	EXPECT_EQ(0, pthread_join(thread, NULL));
}

static void adopt_and_inherit(void *server)
{
	RIG_CHECK(!emstar_server_adopt(server));
	await_boost(getpid());
}

TEST(a_child_that_adopts_the_device_inherits)
{
	struct emstar_server *server = create(EMSTAR_DEV_INHERIT);

	next_step(start_script(urgent));
	EXPECT_EQ(0, rig_join(rig_fork(adopt_and_inherit, server)));
	EXPECT_EQ(0, running_priority(getpid()));
}

TEST(a_thread_that_inherits_holds_no_batch_of_another_device)
{
	struct emstar_server *server = create(0);

	rig_create(EMSTAR_OPTS(server, .name = "other", .kind = EMSTAR_REQUEST,
			       .flags = EMSTAR_DEV_INHERIT));
	next_step(start_script(flood));
	for (int i = 0; i < 200; i++) {
		answer(server);
		ASSERT_FALSE(emstar_server_has_msg(server));
	}
}

TEST_HARNESS_MAIN
