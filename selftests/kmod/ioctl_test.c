// SPDX-License-Identifier: MIT
/* Each ioctl's checks: a good argument passes, and fails once one field of it is spoiled. */
#include <stddef.h>

#include "kselftest_harness.h"
#include "records.h"

/* The argument of any ioctl, and the one entry of its array if it has one */
struct argument {
	union {
		struct emstar_ioc_create create;
		struct emstar_ioc_schema schema;
		struct emstar_ioc_cycle cycle;
		struct emstar_ioc_name name;
		struct emstar_ioc_value value;
		struct emstar_ioc_value_at value_at;
		struct emstar_ioc_batch batch;
		struct emstar_ioc_advance advance;
		struct emstar_ioc_serve serve;
		struct emstar_ioc_select select;
		struct emstar_ioc_fetch fetch;
		struct emstar_ioc_call call;
		struct emstar_ioc_collect collect;
		struct emstar_ioc_exchange exchange;
		struct emstar_ioc_reserve reserve;
		struct emstar_ioc_take take;
		__u64 label;
	};
	union {
		struct emstar_ioc_append append;
		struct emstar_ioc_submission submission;
		struct emstar_ioc_reply reply;
	};
};

struct flaw {
	const char *field;
	size_t offset;
	size_t size;
	uint64_t value;
	int error;
};

#define FLAW(field, value, error)                                                              \
	{                                                                                      \
#field, offsetof(struct argument, field), sizeof(argument.field), value, error \
	}

#define UNKNOWN_FLAG (1U << 31)
#define TEXT ((uintptr_t) "text")

static struct argument argument;
static uint64_t room[64];

static void spoil(const struct flaw *flaw)
{
	void *field = (char *)&argument + flaw->offset;

	if (flaw->size == 1)
		*(uint8_t *)field = flaw->value;
	else if (flaw->size == 4)
		*(__u32 *)field = flaw->value;
	else
		*(__u64 *)field = flaw->value;
}

/* A reply's refusal comes back in its entry. */
static int attempt(int fd, unsigned long command)
{
	int result = sys(ioctl(fd, command, &argument));

	return command == EMSTAR_IOC_SERVE && !result ? -(int)argument.reply.result : result;
}

/* The good argument goes last, and so also shows that the others used nothing up. */
static int try_flaws(struct __test_metadata *_metadata, int fd, unsigned long command,
		     const struct flaw *flaws)
{
	const struct argument good = argument;

	EXPECT_EQ(-EFAULT, sys(ioctl(fd, command, BAD_ADDRESS)));
	for (const struct flaw *flaw = flaws; flaw->field; flaw++) {
		spoil(flaw);
		EXPECT_EQ(-flaw->error, attempt(fd, command))
		{
			TH_LOG("with %s = %#llx", flaw->field, (unsigned long long)flaw->value);
		}
		argument = good;
	}
	return attempt(fd, command);
}

#define with_flaws(fd, command, ...) \
	try_flaws(_metadata, fd, command, (const struct flaw[]){ __VA_ARGS__, {} })

FIXTURE(checks)
{
	struct peer peer;
	int directory;
};

FIXTURE_SETUP(checks)
{
	enter_sandbox();
	peer_fork(&self->peer);
	self->directory = must(open(".", O_RDONLY));
}

FIXTURE_TEARDOWN(checks)
{
}

static struct emstar_ioc_create good_creation(unsigned int kind)
{
	return (struct emstar_ioc_create){ .name = (uintptr_t) "dev", .kind = kind, .mode = 0777 };
}

