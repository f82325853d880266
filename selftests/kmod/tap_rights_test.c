// SPDX-License-Identifier: MIT
/* Who may tap a device, who pays for a tap, and whose namespaces its entries are in. */
#include <sched.h>
#include <sys/statfs.h>

#include "flight.h"
#include "kselftest_harness.h"
#include "taps.h"

#define CAROL 1003

/* A peer serves "dev" as Alice, and anyone may call it. */
FIXTURE(rights)
{
	struct remote server;
	int fd;
};

FIXTURE_SETUP(rights)
{
	enter_sandbox();
	must(chmod(".", 0777));
	peer_fork(&self->server.peer);
	peer_act_as(&self->server.peer, ALICE, ALICE);
	self->server.fd = must(peer_create_request(&self->server.peer, "dev"));
	act_as(CAROL, CAROL);
	self->fd = must(open("dev", O_RDWR));
	act_as(0, 0);
}

FIXTURE_TEARDOWN(rights)
{
}

static int tap_as(uid_t uid, gid_t gid, const char *path)
{
	int fd;

	act_as(uid, gid);
	fd = tap_open(path);
	act_as(0, 0);
	return fd;
}

TEST_F(rights, only_root_and_the_owner_may_tap)
{
	EXPECT_LE(0, tap_as(0, 0, "dev"));
	EXPECT_LE(0, tap_as(ALICE, BOB, "dev"));
	EXPECT_EQ(-EPERM, tap_as(BOB, BOB, "dev"));
	EXPECT_EQ(-EPERM, tap_as(BOB, ALICE, "dev"));
	EXPECT_EQ(-EPERM, tap_as(CAROL, CAROL, "dev"));

	must(chmod("dev", 0266));
	EXPECT_EQ(-EACCES, tap_as(ALICE, ALICE, "dev"));
}

TEST_F(rights, another_user_sees_no_payload)
{
	int tap = must(tap_open("dev")), passive;
	char path[32];

	act_as(BOB, BOB);
	passive = must(open("dev", EMSTAR_O_PASSIVE | O_NONBLOCK));
	EXPECT_EQ(-EPERM, sys(fcntl(passive, F_SETFL, O_NOATIME)));
	snprintf(path, sizeof(path), "/proc/self/fd/%d", passive);
	EXPECT_EQ(-EPERM, tap_open(path));

	flight_send(self->fd, "secret");
	EXPECT_STREQ("usage", read_text(passive, 64));
	EXPECT_STREQ("", read_text(passive, 64));
	EXPECT_EQ(NULL, strstr(read_file(".requests"), "secret"));

	/* A tap's fd carries its right, as any fd does. Opening it again is checked again. */
	EXPECT_STREQ("secret", tap_take(tap).text);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", tap);
	EXPECT_EQ(-EPERM, tap_open(path));
}

TEST_F(rights, chown_moves_the_right_and_ends_no_tap)
{
	int tap = must(tap_as(ALICE, ALICE, "dev"));

	must(chown("dev", BOB, BOB));
	EXPECT_EQ(-EPERM, tap_as(ALICE, ALICE, "dev"));
	EXPECT_LE(0, tap_as(BOB, BOB, "dev"));
	flight_send(self->fd, "ask");
	EXPECT_STREQ("ask", tap_take(tap).text);
}

TEST_F(rights, adoption_moves_no_right_and_ends_no_tap)
{
	int tap = must(tap_open("dev"));
	int server = peer_take_fd(&self->server.peer, self->server.fd);
	struct peer heir;

	flight_send(self->fd, "ask");
	remote_await(&self->server);
	peer_fork_heir(&heir);
	peer_act_as(&heir, BOB, BOB);
	peer_kill(&self->server.peer);
	must(peer_do(&heir, do_ioctl, server, EMSTAR_IOC_ADOPT));

	EXPECT_EQ(-EPERM, peer_open(&heir, "dev", EMSTAR_O_TAP));
	EXPECT_LE(0, tap_as(ALICE, ALICE, "dev"));
	EXPECT_STREQ("ask", tap_take(tap).text);
	EXPECT_EQ(ECONNRESET, tap_take(tap).head.error);
	flight_send(self->fd, "again");
	EXPECT_STREQ("again", tap_take(tap).text);
}

TEST_F(rights, root_of_a_user_namespace_may_tap_only_the_users_in_it)
{
	struct peer outsider, insider;
	int tap;

	peer_fork(&outsider);
	peer_act_as(&outsider, BOB, BOB);
	peer_unshare_users(&outsider, "0 1002 1");
	EXPECT_EQ(-EPERM, peer_open(&outsider, "dev", EMSTAR_O_TAP));

	peer_fork(&insider);
	peer_act_as(&insider, BOB, BOB);
	peer_unshare_users(&insider, "0 1002 1\n1 1001 1\n7 1003 1");
	tap = peer_take_fd(&insider, must(peer_open(&insider, "dev", EMSTAR_O_TAP)));
	peer_kill(&insider);
	flight_send(self->fd, "ask");
	EXPECT_EQ(7, tap_take(tap).head.uid);
}

TEST_F(rights, a_sender_outside_the_pid_namespace_of_the_opener_has_no_pid)
{
	struct peer inside;
	int tap, fd;

	must(unshare(CLONE_NEWPID));
	peer_fork(&inside);
	tap = peer_take_fd(&inside, must(peer_open(&inside, "dev", EMSTAR_O_TAP)));
	fd = must(peer_open(&inside, "dev", O_RDWR));
	must(peer_do(&inside, do_flight_send, fd));
	flight_send(self->fd, "ask");
	EXPECT_EQ(1, tap_take(tap).head.pid);
	EXPECT_EQ(0, tap_take(tap).head.pid);
}

static long room_of(uid_t uid)
{
	struct statfs fs;

	act_as(uid, uid);
	must(statfs(".", &fs));
	act_as(0, 0);
	return fs.f_bavail * fs.f_bsize;
}

TEST_F(rights, taps_have_a_quota_of_their_own_for_each_user)
{
	long own, server;
	int tap;

	/* A tap takes a little over 512 KiB. */
	must(mount(NULL, FIRST_MOUNT, NULL, MS_REMOUNT, "quota=1m"));
	own = room_of(0);
	server = room_of(ALICE);
	tap = must(tap_open("dev"));
	EXPECT_EQ(-EDQUOT, tap_open("dev"));
	EXPECT_LE(0, tap_as(ALICE, ALICE, "dev"));
	EXPECT_EQ(own, room_of(0));
	EXPECT_EQ(server, room_of(ALICE));
	must(close(tap));
	EXPECT_LE(0, tap_open("dev"));
}

TEST_F(rights, a_tap_keeps_nothing_that_a_caller_pays_for)
{
	long before = room_of(CAROL);

	must(tap_open("dev"));
	must(flight_fill(self->fd, 2 * EMSTAR_TAP_DEPTH, EMSTAR_SIZE_DEFAULT));
	ASSERT_GT(before, room_of(CAROL));
	must(close(self->fd));
	EXPECT_EQ(before, room_of(CAROL));
}

TEST_HARNESS_MAIN
