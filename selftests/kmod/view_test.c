// SPDX-License-Identifier: MIT
/* The text and binary views of a status, type tags, and fetching. */
#include <sys/epoll.h>

#include "kselftest_harness.h"
#include "records.h"

static struct emstar_ioc_value value_of(const char *text, const char *binary)
{
	return (struct emstar_ioc_value){
		.text = (uintptr_t)text,
		.binary = (uintptr_t)binary,
		.text_len = text ? strlen(text) : 0,
		.binary_len = binary ? strlen(binary) : 0,
		.views = (text ? EMSTAR_VALUE_TEXT : 0) | (binary ? EMSTAR_VALUE_BINARY : 0),
	};
}

static int publish_views(int server, const char *text, const char *binary)
{
	struct emstar_ioc_value value = value_of(text, binary);

	return sys(ioctl(server, EMSTAR_IOC_PUBLISH, &value));
}

static int create_typed(const char *path, unsigned int kind, struct emstar_ioc_value value)
{
	struct emstar_ioc_create args = {
		.kind = kind,
		.flags = EMSTAR_DEVICE_PASSIVE,
		.mode = 0666,
		.max_size = 16,
		.type = "pose/1",
		.value = value,
	};

	return must(create_with(path, args));
}

FIXTURE(view)
{
	int server;
	int text;
	int binary;
};

FIXTURE_SETUP(view)
{
	enter_sandbox();
	self->server = create_typed("dev", EMSTAR_KIND_STATUS, value_of("text", "binary"));
	self->text = must(open("dev", O_RDONLY));
	self->binary = view_open("dev", EMSTAR_VIEW_BINARY);
}

FIXTURE_TEARDOWN(view)
{
}

TEST_F(view, selecting_starts_the_file_afresh)
{
	int epoll = watch(self->text, EPOLLIN | EPOLLET);

	EXPECT_STREQ("text", read_text(self->text, 64));
	EXPECT_EQ(0, take_events(epoll));
	must(view_select(self->text, EMSTAR_VIEW_BINARY, ""));
	EXPECT_EQ(EPOLLIN, take_events(epoll));
	EXPECT_STREQ("bin", read_text(self->text, 3));
	must(view_select(self->text, EMSTAR_VIEW_TEXT, ""));
	EXPECT_STREQ("text", read_text(self->text, 64));
	EXPECT_STREQ("binary", read_text(self->binary, 64));
}

TEST_F(view, the_type_must_match_exactly)
{
	create_typed("stream", EMSTAR_KIND_STREAM, value_of(NULL, NULL));
	EXPECT_STREQ("pose/1", info_of(self->text).type);
	EXPECT_STREQ("pose/1", list_text(".devices", "stream", "type"));

	for (int stream = 0; stream <= 1; stream++) {
		int fd = must(open(stream ? "stream" : "dev", O_RDONLY));
		int view = stream ? EMSTAR_VIEW_FRAMED : EMSTAR_VIEW_BINARY;

		EXPECT_EQ(-EPROTOTYPE, view_select(fd, view, "pose/"));
		EXPECT_EQ(-EPROTOTYPE, view_select(fd, view, "pose/10"));
		EXPECT_EQ(0, view_select(fd, view, "pose/1"));
		EXPECT_EQ(-ENODATA,
			  view_select(fd, stream ? EMSTAR_VIEW_BINARY : EMSTAR_VIEW_FRAMED, ""));
	}
	EXPECT_EQ(-EPROTOTYPE, view_select(self->text, EMSTAR_VIEW_BINARY, "other"));
	EXPECT_STREQ("text", read_text(self->text, 64));
}

TEST_F(view, only_a_typed_status_has_a_binary_one)
{
	int server = must(create_status("untyped", EMSTAR_DEVICE_PASSIVE, ""));

	EXPECT_EQ(-EINVAL, publish_views(server, "text", "binary"));
	EXPECT_EQ(-ENODATA, view_select(must(open("untyped", O_RDONLY)), EMSTAR_VIEW_BINARY, ""));
	EXPECT_EQ(-ENODATA, view_select(must(open(".devices", O_RDONLY)), EMSTAR_VIEW_BINARY, ""));

	create_typed("empty", EMSTAR_KIND_STATUS, value_of("text", NULL));
	EXPECT_STREQ("", read_text(view_open("empty", EMSTAR_VIEW_BINARY), 64));
}

