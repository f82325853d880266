// SPDX-License-Identifier: MIT
/* A device's schema: who can read it, and for how long. */
#include <sys/mman.h>

#include "kselftest_harness.h"
#include "records.h"

/* The module must not take it for a string. */
#define SCHEMA "#@ value a/B\n\0\377int8 x"
#define LEN ((int)sizeof(SCHEMA) - 1)

static char got[EMSTAR_SCHEMA_MAX + 1];

static int create_typed(const char *path, unsigned int kind, const void *schema, uint32_t len)
{
	struct emstar_ioc_create args = {
		.kind = kind,
		.flags = EMSTAR_DEVICE_WRITABLE,
		.mode = 0666,
		.timeout = LONG_TIMEOUT,
		.schema = (uintptr_t)schema,
		.schema_len = len,
	};

	return create_with(path, args);
}

static long do_create(struct step *step)
{
	return create_typed("dev", step->arg, SCHEMA, LEN);
}

/* Returns 1 if the fd gives the schema and writes nothing after it, or else 0 or an error. */
static int gives_schema(int fd)
{
	int len = read_schema(fd, memset(got, '?', LEN + 1), sizeof(got));

	return len < 0 ? len : len == LEN && !memcmp(got, SCHEMA "?", LEN + 1);
}

FIXTURE(schema)
{
	struct peer peer;
	int server;
};

FIXTURE_VARIANT(schema)
{
	unsigned int kind;
};

FIXTURE_VARIANT_ADD(schema, status){ EMSTAR_KIND_STATUS };
FIXTURE_VARIANT_ADD(schema, stream){ EMSTAR_KIND_STREAM };
FIXTURE_VARIANT_ADD(schema, request){ EMSTAR_KIND_REQUEST };

FIXTURE_SETUP(schema)
{
	enter_sandbox();
	peer_fork(&self->peer);
	self->server = must(peer_do(&self->peer, do_create, .arg = variant->kind));
}

FIXTURE_TEARDOWN(schema)
{
}

TEST_F(schema, every_fd_gives_it_while_the_server_is_stopped)
{
	const int fds[] = {
		peer_take_fd(&self->peer, self->server),
		must(open("dev", O_RDONLY)),
		must(open("dev", O_WRONLY)),
		must(open("dev", O_RDWR)),
		must(open("dev", EMSTAR_O_PASSIVE)),
	};

	peer_stop(&self->peer);
	for (size_t i = 0; i < ARRAY_SIZE(fds); i++) {
		int events = ready(fds[i], POLLIN);

		EXPECT_EQ(LEN, info_of(fds[i]).schema_len);
		EXPECT_EQ(1, gives_schema(fds[i]));
		EXPECT_EQ(1, gives_schema(fds[i]));
		EXPECT_EQ(events, ready(fds[i], POLLIN));
	}
}

TEST_F(schema, a_device_with_none_gives_0_even_after_its_end)
{
	int server = must(create_typed("plain", variant->kind, NULL, 0));
	int fd = must(open("plain", EMSTAR_O_PASSIVE));

	EXPECT_EQ(0, info_of(fd).schema_len);
	EXPECT_EQ(0, read_schema(server, NULL, 0));
	EXPECT_EQ(0, read_schema(fd, got, sizeof(got)));
	close(server);
	EXPECT_EQ(0, read_schema(fd, NULL, 0));
}

TEST_F(schema, too_small_a_buffer_is_left_as_it_was)
{
	int fd = must(open("dev", O_RDONLY));

	EXPECT_EQ(-EMSGSIZE, read_schema(fd, got, LEN - 1));
	EXPECT_EQ(0, got[0]);
	EXPECT_EQ(LEN, read_schema(fd, got, LEN));
	EXPECT_EQ(LEN, read_schema(fd, got, UINT32_MAX));
}

