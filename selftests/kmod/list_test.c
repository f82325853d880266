// SPDX-License-Identifier: MIT
/* The lists of devices, connections and requests at the root of a mount. */
#include <sched.h>

#include "helpers.h"
#include "kselftest_harness.h"

/* The test, "server", owns the request device "dir/dev". */
FIXTURE(lists)
{
	struct peer client;
	int server;
};

FIXTURE_SETUP(lists)
{
	enter_sandbox();
	peer_fork(&self->client);
	must(do_rename(&(struct step){ .text = "server" }));
	must(peer_do(&self->client, do_rename, .text = "client"));
	must(mkdir("dir", 0755));
	self->server = must(create_request("dir/dev"));
}

FIXTURE_TEARDOWN(lists)
{
}

/* Scripts count columns, so a new one may only be added at the end. */
TEST_F(lists, keep_their_columns_in_order)
{
	must(mount_emstar(SECOND_MOUNT, NULL));
	EXPECT_STREQ("name\tkind\tflags\ttype\tinstance\tpid\tcomm\tclients\tage\tupdates\t"
		     "requests\tfailures\twaiting\tlost\tuid\tbytes\tmodule\tmax_size\tbuffers\t"
		     "priority\tboost\tvacant\n",
		     read_file(SECOND_MOUNT "/.devices"));
	EXPECT_STREQ("name\tid\tpid\tcomm\tuid\towner_pid\towner_comm\taccess\tedge\twaiting\t"
		     "lost\tmodule\towner_module\tancestors\tbuffers\theld\n",
		     read_file(SECOND_MOUNT "/.connections"));
	EXPECT_STREQ("name\tconnection\tpid\tcomm\towner_pid\towner_comm\tstate\tage\tleft\t"
		     "bytes\tmodule\towner_module\tpriority\n",
		     read_file(SECOND_MOUNT "/.requests"));
	EXPECT_STREQ("name\tid\tpid\tcomm\tmodule\tuid\tsid\taction\tstate\tcount\tage\thops\t"
		     "cycle\n",
		     read_file(SECOND_MOUNT "/.refusals"));
}

TEST_F(lists, describe_devices)
{
	int64_t least, age;
	int status =
		must(create_status("rate", EMSTAR_DEVICE_PASSIVE | EMSTAR_DEVICE_WRITABLE, ""));

	must(create_status("plain", 0, ""));
	EXPECT_STREQ("request", list_text(".devices", "dir/dev", "kind"));
	EXPECT_STREQ("status", list_text(".devices", "rate", "kind"));
	EXPECT_STREQ("passive,writable", list_text(".devices", "rate", "flags"));
	EXPECT_STREQ("-", list_text(".devices", "plain", "flags"));
	EXPECT_STREQ("-", list_text(".devices", "rate", "type"));
	EXPECT_STREQ("server", list_text(".devices", "rate", "comm"));
	EXPECT_EQ(getpid(), list_number(".devices", "rate", "pid"));
	EXPECT_EQ(info_of(status).instance, list_number(".devices", "rate", "instance"));

	must(publish(status, "second"));
	must(open("rate", O_RDONLY));
	EXPECT_EQ(2, list_number(".devices", "rate", "updates"));
	EXPECT_EQ(1, list_number(".devices", "rate", "clients"));

	/* The age is worked out when the list is read, not when it last changed. */
	least = now() - info_of(status).time;
	age = list_number(".devices", "rate", "age");
	EXPECT_LE(least, age);
	EXPECT_LE(age, now() - info_of(status).time);

	close(status);
	EXPECT_EQ(0, list_rows(".devices", "rate"));
}

