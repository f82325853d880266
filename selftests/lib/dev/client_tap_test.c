// SPDX-License-Identifier: MIT
/* A tap with no loop, on a child's device that the test also calls. */
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>

#include <emstar/explain.h>
#include <linux/emstar.h>

#include "kselftest_harness.h"
#include "rig.h"

#define ANSWERED (EMSTAR_RESULT_DELIVERED | EMSTAR_RESULT_ANSWERED)
#define TAP(...) EMSTAR_OPTS(client, .flags = EMSTAR_CLIENT_TAP, __VA_ARGS__)

#define ASSERT_EXPLAINED(errnum, part, opts)                                                 \
	do {                                                                                 \
		struct emstar_client *client_;                                               \
		char text_[EMSTAR_EXPLAIN_SIZE];                                             \
                                                                                             \
		ASSERT_EQ(errnum, emstar_client_open(opts, &client_));                       \
		emstar_explain(EMSTAR_OPTS(explain, .name = (opts)->name, .error = (errnum), \
					   .action = EMSTAR_ACTION_OPEN, .client = (opts)),  \
			       text_, sizeof(text_));                                        \
		ASSERT_NE(NULL, strstr(text_, part)) TH_LOG("in '%s'", text_);               \
	} while (0)

static char large[EMSTAR_SIZE_MAX];

FIXTURE(tap)
{
	pid_t server;
	struct emstar_client *caller, *tap;
};

FIXTURE_SETUP(tap)
{
	rig_mount();
	self->server = rig_serve(EMSTAR_OPTS(server, .name = "echo", .kind = EMSTAR_REQUEST,
					     .max_size = sizeof(large)));
	self->caller = rig_open("echo", EMSTAR_ACCESS_CALL);
	ASSERT_EQ(0, emstar_client_call(self->caller, "early", 5, 0, NULL));
	ASSERT_EQ(0, emstar_client_open(TAP(.name = "echo", .kind = EMSTAR_REQUEST), &self->tap));
}

FIXTURE_TEARDOWN(tap)
{
	emstar_client_close(self->tap);
	emstar_client_close(self->caller);
}

static const struct emstar_tap_entry *next_entry(struct emstar_client *tap)
{
	const struct emstar_tap_entry *entry;

	RIG_CHECK(!emstar_client_next_tap_entry(tap, &entry));
	return entry;
}

TEST_F(tap, gives_a_request_and_then_its_outcome)
{
	const struct emstar_tap_entry *entry;
	int64_t before = emstar_now();

	EXPECT_EQ(1, emstar_client_get_untapped(self->tap));
	EXPECT_EQ(POLLIN, emstar_client_get_events(self->tap));
	EXPECT_EQ(-EAGAIN, emstar_client_next_tap_entry(self->tap, &entry));
	EXPECT_EQ(NULL, entry);
	ASSERT_EQ(-ERANGE, emstar_client_call(self->caller, "fail 34 ", 8, 0, NULL));
	EXPECT_EQ(POLLIN, rig_peek(emstar_client_get_fd(self->tap), POLLIN));

	for (uint32_t type = EMSTAR_TAP_REQUEST; type <= EMSTAR_TAP_OUTCOME; type++) {
		bool is_request = type == EMSTAR_TAP_REQUEST;

		entry = next_entry(self->tap);
		EXPECT_EQ(type, entry->type);
		EXPECT_STREQ(is_request ? "fail 34 " : "why", entry->data);
		EXPECT_EQ(strlen(entry->data), entry->len);
		EXPECT_EQ(NULL, entry->value);
		EXPECT_EQ(2, entry->sequence);
		EXPECT_EQ(0, entry->lost);
		EXPECT_EQ(is_request ? 0 : -ERANGE, entry->error);
		EXPECT_EQ(is_request ? 0 : ANSWERED, entry->flags);
		EXPECT_EQ(emstar_client_get_info(self->caller)->connection, entry->connection);
		EXPECT_EQ(getpid(), entry->pid);
		EXPECT_EQ(geteuid(), entry->uid);
		EXPECT_TRUE(before <= entry->time && entry->time <= emstar_now());
		EXPECT_EQ(is_request, emstar_client_has_tap_entry(self->tap));
	}
}