TEST_F(checks, create_a_status)
{
	static const struct flaw flaws[] = {
		FLAW(create.name, BAD_ADDRESS, EFAULT),
		FLAW(create.kind, 0, EINVAL),
		FLAW(create.kind, EMSTAR_KIND_FRAMES + 1, EINVAL),
		FLAW(create.flags, EMSTAR_DEVICE_WAITS_FOR_CHILDREN << 1, EINVAL),
		FLAW(create.mode, 01777, EINVAL),
		FLAW(create.max_size, EMSTAR_SIZE_MAX + 1, EMSGSIZE),
		FLAW(create.max_size, 3, EMSGSIZE),
		FLAW(create.timeout, -1, EINVAL),
		FLAW(create.ring_size, 4096, EINVAL),
		FLAW(create.reserved, 1, EINVAL),
		FLAW(create.type[0], ' ', EINVAL),
		FLAW(create.type[0], 0x7f, EINVAL),
		FLAW(create.type[0], 0, EINVAL),
		FLAW(create.type[EMSTAR_TYPE_SIZE - 1], 'x', EINVAL),
		FLAW(create.value.text, BAD_ADDRESS, EFAULT),
		FLAW(create.value.views, 0, EINVAL),
		FLAW(create.value.reserved, 1, EINVAL),
		FLAW(create.schema, 1, EINVAL),
		FLAW(create.borrow, 1, EINVAL),
		FLAW(create.time, EMSTAR_TIME_MIN - 1, EINVAL),
		{},
	};

	argument.create = good_creation(EMSTAR_KIND_STATUS);
	argument.create.value = text_value("text");
	memset(argument.create.type, '~', EMSTAR_TYPE_SIZE - 1);
	EXPECT_LE(0, try_flaws(_metadata, self->directory, EMSTAR_IOC_CREATE, flaws));
}

TEST_F(checks, create_a_request_device)
{
	argument.create = good_creation(EMSTAR_KIND_REQUEST);
	EXPECT_LE(0, with_flaws(self->directory, EMSTAR_IOC_CREATE,
				FLAW(create.flags, EMSTAR_DEVICE_PASSIVE, EINVAL),
				FLAW(create.ring_size, 4096, EINVAL),
				FLAW(create.type[0], 't', EINVAL), FLAW(create.time, 1, EINVAL),
				FLAW(create.borrow, 1, EINVAL),
				FLAW(create.value.views, EMSTAR_VALUE_BINARY, EINVAL)));
}

TEST_F(checks, create_a_stream)
{
	argument.create = good_creation(EMSTAR_KIND_STREAM);
	EXPECT_LE(0,
		  with_flaws(self->directory, EMSTAR_IOC_CREATE, FLAW(create.ring_size, 1, EINVAL),
			     FLAW(create.ring_size, UINT32_MAX, EMSGSIZE),
			     FLAW(create.max_size, UINT32_MAX, EMSGSIZE),
			     FLAW(create.time, 1, EINVAL), FLAW(create.borrow, 1, EINVAL),
			     FLAW(create.value.views, EMSTAR_VALUE_TEXT, EINVAL)));
}

