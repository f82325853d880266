// SPDX-License-Identifier: MIT
/* The size of a batch follows the speed of the handlers, by a clock that only they move. */
#include <sys/syscall.h>

#include "fixture.h"

#define FLOOD 1000
#define SLOW EMSTAR_MS(2)
#define FAST EMSTAR_US(1)

static struct {
	int64_t now; /* or 0 for the true time */
	unsigned int readings;
} fake;

int clock_gettime(clockid_t clock_id, struct timespec *tp)
{
	fake.readings++;
	if (!fake.now)
		return (int)syscall(SYS_clock_gettime, clock_id, tp);
	*tp = (struct timespec){ fake.now / EMSTAR_SEC(1), fake.now % EMSTAR_SEC(1) };
	return 0;
}

static void flood(void *name)
{
	struct emstar_client *client = rig_open(name, EMSTAR_ACCESS_CALL);

	for (int i = 0; i < FLOOD; i++)
		RIG_CHECK(!emstar_client_submit(client, "x", 1, EMSTAR_FOREVER, EMSTAR_LABEL_NIL,
						NULL));
	rig_pause();
}

static pid_t start_flood(void)
{
	pid_t flooder = rig_fork(flood, "r");

	rig_await(flooder);
	fake.now = emstar_now();
	return flooder;
}

/* Returns the size of the batch. */
static int serve_batch(struct emstar_server *server, int64_t each)
{
	const struct emstar_msg *msg;
	int count = 0;

	do {
		RIG_CHECK(!emstar_server_next(server, &msg));
		RIG_CHECK(!emstar_server_queue_reply(server, msg->label, 0, NULL, 0));
		fake.now += each;
		count++;
	} while (emstar_server_has_msg(server));
	return count;
}

static struct emstar_server *create(void)
{
	rig_mount();
	return rig_create(EMSTAR_OPTS(server, .name = "r", .kind = EMSTAR_REQUEST));
}

TEST(a_batch_holds_a_millisecond_of_work)
{
	struct emstar_server *server = create();

	start_flood();
	for (int i = 0; i < 5; i++)
		ASSERT_EQ(1, serve_batch(server, SLOW));
	for (int size = 1; size <= 64; size *= 2)
		ASSERT_EQ(size, serve_batch(server, FAST));

	/* What follows a flush is not the handlers' time. */
	ASSERT_EQ(0, emstar_server_flush(server));
	fake.now += EMSTAR_SEC(1);
	ASSERT_EQ(64, serve_batch(server, EMSTAR_US(100)));
	ASSERT_EQ(10, serve_batch(server, SLOW));
	ASSERT_EQ(1, serve_batch(server, SLOW));
}

TEST(the_batches_of_other_servers_do_not_make_a_batch_grow)
{
	struct emstar_server *servers[3] = { create() };
	char *names[] = { "r", "s", "t" };

	for (int i = 1; i < 3; i++) {
		servers[i] =
			rig_create(EMSTAR_OPTS(server, .name = names[i], .kind = EMSTAR_REQUEST));
		rig_await(rig_fork(flood, names[i]));
	}
	start_flood();
	for (int i = 0; i < 15; i++) {
		ASSERT_EQ(1, serve_batch(servers[i % 3], SLOW));
		ASSERT_EQ(0, emstar_server_flush(servers[i % 3]));
	}
}

TEST(a_batch_that_was_chosen_stays)
{
	struct emstar_server *server = create();

	start_flood();
	ASSERT_EQ(0, emstar_server_set_batch(server, 8));
	for (int i = 0; i < 3; i++)
		ASSERT_EQ(8, serve_batch(server, SLOW));
	for (int i = 0; i < 3; i++)
		ASSERT_EQ(8, serve_batch(server, FAST));
}

static void call_for_ever(void *unused)
{
	struct emstar_client *client = rig_open("r", EMSTAR_ACCESS_CALL);

	while (!emstar_client_call(client, "x", 1, EMSTAR_FOREVER, NULL))
		continue;
}

TEST(quick_calls_that_come_singly_read_no_clock)
{
	struct emstar_server *server = create();
	const struct emstar_msg *msg;

	rig_fork(call_for_ever, NULL);
	fake.now = emstar_now();
	for (int i = 0; i < 20; i++) {
		if (i == 2)
			fake.readings = 0;
		ASSERT_EQ(0, emstar_server_wait(server, &msg));
		ASSERT_EQ(0, emstar_server_queue_reply(server, msg->label, 0, NULL, 0));
	}
	ASSERT_EQ(0, fake.readings);
}

