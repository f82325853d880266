// SPDX-License-Identifier: MIT
/* A process whose page fault never ends, in any operation, holds up no other. */
#include <linux/userfaultfd.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "cgroup.h"
#include "flight.h"
#include "kselftest_harness.h"
#include "records.h"

#define PAGE 4096
#define HOLE_SIZE (1 << 20)

enum {
	REQUEST,
	STATUS,
	STREAM,
	NR_KINDS
};

static const char *const its_names[] = { "its-request", "its-status", "its-stream" };
static const char *const names[] = { "dev", "status", "stream" };

/* In the process that gets stuck, which is both a server and a client */
static int serves[NR_KINDS], uses[NR_KINDS], tap;
static char *hole;

#define HOLE ((uintptr_t)hole)

/* Returns a userfaultfd that nobody will answer. */
static long do_dig_hole(struct step *step)
{
	int fd = must(syscall(SYS_userfaultfd, O_NONBLOCK));
	struct uffdio_register area = { .mode = UFFDIO_REGISTER_MODE_MISSING };

	hole = mmap(NULL, HOLE_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	area.range = (struct uffdio_range){ HOLE, HOLE_SIZE };
	must(ioctl(fd, UFFDIO_API, &(struct uffdio_api){ .api = UFFD_API }));
	must(ioctl(fd, UFFDIO_REGISTER, &area));
	return fd;
}

static long do_connect(struct step *step)
{
	serves[REQUEST] = must(create_request(its_names[REQUEST]));
	serves[STATUS] = must(create_status(its_names[STATUS], 0, "first"));
	serves[STREAM] = must(stream_create(its_names[STREAM], 0, 0));
	must(stream_append(serves[STREAM], "first"));
	for (int kind = 0; kind < NR_KINDS; kind++)
		uses[kind] = must(open(names[kind], kind == REQUEST ? O_RDWR : O_RDONLY));
	tap = must(open(names[REQUEST], EMSTAR_O_TAP));
	return 0;
}

static int directory(void)
{
	return must(open(".", O_RDONLY));
}

#define OPERATION(name, call)                    \
	static long do_##name(struct step *step) \
	{                                        \
		return call;                     \
	}                                        \
	FIXTURE_VARIANT_ADD(stuck, name)         \
	{                                        \
		do_##name, #name                 \
	}

#define ARG(type, ...) (&(struct emstar_ioc_##type){ __VA_ARGS__ })

FIXTURE(stuck)
{
	struct remote server;
	struct peer victim;
	int status, stream, faults, asking;
};

FIXTURE_VARIANT(stuck)
{
	long (*operation)(struct step * step);
	const char *name;
};

/* clang-format off */
OPERATION(listing, syscall(SYS_getdents64, directory(), hole, PAGE));
OPERATION(create, ioctl(directory(), EMSTAR_IOC_CREATE, hole));
OPERATION(create_name, ioctl(directory(), EMSTAR_IOC_CREATE,
			     ARG(create, .name = HOLE, .kind = EMSTAR_KIND_STATUS)));
OPERATION(create_value, create_with("new", *ARG(create, .kind = EMSTAR_KIND_STATUS, .value = {
	.text = HOLE, .text_len = 9, .views = EMSTAR_VALUE_TEXT })));
OPERATION(cycle, ioctl(directory(), EMSTAR_IOC_CYCLE, ARG(cycle, .name = HOLE)));
OPERATION(list, read(must(open(".devices", O_RDONLY)), hole, PAGE));
OPERATION(info, ioctl(uses[REQUEST], EMSTAR_IOC_INFO, hole));
OPERATION(view, ioctl(uses[STATUS], EMSTAR_IOC_SELECT, hole));
OPERATION(read_value, read(uses[STATUS], hole, PAGE));
OPERATION(fetch, ioctl(uses[STATUS], EMSTAR_IOC_FETCH, ARG(fetch, HOLE, HOLE_SIZE)));
OPERATION(read_records, read(uses[STREAM], hole, PAGE));
OPERATION(read_frames, read(view_open(names[STREAM], EMSTAR_VIEW_FRAMED), hole, PAGE));
OPERATION(read_usage, read(uses[REQUEST], hole, PAGE));
OPERATION(write_request, write(uses[REQUEST], hole, PAGE));
OPERATION(call_request, ioctl(uses[REQUEST], EMSTAR_IOC_CALL,
			      ARG(call, .request = HOLE, .request_len = PAGE)));
OPERATION(submit_entry, flight_submit(uses[REQUEST], (void *)hole, 1, 0));
OPERATION(submit_data, flight_submit(uses[REQUEST], ARG(submission, HOLE, PAGE), 1, 0));
OPERATION(cancel, ioctl(uses[REQUEST], EMSTAR_IOC_CANCEL, hole));
OPERATION(answered_read, write_text(uses[REQUEST], "ask") + read(uses[REQUEST], hole, PAGE));
OPERATION(answered_call, ioctl(uses[REQUEST], EMSTAR_IOC_CALL,
			       ARG(call, .reply = HOLE, .reply_size = PAGE)));
OPERATION(answered_collect, (flight_send(uses[REQUEST], "ask"),
			     flight_collect(uses[REQUEST], hole, PAGE, 1, 0)));
OPERATION(answered_tap, (flight_send(uses[REQUEST], "ask"), read(tap, hole, PAGE)));
OPERATION(publish_value, ioctl(serves[STATUS], EMSTAR_IOC_PUBLISH,
			       ARG(value, .text = HOLE, .text_len = 9, .views = EMSTAR_VALUE_TEXT)));
OPERATION(append_entry, stream_append_batch(serves[STREAM], (void *)hole, 1));
OPERATION(append_data, stream_append_batch(serves[STREAM], ARG(append, HOLE, PAGE), 1));
OPERATION(take_request, serve(serves[REQUEST], *ARG(serve, .buffer = HOLE, .size = PAGE, .max = 1)));
/* clang-format on */

static long do_reply_from_hole(struct step *step)
{
	struct emstar_ioc_reply answer = { .data = HOLE, .len = PAGE };

	must(receive(serves[REQUEST], 0, &step->message));
	answer.label = step->message.head.label;
	return serve(serves[REQUEST], *ARG(serve, .replies = (uintptr_t)&answer, .nr_replies = 1));
}

FIXTURE_VARIANT_ADD(stuck, reply){ do_reply_from_hole, "reply" };

FIXTURE_SETUP(stuck)
{
	struct peer *server = &self->server.peer;

	enter_sandbox();
	stay_on_one_cpu();
	peer_fork(server);
	self->server.fd = must(peer_create_request(server, names[REQUEST]));
	self->status = must(peer_create_status(server, names[STATUS], 0));
	self->stream = must(peer_do(server, do_stream_create, .text = "stream"));
	must(peer_do(server, do_stream_append, self->stream, .text = "first"));

	peer_fork(&self->victim);
	self->faults = peer_take_fd(&self->victim, must(peer_do(&self->victim, do_dig_hole)));
	must(peer_do(&self->victim, do_connect));
	self->asking = must(open(its_names[REQUEST], O_RDWR));
}

FIXTURE_TEARDOWN(stuck)
{
}

static void await_fault(int faults)
{
	struct uffd_msg fault;

	wait_until(read(faults, &fault, sizeof(fault)) > 0);
}

TEST_F(stuck, all_others_go_on)
{
	uint64_t label = flight_send(self->asking, "ask");
	struct remote *server = &self->server;
	int fd;

	peer_begin(&self->victim, variant->operation);
	if (strstr(variant->name, "answered"))
		ASSERT_EQ(0, remote_reply(server, remote_await(server).head.label, 0, "answer"));
	await_fault(self->faults);

	/* Its clients */
	EXPECT_EQ(0, flight_cancel(self->asking, label));
	EXPECT_EQ(ECANCELED, flight_await(self->asking).head.error);
	EXPECT_EQ(0, close(self->asking));
	EXPECT_STREQ("first", read_text(must(open(its_names[STATUS], O_RDONLY)), 64));
	EXPECT_STREQ("first", read_text(must(open(its_names[STREAM], O_RDONLY)), 64));

	/* Its server, and the other clients of that */
	fd = must(open(names[REQUEST], O_RDWR));
	flight_send(fd, "ask");
	ASSERT_EQ(0, remote_reply(server, remote_await(server).head.label, 0, "answer"));
	EXPECT_STREQ("answer", flight_await(fd).text);
	must(peer_do(&server->peer, do_publish, self->status, .text = "second"));
	EXPECT_STREQ("second", read_text(must(open(names[STATUS], O_RDONLY)), 64));
	must(peer_do(&server->peer, do_stream_append, self->stream, .text = "second"));
	EXPECT_STREQ("firstsecond", read_text(must(open(names[STREAM], O_RDONLY)), 64));

	/* The mount */
	EXPECT_EQ(0, close(must(create_request("new"))));
	EXPECT_EQ(0, mkdir("folder", 0755));
	EXPECT_EQ(1, list_rows(".devices", its_names[STATUS]));
	peer_kill(&server->peer);
	EXPECT_FALSE(exists(names[STATUS]));

	ASSERT_TRUE(peer_blocks(&self->victim));
	peer_kill(&self->victim);
	EXPECT_FALSE(exists(its_names[STATUS]));
}

#define SERVER "emstar-server"
#define SIZE (60 << 10)
#define COUNT 64

static long do_publish_large(struct step *step)
{
	static char bytes[SIZE + 1];

	return publish(step->fd, memset(bytes, 'x', SIZE));
}

/* Each read keeps a value, though the file that they share has moved on. */
TEST(stuck_reads_cannot_fill_the_cgroup_of_the_server)
{
	struct peer server, readers[COUNT];
	int status;

	enter_sandbox();
	stay_on_one_cpu();
	peer_fork(&server);
	cgroup_enter(SERVER, server.pid);
	status = must(peer_create_status(&server, names[STATUS], 0));
	uses[STATUS] = must(open(names[STATUS], O_RDONLY));

	for (struct peer *reader = readers; reader < readers + COUNT; reader++) {
		int faults;

		must(peer_do(&server, do_publish_large, status));
		peer_fork_heir(reader);
		faults = peer_take_fd(reader, must(peer_do(reader, do_dig_hole)));
		peer_begin(reader, do_fetch);
		await_fault(faults);
	}
	EXPECT_LT(cgroup_memory(SERVER), COUNT * SIZE / 2L);
	cgroup_leave(SERVER, server.pid);
}

#define CLIENT "emstar-client"
#define REPLIES 16

static void *reply_from_hole(void *label)
{
	struct emstar_ioc_reply answer = { *(uint64_t *)label, HOLE, HOLE_SIZE };

	serve(serves[REQUEST], *ARG(serve, .replies = (uintptr_t)&answer, .nr_replies = 1));
	return NULL;
}

static long do_start_replies(struct step *step)
{
	static uint64_t label;
	pthread_t thread;

	must(receive(serves[REQUEST], 0, &step->message));
	label = step->message.head.label;
	for (int i = 0; i < REPLIES; i++)
		must(-pthread_create(&thread, NULL, reply_from_hole, &label));
	return 0;
}

static long do_create_roomy(struct step *step)
{
	serves[REQUEST] = must(
		create_with(names[REQUEST], *ARG(create, .kind = EMSTAR_KIND_REQUEST, .mode = 0666,
						 .max_size = HOLE_SIZE, .timeout = LONG_TIMEOUT)));
	return 0;
}

TEST(stuck_replies_cannot_fill_the_cgroup_of_the_client)
{
	struct peer server, client;
	int faults;

	enter_sandbox();
	peer_fork(&server);
	peer_fork(&client);
	cgroup_enter(CLIENT, client.pid);
	must(peer_do(&server, do_create_roomy));
	faults = peer_take_fd(&server, must(peer_do(&server, do_dig_hole)));
	must(peer_do(&client, do_flight_send, must(peer_open(&client, names[REQUEST], O_RDWR)),
		     .text = "ask"));

	must(peer_do(&server, do_start_replies));
	for (int i = 0; i < REPLIES; i++)
		await_fault(faults);
	EXPECT_GT(cgroup_memory(CLIENT), HOLE_SIZE);
	EXPECT_LT(cgroup_memory(CLIENT), REPLIES * HOLE_SIZE / 2L);
	cgroup_leave(CLIENT, client.pid);
}

TEST_HARNESS_MAIN