TEST_F(checks, create_frames_and_pass_one)
{
	int server, fd;

	argument.create = good_creation(EMSTAR_KIND_FRAMES);
	argument.create.flags = EMSTAR_DEVICE_PASSIVE;
	argument.create.max_size = 4;
	server = with_flaws(self->directory, EMSTAR_IOC_CREATE, FLAW(create.max_size, 0, EINVAL),
			    FLAW(create.max_size, EMSTAR_FRAME_MAX + 1, EMSGSIZE),
			    FLAW(create.flags, EMSTAR_DEVICE_WRITABLE, EINVAL),
			    FLAW(create.borrow, EMSTAR_BORROW_MAX + 1, EINVAL),
			    FLAW(create.ring_size, 4096, EINVAL), FLAW(create.time, 1, EINVAL),
			    FLAW(create.value.views, EMSTAR_VALUE_TEXT, EINVAL));
	ASSERT_LE(0, server);
	EXPECT_EQ(-EINVAL, sys(ioctl(server, EMSTAR_IOC_BORROW, 1)));
	ASSERT_EQ(0, sys(ioctl(server, EMSTAR_IOC_BORROW, 0)));
	argument.exchange = (struct emstar_ioc_exchange){ TEXT, 4, .len = 4 };
	EXPECT_EQ(1, with_flaws(server, EMSTAR_IOC_EXCHANGE,
				FLAW(exchange.header, BAD_ADDRESS, EFAULT),
				FLAW(exchange.header_len, EMSTAR_FRAME_HEADER_MAX + 1, EMSGSIZE),
				FLAW(exchange.flags, 1, EINVAL), FLAW(exchange.buffer, 1, ESTALE),
				FLAW(exchange.buffer, UINT32_MAX, ESTALE),
				FLAW(exchange.len, 5, EMSGSIZE),
				FLAW(exchange.time, EMSTAR_TIME_MIN - 1, EINVAL)));

	fd = must(open("dev", O_RDONLY));
	argument.reserve = (struct emstar_ioc_reserve){ EMSTAR_HOLD_MAX };
	EXPECT_EQ(-EBADF, attempt(must(open("dev", O_ACCMODE)), EMSTAR_IOC_RESERVE));
	EXPECT_EQ(0, with_flaws(fd, EMSTAR_IOC_RESERVE,
				FLAW(reserve.hold, EMSTAR_HOLD_MAX + 1, EINVAL),
				FLAW(reserve.flags, EMSTAR_RESERVE_IN_ORDER << 1, EINVAL)));
	argument.take = (struct emstar_ioc_take){};
	EXPECT_EQ(0, with_flaws(fd, EMSTAR_IOC_TAKE, FLAW(take.replace, 1, ESTALE),
				FLAW(take.deadline, -1, EINVAL),
				FLAW(take.flags, UNKNOWN_FLAG, EINVAL),
				FLAW(take.reserved, 1, EINVAL)));
	argument.label = 1;
	EXPECT_EQ(0, with_flaws(fd, EMSTAR_IOC_RELEASE, FLAW(label, 0, ESTALE),
				FLAW(label, 2, ESTALE)));
	EXPECT_EQ(-ENOTTY, attempt(server, EMSTAR_IOC_RELEASE));
	EXPECT_EQ(-ENOTTY, attempt(fd, EMSTAR_IOC_EXCHANGE));
}

TEST_F(checks, create_with_a_schema_and_read_it)
{
	static const struct flaw flaws[] = {
		FLAW(schema.data, BAD_ADDRESS, EFAULT),
		FLAW(schema.data, TEXT, EFAULT),
		FLAW(schema.size, 0, EMSGSIZE),
		FLAW(schema.size, 3, EMSGSIZE),
		FLAW(schema.flags, 1, EINVAL),
		FLAW(schema.flags, UNKNOWN_FLAG, EINVAL),
		{},
	};
	int server;

	argument.create = good_creation(EMSTAR_KIND_STATUS);
	argument.create.flags = EMSTAR_DEVICE_PASSIVE;
	argument.create.schema = TEXT;
	argument.create.schema_len = 4;
	server = with_flaws(self->directory, EMSTAR_IOC_CREATE, FLAW(create.schema, 0, EFAULT),
			    FLAW(create.schema, BAD_ADDRESS, EFAULT),
			    FLAW(create.schema_len, 0, EINVAL),
			    FLAW(create.schema_len, EMSTAR_SCHEMA_MAX + 1, EMSGSIZE),
			    FLAW(create.schema_len, UINT32_MAX, EMSGSIZE));
	ASSERT_LE(0, server);

	argument.schema = (struct emstar_ioc_schema){ (uintptr_t)room, 4 };
	EXPECT_EQ(4, try_flaws(_metadata, server, EMSTAR_IOC_SCHEMA, flaws));
	EXPECT_EQ(4, try_flaws(_metadata, must(open("dev", O_RDONLY)), EMSTAR_IOC_SCHEMA, flaws));
	EXPECT_EQ(-ENOTTY, attempt(self->directory, EMSTAR_IOC_SCHEMA));
}

