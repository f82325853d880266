// SPDX-License-Identifier: MIT
/* POLLPRI for completions and POLLRDHUP for the end, under each kind of poller. */
#include <liburing.h>
#include <sys/epoll.h>

#include "flight.h"
#include "kselftest_harness.h"

enum poller {
	LEVEL,
	EDGE,
	URING
};

FIXTURE(polling)
{
	struct remote server;
	struct io_uring ring;
	enum poller poller;
	int epoll;
};

FIXTURE_VARIANT(polling)
{
	enum poller poller;
};

FIXTURE_VARIANT_ADD(polling, level){ LEVEL };
FIXTURE_VARIANT_ADD(polling, edge){ EDGE };
FIXTURE_VARIANT_ADD(polling, uring){ URING };

FIXTURE_SETUP(polling)
{
	enter_sandbox();
	self->poller = variant->poller;
	must(io_uring_queue_init(16, &self->ring, 0));
}

FIXTURE_TEARDOWN(polling)
{
	io_uring_queue_exit(&self->ring);
}

/* Starts the server, and returns a watched fd of its device. */
static int open_watched(FIXTURE_DATA(polling) * self, unsigned int kind, unsigned int events)
{
	int fd;

	remote_start(&self->server, kind, EMSTAR_DEVICE_WRITABLE);
	fd = must(open("dev", O_RDWR));
	if (self->poller == URING) {
		io_uring_prep_poll_multishot(io_uring_get_sqe(&self->ring), fd, events);
		must(io_uring_submit(&self->ring));
	} else {
		self->epoll = watch(fd, events | (self->poller == EDGE ? EPOLLET : 0));
	}
	return fd;
}

/* All that has been announced since the last look */
static int news(FIXTURE_DATA(polling) * self)
{
	struct io_uring_cqe *cqe;
	int events = 0;

	if (self->poller != URING)
		return take_events(self->epoll);

	must(io_uring_get_events(&self->ring));
	while (!io_uring_peek_cqe(&self->ring, &cqe)) {
		events |= must(cqe->res);
		io_uring_cqe_seen(&self->ring, cqe);
	}
	return events;
}

TEST_F(polling, pollpri_announces_reports_answers_and_cancellations)
{
	int fd = open_watched(self, EMSTAR_KIND_REQUEST, POLLPRI);
	uint64_t label = flight_send(fd, "ask");

	remote_take(&self->server);
	EXPECT_EQ(0, news(self));
	must(remote_report(&self->server, label, "half"));
	EXPECT_EQ(POLLPRI, news(self));
	EXPECT_EQ(POLLPRI | POLLIN, ready(fd, POLLPRI | POLLIN));
	flight_take(fd);
	EXPECT_EQ(0, news(self));

	must(remote_reply(&self->server, label, 0, ""));
	EXPECT_EQ(POLLPRI, news(self));
	flight_take(fd);
	must(flight_cancel(fd, flight_send(fd, "ask")));
	EXPECT_EQ(POLLPRI, news(self));
}

TEST_F(polling, on_a_status_pollin_is_for_values_and_pollpri_for_completions)
{
	int fd = open_watched(self, EMSTAR_KIND_STATUS, POLLIN | POLLPRI);

	EXPECT_EQ(POLLIN, news(self));
	pread_text(fd, 64, 0);
	flight_send(fd, "ask");
	must(peer_do(&self->server.peer, do_answer, self->server.fd));
	EXPECT_EQ(POLLPRI, news(self));

	flight_take(fd);
	must(peer_do(&self->server.peer, do_publish, self->server.fd, .text = "new"));
	EXPECT_EQ(POLLIN, news(self) & (POLLIN | POLLPRI));
}

TEST_F(polling, pollrdhup_comes_at_the_end_and_pollhup_when_all_is_collected)
{
	int fd = open_watched(self, EMSTAR_KIND_REQUEST, POLLRDHUP);

	flight_send(fd, "ask");
	EXPECT_EQ(0, news(self));
	peer_kill(&self->server.peer);
	EXPECT_EQ(POLLRDHUP, news(self));
	EXPECT_EQ(ENODEV, flight_take(fd).head.error);
	EXPECT_EQ(POLLRDHUP | POLLHUP, news(self));
}

TEST_F(polling, pollrdhup_comes_with_a_value_unread)
{
	int fd = open_watched(self, EMSTAR_KIND_STATUS, POLLRDHUP);

	peer_kill(&self->server.peer);
	EXPECT_EQ(POLLRDHUP, news(self));
	EXPECT_EQ(POLLIN, ready(fd, POLLIN));
}

TEST_F(polling, pollout_returns_with_room)
{
	int fd = open_watched(self, EMSTAR_KIND_REQUEST, POLLOUT);
	uint64_t label;

	EXPECT_EQ(POLLOUT, news(self));
	label = flight_send(fd, "");
	must(flight_fill(fd, EMSTAR_FLIGHT_REQUESTS, 0));
	must(flight_cancel(fd, label));
	EXPECT_EQ(0, news(self));
	flight_take(fd);
	EXPECT_EQ(POLLOUT, news(self) & POLLOUT);
}

TEST_HARNESS_MAIN
