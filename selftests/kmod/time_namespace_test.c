// SPDX-License-Identifier: MIT
/* Each process gives and gets times by the clock of its own time namespace. */
#include <sched.h>

#include "flight.h"
#include "frames.h"
#include "kselftest_harness.h"
#include "taps.h"

#define OFFSET MS(1000000000)

/* The server's clock is OFFSET ahead of the test's, and the client's twice that. */
FIXTURE(clocks)
{
	struct remote server;
	struct peer client;
	int fd;
};

static void shift_children(int64_t offset)
{
	int fd;

	must(unshare(CLONE_NEWTIME));
	fd = must(open("/proc/self/timens_offsets", O_WRONLY));
	must(dprintf(fd, "monotonic %lld 0\n", offset / MS(1000)));
	close(fd);
}

static void handle(int signal)
{
}

FIXTURE_SETUP(clocks)
{
	enter_sandbox();
	must(sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = handle }, NULL));
	shift_children(OFFSET);
	remote_start(&self->server, EMSTAR_KIND_REQUEST, 0);
	shift_children(2 * OFFSET);
	peer_fork(&self->client);
	self->fd = must(peer_open(&self->client, "dev", O_RDWR));
}

FIXTURE_TEARDOWN(clocks)
{
}

static long do_submit_by(struct step *step)
{
	return flight_submit(step->fd, &(struct emstar_ioc_submission){ .deadline = step->arg }, 1,
			     0);
}

TEST_F(clocks, a_deadline_is_translated_for_the_server)
{
	int64_t deadline = now() + LONG_TIMEOUT;

	must(peer_do(&self->client, do_submit_by, self->fd, deadline + 2 * OFFSET));
	EXPECT_EQ(deadline + OFFSET, remote_take(&self->server).head.deadline);
	EXPECT_GT(LONG_TIMEOUT, list_number(".requests", "dev", "left"));
	must(peer_do(&self->client, do_submit_by, self->fd, INT64_MAX));
	EXPECT_EQ(INT64_MAX, remote_take(&self->server).head.deadline);

	/* This is too late for the server's clock to express. */
	must(do_submit_by(&(struct step){ .fd = must(open("dev", O_RDWR)), .arg = INT64_MAX - 1 }));
	EXPECT_EQ(INT64_MAX, remote_take(&self->server).head.deadline);
}

/* Calls with @arg as the deadline and @label as the expiry, and gives the new expiry in @label. */
static long do_call_by(struct step *step)
{
	struct emstar_ioc_call call = { .deadline = step->arg, .expires = step->label };
	int result = sys(ioctl(step->fd, EMSTAR_IOC_CALL, &call));

	step->label = call.expires;
	return result;
}

TEST_F(clocks, a_deadline_passes_by_the_callers_clock)
{
	int64_t deadline = now() + MS(30);

	EXPECT_EQ(-ETIME, peer_do(&self->client, do_call_by, self->fd, deadline + 2 * OFFSET));
	EXPECT_LE(deadline, now());

	/* These are at and before the host's time 0, which must not come to mean "no deadline". */
	EXPECT_EQ(-ETIME, peer_do(&self->client, do_call_by, self->fd, 2 * OFFSET));
	EXPECT_EQ(-ETIME, peer_do(&self->client, do_call_by, self->fd, 1));
}

TEST_F(clocks, an_interrupted_call_expires_by_the_callers_clock)
{
	int64_t before = now(), expires;

	peer_begin(&self->client, do_call_by, self->fd);
	ASSERT_TRUE(peer_blocks(&self->client));
	must(kill(self->client.pid, SIGUSR1));
	ASSERT_EQ(-EINTR, peer_finish(&self->client));
	expires = self->client.last.label;
	EXPECT_LE(before, expires - LONG_TIMEOUT - 2 * OFFSET);
	EXPECT_LE(expires - LONG_TIMEOUT - 2 * OFFSET, now());

	peer_begin(&self->client, do_call_by, self->fd, .label = expires);
	EXPECT_EQ(expires - OFFSET, remote_await(&self->server).head.deadline);
}

static long do_entry_time(struct step *step)
{
	return tap_take(step->fd).record.time;
}

TEST_F(clocks, a_tap_gives_times_by_the_clock_of_its_reader)
{
	int tap = must(peer_open(&self->client, "dev", EMSTAR_O_TAP));
	int64_t before = now(), time;

	flight_send(must(open("dev", O_RDWR)), "ask");
	time = peer_do(&self->client, do_entry_time, tap) - 2 * OFFSET;
	EXPECT_LE(before, time);
	EXPECT_LE(time, now());
}

static long do_info_time(struct step *step)
{
	return info_of(step->fd).time;
}

static long do_fetch_time(struct step *step)
{
	struct emstar_ioc_fetch fetch = { .data = (uintptr_t)step->text,
					  .size = sizeof(step->text) };

	return sys(ioctl(step->fd, EMSTAR_IOC_FETCH, &fetch)) ?: fetch.time;
}