TEST_F(checks, cycle)
{
	must(create_request("dev"));
	argument.cycle = (struct emstar_ioc_cycle){ (uintptr_t) "dev", (uintptr_t)room, 1 };
	EXPECT_EQ(1,
		  with_flaws(self->directory, EMSTAR_IOC_CYCLE,
			     FLAW(cycle.name, BAD_ADDRESS, EFAULT), FLAW(cycle.name, TEXT, ENOENT),
			     FLAW(cycle.hops, BAD_ADDRESS, EFAULT),
			     FLAW(cycle.nr_hops, UINT32_MAX, E2BIG),
			     FLAW(cycle.flags, EMSTAR_CYCLE_WRITE << 1, EINVAL)));

	argument.cycle.flags = EMSTAR_CYCLE_DETAILS | EMSTAR_CYCLE_WRITE;
	EXPECT_EQ(1, with_flaws(self->directory, EMSTAR_IOC_CYCLE,
				FLAW(cycle.hops, BAD_ADDRESS, EFAULT),
				FLAW(cycle.nr_hops, EMSTAR_BATCH_MAX + 1, E2BIG),
				FLAW(cycle.flags, EMSTAR_CYCLE_DETAILS | UNKNOWN_FLAG, EINVAL)));
}

TEST_F(checks, name)
{
	memset(argument.name.name, '~', EMSTAR_NAME_SIZE - 1);
	EXPECT_LE(0, with_flaws(self->directory, EMSTAR_IOC_NAME, FLAW(name.name[0], 0, EINVAL),
				FLAW(name.name[1], 0, EINVAL), FLAW(name.name[1], 0x1f, EINVAL),
				FLAW(name.name[EMSTAR_NAME_SIZE - 2], 0x7f, EINVAL),
				FLAW(name.name[EMSTAR_NAME_SIZE - 1], 'x', EINVAL),
				FLAW(name.flags, 1, EINVAL), FLAW(name.reserved, 1, EINVAL)));
}

TEST_F(checks, publish)
{
	struct emstar_ioc_create args = { .kind = EMSTAR_KIND_STATUS, .type = "t" };
	int server = must(create_with("dev", args));

	argument.value = text_value("text");
	EXPECT_EQ(0, with_flaws(server, EMSTAR_IOC_PUBLISH, FLAW(value.text, BAD_ADDRESS, EFAULT),
				FLAW(value.text_len, UINT32_MAX, EMSGSIZE),
				FLAW(value.binary, TEXT, EINVAL), FLAW(value.binary_len, 1, EINVAL),
				FLAW(value.views, 0, EINVAL),
				FLAW(value.views, EMSTAR_VALUE_TEXT | 4, EINVAL),
				FLAW(value.reserved, 1, EINVAL)));

	argument.value = (struct emstar_ioc_value){ 0, TEXT, 0, 4, EMSTAR_VALUE_BINARY };
	EXPECT_EQ(0, with_flaws(server, EMSTAR_IOC_PUBLISH, FLAW(value.binary, BAD_ADDRESS, EFAULT),
				FLAW(value.binary_len, UINT32_MAX, EMSGSIZE),
				FLAW(value.text, TEXT, EINVAL), FLAW(value.text_len, 1, EINVAL)));
	EXPECT_EQ(3, list_number(".devices", "dev", "updates"));
}

TEST_F(checks, publish_at)
{
	static const struct flaw flaws[] = {
		FLAW(value_at.value.text, BAD_ADDRESS, EFAULT),
		FLAW(value_at.value.text_len, UINT32_MAX, EMSGSIZE),
		FLAW(value_at.value.views, 0, EINVAL),
		FLAW(value_at.value.reserved, 1, EINVAL),
		FLAW(value_at.time, EMSTAR_TIME_MIN - 1, EINVAL),
		FLAW(value_at.time, INT64_MIN, EINVAL),
		FLAW(value_at.reserved, 1ULL << 63, EINVAL),
		{},
	};
	int server = must(create_status("dev", 0, ""));

	argument.value_at = (struct emstar_ioc_value_at){ text_value("text"), EMSTAR_TIME_MIN };
	EXPECT_EQ(0, try_flaws(_metadata, server, EMSTAR_IOC_PUBLISH_AT, flaws));
	EXPECT_EQ(2, info_of(server).sequence);
}