TEST_F(schema, the_longest_is_copied_whole_at_the_creation)
{
	static char text[EMSTAR_SCHEMA_MAX + 1], same[EMSTAR_SCHEMA_MAX];
	int server;

	for (size_t i = 0; i < sizeof(same); i++)
		text[i] = same[i] = (char)(i % 251);
	EXPECT_EQ(-EMSGSIZE, create_typed("long", variant->kind, text, sizeof(text)));
	server = must(create_typed("long", variant->kind, text, EMSTAR_SCHEMA_MAX));
	memset(text, 0, sizeof(text));
	EXPECT_EQ(EMSTAR_SCHEMA_MAX, read_schema(server, got, sizeof(got)));
	EXPECT_EQ(0, memcmp(same, got, sizeof(same)));
}

TEST_F(schema, a_fault_part_way_leaves_no_device_and_costs_no_schema)
{
	size_t page = getpagesize();
	char *pages = mmap(NULL, 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	int fd = must(open("dev", O_RDONLY));

	must(mprotect(pages, page, PROT_READ | PROT_WRITE));
	EXPECT_EQ(-EFAULT, create_typed("cut", variant->kind, pages + page - 1, 2));
	EXPECT_FALSE(exists("cut"));
	EXPECT_EQ(-EFAULT, read_schema(fd, pages + page - 1, LEN));
	EXPECT_EQ(1, gives_schema(fd));
}

TEST_F(schema, it_lasts_until_the_server_fd_is_closed)
{
	int server = peer_take_fd(&self->peer, self->server), fd = must(open("dev", O_WRONLY));

	must(open("dev", O_PATH));
	peer_kill(&self->peer);
	must(ioctl(server, EMSTAR_IOC_DESTROY, 0));
	EXPECT_EQ(1, gives_schema(server));
	EXPECT_EQ(1, gives_schema(fd));
	close(server);
	EXPECT_EQ(-ENODEV, gives_schema(fd));
	EXPECT_EQ(LEN, info_of(fd).schema_len);
}

TEST_F(schema, a_disconnected_fd_gives_it_while_the_device_lives)
{
	int fd = must(open("dev", O_RDONLY));

	must(ioctl(fd, EMSTAR_IOC_DISCONNECT, 0));
	EXPECT_EQ(1, gives_schema(fd));
	peer_kill(&self->peer);
	EXPECT_EQ(-ENODEV, gives_schema(fd));
}

TEST_F(schema, an_old_fd_never_gives_that_of_the_next_device)
{
	int old = must(open("dev", O_WRONLY));

	must(peer_take_fd(&self->peer, self->server));
	peer_kill(&self->peer);
	must(create_typed("dev", variant->kind, "new", 3));
	EXPECT_EQ(3, read_schema(must(open("dev", EMSTAR_O_PASSIVE)), got, sizeof(got)));
	EXPECT_EQ(1, gives_schema(old));
}

static void check_unread_data(struct __test_metadata *_metadata, unsigned int kind,
			      int (*send)(int server, const char *text))
{
	int server, late, done;

	enter_sandbox();
	server = must(create_typed("dev", kind, SCHEMA, LEN));
	late = must(open("dev", EMSTAR_O_PASSIVE));
	done = must(open("dev", EMSTAR_O_PASSIVE));
	must(send(server, "last"));
	EXPECT_STREQ("last", read_text(done, 64));
	close(server);

	EXPECT_EQ(1, gives_schema(late));
	EXPECT_STREQ("last", read_text(late, 64));
	EXPECT_EQ(1, gives_schema(late));
	close(late);
	EXPECT_EQ(-ENODEV, gives_schema(done));
}

TEST(a_reader_with_an_unread_value_keeps_the_schema_until_it_closes)
{
	check_unread_data(_metadata, EMSTAR_KIND_STATUS, publish);
}

TEST(a_reader_with_unread_records_keeps_the_schema_until_it_closes)
{
	check_unread_data(_metadata, EMSTAR_KIND_STREAM, stream_append);
}

TEST(the_lists_have_no_schema)
{
	static const char *const lists[] = { ".devices", ".connections", ".requests", ".refusals" };

	enter_sandbox();
	for (size_t i = 0; i < ARRAY_SIZE(lists); i++) {
		int fd = must(open(lists[i], O_RDONLY));

		EXPECT_EQ(0, info_of(fd).schema_len);
		EXPECT_EQ(0, read_schema(fd, got, sizeof(got)));
	}
}

TEST_HARNESS_MAIN
