// SPDX-License-Identifier: MIT
/* Clients of devices, with each allocation failing in turn. */
#include <emstar/listing.h>

#include "ears.h"
#include "kselftest_harness.h"
#include "shortage.h"

#define PASSIVE(...) EMSTAR_OPTS(server, .flags = EMSTAR_DEV_PASSIVE, __VA_ARGS__)

FIXTURE(clients)
{
	pid_t echo;
};

FIXTURE_SETUP(clients)
{
	rig_mount();
	self->echo = start_server("echo");
}

FIXTURE_TEARDOWN(clients)
{
	rig_kill(self->echo);
}

static void use_with_no_loop(const void *unused)
{
	struct emstar_client *reader, *follower, *caller;
	struct emstar_server *status, *stream;
	const struct emstar_record *record;
	const struct emstar_value *value;
	struct emstar_result result;

	RETRY(emstar_server_create(PASSIVE(.name = "s", .kind = EMSTAR_STATUS, .text = "up"),
				   &status));
	RETRY(emstar_server_create(PASSIVE(.name = "t", .kind = EMSTAR_STREAM), &stream));
	RETRY(emstar_client_open(EMSTAR_OPTS(client, .name = "s"), &reader));
	RETRY(emstar_client_open(EMSTAR_OPTS(client, .name = "t"), &follower));
	RETRY(emstar_client_open(EMSTAR_OPTS(client, .name = "echo", .kind = EMSTAR_REQUEST),
				 &caller));
	REQUIRE(!emstar_client_get_value(reader, &value) && !strcmp(value->data, "up"));
	REQUIRE(!emstar_server_append(stream, "one", 3, 0));
	REQUIRE(!emstar_client_next_record(follower, &record) && record->len == 3);
	REQUIRE(!emstar_client_call(caller, "hi", 2, PATIENCE, &result) && result.len == 2);
	emstar_client_close(caller);
	emstar_client_close(follower);
	emstar_client_close(reader);
	emstar_server_destroy(stream);
	emstar_server_destroy(status);
}

TEST_F(clients, a_failed_constructor_leaves_no_name_taken_and_no_fd_open)
{
	ASSERT_LT(0, fail_each_allocation(use_with_no_loop, NULL));
}

static void list_devices(const void *unused)
{
	struct emstar_listing *listing;

	RETRY(emstar_listing_open(NULL, EMSTAR_LISTING_DEVICES, &listing));
	REQUIRE(emstar_listing_count(listing) == 3);
	REQUIRE(!strcmp(emstar_listing_device(listing, 2)->name, "two"));
	emstar_listing_close(listing);
}

TEST_F(clients, a_listing_is_whole_or_fails)
{
	own_status("one", "1");
	own_status("two", "2");
	ASSERT_LT(0, fail_each_allocation(list_devices, NULL));
}

static void list_refusals(const void *unused)
{
	struct emstar_listing *listing;

	RETRY(emstar_listing_open(NULL, EMSTAR_LISTING_REFUSALS, &listing));
	REQUIRE(!strcmp(emstar_listing_refusal(listing, 0)->edges->device, "own"));
	emstar_listing_close(listing);
}

TEST_F(clients, a_listing_of_refusals_is_whole_or_fails)
{
	struct emstar_client *client;

	rig_create(EMSTAR_OPTS(server, .name = "own", .kind = EMSTAR_STATUS));
	ASSERT_EQ(-EDEADLK, emstar_client_open(EMSTAR_OPTS(client, .name = "own"), &client));
	ASSERT_LT(0, fail_each_allocation(list_refusals, NULL));
}

static int print_cycle(struct emstar_buf *buf)
{
	int hops;

	emstar_buf_reset(buf);
	hops = emstar_cycle_print(buf, "own");
	return hops == 1 ? 0 : hops ?: -ENOENT;
}

static void explain_a_cycle(const void *unused)
{
	char text[EMSTAR_EXPLAIN_SIZE];
	struct emstar_buf *buf;

	emstar_explain(EMSTAR_OPTS(explain, .name = "own", .action = EMSTAR_ACTION_OPEN,
				   .error = -EDEADLK),
		       text, sizeof(text));
	REQUIRE(strstr(text, "cycle") && (strstr(text, "needs own") || end_shortage()));
	emstar_explain(EMSTAR_OPTS(explain, .name = RIG_DIR "/none", .action = EMSTAR_ACTION_OPEN,
				   .error = -ENOTTY),
		       text, sizeof(text));
	REQUIRE(strstr(text, "mount") && !strstr(text, "modprobe"));
	RETRY(emstar_buf_new(0, &buf));
	RETRY(print_cycle(buf));
	REQUIRE(strstr(emstar_buf_data(buf), "needs own"));
	emstar_buf_free(buf);
}