TEST_F(clocks, a_values_time_is_the_readers)
{
	int64_t before = now(), time;
	int fd;

	must(peer_create_status(&self->server.peer, "status", 0));
	time = info_of(must(open("status", O_RDONLY))).time;
	EXPECT_LE(before, time);
	EXPECT_LE(time, now());

	fd = must(peer_open(&self->client, "status", O_RDONLY));
	EXPECT_EQ(time + 2 * OFFSET, peer_do(&self->client, do_info_time, fd));
	EXPECT_EQ(time + 2 * OFFSET, peer_do(&self->client, do_fetch_time, fd));
}

static long do_publish_at(struct step *step)
{
	return publish_at(step->fd, "old", step->arg);
}

TEST_F(clocks, a_given_time_may_be_before_the_readers_clock_began)
{
	struct peer *server = &self->server.peer;
	int status = must(peer_create_status(server, "status", 0));
	int fd = must(peer_open(&self->client, "status", O_RDONLY));
	struct step own = { .fd = must(open("status", O_RDONLY)) };

	must(peer_do(server, do_publish_at, status, 5));
	EXPECT_EQ(5 - OFFSET, do_fetch_time(&own));
	EXPECT_EQ(5 - OFFSET, do_info_time(&own));
	EXPECT_EQ(5, peer_do(server, do_info_time, status));
	EXPECT_EQ(5 + OFFSET, peer_do(&self->client, do_fetch_time, fd));
	EXPECT_LT(OFFSET, list_number(".devices", "status", "age"));

	/* Neither the host nor the client may get 0, which means "none". */
	must(peer_do(server, do_publish_at, status, OFFSET));
	EXPECT_EQ(-1, do_fetch_time(&own));
	must(peer_do(server, do_publish_at, status, -OFFSET));
	EXPECT_EQ(-1, peer_do(&self->client, do_info_time, fd));

	must(peer_do(server, do_publish_at, status, EMSTAR_TIME_MIN));
	EXPECT_EQ(EMSTAR_TIME_MIN, do_fetch_time(&own));
}

TEST_F(clocks, the_future_is_judged_by_the_servers_clock)
{
	int status = must(peer_create_status(&self->server.peer, "status", 0));
	int fd = must(open("status", O_RDONLY));
	int64_t before = now();

	must(peer_do(&self->server.peer, do_publish_at, status, before + OFFSET));
	EXPECT_EQ(before, info_of(fd).time);
	must(peer_do(&self->server.peer, do_publish_at, status, before + 2 * OFFSET));
	EXPECT_LE(before, info_of(fd).time);
	EXPECT_GE(now(), info_of(fd).time);
}

static long do_append_at(struct step *step)
{
	struct emstar_ioc_append record = { .data = (uintptr_t) "x", .len = 1, .time = step->arg };
	struct emstar_ioc_batch batch = { (uintptr_t)&record, 1 };
	int server = must(
		create_with("stream", (struct emstar_ioc_create){ .kind = EMSTAR_KIND_STREAM }));

	return sys(ioctl(server, EMSTAR_IOC_APPEND, &batch));
}

static long do_record_time(struct step *step)
{
	struct emstar_ioc_select select = { .view = EMSTAR_VIEW_FRAMED };
	struct emstar_ioc_record records[2];
	int fd = must(open("stream", O_RDONLY));

	must(ioctl(fd, EMSTAR_IOC_SELECT, &select));
	must(read(fd, records, sizeof(records)));
	return records[0].time;
}

TEST_F(clocks, a_record_may_be_older_than_the_readers_clock)
{
	must(peer_do(&self->server.peer, do_append_at, .arg = -5));
	EXPECT_EQ(-5 - OFFSET, do_record_time(NULL));
	EXPECT_EQ(OFFSET - 5, peer_do(&self->client, do_record_time));
}

TEST_F(clocks, a_records_time_is_the_readers)
{
	int64_t time = now();

	must(peer_do(&self->server.peer, do_append_at, .arg = time + OFFSET));
	EXPECT_EQ(time, do_record_time(NULL));
	EXPECT_EQ(time + 2 * OFFSET, peer_do(&self->client, do_record_time));
}

static long do_get_frame_time(struct step *step)
{
	struct emstar_ioc_frame frame;

	must(frames_take(must(open("cam", O_RDONLY)), 0, 0, &frame));
	return frame.time;
}

static long do_get_mapped_time(struct step *step)
{
	int fd = must(open("status", O_RDONLY));

	return newest_of(latch_map(fd))->time + info_of(fd).time_offset;
}

TEST_F(clocks, frames_and_mapped_values_have_the_readers_time)
{
	struct side camera = frames_serve("cam", 1);
	int status = must(create_status("status", 0, ""));

	frames_publish(&camera, 1);
	EXPECT_EQ(info_of(camera.fd).time + 2 * OFFSET, peer_do(&self->client, do_get_frame_time));
	EXPECT_EQ(info_of(status).time + 2 * OFFSET, peer_do(&self->client, do_get_mapped_time));
}

TEST_HARNESS_MAIN
