// SPDX-License-Identifier: MIT
/* Sizes, rings, batches and what may be in flight: just inside each limit, and just past it. */
#include "kselftest_harness.h"
#include "records.h"

static char bytes[EMSTAR_SIZE_MAX + 1], got[EMSTAR_SIZE_MAX + 64];

static int create_sized(const char *path, unsigned int kind, uint32_t max_size, uint32_t ring_size)
{
	struct emstar_ioc_create args = {
		.kind = kind,
		.flags = kind == EMSTAR_KIND_REQUEST ? 0 : EMSTAR_DEVICE_PASSIVE,
		.mode = 0666,
		.max_size = max_size,
		.timeout = LONG_TIMEOUT,
		.ring_size = ring_size,
	};

	return create_with(path, args);
}

static int append_bytes(int server, uint32_t len)
{
	return stream_append_batch(server, &(struct emstar_ioc_append){ (uintptr_t)bytes, len }, 1);
}

static long do_create_sized(struct step *step)
{
	return create_sized("dev", EMSTAR_KIND_REQUEST, step->arg, 0);
}

/* Receives a request, and tries a reply of one byte more before one of the same length. */
static long do_echo_and_overstep(struct step *step)
{
	struct emstar_ioc_message head;
	struct emstar_ioc_reply replies[2] = {};

	must(serve(step->fd, (struct emstar_ioc_serve){
				     .buffer = (uintptr_t)got, .size = sizeof(got), .max = 1 }));
	memcpy(&head, got, sizeof(head));
	for (int i = 0; i < 2; i++) {
		replies[i].label = head.label;
		replies[i].data = (uintptr_t)got + sizeof(head);
		replies[i].len = head.len + !i;
	}
	must(serve(step->fd, (struct emstar_ioc_serve){ (uintptr_t)replies, .nr_replies = 2 }));
	return replies[0].result;
}

FIXTURE(size){};

FIXTURE_VARIANT(size)
{
	uint32_t chosen;
	uint32_t limit;
};

FIXTURE_VARIANT_ADD(size, smallest){ 1, 1 };
FIXTURE_VARIANT_ADD(size, by_default){ 0, EMSTAR_SIZE_DEFAULT };
FIXTURE_VARIANT_ADD(size, largest){ EMSTAR_SIZE_MAX, EMSTAR_SIZE_MAX };

FIXTURE_SETUP(size)
{
	enter_sandbox();
	memset(bytes, 'x', variant->limit);
	bytes[variant->limit - 1] = 'z';
}

FIXTURE_TEARDOWN(size)
{
}

TEST_F(size, of_a_value)
{
	int server = must(create_sized("dev", EMSTAR_KIND_STATUS, variant->chosen, 0));

	EXPECT_EQ(0, publish(server, bytes));
	bytes[variant->limit] = '!';
	EXPECT_EQ(-EMSGSIZE, publish(server, bytes));
	EXPECT_EQ(variant->limit, read(must(open("dev", O_RDONLY)), got, sizeof(got)));
	EXPECT_EQ(0, memcmp(bytes, got, variant->limit));
}

TEST_F(size, of_a_record)
{
	int server = must(create_sized("dev", EMSTAR_KIND_STREAM, variant->chosen, 0));

	EXPECT_EQ(1, append_bytes(server, variant->limit));
	EXPECT_EQ(-EMSGSIZE, append_bytes(server, variant->limit + 1));
	EXPECT_EQ(EMSTAR_PACKED_SIZE(struct emstar_ioc_record, variant->limit),
		  read(view_open("dev", EMSTAR_VIEW_FRAMED), got, sizeof(got)));
	EXPECT_EQ(variant->limit, read(view_open("dev", EMSTAR_VIEW_TEXT), got, sizeof(got)));
	EXPECT_EQ(0, memcmp(bytes, got, variant->limit));
}

TEST_F(size, of_a_request_and_a_reply)
{
	struct peer peer;
	int server, fd;

	peer_fork(&peer);
	server = must(peer_do(&peer, do_create_sized, .arg = variant->chosen));
	fd = must(open("dev", O_RDWR));

	EXPECT_EQ(-EMSGSIZE, sys(write(fd, bytes, variant->limit + 1)));
	peer_begin(&peer, do_echo_and_overstep, server);
	EXPECT_EQ(variant->limit, write(fd, bytes, variant->limit));
	EXPECT_EQ(EMSGSIZE, peer_finish(&peer));
	EXPECT_EQ(variant->limit, read(fd, got, sizeof(got)));
	EXPECT_EQ(0, memcmp(bytes, got, variant->limit));
}

