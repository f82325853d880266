// SPDX-License-Identifier: MIT
/* Many requests in flight on one fd: batches, cookies, and collecting. */
#include <sys/mman.h>

#include "flight.h"
#include "kselftest_harness.h"

FIXTURE(submit)
{
	struct remote server;
	int fd;
};

FIXTURE_SETUP(submit)
{
	enter_sandbox();
	remote_start(&self->server, EMSTAR_KIND_REQUEST, 0);
	self->fd = must(open("dev", O_RDWR));
}

FIXTURE_TEARDOWN(submit)
{
}

TEST_F(submit, a_batch_is_received_in_order_and_completes_as_it_is_answered)
{
	static const char *const texts[] = { "a", "eight...", "nine....." };
	static const int order[] = { 2, 0, 1 };
	struct emstar_ioc_submission entries[3] = {};
	uint64_t buffer[64];
	char *at = (char *)buffer;

	for (int i = 0; i < 3; i++) {
		entries[i].data = (uintptr_t)texts[i];
		entries[i].len = strlen(texts[i]);
		entries[i].cookie = UINT64_MAX - i;
	}
	ASSERT_EQ(3, flight_submit(self->fd, entries, 3, 0));
	for (int i = 0; i < 3; i++) {
		struct message message = remote_take(&self->server);

		EXPECT_EQ(entries[i].label, message.head.label);
		EXPECT_STREQ(texts[i], message.text);
	}
	for (int i = 0; i < 3; i++)
		must(remote_reply(&self->server, entries[order[i]].label, i, texts[order[i]]));

	ASSERT_EQ(3, flight_collect(self->fd, buffer, sizeof(buffer), 0, 0));
	for (int i = 0; i < 3; i++) {
		struct emstar_ioc_completion *done = (void *)at;

		EXPECT_EQ(entries[order[i]].label, done->label);
		EXPECT_EQ(entries[order[i]].cookie, done->cookie);
		EXPECT_EQ(i, done->error);
		EXPECT_EQ(ANSWERED, done->outcome);
		ASSERT_EQ(entries[order[i]].len, done->len);
		EXPECT_EQ(0, memcmp(done + 1, texts[order[i]], done->len));
		at += EMSTAR_PACKED_SIZE(*done, done->len);
	}
	EXPECT_EQ(0, flight_take(self->fd).head.label);
}

TEST_F(submit, a_batch_stops_at_the_first_entry_that_fails)
{
	struct emstar_ioc_submission entries[3] = { [1] = { .data = BAD_ADDRESS, .len = 1 } };

	EXPECT_EQ(0, flight_submit(self->fd, entries, 0, 0));
	EXPECT_EQ(1, flight_submit(self->fd, entries, 3, 0));
	EXPECT_EQ(-EFAULT, flight_submit(self->fd, entries + 1, 2, 0));
	EXPECT_EQ(1, list_rows(".requests", "dev"));
}

TEST_F(submit, nothing_is_sent_if_its_label_cannot_be_stored)
{
	struct emstar_ioc_submission *entry = flight_share(sizeof(*entry));

	must(mprotect(entry, sizeof(*entry), PROT_READ));
	EXPECT_EQ(-EFAULT, flight_submit(self->fd, entry, 1, 0));
	EXPECT_EQ(0, list_rows(".requests", "dev"));
}

TEST_F(submit, only_the_first_entry_waits_for_room_and_collecting_makes_it)
{
	struct emstar_ioc_submission entries[2] = {};
	struct peer heir;

	must(flight_fill(self->fd, EMSTAR_FLIGHT_REQUESTS - 1, 0));
	ASSERT_EQ(1, flight_submit(self->fd, entries, 2, 0));
	peer_fork_heir(&heir);
	peer_begin(&heir, do_flight_send, self->fd);
	ASSERT_TRUE(peer_blocks(&heir));

	must(peer_do(&self->server.peer, do_answer, self->server.fd));
	EXPECT_EQ(-EAGAIN, flight_fill(self->fd, 1, 0));
	flight_await(self->fd);
	EXPECT_EQ(1, peer_finish(&heir));
}

