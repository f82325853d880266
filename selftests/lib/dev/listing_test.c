// SPDX-License-Identifier: MIT
#include <errno.h>
#include <poll.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include "dev/rows.h"
#include "kselftest_harness.h"
#include "rig.h"

#define STATUS(...) EMSTAR_OPTS(server, .kind = EMSTAR_STATUS, __VA_ARGS__)

static struct emstar_listing *list(const char *dir, int kind)
{
	struct emstar_listing *listing;

	errno = -emstar_listing_open(dir, kind, &listing);
	RIG_CHECK(listing);
	return listing;
}

TEST(devices_come_in_order_of_name)
{
	const struct emstar_device_row *row;
	struct emstar_listing *listing;
	struct emstar_server *server;

	rig_mount();
	prctl(PR_SET_NAME, "a\tb\nc");
	rig_create(EMSTAR_OPTS(server, .name = "z", .kind = EMSTAR_REQUEST));
	server = rig_create(STATUS(.name = "d/two words", .type = "f64",
				   .flags = EMSTAR_DEV_PASSIVE | EMSTAR_DEV_WRITABLE));
	rig_create(STATUS(.name = "-"));
	emstar_server_publish(server, "1", 1);
	rig_open("d/two words", 0);

	listing = list(NULL, EMSTAR_LISTING_DEVICES);
	ASSERT_EQ(3, emstar_listing_count(listing));
	EXPECT_STREQ("-", emstar_listing_device(listing, 0)->name);
	row = emstar_listing_device(listing, 1);
	EXPECT_STREQ("d/two words", row->name);
	EXPECT_STREQ("f64", row->type);
	EXPECT_EQ(EMSTAR_STATUS, row->kind);
	EXPECT_EQ(EMSTAR_DEV_PASSIVE | EMSTAR_DEV_WRITABLE, row->flags);
	EXPECT_EQ(emstar_server_get_info(server)->instance, row->instance);
	EXPECT_EQ(getpid(), row->pid);
	EXPECT_EQ('a', row->comm[0]);
	EXPECT_EQ(1, row->clients);
	EXPECT_EQ(2, row->updates);
	EXPECT_LE(0, row->age);
	row = emstar_listing_device(listing, 2);
	EXPECT_EQ(EMSTAR_REQUEST, row->kind);
	EXPECT_STREQ("", row->type);
	EXPECT_EQ(NULL, emstar_listing_device(listing, 3));
	EXPECT_EQ(NULL, emstar_listing_request(listing, 0));
}

TEST(connections_and_requests_show_who_waits_on_whom)
{
	const struct emstar_connection_row *connection;
	const struct emstar_request_row *request;
	struct emstar_listing *listing;
	struct emstar_client *client;
	pid_t server;

	rig_mount();
	prctl(PR_SET_NAME, "gps");
	server = rig_serve(EMSTAR_OPTS(server, .name = "r", .kind = EMSTAR_REQUEST));
	prctl(PR_SET_NAME, "fusion");
	client = rig_open("r", EMSTAR_ACCESS_CALL);
	ASSERT_EQ(0, emstar_client_submit(client, "hold on", 7, EMSTAR_SEC(60), EMSTAR_LABEL_NIL,
					  NULL));
	ASSERT_EQ(0, emstar_client_call(client, "", 0, 0, NULL));

	listing = list(NULL, EMSTAR_LISTING_CONNECTIONS);
	ASSERT_EQ(1, emstar_listing_count(listing));
	connection = emstar_listing_connection(listing, 0);
	EXPECT_STREQ("r", connection->name);
	EXPECT_STREQ("fusion", connection->comm);
	EXPECT_STREQ("gps", connection->owner_comm);
	EXPECT_EQ(getpid(), connection->pid);
	EXPECT_EQ(server, connection->owner_pid);
	EXPECT_EQ(emstar_client_get_info(client)->connection, connection->id);
	EXPECT_EQ(EMSTAR_ACCESS_CALL, connection->access);
	EXPECT_EQ(1, connection->waiting);
	EXPECT_TRUE(connection->edge);

	listing = list(NULL, EMSTAR_LISTING_REQUESTS);
	ASSERT_EQ(1, emstar_listing_count(listing));
	request = emstar_listing_request(listing, 0);
	EXPECT_STREQ("fusion", request->comm);
	EXPECT_EQ(server, request->owner_pid);
	EXPECT_EQ(connection->id, request->connection);
	EXPECT_EQ(7, request->bytes);
	EXPECT_LT(0, request->age);
	EXPECT_LT(EMSTAR_SEC(30), request->left);
	EXPECT_TRUE(request->delivered);
}