TEST_F(lists, describe_connections)
{
	int fd;

	must(create_status("passive", EMSTAR_DEVICE_PASSIVE, ""));
	must(create_status("option", EMSTAR_DEVICE_PASSIVE | EMSTAR_DEVICE_WRITABLE, ""));
	peer_act_as(&self->client, ALICE, BOB);
	fd = must(peer_open(&self->client, "dir/dev", O_RDWR));
	must(peer_open(&self->client, "passive", O_RDONLY));
	must(peer_open(&self->client, "option", O_WRONLY));

	EXPECT_EQ(info_of(peer_take_fd(&self->client, fd)).connection,
		  list_number(".connections", "dir/dev", "id"));
	EXPECT_EQ(self->client.pid, list_number(".connections", "dir/dev", "pid"));
	EXPECT_STREQ("client", list_text(".connections", "dir/dev", "comm"));
	EXPECT_EQ(ALICE, list_number(".connections", "dir/dev", "uid"));
	EXPECT_EQ(getpid(), list_number(".connections", "dir/dev", "owner_pid"));
	EXPECT_STREQ("server", list_text(".connections", "dir/dev", "owner_comm"));

	EXPECT_STREQ("rw", list_text(".connections", "dir/dev", "access"));
	EXPECT_STREQ("r", list_text(".connections", "passive", "access"));
	EXPECT_STREQ("w", list_text(".connections", "option", "access"));
	EXPECT_EQ(1, list_number(".connections", "dir/dev", "edge"));
	EXPECT_EQ(0, list_number(".connections", "passive", "edge"));
	EXPECT_EQ(1, list_number(".connections", "option", "edge"));

	close(self->server);
	EXPECT_EQ(0, list_rows(".connections", "dir/dev"));
}

TEST_F(lists, follow_a_request_and_show_no_payload)
{
	int fd = must(peer_open(&self->client, "dir/dev", O_RDWR | O_NONBLOCK));
	struct message message;

	must(peer_do(&self->client, do_write, fd, .text = "secret"));
	EXPECT_STREQ("queued", list_text(".requests", "dir/dev", "state"));
	EXPECT_EQ(self->client.pid, list_number(".requests", "dir/dev", "pid"));
	EXPECT_EQ(6, list_number(".requests", "dir/dev", "bytes"));
	EXPECT_EQ(NULL, strstr(read_file(".requests"), "secret"));

	must(receive(self->server, 0, &message));
	EXPECT_STREQ("delivered", list_text(".requests", "dir/dev", "state"));
	EXPECT_EQ(1, list_number(".devices", "dir/dev", "waiting"));
	EXPECT_EQ(1, list_number(".connections", "dir/dev", "waiting"));
	must(reply(self->server, message.head.label, 0, ""));

	must(peer_do(&self->client, do_write, fd, .text = "bad"));
	must(receive(self->server, 0, &message));
	must(reply(self->server, message.head.label, EINVAL, ""));
	EXPECT_EQ(0, list_rows(".requests", "dir/dev"));
	EXPECT_EQ(0, list_number(".devices", "dir/dev", "waiting"));
	EXPECT_EQ(2, list_number(".devices", "dir/dev", "requests"));
	EXPECT_EQ(1, list_number(".devices", "dir/dev", "failures"));
}

TEST_F(lists, are_readable_anew_when_they_change)
{
	int devices = must(open(".devices", O_RDONLY));
	int connections = must(open(".connections", O_RDONLY));
	int server, fd;

	EXPECT_TRUE(list_changed(devices));
	EXPECT_TRUE(list_changed(connections));

	server = must(peer_create_status(&self->client, "other", 0));
	EXPECT_TRUE(list_changed(devices));
	must(peer_do(&self->client, do_publish, server, .text = "second"));
	EXPECT_FALSE(list_changed(devices));
	EXPECT_FALSE(list_changed(connections));

	fd = must(open("other", O_RDONLY));
	EXPECT_TRUE(list_changed(devices));
	EXPECT_TRUE(list_changed(connections));
	close(fd);
	EXPECT_TRUE(list_changed(devices));
	EXPECT_TRUE(list_changed(connections));

	server = peer_take_fd(&self->client, server);
	must(ioctl(server, EMSTAR_IOC_ADOPT, 0));
	EXPECT_TRUE(list_changed(devices));
	EXPECT_EQ(getpid(), list_number(".devices", "other", "pid"));

	must(peer_open(&self->client, "dir/dev", O_RDONLY));
	EXPECT_TRUE(list_changed(devices));
	EXPECT_TRUE(list_changed(connections));
	close(self->server);
	EXPECT_TRUE(list_changed(devices));
	EXPECT_TRUE(list_changed(connections));
}