TEST_F(submit, collecting_takes_what_fits_and_no_more_than_is_asked)
{
	struct emstar_ioc_completion done[8];

	for (int i = 0; i < 5; i++)
		must(flight_cancel(self->fd, flight_send(self->fd, "")));
	EXPECT_EQ(-EMSGSIZE, flight_collect(self->fd, done, sizeof(*done) - 1, 0, 0));
	EXPECT_EQ(2, flight_collect(self->fd, done, sizeof(done), 2, 0));
	EXPECT_EQ(1, flight_collect(self->fd, done, 2 * sizeof(*done) - 1, 0, 0));
	EXPECT_EQ(2, flight_collect(self->fd, done, sizeof(done), 0, 0));
	must(fcntl(self->fd, F_SETFL, O_NONBLOCK));
	EXPECT_EQ(-EAGAIN, flight_collect(self->fd, done, sizeof(done), 0, 0));
}

/* Gives the address of @size good bytes, which bad ones follow. */
static void *before_a_hole(size_t size)
{
	size_t page = getpagesize();
	char *memory = flight_share(2 * page);

	must(mprotect(memory + page, page, PROT_NONE));
	return memory + page - size;
}

TEST_F(submit, collecting_into_a_bad_buffer_loses_nothing)
{
	const size_t header = sizeof(struct emstar_ioc_completion);
	uint64_t labels[3];

	for (int i = 0; i < 3; i++) {
		labels[i] = flight_send(self->fd, "ask");
		must(peer_do(&self->server.peer, do_answer, self->server.fd, .text = "answer"));
	}
	EXPECT_EQ(-EFAULT, flight_collect(self->fd, (void *)BAD_ADDRESS, 1024, 0, 0));
	EXPECT_EQ(-EFAULT, flight_collect(self->fd, before_a_hole(header), 1024, 0, 0));
	EXPECT_EQ(1, flight_collect(self->fd, before_a_hole(2 * header + 8), 1024, 0, 0));

	for (int i = 1; i < 3; i++) {
		struct completion done = flight_take(self->fd);

		EXPECT_EQ(labels[i], done.head.label);
		EXPECT_STREQ("answer", done.text);
	}
}

static long do_receive_before_a_hole(struct step *step)
{
	struct emstar_ioc_serve args = { .buffer = (uintptr_t)before_a_hole(step->arg),
					 .size = 1024 };

	return serve(step->fd, args);
}

TEST_F(submit, receiving_into_a_bad_buffer_loses_nothing_and_delivers_nothing)
{
	const size_t header = sizeof(struct emstar_ioc_message);
	struct peer *peer = &self->server.peer;
	uint64_t labels[3];

	for (int i = 0; i < 3; i++)
		labels[i] = flight_send(self->fd, "ask");
	EXPECT_EQ(-EFAULT, peer_do(peer, do_receive_before_a_hole, self->server.fd, header));
	EXPECT_EQ(-ESTALE, remote_reply(&self->server, labels[0], 0, ""));
	EXPECT_EQ(1, peer_do(peer, do_receive_before_a_hole, self->server.fd, 2 * header + 8));

	must(flight_cancel(self->fd, labels[1]));
	EXPECT_EQ(0, flight_take(self->fd).head.outcome);
	EXPECT_EQ(labels[2], remote_take(&self->server).head.label);
}

TEST_F(submit, completions_outlast_the_device)
{
	struct completion done;

	flight_send(self->fd, "ask");
	must(peer_do(&self->server.peer, do_answer, self->server.fd, .text = "last words"));
	peer_kill(&self->server.peer);

	EXPECT_EQ(-ENODEV, flight_fill(self->fd, 1, 0));
	done = flight_await(self->fd);
	EXPECT_STREQ("last words", done.text);
	EXPECT_EQ(-ENODEV, flight_collect(self->fd, &done, sizeof(done), 0, 0));
}

TEST_F(submit, a_plain_exchange_on_the_same_fd_is_apart)
{
	uint64_t label = flight_send(self->fd, "submitted");
	struct completion done;

	remote_take(&self->server);
	peer_begin(&self->server.peer, do_answer, self->server.fd, .text = "for the write");
	EXPECT_EQ(7, write_text(self->fd, "written"));
	must(peer_finish(&self->server.peer));
	EXPECT_EQ(0, flight_take(self->fd).head.label);

	must(remote_reply(&self->server, label, 0, "for the label"));
	EXPECT_STREQ("for the write", read_text(self->fd, 64));
	done = flight_take(self->fd);
	EXPECT_STREQ("for the label", done.text);
}

TEST_HARNESS_MAIN
