// SPDX-License-Identifier: MIT
/* Tap events. A request is heard as 'q', and an outcome as 'o'. */
#include <linux/emstar.h>

#include "fixture.h"

static struct emstar_tap_entry last;
static uint64_t lost_in_entries;

static int hear_entry(struct emstar_event *event, const struct emstar_tap_entry *entry, void *data)
{
	struct ear *ear = data;
	int verdict = hear(ear, entry->type == EMSTAR_TAP_REQUEST ? 'q' : 'o');

	snprintf(ear->value, sizeof(ear->value), "%s", (const char *)entry->data);
	last = *entry;
	lost_in_entries += entry->lost;
	return verdict;
}

static int add_tap(struct emstar_loop *loop, struct ear *ear)
{
	return emstar_tap_add(loop,
			      EMSTAR_OPTS(tap, .name = "echo", .handler = hear_entry,
					  .report = hear_report, .data = ear),
			      &ear->ref);
}

static void call_echo(const void *request, size_t len, int count)
{
	struct emstar_client *client = rig_open("echo", EMSTAR_ACCESS_CALL);

	while (count--)
		RIG_CHECK(!emstar_client_call(client, request, len, PATIENCE, NULL));
	emstar_client_close(client);
}

TEST_F(events, a_tap_starts_when_it_is_added_and_misses_nothing_before_that)
{
	start_server("echo");
	call_echo("early", 5, 1);
	ASSERT_EQ(0, add_tap(self->loop, &self->a));
	call_echo("hello", 5, 2);
	ASSERT_HEARS(self->a, "Uqoqo");
	EXPECT_STREQ("hello", self->a.value);
	EXPECT_EQ(3, last.sequence);
	EXPECT_EQ(0, lost_in_entries + emstar_tap_get_lost(self->a.ref));
	EXPECT_TRUE(is_idle(self->loop));
}

TEST_F(events, requests_before_a_new_device_is_tapped_count_as_lost)
{
	pid_t server;

	ASSERT_EQ(0, add_tap(self->loop, &self->a));
	ASSERT_HEARS(self->a, "W");
	server = start_server("echo");
	call_echo("early", 5, 1);
	ASSERT_HEARS(self->a, "WU");
	EXPECT_EQ(2, emstar_tap_get_lost(self->a.ref));
	call_echo("hello", 5, 1);

	rig_kill(server);
	start_server("echo");
	call_echo("early", 5, 2);
	ASSERT_HEARS(self->a, "WUqoLU");
	call_echo("again", 5, 1);
	ASSERT_HEARS(self->a, "WUqoLUqo");
	EXPECT_EQ(6, emstar_tap_get_lost(self->a.ref));
	EXPECT_EQ(6, lost_in_entries);
}

TEST_F(events, requests_while_a_tap_is_refused_count_as_lost)
{
	int taps[EMSTAR_TAPS_MAX];

	start_server("echo");
	for (int i = 0; i < EMSTAR_TAPS_MAX; i++)
		ASSERT_LE(0, taps[i] = open(RIG_ROOT "/echo", EMSTAR_O_TAP));
	call_echo("early", 5, 3);
	ASSERT_EQ(0, add_tap(self->loop, &self->a));
	ASSERT_HEARS(self->a, "R");
	call_echo("unseen", 6, 2);
	close(taps[0]);
	ASSERT_HEARS(self->a, "RU");
	call_echo("hello", 5, 1);
	ASSERT_HEARS(self->a, "RUqo");
	EXPECT_EQ(4, emstar_tap_get_lost(self->a.ref));
	EXPECT_EQ(4, lost_in_entries);
}

TEST_F(events, a_device_that_replaces_one_that_refused_the_tap_is_new)
{
	struct emstar_server *plain = own_status("echo", "");

	ASSERT_EQ(0, add_tap(self->loop, &self->a));
	ASSERT_HEARS(self->a, "R");
	emstar_server_destroy(plain);
	start_server("echo");
	call_echo("unseen", 6, 1);
	ASSERT_HEARS(self->a, "RU");
	EXPECT_EQ(2, emstar_tap_get_lost(self->a.ref));
}

TEST_F(events, the_last_losses_of_a_tap_outlast_its_device)
{
	static const char large[EMSTAR_SIZE_DEFAULT];
	pid_t server = start_server("echo");

	ASSERT_EQ(0, add_tap(self->loop, &self->a));
	call_echo(large, sizeof(large), EMSTAR_TAP_DEPTH / 2 + 1);
	EXPECT_EQ(2, emstar_tap_get_lost(self->a.ref));
	rig_kill(server);
	ASSERT_HEARS(self->a, "UqoqoqoqoL");
	EXPECT_EQ(2, emstar_tap_get_lost(self->a.ref));
}

TEST_F(events, a_handler_may_destroy_its_tap_within_a_batch)
{
	start_server("echo");
	self->a = (struct ear){ .last = 'o', .destroys = true };
	ASSERT_EQ(0, add_tap(self->loop, &self->a));
	call_echo("hello", 5, 2);
	ASSERT_TRUE(RUN_UNTIL(self->loop, !self->a.ref));
	EXPECT_STREQ("Uqo", self->a.heard);
}

TEST_F(events, a_tap_that_cannot_be_made_says_why)
{
	own_status("echo", "");
	EXPECT_EQ(-EINVAL, emstar_tap_add(self->loop, EMSTAR_OPTS(tap, .name = "echo"), NULL));
	ASSERT_EQ(0, add_tap(self->loop, &self->a));
	ASSERT_HEARS(self->a, "R");
	EXPECT_EQ(-EMEDIUMTYPE, self->a.error);
	EXPECT_NE(NULL, strstr(self->a.message, "takes no requests"));
	EXPECT_EQ(0, emstar_tap_get_lost(NULL));
}

TEST_HARNESS_MAIN