TEST(follows_changes_and_grows)
{
	const struct emstar_value *value;
	struct emstar_listing *listing;
	char name[256];
	int fd;

	rig_mount();
	listing = list(NULL, EMSTAR_LISTING_DEVICES);
	fd = emstar_listing_get_fd(listing);
	EXPECT_EQ(0, emstar_listing_count(listing));
	EXPECT_EQ(0, rig_peek(fd, POLLIN));

	for (int i = 0; i < 300; i++) {
		snprintf(name, sizeof(name), "%0250d", i);
		rig_create(STATUS(.name = name));
	}
	EXPECT_EQ(POLLIN, rig_peek(fd, POLLIN));
	ASSERT_EQ(0, emstar_listing_update(listing));
	ASSERT_EQ(300, emstar_listing_count(listing));
	EXPECT_STREQ(name, emstar_listing_device(listing, 299)->name);
	EXPECT_EQ(0, rig_peek(fd, POLLIN));
	emstar_listing_close(listing);

	ASSERT_EQ(0, emstar_client_get_value(rig_open(".devices", 0), &value));
	EXPECT_NE(NULL, strstr(value->data, name));
	EXPECT_LT(65536, value->len);
}

TEST(a_directory_shows_only_what_is_below_it)
{
	struct emstar_listing *listing;

	rig_mount();
	rig_create(STATUS(.name = "a/b/c"));
	rig_create(STATUS(.name = "ab"));
	listing = list("a/", EMSTAR_LISTING_DEVICES);
	ASSERT_EQ(1, emstar_listing_count(listing));
	EXPECT_STREQ("b/c", emstar_listing_device(listing, 0)->name);

	EXPECT_EQ(-ENOENT, emstar_listing_open("b", EMSTAR_LISTING_DEVICES, &listing));
	EXPECT_EQ(-ENOTDIR, emstar_listing_open("ab", EMSTAR_LISTING_DEVICES, &listing));
	EXPECT_EQ(-ENOTTY, emstar_listing_open(RIG_DIR, EMSTAR_LISTING_DEVICES, &listing));
	EXPECT_EQ(-EINVAL, emstar_listing_open(NULL, 0, &listing));

	setenv("EMSTAR_ROOT", RIG_ROOT "/a/b", 1);
	EXPECT_STREQ("c", emstar_listing_device(list(NULL, EMSTAR_LISTING_DEVICES), 0)->name);

	ASSERT_EQ(0, mkdir(RIG_DIR "/bind", 0755));
	ASSERT_EQ(0, mount(RIG_ROOT "/a", RIG_DIR "/bind", NULL, MS_BIND, NULL));
	EXPECT_EQ(-EXDEV, emstar_listing_open(RIG_DIR "/bind", EMSTAR_LISTING_DEVICES, &listing));
}

TEST(columns_are_found_by_name)
{
	const struct emstar_row_format *format = emstar_row_format(EMSTAR_LISTING_DEVICES);
	char text[] = "colour\tpid\tname\tflags\tkind\nred\t7\ta\tshiny,passive\tqueue\n";
	char no_name[] = "pid\n7\n", short_row[] = "name\tpid\na\n",
	     no_number[] = "name\tpid\na\tx\n";
	const struct emstar_device_row *row;
	struct emstar_buf *rows;

	ASSERT_EQ(0, emstar_buf_new(0, &rows));
	ASSERT_EQ(0, emstar_rows_parse(format, text, "", rows));
	ASSERT_EQ(sizeof(*row), emstar_buf_len(rows));
	row = (const void *)emstar_buf_data(rows);
	EXPECT_STREQ("a", row->name);
	EXPECT_EQ(7, row->pid);
	EXPECT_EQ(EMSTAR_DEV_PASSIVE, row->flags);
	EXPECT_EQ(0, row->kind);
	EXPECT_STREQ("", row->comm);
	EXPECT_EQ(-1, row->age);

	EXPECT_EQ(-EBADMSG, emstar_rows_parse(format, no_name, "", rows));
	EXPECT_EQ(-EBADMSG, emstar_rows_parse(format, short_row, "", rows));
	EXPECT_EQ(-EBADMSG, emstar_rows_parse(format, no_number, "", rows));
}

TEST(an_older_modules_list_gives_the_program_as_the_module)
{
	char text[] = "name\tcomm\towner_comm\na\tcat\tgps\n";
	const struct emstar_connection_row *row;
	struct emstar_buf *rows;

	ASSERT_EQ(0, emstar_buf_new(0, &rows));
	ASSERT_EQ(0,
		  emstar_rows_parse(emstar_row_format(EMSTAR_LISTING_CONNECTIONS), text, "", rows));
	row = (const void *)emstar_buf_data(rows);
	EXPECT_STREQ("cat", row->module);
	EXPECT_STREQ("gps", row->owner_module);
	EXPECT_STREQ("", row->ancestors);
}

TEST_HARNESS_MAIN
