// SPDX-License-Identifier: MIT
/* What the mapping of a status shows. */
#include <sys/statfs.h>

#include "frames.h"
#include "kselftest_harness.h"
#include "records.h"

FIXTURE(latch)
{
	int server;
	int fd;
};

FIXTURE_SETUP(latch)
{
	struct emstar_ioc_create args = {
		.kind = EMSTAR_KIND_STATUS,
		.flags = EMSTAR_DEVICE_PASSIVE,
		.mode = 0666,
		.type = "t",
		.value = text_value("one"),
	};

	enter_sandbox();
	self->server = must(create_with("dev", args));
	self->fd = must(open("dev", O_RDONLY));
}

FIXTURE_TEARDOWN(latch)
{
}

TEST_F(latch, each_value_goes_to_the_copy_that_readers_are_not_using)
{
	const struct emstar_ioc_mapped *latch = latch_map(self->fd);
	const struct emstar_ioc_mapped_value *first = newest_of(latch), *second;

	must(publish_at(self->server, "second", -5));
	second = newest_of(latch);
	EXPECT_STREQ("one", (char *)first->data);
	EXPECT_EQ(1, first->sequence);
	EXPECT_STREQ("second", (char *)second->data);
	EXPECT_EQ(6, second->len);
	EXPECT_EQ(2, second->sequence);
	EXPECT_EQ(-5, second->time);
	EXPECT_EQ(POLLIN, ready(self->fd, POLLIN));

	EXPECT_EQ(0, latch->ended);
	close(self->server);
	EXPECT_EQ(1, latch->ended);
	EXPECT_EQ(second, newest_of(latch));
	EXPECT_EQ(-ENODEV, try_map(self->fd, 1, PROT_READ, MAP_SHARED, 0));
}

TEST_F(latch, a_long_value_shows_only_its_length)
{
	const struct emstar_ioc_mapped *latch = latch_map(self->fd);
	char text[EMSTAR_MAPPED_MAX + 2] = {};

	memset(text, 'x', EMSTAR_MAPPED_MAX + 1);
	must(publish(self->server, text));
	EXPECT_EQ(EMSTAR_MAPPED_MAX + 1, newest_of(latch)->len);
	EXPECT_EQ(0, newest_of(latch)->data[0]);
	must(publish(self->server, text + 1));
	EXPECT_EQ('x', newest_of(latch)->data[EMSTAR_MAPPED_MAX - 1]);
}

TEST_F(latch, each_view_has_its_own)
{
	struct emstar_ioc_value value = { 0, (uintptr_t) "b", 0, 1, EMSTAR_VALUE_BINARY };
	const struct emstar_ioc_mapped *text = latch_map(self->fd), *binary;

	must(view_select(self->fd, EMSTAR_VIEW_BINARY, ""));
	binary = latch_map(self->fd);
	must(ioctl(self->server, EMSTAR_IOC_PUBLISH, &value));
	EXPECT_STREQ("b", (char *)newest_of(binary)->data);
	EXPECT_EQ(1, newest_of(text)->sequence);
}

static long client_room(void)
{
	struct statfs usage;

	must(statfs(".", &usage));
	return (long)usage.f_bavail;
}

TEST_F(latch, each_file_that_maps_it_pays_for_a_page_and_the_server_for_nothing)
{
	long room = client_room(), bytes = list_number(".devices", "dev", "bytes");
	const struct emstar_ioc_mapped *latch = latch_map(self->fd);
	int other = must(open("dev", O_RDONLY));

	for (int i = 0; i < 2; i++)
		must(munmap((void *)latch_map(other), 1));
	EXPECT_EQ(room - 2, client_room());
	EXPECT_EQ(bytes, list_number(".devices", "dev", "bytes"));
	close(other);
	must(publish(self->server, "two"));
	EXPECT_EQ(2, newest_of(latch)->sequence);
	must(munmap((void *)latch, 1));
	close(self->fd);
	EXPECT_EQ(room, client_room());

	must(mount(NULL, FIRST_MOUNT, NULL, MS_REMOUNT, "quota=4k"));
	EXPECT_EQ(-EDQUOT, try_map(must(open("dev", O_RDONLY)), 1, PROT_READ, MAP_SHARED, 0));
}

TEST_F(latch, nothing_else_can_be_mapped)
{
	must(stream_create("stream", 0, 0));
	EXPECT_EQ(-ENODEV, try_map(must(open("stream", O_RDONLY)), 1, PROT_READ, MAP_SHARED, 0));
	EXPECT_EQ(-ENODEV, try_map(must(open(".devices", O_RDONLY)), 1, PROT_READ, MAP_SHARED, 0));
	EXPECT_EQ(-ENODEV, try_map(self->server, 1, PROT_READ, MAP_SHARED, 0));
}

TEST_HARNESS_MAIN