TEST_F(checks, advance)
{
	static const uint64_t read_only = 1;
	static uint64_t counter;
	const struct flaw flaws[] = {
		FLAW(advance.batch.nr_entries, UINT32_MAX, E2BIG),
		FLAW(advance.batch.flags, UNKNOWN_FLAG, EINVAL),
		FLAW(advance.gap, EMSTAR_SEQUENCE_MAX + 1, EOVERFLOW),
		FLAW(advance.gap, UINT64_MAX, EOVERFLOW),
		FLAW(advance.counter, BAD_ADDRESS, EFAULT),
		FLAW(advance.counter, -8ULL, EFAULT),
		FLAW(advance.counter, (uintptr_t)&read_only, EFAULT),
		FLAW(advance.counter, (uintptr_t)room + 4, EINVAL),
		{},
	};
	int server = must(stream_create("dev", 0, 0));

	argument.advance = (struct emstar_ioc_advance){ { (uintptr_t)&argument.append, 1 },
							5,
							(uintptr_t)&counter };
	argument.append = (struct emstar_ioc_append){ TEXT, 4 };
	EXPECT_EQ(1, try_flaws(_metadata, server, EMSTAR_IOC_ADVANCE, flaws));
	EXPECT_EQ(6, info_of(server).sequence);
	EXPECT_EQ(6, counter);
}

TEST_F(checks, append)
{
	int server = must(stream_create("dev", 0, 0));

	argument.batch = (struct emstar_ioc_batch){ (uintptr_t)&argument.append, 1 };
	argument.append = (struct emstar_ioc_append){ TEXT, 4 };
	EXPECT_EQ(1,
		  with_flaws(server, EMSTAR_IOC_APPEND, FLAW(batch.entries, BAD_ADDRESS, EFAULT),
			     FLAW(batch.nr_entries, UINT32_MAX, E2BIG),
			     FLAW(batch.flags, UNKNOWN_FLAG, EINVAL),
			     FLAW(append.data, BAD_ADDRESS, EFAULT), FLAW(append.len, 0, EINVAL),
			     FLAW(append.len, UINT32_MAX, EMSGSIZE), FLAW(append.flags, 1, EINVAL),
			     FLAW(append.time, EMSTAR_TIME_MIN - 1, EINVAL)));
	EXPECT_EQ(1, info_of(server).sequence);
}

TEST_F(checks, receive_and_reply)
{
	int server = must(create_request("dev"));
	int fd = must(peer_open(&self->peer, "dev", O_RDWR | O_NONBLOCK));

	must(peer_do(&self->peer, do_write, fd, .text = "ask"));
	argument.serve = (struct emstar_ioc_serve){ .buffer = (uintptr_t)room, .size = 56 };
	ASSERT_EQ(1, with_flaws(server, EMSTAR_IOC_SERVE, FLAW(serve.buffer, BAD_ADDRESS, EFAULT),
				FLAW(serve.size, 55, EMSGSIZE),
				FLAW(serve.flags, UNKNOWN_FLAG, EINVAL)));

	argument.serve = (struct emstar_ioc_serve){ (uintptr_t)&argument.reply, .nr_replies = 1 };
	argument.reply = (struct emstar_ioc_reply){ room[0], TEXT, 4, EMSTAR_ERRNO_MAX };
	EXPECT_EQ(0, with_flaws(server, EMSTAR_IOC_SERVE, FLAW(serve.replies, BAD_ADDRESS, EFAULT),
				FLAW(serve.nr_replies, UINT32_MAX, E2BIG),
				FLAW(reply.label, room[0] + 1, ESTALE),
				FLAW(reply.data, BAD_ADDRESS, EFAULT),
				FLAW(reply.len, UINT32_MAX, EMSGSIZE),
				FLAW(reply.error, EMSTAR_ERRNO_MAX + 1, EINVAL),
				FLAW(reply.flags, UNKNOWN_FLAG, EINVAL),
				FLAW(reply.flags, EMSTAR_REPLY_PROGRESS, EINVAL),
				FLAW(reply.result, 1, EINVAL)));
	EXPECT_EQ(-EMSTAR_ERRNO_MAX, peer_do(&self->peer, do_fsync, fd));
}