TEST_F(lists, show_a_connections_new_owner)
{
	struct peer heir;
	int connections = must(open(".connections", O_RDONLY));

	must(peer_open(&self->client, "dir/dev", O_RDONLY));
	peer_fork_heir(&heir);
	EXPECT_TRUE(list_changed(connections));
	must(peer_do(&heir, do_ioctl, self->server, EMSTAR_IOC_ADOPT));
	EXPECT_TRUE(list_changed(connections));
	EXPECT_EQ(heir.pid, list_number(".connections", "dir/dev", "owner_pid"));
}

TEST_F(lists, wake_a_poller)
{
	int list = must(peer_open(&self->client, ".devices", O_RDONLY));

	while (must(peer_do(&self->client, do_read, list)))
		;
	peer_begin(&self->client, do_poll, list, POLLIN);
	ASSERT_TRUE(peer_blocks(&self->client));
	close(self->server);
	EXPECT_EQ(POLLIN, peer_finish(&self->client));
}

TEST_F(lists, read_as_snapshots)
{
	int list = must(open(".devices", O_RDONLY));
	char text[4096] = {};

	EXPECT_EQ(1, read(list, text, 1));
	close(self->server);
	EXPECT_LT(0, read(list, text, sizeof(text) - 1));
	EXPECT_NE(NULL, strstr(text, "dir/dev"));
	EXPECT_STREQ("", read_text(list, 64));

	memset(text, 0, sizeof(text));
	EXPECT_LT(0, read(list, text, sizeof(text) - 1));
	EXPECT_EQ(NULL, strstr(text, "dir/dev"));
	EXPECT_EQ(-EACCES, sys(open(".devices", O_WRONLY)));
}

TEST_F(lists, show_nothing_of_other_mounts)
{
	static const char *const lists[] = { ".devices", ".connections", ".requests", ".refusals" };
	int fd = must(peer_open(&self->client, "dir/dev", O_RDWR | O_NONBLOCK));

	must(peer_do(&self->client, do_write, fd, .text = "ask"));
	EXPECT_EQ(-EDEADLK, sys(open("dir/dev", O_RDWR)));
	must(mount_emstar(SECOND_MOUNT, NULL));
	for (size_t i = 0; i < ARRAY_SIZE(lists); i++) {
		EXPECT_EQ(1, list_rows(lists[i], "dir/dev"));
		EXPECT_STREQ("\n", strchrnul(read_file(SECOND_MOUNT "/%s", lists[i]), '\n'));
	}
}

TEST_F(lists, keep_their_shape_whatever_a_process_is_called)
{
	must(peer_do(&self->client, do_rename, .text = "a\tb\nforged"));
	must(peer_create_request(&self->client, "odd"));
	must(open("odd", O_RDONLY));

	EXPECT_EQ(0, list_rows(".devices", "forged"));
	EXPECT_EQ(1, list_number(".devices", "odd", "clients"));
	EXPECT_STREQ("r", list_text(".connections", "odd", "access"));
	EXPECT_STREQ("a?b?forged", list_text(".devices", "odd", "module"));
	EXPECT_STREQ("-", list_text(".connections", "odd", "ancestors"));
}

static long do_look_up(struct step *step)
{
	return list_number(".connections", "dir/dev", step->text);
}

TEST_F(lists, give_ids_in_the_readers_namespaces)
{
	struct peer reader;

	peer_act_as(&self->client, ALICE, ALICE);
	must(peer_open(&self->client, "dir/dev", O_RDWR));
	must(unshare(CLONE_NEWPID));
	peer_fork(&reader);
	peer_unshare_users(&reader, "0 0 1\n7 1001 1");

	EXPECT_EQ(7, peer_do(&reader, do_look_up, .text = "uid"));
	EXPECT_EQ(0, peer_do(&reader, do_look_up, .text = "pid"));
	EXPECT_EQ(0, peer_do(&reader, do_look_up, .text = "owner_pid"));
}

TEST_HARNESS_MAIN