TEST_F(clients, an_explanation_only_loses_its_details)
{
	rig_create(EMSTAR_OPTS(server, .name = "own", .kind = EMSTAR_STATUS, .text = ""));
	ASSERT_LT(0, fail_each_allocation(explain_a_cycle, NULL));
}

static int send_call(struct emstar_loop *loop, struct emstar_event *caller, struct outcome *outcome)
{
	return emstar_call_send(caller, "count", 5, PATIENCE, expect_outcome(outcome), NULL) ?:
		       await_outcome(loop, outcome);
}

static void call_a_device(const void *calls)
{
	struct emstar_loop *loop = new_loop(NULL, 0);
	struct emstar_event *caller = NULL;
	struct outcome outcome;

	RETRY(emstar_call_add(loop, EMSTAR_OPTS(call, .name = "echo"), &caller));
	RETRY(send_call(loop, caller, &outcome));
	REQUIRE((unsigned char)*outcome.value == ++*(unsigned char *)calls);
	emstar_loop_free(loop);
}

TEST_F(clients, a_call_is_refused_or_reaches_its_server_once)
{
	unsigned char calls = 0;

	ASSERT_LT(0, fail_each_allocation(call_a_device, &calls));
}

/* These have a virtual clock, so that a link's next attempt comes at once. */
static void watch_a_late_status(const void *unused)
{
	struct emstar_loop *loop = new_loop(NULL, EMSTAR_LOOP_VIRTUAL_CLOCK);
	struct ear watch = { 0 }, observer = { 0 };
	struct emstar_server *status;

	RETRY(add_watch(loop, &watch, "late", EMSTAR_SEC(3600)));
	RETRY(add_link(loop, &observer, "late", EMSTAR_LINK_OBSERVE));
	RUN_TO(loop, watch.count && observer.count);
	RETRY(emstar_server_create(PASSIVE(.name = "late", .kind = EMSTAR_STATUS, .text = "up"),
				   &status));
	RUN_TO(loop, !strcmp(watch.value, "up") && strchr(observer.heard, 'U'));
	REQUIRE(!strcmp(observer.heard, "WU"));
	/* A server that runs short ends the device that it has just made. */
	REQUIRE(!strcmp(watch.heard, "WUv") ||
		((!strcmp(watch.heard, "WRUv") || !strcmp(watch.heard, "WMUv")) &&
		 allocator.failures));
	emstar_loop_free(loop);
	emstar_server_destroy(status);
}

TEST_F(clients, a_link_tries_again_until_it_has_the_memory)
{
	ASSERT_LT(0, fail_each_allocation(watch_a_late_status, NULL));
}

static int count_record(struct emstar_event *event, const struct emstar_record *record, void *count)
{
	REQUIRE(!record->lost && record->len >= strlen(long_text()));
	++*(int *)count;
	return EMSTAR_RENEW;
}

static void follow_a_stream(const void *unused)
{
	struct emstar_loop *loop = new_loop(NULL, EMSTAR_LOOP_VIRTUAL_CLOCK);
	struct emstar_event *stream = NULL;
	int records = 0;

	RETRY(emstar_stream_add(loop, EMSTAR_OPTS(stream, .name = "t", .flags = EMSTAR_DEV_PASSIVE),
				&stream));
	RETRY(emstar_follow_add(loop,
				EMSTAR_OPTS(follow, .name = "t", .handler = count_record,
					    .data = &records, .max_age = EMSTAR_SEC(3600),
					    .backlog = EMSTAR_BACKLOG_ALL),
				NULL));
	RETRY(emstar_stream_printf(stream, "%s", long_text()));
	RUN_TO(loop, records);
	REQUIRE(emstar_loop_run_once(loop, 0) >= 0 && records == 1);
	emstar_loop_free(loop);
}

TEST_F(clients, a_record_is_refused_or_followed_once)
{
	ASSERT_LT(0, fail_each_allocation(follow_a_stream, NULL));
}

TEST_HARNESS_MAIN