TEST_F(view, a_publication_touches_only_the_views_that_it_names)
{
	int text = watch(self->text, EPOLLIN | EPOLLET);
	int binary = watch(self->binary, EPOLLIN | EPOLLET);
	int64_t created = info_of(self->text).time;

	/* The first values stay unread, so that any wake-up shows as an edge. */
	EXPECT_EQ(EPOLLIN, take_events(text));
	EXPECT_EQ(EPOLLIN, take_events(binary));

	must(publish_views(self->server, NULL, "b2"));
	EXPECT_EQ(0, take_events(text));
	EXPECT_EQ(EPOLLIN, take_events(binary));
	EXPECT_EQ(1, info_of(self->text).sequence);
	EXPECT_EQ(created, info_of(self->text).time);
	EXPECT_EQ(2, info_of(self->binary).sequence);

	must(publish_views(self->server, "t3", NULL));
	EXPECT_EQ(EPOLLIN, take_events(text));
	EXPECT_EQ(0, take_events(binary));
	EXPECT_STREQ("t3", pread_text(self->text, 64, 0));
	EXPECT_STREQ("b2", pread_text(self->binary, 64, 0));
	EXPECT_EQ(0, ready(self->binary, POLLIN));

	must(publish_views(self->server, "t4", "b4"));
	EXPECT_EQ(EPOLLIN, take_events(text));
	EXPECT_EQ(EPOLLIN, take_events(binary));
	EXPECT_EQ(4, info_of(self->text).sequence);
	EXPECT_EQ(4, info_of(self->binary).sequence);
	EXPECT_EQ(info_of(self->text).time, info_of(self->binary).time);
}

TEST_F(view, a_failed_publication_changes_neither)
{
	struct emstar_ioc_value value = value_of("new", "new");

	value.binary = BAD_ADDRESS;
	EXPECT_EQ(-EFAULT, sys(ioctl(self->server, EMSTAR_IOC_PUBLISH, &value)));
	EXPECT_EQ(-EMSGSIZE, publish_views(self->server, "new", "seventeen bytes.."));
	EXPECT_STREQ("text", read_text(self->text, 64));
	EXPECT_STREQ("binary", read_text(self->binary, 64));
}

TEST_F(view, fetch_gives_the_whole_value_or_its_length)
{
	char data[8] = {};
	struct emstar_ioc_fetch args = { .data = (uintptr_t)data, .size = 4 };
	int64_t before = now();

	must(publish_views(self->server, NULL, "12345"));
	EXPECT_EQ(-EMSGSIZE, sys(ioctl(self->binary, EMSTAR_IOC_FETCH, &args)));
	EXPECT_EQ(5, args.len);
	EXPECT_STREQ("", data);
	EXPECT_EQ(POLLIN, ready(self->binary, POLLIN));

	args.size = 5;
	for (int i = 0; i < 2; i++) {
		EXPECT_EQ(0, sys(ioctl(self->binary, EMSTAR_IOC_FETCH, &args)));
		EXPECT_STREQ("12345", data);
		EXPECT_EQ(2, args.sequence);
		EXPECT_LE(before, args.time);
		EXPECT_GE(now(), args.time);
		EXPECT_EQ(0, ready(self->binary, POLLIN));
	}

	must(publish_views(self->server, NULL, ""));
	EXPECT_EQ(0, sys(ioctl(self->binary, EMSTAR_IOC_FETCH, &args)));
	EXPECT_EQ(0, args.len);
	EXPECT_EQ(0, ready(self->binary, POLLIN));
}

TEST_F(view, each_reader_gets_its_last_value_after_the_end)
{
	char data[8] = {};
	struct emstar_ioc_fetch args = { .data = (uintptr_t)data, .size = sizeof(data) };

	EXPECT_STREQ("text", pread_text(self->text, 64, 0));
	must(publish_views(self->server, NULL, "last"));
	close(self->server);

	EXPECT_EQ(POLLHUP, ready(self->text, POLLIN));
	EXPECT_EQ(-ENODEV, view_select(self->text, EMSTAR_VIEW_BINARY, ""));
	EXPECT_EQ(0, sys(ioctl(self->binary, EMSTAR_IOC_FETCH, &args)));
	EXPECT_STREQ("last", data);
	EXPECT_EQ(-ENODEV, sys(ioctl(self->binary, EMSTAR_IOC_FETCH, &args)));
}

TEST_HARNESS_MAIN