TEST(a_ring_holds_at_least_one_record_and_at_most_its_limit)
{
	static const struct {
		uint32_t max_size, ring_size;
		int error;
		uint32_t settled_max_size, settled_ring_size;
	} cases[] = {
		{ 0, 0, 0, EMSTAR_SIZE_DEFAULT, EMSTAR_RING_DEFAULT },
		{ 0, SLOT, 0, 8, SLOT },
		{ 0, SLOT + 7, 0, 8, SLOT },
		{ 0, SLOT - 1, EINVAL },
		{ 104, 128, 0, 104, 128 },
		{ 105, 128, EINVAL },
		{ EMSTAR_SIZE_MAX, 0, 0, EMSTAR_SIZE_MAX, EMSTAR_SIZE_MAX + 24 },
		{ EMSTAR_SIZE_MAX + 1, 0, EMSGSIZE },
		{ 0, EMSTAR_RING_MAX, 0, EMSTAR_SIZE_DEFAULT, EMSTAR_RING_MAX },
		{ 0, EMSTAR_RING_MAX + 1, EMSGSIZE },
	};

	enter_sandbox();
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		int server = create_sized("dev", EMSTAR_KIND_STREAM, cases[i].max_size,
					  cases[i].ring_size);

		ASSERT_EQ(cases[i].error, server < 0 ? -server : 0) TH_LOG("case %zu", i);
		if (server < 0)
			continue;
		EXPECT_EQ(cases[i].settled_max_size, info_of(server).max_size);
		EXPECT_EQ(cases[i].settled_ring_size, info_of(server).ring_size);
		EXPECT_EQ(1, append_bytes(server, cases[i].settled_max_size));
		close(server);
	}
}

static int submit_many(int fd, uint32_t count, uint32_t len)
{
	static struct emstar_ioc_submission entries[EMSTAR_BATCH_MAX + 1];
	struct emstar_ioc_batch batch = { (uintptr_t)entries, count, EMSTAR_IOC_NOWAIT };

	for (uint32_t i = 0; i < count; i++)
		entries[i] = (struct emstar_ioc_submission){ (uintptr_t)bytes, len };
	return sys(ioctl(fd, EMSTAR_IOC_SUBMIT, &batch));
}

TEST(a_batch_has_at_most_1024_entries)
{
	static struct emstar_ioc_append records[EMSTAR_BATCH_MAX + 1];
	static struct emstar_ioc_reply replies[EMSTAR_BATCH_MAX + 1];
	struct emstar_ioc_serve args = { (uintptr_t)replies, .nr_replies = EMSTAR_BATCH_MAX + 1 };
	struct emstar_ioc_cycle cycle = { (uintptr_t) "dev", (uintptr_t)got, EMSTAR_BATCH_MAX + 1 };
	int server, directory;

	enter_sandbox();
	server = must(stream_create("dev", 0, 0));
	for (size_t i = 0; i < ARRAY_SIZE(records); i++)
		records[i] = (struct emstar_ioc_append){ (uintptr_t)bytes, 1 };
	EXPECT_EQ(-E2BIG, stream_append_batch(server, records, EMSTAR_BATCH_MAX + 1));
	EXPECT_EQ(EMSTAR_BATCH_MAX, stream_append_batch(server, records, EMSTAR_BATCH_MAX));

	EXPECT_EQ(-E2BIG, serve(server, args));
	args.nr_replies--;
	EXPECT_EQ(0, serve(server, args));
	EXPECT_EQ(ESTALE, replies[EMSTAR_BATCH_MAX - 1].result);

	directory = must(open(".", O_RDONLY));
	EXPECT_EQ(-E2BIG, sys(ioctl(directory, EMSTAR_IOC_CYCLE, &cycle)));
	cycle.nr_hops--;
	EXPECT_EQ(1, sys(ioctl(directory, EMSTAR_IOC_CYCLE, &cycle)));
}

FIXTURE(in_flight)
{
	struct peer peer;
	int server;
	int fd;
};

FIXTURE_SETUP(in_flight)
{
	enter_sandbox();
	peer_fork(&self->peer);
	self->server = must(peer_do(&self->peer, do_create_sized, .arg = EMSTAR_SIZE_MAX));
	self->fd = must(open("dev", O_RDWR));
}

FIXTURE_TEARDOWN(in_flight)
{
}

TEST_F(in_flight, are_1024_requests_until_one_is_collected)
{
	struct emstar_ioc_collect args = { (uintptr_t)got, sizeof(got) };

	EXPECT_EQ(-E2BIG, submit_many(self->fd, EMSTAR_BATCH_MAX + 1, 1));
	EXPECT_EQ(EMSTAR_FLIGHT_REQUESTS, submit_many(self->fd, EMSTAR_FLIGHT_REQUESTS, 1));
	EXPECT_EQ(-EAGAIN, submit_many(self->fd, 1, 0));
	EXPECT_EQ(1, submit_many(must(open("dev", O_RDWR)), 1, 1));

	must(peer_do(&self->peer, do_answer, self->server));
	EXPECT_EQ(0, ready(self->fd, POLLOUT));
	EXPECT_EQ(1, ioctl(self->fd, EMSTAR_IOC_COLLECT, &args));
	EXPECT_EQ(POLLOUT, ready(self->fd, POLLOUT));
	EXPECT_EQ(1, submit_many(self->fd, 2, 1));
}

TEST_F(in_flight, are_4_mib)
{
	EXPECT_EQ(3, submit_many(self->fd, 3, EMSTAR_SIZE_MAX));
	EXPECT_EQ(POLLOUT, ready(self->fd, POLLOUT));
	EXPECT_EQ(1, submit_many(self->fd, 1, EMSTAR_SIZE_MAX - 1));
	EXPECT_EQ(0, ready(self->fd, POLLOUT));
	EXPECT_EQ(-EAGAIN, submit_many(self->fd, 1, 2));
	EXPECT_EQ(1, submit_many(self->fd, 2, 1));
}

TEST_HARNESS_MAIN
