// SPDX-License-Identifier: MIT
/* The table of errnos, for each way of sending a request. */
#include "flight.h"
#include "kselftest_harness.h"

/* What the sender learns. Only a call and a submission give @error and @outcome. */
static struct ending {
	unsigned int error, outcome;
} * ending;

static long do_written(struct step *step)
{
	int result = write_text(step->fd, "ask");

	return result < 0 ? result : 0;
}

static long do_written_and_synced(struct step *step)
{
	must(fcntl(step->fd, F_SETFL, O_NONBLOCK));
	return do_written(step) ?: do_fsync(step);
}

static long do_called(struct step *step)
{
	char text[1024];
	struct emstar_ioc_call call = { .reply = (uintptr_t)text, .reply_size = sizeof(text) };
	int result = sys(ioctl(step->fd, EMSTAR_IOC_CALL, &call));

	ending->error = call.error;
	ending->outcome = call.outcome;
	return result;
}

static long do_submitted(struct step *step)
{
	int result = flight_fill(step->fd, 1, 0);
	struct emstar_ioc_completion done = { .error = -result };

	if (result > 0)
		done = flight_await(step->fd).head;
	ending->error = done.error;
	ending->outcome = done.outcome;
	return -(long)done.error;
}

FIXTURE(table)
{
	struct remote server;
	struct peer client;
	int fd;
};

FIXTURE_VARIANT(table)
{
	long (*send)(struct step * step);
	bool detailed;
};

FIXTURE_VARIANT_ADD(table, write){ do_written };
FIXTURE_VARIANT_ADD(table, fsync){ do_written_and_synced };
FIXTURE_VARIANT_ADD(table, call){ do_called, true };
FIXTURE_VARIANT_ADD(table, submit){ do_submitted, true };

FIXTURE_SETUP(table)
{
	enter_sandbox();
	ending = flight_share(sizeof(*ending));
	remote_start(&self->server, EMSTAR_KIND_REQUEST, 0);
	peer_fork(&self->client);
	self->fd = must(peer_open(&self->client, "dev", O_RDWR));
}

FIXTURE_TEARDOWN(table)
{
}

#define send_request() peer_begin(&self->client, variant->send, self->fd)

#define expect_ending(want_result, want_error, want_outcome)        \
	do {                                                        \
		EXPECT_EQ(want_result, peer_finish(&self->client)); \
		if (variant->detailed) {                            \
			EXPECT_EQ(want_error, ending->error);       \
			EXPECT_EQ(want_outcome, ending->outcome);   \
		}                                                   \
	} while (0)

TEST_F(table, the_server_goes)
{
	send_request();
	ASSERT_TRUE(peer_blocks(&self->client));
	peer_kill(&self->server.peer);
	expect_ending(-ENODEV, ENODEV, 0);
	send_request();
	expect_ending(-ENODEV, ENODEV, 0);

	remote_start(&self->server, EMSTAR_KIND_REQUEST, 0);
	self->fd = must(peer_open(&self->client, "dev", O_RDWR));
	send_request();
	remote_await(&self->server);
	peer_kill(&self->server.peer);
	expect_ending(-ECONNRESET, ECONNRESET, EMSTAR_OUTCOME_DELIVERED);
}

static long do_create_hasty(struct step *step)
{
	struct emstar_ioc_create args = { .kind = EMSTAR_KIND_REQUEST, .timeout = MS(30) };

	return create_with("hasty", args);
}

TEST_F(table, the_time_runs_out)
{
	self->server.fd = must(peer_do(&self->server.peer, do_create_hasty));
	self->fd = must(peer_open(&self->client, "hasty", O_RDWR));
	send_request();
	expect_ending(-ETIME, ETIME, 0);

	/* On a slow machine the server may miss some. */
	peer_begin(&self->server.peer, do_receive, self->server.fd);
	wait_until(peer_do(&self->client, variant->send, self->fd) != -ETIME);
	EXPECT_EQ(-ETIMEDOUT, self->client.last.result);
	EXPECT_EQ(variant->detailed ? EMSTAR_OUTCOME_DELIVERED : 0, ending->outcome);
}

TEST_F(table, it_would_close_a_cycle)
{
	int fd = peer_take_fd(&self->client, self->fd);

	must(create_request("test"));
	must(peer_open(&self->server.peer, "test", O_RDWR));
	EXPECT_EQ(-EDEADLK, variant->send(&(struct step){ .fd = fd }));
	EXPECT_EQ(0, ending->outcome);
	EXPECT_EQ(0, remote_take(&self->server).head.type);
}

TEST_F(table, there_is_no_room_for_the_reply)
{
	uint64_t label;

	must(mount(NULL, FIRST_MOUNT, NULL, MS_REMOUNT, "quota=32k"));
	send_request();
	label = remote_await(&self->server).head.label;
	EXPECT_EQ(0, remote_reply_zeros(&self->server, label, 32 << 10, 0));
	expect_ending(-ENOBUFS, ENOBUFS, EMSTAR_OUTCOME_DELIVERED);
}

TEST_F(table, the_server_answers)
{
	static const int kept[] = { 0, EPERM, ECANCELED, ESTALE, EREMOTEIO, EMSTAR_ERRNO_MAX };
	static const int masked[] = { ENODEV,	  ETIME,     EDEADLK, EAGAIN,	 EINTR,
				      ECONNRESET, ETIMEDOUT, ENOBUFS, EOPNOTSUPP };

	for (size_t i = 0; i < ARRAY_SIZE(kept); i++) {
		send_request();
		must(peer_do(&self->server.peer, do_answer, self->server.fd, kept[i]));
		expect_ending(-kept[i], kept[i], ANSWERED);
	}
	for (size_t i = 0; i < ARRAY_SIZE(masked); i++) {
		send_request();
		must(peer_do(&self->server.peer, do_answer, self->server.fd, masked[i]));
		expect_ending(variant->send == do_submitted ? -masked[i] : -EREMOTEIO, masked[i],
			      ANSWERED);
	}
}

TEST(there_is_no_room_for_the_request)
{
	struct emstar_ioc_submission entry = { .deadline = now() };
	struct emstar_ioc_call call = { .deadline = now() };
	struct remote server;
	int fd;

	enter_sandbox();
	remote_start(&server, EMSTAR_KIND_REQUEST, 0);
	fd = must(open("dev", O_RDWR));
	must(flight_fill(fd, EMSTAR_FLIGHT_REQUESTS, 0));

	EXPECT_EQ(-ETIME, flight_submit(fd, &entry, 1, 0));
	EXPECT_EQ(-ETIME, sys(ioctl(fd, EMSTAR_IOC_CALL, &call)));
	must(fcntl(fd, F_SETFL, O_NONBLOCK));
	EXPECT_EQ(-EAGAIN, flight_submit(fd, &entry, 1, 0));
	EXPECT_EQ(-EAGAIN, write_text(fd, "ask"));
	EXPECT_EQ(EMSTAR_FLIGHT_REQUESTS, list_number(".devices", "dev", "requests"));
	EXPECT_EQ(0, flight_take(fd).head.label);
}

TEST_HARNESS_MAIN