TEST_F(checks, select_and_fetch)
{
	int fd, write_only;

	must(peer_create_status(&self->peer, "dev", EMSTAR_DEVICE_WRITABLE));
	fd = must(open("dev", O_RDONLY));
	write_only = must(open("dev", O_WRONLY));

	EXPECT_EQ(0, with_flaws(fd, EMSTAR_IOC_SELECT,
				FLAW(select.view, EMSTAR_VIEW_FRAMED + 1, EINVAL),
				FLAW(select.reserved, 1, EINVAL), FLAW(select.type[0], ' ', EINVAL),
				FLAW(select.type[1], 't', EINVAL),
				FLAW(select.type[0], 't', EPROTOTYPE)));
	EXPECT_EQ(-EBADF, attempt(write_only, EMSTAR_IOC_SELECT));

	argument.fetch = (struct emstar_ioc_fetch){ (uintptr_t)room, 5 };
	EXPECT_EQ(0, with_flaws(fd, EMSTAR_IOC_FETCH, FLAW(fetch.data, BAD_ADDRESS, EFAULT),
				FLAW(fetch.size, 4, EMSGSIZE), FLAW(fetch.flags, 1, EINVAL),
				FLAW(fetch.reserved, 1, EINVAL)));
	EXPECT_EQ(-EBADF, attempt(write_only, EMSTAR_IOC_FETCH));
}

TEST_F(checks, call)
{
	int server = must(peer_create_request(&self->peer, "dev"));
	int fd = must(open("dev", O_RDWR));

	argument.call = (struct emstar_ioc_call){ TEXT, (uintptr_t)room, 4, sizeof(room) };
	peer_begin(&self->peer, do_answer, server);
	EXPECT_EQ(0, with_flaws(fd, EMSTAR_IOC_CALL, FLAW(call.request, BAD_ADDRESS, EFAULT),
				FLAW(call.request_len, UINT32_MAX, EMSGSIZE),
				FLAW(call.flags, 1, EINVAL), FLAW(call.reserved, 1, EINVAL),
				FLAW(call.deadline, -1, EINVAL), FLAW(call.expires, -1, EINVAL),
				FLAW(call.label, 1, ESTALE), FLAW(call.reserved2, 1, EINVAL)));
	EXPECT_EQ(1, list_number(".devices", "dev", "requests"));
}

TEST_F(checks, submit_cancel_and_collect)
{
	int fd;

	must(peer_create_request(&self->peer, "dev"));
	fd = must(open("dev", O_RDWR));

	argument.batch = (struct emstar_ioc_batch){ (uintptr_t)&argument.submission, 1 };
	argument.submission = (struct emstar_ioc_submission){ TEXT, 4 };
	EXPECT_EQ(1, with_flaws(fd, EMSTAR_IOC_SUBMIT, FLAW(batch.entries, BAD_ADDRESS, EFAULT),
				FLAW(batch.nr_entries, UINT32_MAX, E2BIG),
				FLAW(batch.flags, UNKNOWN_FLAG, EINVAL),
				FLAW(submission.data, BAD_ADDRESS, EFAULT),
				FLAW(submission.len, UINT32_MAX, EMSGSIZE),
				FLAW(submission.flags, 1, EINVAL),
				FLAW(submission.deadline, -1, EINVAL)));
	EXPECT_EQ(1, list_number(".devices", "dev", "requests"));

	argument.label = argument.submission.label;
	EXPECT_EQ(0, with_flaws(fd, EMSTAR_IOC_CANCEL, FLAW(label, 0, ESTALE)));

	argument.collect = (struct emstar_ioc_collect){ (uintptr_t)room, 32 };
	EXPECT_EQ(1, with_flaws(fd, EMSTAR_IOC_COLLECT, FLAW(collect.buffer, BAD_ADDRESS, EFAULT),
				FLAW(collect.size, 31, EMSGSIZE),
				FLAW(collect.flags, UNKNOWN_FLAG, EINVAL),
				FLAW(collect.reserved, 1, EINVAL)));
}