static struct {
	int64_t each;
	int handled;
} work;

static int do_work(struct emstar_event *event, const struct emstar_msg *msg,
		   struct emstar_buf *reply, void *data)
{
	fake.now += work.each;
	work.handled++;
	return EMSTAR_RENEW;
}

/* Returns how many requests were handled. */
static int run_round(struct emstar_loop *loop, int64_t each)
{
	work.each = each;
	work.handled = 0;
	while (!work.handled)
		RIG_CHECK(emstar_loop_run_once(loop, 0) >= 0);
	return work.handled;
}

/* It runs in every round, after the handlers and before their answers are sent. */
static int hog(struct emstar_event *timer, void *data)
{
	fake.now += EMSTAR_MS(21);
	return EMSTAR_RENEW;
}

TEST_F(events, a_batch_may_take_as_long_as_the_other_events)
{
	static const int sizes[] = { 1, 1, 2, 4, 8, 10, 10 };
	struct emstar_event *timer = NULL;
	pid_t flooder;

	ASSERT_EQ(0,
		  emstar_request_add(self->loop,
				     EMSTAR_OPTS(request, .name = "r", .handler = do_work), NULL));
	flooder = start_flood();
	ASSERT_EQ(0, emstar_timer_add(self->loop, EMSTAR_OPTS(timer, .handler = hog), &timer));
	for (size_t i = 0; i < sizeof(sizes) / sizeof(*sizes); i++)
		ASSERT_EQ(sizes[i], run_round(self->loop, SLOW));
	emstar_event_destroy(timer);
	for (int i = 0; i < 2; i++)
		ASSERT_EQ(10, run_round(self->loop, SLOW));
	ASSERT_EQ(1, run_round(self->loop, SLOW));
	fake.now = 0;
	rig_kill(flooder);
}

static void keep_some_in_flight(void *unused)
{
	struct emstar_client *client = rig_open("r", EMSTAR_ACCESS_CALL);

	for (;;) {
		for (int i = 0; i < 20; i++)
			RIG_CHECK(!emstar_client_submit(client, "x", 1, EMSTAR_FOREVER,
							EMSTAR_LABEL_NIL, NULL));
		rig_pause();
	}
}

TEST(a_batch_shrinks_again_though_it_is_never_full)
{
	static const int sizes[] = { 1, 1, 2, 4, 8, 4, 16, 1 };
	struct emstar_server *server = create();
	pid_t client = rig_fork(keep_some_in_flight, NULL);

	rig_await(client);
	fake.now = emstar_now();
	for (int i = 0; i < 6; i++) {
		ASSERT_EQ(sizes[i], serve_batch(server, SLOW));
		ASSERT_EQ(0, emstar_server_flush(server));
		fake.now += EMSTAR_MS(200);
	}
	rig_resume(client);
	rig_await(client);
	for (int i = 6; i < 8; i++)
		ASSERT_EQ(sizes[i], serve_batch(server, SLOW));
}

static int pause_at_once(struct emstar_event *event, const struct emstar_msg *msg, void *data)
{
	work.handled++;
	return emstar_stream_pause_writes(event);
}

static int count_delivered(void)
{
	const struct emstar_request_row *row;
	struct emstar_listing *listing;
	int count = 0;

	RIG_CHECK(!emstar_listing_open(NULL, EMSTAR_LISTING_REQUESTS, &listing));
	for (size_t i = 0; (row = emstar_listing_request(listing, i)); i++)
		count += row->delivered;
	emstar_listing_close(listing);
	return count;
}

TEST_F(events, a_stream_that_pauses_holds_no_write_that_it_has_not_handled)
{
	struct emstar_event *stream = NULL;
	pid_t flooder;

	ASSERT_EQ(0, emstar_stream_add(self->loop,
				       EMSTAR_OPTS(stream, .name = "r", .write = pause_at_once),
				       &stream));
	flooder = start_flood();
	for (int i = 0; i < 3; i++) {
		ASSERT_EQ(1, run_round(self->loop, FAST));
		ASSERT_EQ(0, count_delivered());
		ASSERT_EQ(0, emstar_stream_resume_writes(stream));
	}
	emstar_event_destroy(stream);
	fake.now = 0;
	rig_kill(flooder);
}

TEST_HARNESS_MAIN
