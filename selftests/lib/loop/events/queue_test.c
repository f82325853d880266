// SPDX-License-Identifier: MIT
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>

#include <emstar/queue.h>

#include "lib/loop/fixture.h"

#define NR_SENDERS 3

struct note {
	int sender, number;
};

struct tally {
	struct probe probe;
	int next[NR_SENDERS];
	int discarded;
};

struct writer {
	struct emstar_sender *sender;
	pthread_t thread;
	int id, sent, limit, error;
};

static void check_order(struct tally *tally, const void *msg, size_t len)
{
	const struct note *note = msg;

	if (len != sizeof(*note) || (uintptr_t)msg % _Alignof(max_align_t) ||
	    note->number != tally->next[note->sender]++)
		abort();
}

static int handle(struct emstar_event *event, const void *msg, size_t len, void *data)
{
	struct tally *tally = data;

	check_order(tally, msg, len);
	return probe_event(event, &tally->probe);
}

static void discard(const void *msg, size_t len, void *data)
{
	struct tally *tally = data;

	check_order(tally, msg, len);
	tally->discarded++;
}

static int add_queue(struct emstar_loop *loop, struct tally *tally, size_t capacity)
{
	return emstar_queue_add(loop,
				EMSTAR_OPTS(queue, .handler = handle, .discard = discard,
					    .data = tally, .capacity = capacity,
					    .max_size = sizeof(struct note)),
				&tally->probe.ref);
}

static int send_next(struct writer *writer, int64_t timeout)
{
	struct note note = { writer->id, writer->sent };
	int err = emstar_sender_send(writer->sender, &note, sizeof(note), timeout);

	writer->sent += !err;
	return err;
}

static void *send_all(void *data)
{
	struct writer *writer = data;

	while (!writer->error && writer->sent != writer->limit)
		writer->error = send_next(writer, EMSTAR_FOREVER);
	emstar_sender_free(writer->sender);
	return NULL;
}

static bool start_writers(struct tally *tally, struct writer *writers, int limit)
{
	for (int i = 0; i < NR_SENDERS; i++) {
		writers[i] = (struct writer){ .id = i, .limit = limit };
		if (emstar_sender_new(tally->probe.ref, &writers[i].sender) ||
		    pthread_create(&writers[i].thread, NULL, send_all, &writers[i]))
			return false;
	}
	return true;
}

TEST_F(loop, a_full_queue_refuses_until_the_loop_has_run)
{
	struct writer writer = { 0 };
	struct tally tally = { 0 };

	ASSERT_EQ(-EINVAL, add_queue(self->loop, &tally, SIZE_MAX / 8));
	ASSERT_EQ(0, add_queue(self->loop, &tally, 2));
	ASSERT_EQ(0, emstar_sender_new(tally.probe.ref, &writer.sender));
	ASSERT_EQ(-EMSGSIZE, emstar_sender_send(writer.sender, &tally, sizeof(struct note) + 1, 0));
	ASSERT_EQ(0, send_next(&writer, 0));
	ASSERT_EQ(0, send_next(&writer, 0));
	ASSERT_EQ(-EAGAIN, send_next(&writer, 0));
	ASSERT_EQ(-EAGAIN, send_next(&writer, EMSTAR_MS(1)));
	ASSERT_TRUE(run_until(self->loop, &tally.probe, 2));
	ASSERT_TRUE(sleeps(self->loop));

	ASSERT_EQ(0, send_next(&writer, 0));
	emstar_loop_free(self->loop);
	self->loop = NULL;
	ASSERT_EQ(1, tally.discarded);
	ASSERT_EQ(-EPIPE, send_next(&writer, EMSTAR_FOREVER));
	emstar_sender_free(writer.sender);
}

static void pause_own(struct probe *probe)
{
	emstar_event_pause(probe->ref);
}