TEST_F(checks, ioctls_with_no_structure_to_read)
{
	int server = must(stream_create("dev", 0, 0));
	int fd = must(open("dev", O_RDONLY));
	const struct {
		int fd;
		unsigned long command;
	} bare[] = {
		{ server, EMSTAR_IOC_ADOPT },
		{ fd, EMSTAR_IOC_DISCONNECT },
		{ server, EMSTAR_IOC_DESTROY },
	};

	for (size_t i = 0; i < ARRAY_SIZE(bare); i++) {
		EXPECT_EQ(-EINVAL, sys(ioctl(bare[i].fd, bare[i].command, 1)));
		EXPECT_EQ(0, sys(ioctl(bare[i].fd, bare[i].command, 0)));
		EXPECT_EQ(-EFAULT, sys(ioctl(bare[i].fd, EMSTAR_IOC_INFO, BAD_ADDRESS)));
		EXPECT_EQ(-EFAULT, sys(ioctl(bare[i].fd, EMSTAR_IOC_FEATURES, BAD_ADDRESS)));

		room[0] = ~0ULL;
		EXPECT_EQ(0, sys(ioctl(bare[i].fd, EMSTAR_IOC_FEATURES, room)));
		EXPECT_EQ(ALL_FEATURES, room[0]);
	}
}

TEST_F(checks, each_kind_has_its_own_ioctls)
{
	static const char *const names[] = { "status", "request", "stream" };
	const int servers[] = {
		must(create_status("status", 0, "")),
		must(create_request("request")),
		must(stream_create("stream", 0, 0)),
	};

	for (int i = 0; i < 3; i++) {
		int fd = peer_take_fd(&self->peer,
				      must(peer_open(&self->peer, names[i], O_RDONLY)));
		int kind = info_of(fd).kind;

		EXPECT_EQ(kind == EMSTAR_KIND_STATUS ? -EFAULT : -ENOTTY,
			  sys(ioctl(servers[i], EMSTAR_IOC_PUBLISH, BAD_ADDRESS)));
		EXPECT_EQ(kind == EMSTAR_KIND_STREAM ? -EFAULT : -ENOTTY,
			  sys(ioctl(servers[i], EMSTAR_IOC_APPEND, BAD_ADDRESS)));
		EXPECT_EQ(kind == EMSTAR_KIND_STATUS ? -EFAULT : -ENOTTY,
			  sys(ioctl(servers[i], EMSTAR_IOC_PUBLISH_AT, BAD_ADDRESS)));
		EXPECT_EQ(kind == EMSTAR_KIND_STREAM ? -EFAULT : -ENOTTY,
			  sys(ioctl(servers[i], EMSTAR_IOC_ADVANCE, BAD_ADDRESS)));
		EXPECT_EQ(-ENOTTY, sys(ioctl(fd, EMSTAR_IOC_PUBLISH_AT, BAD_ADDRESS)));
		EXPECT_EQ(-ENOTTY, sys(ioctl(fd, EMSTAR_IOC_ADVANCE, BAD_ADDRESS)));
		EXPECT_EQ(kind == EMSTAR_KIND_STATUS ? -EFAULT : -ENOTTY,
			  sys(ioctl(fd, EMSTAR_IOC_FETCH, BAD_ADDRESS)));
		EXPECT_EQ(kind != EMSTAR_KIND_REQUEST ? -EFAULT : -ENOTTY,
			  sys(ioctl(fd, EMSTAR_IOC_SELECT, BAD_ADDRESS)));
		EXPECT_EQ(-ENOTTY, sys(ioctl(fd, EMSTAR_IOC_APPEND, BAD_ADDRESS)));
		EXPECT_EQ(-ENOTTY, sys(ioctl(servers[i], EMSTAR_IOC_SUBMIT, BAD_ADDRESS)));
		EXPECT_EQ(-ENOTTY, sys(ioctl(servers[i], EMSTAR_IOC_BORROW, 0)));
		EXPECT_EQ(-ENOTTY, sys(ioctl(fd, EMSTAR_IOC_TAKE, BAD_ADDRESS)));
		EXPECT_EQ(-ENOTTY, sys(ioctl(fd, TCGETS, room)));
	}
}

TEST_HARNESS_MAIN