TEST_F(tap, ends_after_the_last_outcome)
{
	const struct emstar_tap_entry *entry;

	ASSERT_EQ(-ECONNRESET, emstar_client_call(self->caller, "exit", 4, 0, NULL));
	rig_join(self->server);
	EXPECT_STREQ("exit", next_entry(self->tap)->data);
	entry = next_entry(self->tap);
	EXPECT_EQ(-ECONNRESET, entry->error);
	EXPECT_EQ(EMSTAR_RESULT_DELIVERED, entry->flags);
	EXPECT_EQ(-ENODEV, emstar_client_next_tap_entry(self->tap, &entry));
}

TEST_F(tap, counts_lost_entries_at_their_place)
{
	memset(large, 'x', sizeof(large));
	for (int i = 0; i < EMSTAR_TAP_DEPTH / 2 + 2; i++)
		ASSERT_EQ(0, emstar_client_call(self->caller, large, sizeof(large), 0, NULL));
	EXPECT_EQ(4, emstar_client_get_info(self->tap)->lost);
	for (int i = 0; i < EMSTAR_TAP_DEPTH; i++) {
		const struct emstar_tap_entry *entry = next_entry(self->tap);

		EXPECT_EQ(0, entry->lost);
		ASSERT_EQ(sizeof(large), strlen(entry->data));
	}

	ASSERT_EQ(0, emstar_client_call(self->caller, "late", 4, 0, NULL));
	EXPECT_EQ(4, next_entry(self->tap)->lost);
	EXPECT_EQ(0, next_entry(self->tap)->lost);
	EXPECT_EQ(4, emstar_client_get_info(self->tap)->lost);
}

TEST_F(tap, its_fd_can_be_wrapped)
{
	struct emstar_client *wrapped;

	ASSERT_EQ(0, emstar_client_call(self->caller, "one", 3, 0, NULL));
	next_entry(self->tap);
	ASSERT_EQ(0, emstar_client_call(self->caller, "two", 3, 0, NULL));
	ASSERT_EQ(0, emstar_client_wrap(emstar_client_get_fd(self->tap), &wrapped));
	EXPECT_EQ(0, next_entry(wrapped)->lost);
	EXPECT_STREQ("two", next_entry(wrapped)->data);
	emstar_client_close(wrapped);
}

TEST_F(tap, does_nothing_else_and_no_other_client_taps)
{
	const struct emstar_tap_entry *entry;
	const char *usage;

	EXPECT_EQ(-ENOTTY, emstar_client_call(self->tap, "ask", 3, 0, NULL));
	EXPECT_EQ(-EBADF, emstar_client_submit(self->tap, "ask", 3, 0, EMSTAR_LABEL_NIL, NULL));
	EXPECT_EQ(-EBADF, emstar_client_get_usage(self->tap, &usage));
	EXPECT_EQ(-EBADF, emstar_client_next_tap_entry(self->caller, &entry));
	EXPECT_FALSE(emstar_client_has_tap_entry(self->caller));
	EXPECT_EQ(0, emstar_client_get_untapped(self->caller));
}

TEST_F(tap, each_refusal_is_explained)
{
	rig_serve(EMSTAR_OPTS(server, .name = "plain", .kind = EMSTAR_STATUS, .mode = 0666));
	ASSERT_EXPLAINED(-EMEDIUMTYPE, "takes no requests", TAP(.name = "plain"));
	ASSERT_EXPLAINED(-EMEDIUMTYPE, "takes no requests",
			 TAP(.name = "plain", .kind = EMSTAR_STATUS));
	ASSERT_EXPLAINED(-EMEDIUMTYPE, "it is a request device",
			 TAP(.name = "echo", .kind = EMSTAR_STREAM));
	ASSERT_EXPLAINED(-EINVAL, "a tap only", TAP(.name = "echo", .access = EMSTAR_ACCESS_CALL));
	ASSERT_EXPLAINED(-EINVAL, "a tap only", TAP(.name = "echo", .type = "t"));

	for (int i = 1; i < EMSTAR_TAPS_MAX; i++)
		ASSERT_LE(0, open(RIG_ROOT "/echo", EMSTAR_O_TAP));
	ASSERT_EXPLAINED(-EBUSY, "16 taps", TAP(.name = "echo"));

	ASSERT_EQ(0, chmod(RIG_ROOT "/echo", 0666));
	ASSERT_EQ(0, chmod(RIG_ROOT "/plain", 0600));
	rig_drop_privileges();
	ASSERT_EXPLAINED(-EPERM, "only root and its owner, user 0,", TAP(.name = "echo"));
	ASSERT_EXPLAINED(-EACCES, "only root and its owner, user 0,", TAP(.name = "plain"));
}

TEST_HARNESS_MAIN