TEST_F(loop, a_queue_can_be_paused_in_the_middle_of_a_batch)
{
	struct tally tally = { .probe.action = pause_own };
	struct writer writer = { 0 };

	ASSERT_EQ(0, add_queue(self->loop, &tally, 2));
	ASSERT_EQ(0, emstar_sender_new(tally.probe.ref, &writer.sender));
	ASSERT_EQ(0, send_next(&writer, 0));
	ASSERT_EQ(0, send_next(&writer, 0));
	ASSERT_TRUE(run_until(self->loop, &tally.probe, 1));
	ASSERT_EQ(0, send_next(&writer, 0));
	ASSERT_TRUE(sleeps(self->loop));
	ASSERT_EQ(1, tally.probe.calls);

	tally.probe.action = NULL;
	ASSERT_EQ(0, emstar_event_resume(tally.probe.ref));
	ASSERT_TRUE(run_until(self->loop, &tally.probe, 3));
	emstar_event_destroy(tally.probe.ref);
	emstar_sender_free(writer.sender);
}

TEST_F(loop, each_thread_s_messages_all_come_in_order)
{
	struct writer writers[NR_SENDERS];
	struct tally tally = { 0 };

	ASSERT_EQ(0, add_queue(self->loop, &tally, 16));
	ASSERT_TRUE(start_writers(&tally, writers, 2000));
	ASSERT_TRUE(run_until(self->loop, &tally.probe, NR_SENDERS * 2000));
	for (int i = 0; i < NR_SENDERS; i++)
		pthread_join(writers[i].thread, NULL);
	emstar_event_destroy(tally.probe.ref);
	ASSERT_EQ(0, tally.discarded);
}

TEST_F(loop, a_queue_may_end_while_threads_send_to_it)
{
	for (int round = 1; round <= 30; round++) {
		struct tally tally = { .probe.limit = round % 2 ? round : 0 };
		struct writer writers[NR_SENDERS];

		ASSERT_EQ(0, add_queue(self->loop, &tally, round % 3 ? 4 : 4096));
		ASSERT_TRUE(start_writers(&tally, writers, -1));
		ASSERT_TRUE(run_until(self->loop, &tally.probe, round));
		emstar_event_destroy(tally.probe.ref);
		for (int i = 0; i < NR_SENDERS; i++) {
			pthread_join(writers[i].thread, NULL);
			ASSERT_EQ(-EPIPE, writers[i].error);
			ASSERT_EQ(writers[i].sent, tally.next[i]);
		}
	}
}

/* A note in a protected page. Its sender stops in the middle of the copy, until it may go on. */
static struct note *slow_note;
static atomic_bool is_copying, may_copy;

static void on_fault(int signo)
{
	is_copying = true;
	while (!may_copy)
		usleep(100);
	usleep(5000);
	mprotect(slow_note, sizeof(*slow_note), PROT_READ);
}

static void *send_slow_note(void *sender)
{
	if (emstar_sender_send(sender, slow_note, sizeof(*slow_note), 0))
		abort();
	return NULL;
}

/* Sends three notes. The one with the number @slow is still being copied when this returns. */
static bool send_around(struct writer *writer, int slow)
{
	slow_note = mmap(NULL, sizeof(*slow_note), PROT_READ | PROT_WRITE,
			 MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	*slow_note = (struct note){ .number = slow };
	mprotect(slow_note, sizeof(*slow_note), PROT_NONE);
	sigaction(SIGSEGV, &(struct sigaction){ .sa_handler = on_fault }, NULL);
	is_copying = may_copy = false;
	while (writer->sent < slow)
		if (send_next(writer, 0))
			return false;
	if (pthread_create(&writer->thread, NULL, send_slow_note, writer->sender))
		return false;
	while (!is_copying)
		usleep(100);
	for (writer->sent++; writer->sent < 3;)
		if (send_next(writer, 0))
			return false;
	may_copy = true;
	return true;
}

TEST_F(loop, a_message_that_is_being_copied_keeps_its_place)
{
	for (int round = 0; round < 6; round++) {
		struct writer writer = { 0 };
		struct tally tally = { 0 };
		bool ends = round >= 3;

		ASSERT_EQ(0, add_queue(self->loop, &tally, 3));
		ASSERT_EQ(0, emstar_sender_new(tally.probe.ref, &writer.sender));
		ASSERT_TRUE(send_around(&writer, round % 3));
		ASSERT_TRUE(ends || run_until(self->loop, &tally.probe, 3));
		emstar_event_destroy(tally.probe.ref);
		ASSERT_EQ(ends ? 3 : 0, tally.discarded);
		pthread_join(writer.thread, NULL);
		emstar_sender_free(writer.sender);
	}
}

TEST_HARNESS_MAIN
