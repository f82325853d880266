// SPDX-License-Identifier: MIT
/* The list .refusals. refusal_flood_test.c has what happens when it is full. */
#include <sched.h>
#include <stdarg.h>

#include "helpers.h"
#include "kselftest_harness.h"

#define LIST ".refusals"
#define LONG_CYCLE (EMSTAR_REFUSAL_HOPS + 8)

/* The planner owns the status "plan". The motor owns "drive" and "speed", and reads the plan. */
FIXTURE(refusals)
{
	struct peer planner, motor;
	int drive, motor_to_planner;
};

FIXTURE_SETUP(refusals)
{
	enter_sandbox();
	must(chmod(".", 0777));
	peer_fork(&self->planner);
	peer_fork(&self->motor);
	must(peer_do(&self->planner, do_rename, .text = "planner"));
	must(peer_do(&self->motor, do_rename, .text = "motor"));

	must(peer_create_status(&self->planner, "plan", 0));
	must(peer_create_status(&self->motor, "speed", EMSTAR_DEVICE_WRITABLE));
	self->drive = must(peer_create_request(&self->motor, "drive"));
	self->motor_to_planner = must(peer_open(&self->motor, "plan", O_RDONLY));
}

FIXTURE_TEARDOWN(refusals)
{
}

/* The text lasts until the next call. */
static const char *__attribute__((format(printf, 1, 2))) text_of(const char *format, ...)
{
	static char text[256];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	return text;
}

static void refuse(struct peer *peer, const char *path, int flags)
{
	must(peer_open(peer, path, flags) == -EDEADLK ? 0 : -1);
}

TEST_F(refusals, say_who_was_refused_what_and_why)
{
	pid_t planner = self->planner.pid;

	must(peer_take_name(&self->planner, "nav"));
	peer_act_as(&self->planner, ALICE, BOB);
	EXPECT_EQ(0, list_length(LIST));
	refuse(&self->planner, "drive", O_RDWR);

	act_as(BOB, BOB);
	EXPECT_EQ(1, list_length(LIST));
	EXPECT_LT(0, list_number(LIST, "drive", "id"));
	EXPECT_EQ(planner, list_number(LIST, "drive", "pid"));
	EXPECT_STREQ("planner", list_text(LIST, "drive", "comm"));
	EXPECT_STREQ("nav", list_text(LIST, "drive", "module"));
	EXPECT_EQ(ALICE, list_number(LIST, "drive", "uid"));
	EXPECT_EQ(getsid(planner), list_number(LIST, "drive", "sid"));
	EXPECT_STREQ("write", list_text(LIST, "drive", "action"));
	EXPECT_STREQ("lacking", list_text(LIST, "drive", "state"));
	EXPECT_EQ(1, list_number(LIST, "drive", "count"));
	EXPECT_EQ(2, list_number(LIST, "drive", "hops"));
	EXPECT_STREQ(text_of("nav[%d] needs drive, motor[%d] reads plan", planner, self->motor.pid),
		     list_text(LIST, "drive", "cycle"));
	EXPECT_EQ(-EACCES, sys(open(LIST, O_WRONLY)));
}

static long do_setsid(struct step *step)
{
	return sys(setsid());
}

TEST_F(refusals, give_the_session_and_the_whole_path)
{
	must(mkdir("dir", 0755));
	must(peer_create_status(&self->planner, "dir/own", 0));
	must(peer_do(&self->planner, do_setsid));
	refuse(&self->planner, "dir/own", O_RDONLY);

	EXPECT_EQ(self->planner.pid, list_number(LIST, "dir/own", "sid"));
	EXPECT_STREQ("read", list_text(LIST, "dir/own", "action"));
	EXPECT_EQ(1, list_number(LIST, "dir/own", "hops"));
	EXPECT_STREQ(text_of("planner[%d] reads dir/own", self->planner.pid),
		     list_text(LIST, "dir/own", "cycle"));
}

TEST_F(refusals, leave_out_other_failures_and_questions)
{
	EXPECT_EQ(-EACCES, peer_open(&self->planner, "plan", O_RDWR));
	EXPECT_STRNE("", peer_cycle_text(&self->planner, "drive", 0));
	EXPECT_EQ(0, list_length(LIST));
}

TEST_F(refusals, count_repeats_and_give_the_age_of_the_last)
{
	int64_t before, after, least, age;
	long long id;

	refuse(&self->planner, "drive", O_RDWR);
	id = list_number(LIST, "drive", "id");
	refuse(&self->planner, "drive", O_WRONLY);
	before = now();
	refuse(&self->planner, "drive", O_RDWR);
	after = now();

	EXPECT_EQ(1, list_length(LIST));
	EXPECT_EQ(id, list_number(LIST, "drive", "id"));
	EXPECT_EQ(3, list_number(LIST, "drive", "count"));
	least = now() - after;
	age = list_number(LIST, "drive", "age");
	EXPECT_LE(least, age);
	EXPECT_LE(age, now() - before);
}

TEST_F(refusals, keep_devices_actions_and_processes_apart)
{
	refuse(&self->planner, "drive", O_RDWR);
	refuse(&self->planner, "speed", O_RDWR);
	refuse(&self->planner, "speed", O_RDONLY);
	refuse(&self->motor, "speed", O_RDONLY);

	EXPECT_EQ(1, list_rows(LIST, "drive"));
	EXPECT_EQ(3, list_rows(LIST, "speed"));
	EXPECT_EQ(1, list_number(LIST, "speed", "count"));
	EXPECT_LT(list_number(LIST, "drive", "id"), list_number(LIST, "speed", "id"));
}

TEST_F(refusals, show_the_cycle_of_the_last_repeat)
{
	refuse(&self->planner, "drive", O_RDWR);
	must(peer_create_request(&self->planner, "replan"));
	must(peer_open(&self->motor, "replan", O_RDWR));
	refuse(&self->planner, "drive", O_RDWR);

	EXPECT_STREQ(text_of("planner[%d] needs drive, motor[%d] needs replan", self->planner.pid,
			     self->motor.pid),
		     list_text(LIST, "drive", "cycle"));
}

TEST_F(refusals, are_resolved_when_the_process_gets_what_it_lacked)
{
	int fd;

	refuse(&self->planner, "drive", O_RDWR);
	must(peer_close(&self->motor, self->motor_to_planner));
	must(open("drive", O_RDWR));
	must(peer_close(&self->planner, must(peer_open(&self->planner, "speed", O_RDWR))));
	must(peer_close(&self->planner, must(peer_open(&self->planner, "drive", O_RDONLY))));
	must(peer_open(&self->planner, "drive", EMSTAR_O_PASSIVE));
	EXPECT_STREQ("lacking", list_text(LIST, "drive", "state"));

	fd = must(peer_open(&self->planner, "drive", O_WRONLY));
	EXPECT_STREQ("resolved", list_text(LIST, "drive", "state"));
	must(peer_close(&self->planner, fd));
	EXPECT_STREQ("resolved", list_text(LIST, "drive", "state"));

	must(peer_open(&self->motor, "plan", O_RDONLY));
	refuse(&self->planner, "drive", O_RDWR);
	EXPECT_STREQ("lacking", list_text(LIST, "drive", "state"));
	EXPECT_EQ(2, list_number(LIST, "drive", "count"));
}

TEST_F(refusals, of_a_read_are_resolved_by_a_passive_one)
{
	refuse(&self->planner, "speed", O_RDONLY);
	must(peer_open(&self->planner, "speed", EMSTAR_O_PASSIVE));
	EXPECT_STREQ("resolved", list_text(LIST, "speed", "state"));
	peer_kill(&self->planner);
	EXPECT_STREQ("resolved", list_text(LIST, "speed", "state"));
}

TEST_F(refusals, of_a_read_are_resolved_by_any_open_that_can_read)
{
	refuse(&self->planner, "speed", O_RDONLY);
	must(peer_close(&self->motor, self->motor_to_planner));
	must(peer_open(&self->planner, "speed", O_WRONLY));
	EXPECT_STREQ("lacking", list_text(LIST, "speed", "state"));
	must(peer_open(&self->planner, "speed", O_RDWR));
	EXPECT_STREQ("resolved", list_text(LIST, "speed", "state"));
}

TEST_F(refusals, outlast_the_processes_and_the_devices)
{
	siginfo_t death;

	refuse(&self->planner, "drive", O_RDWR);
	must(kill(self->planner.pid, SIGKILL));
	must(waitid(P_PID, self->planner.pid, &death, WEXITED | WNOWAIT));
	EXPECT_STREQ("exited", list_text(LIST, "drive", "state"));

	peer_kill(&self->planner);
	peer_kill(&self->motor);
	EXPECT_EQ(0, list_length(".devices"));
	EXPECT_STREQ("exited", list_text(LIST, "drive", "state"));
	EXPECT_STREQ("planner", list_text(LIST, "drive", "comm"));
	EXPECT_STREQ(text_of("planner[%d] needs drive, motor[%d] reads plan", self->planner.pid,
			     self->motor.pid),
		     list_text(LIST, "drive", "cycle"));
}

TEST_F(refusals, keep_no_mount_busy)
{
	int server;

	must(mount_emstar(SECOND_MOUNT, NULL));
	server = must(create_request(SECOND_MOUNT "/own"));
	EXPECT_EQ(-EDEADLK, sys(open(SECOND_MOUNT "/own", O_RDWR)));
	close(server);
	EXPECT_EQ(1, list_length(SECOND_MOUNT "/" LIST));
	EXPECT_EQ(0, sys(umount(SECOND_MOUNT)));
}

static void start_module(struct peer *peer, const char *name, uid_t uid)
{
	peer_fork(peer);
	must(peer_take_name(peer, name));
	peer_act_as(peer, uid, uid);
}

/* The motor depends on @peer from now on, through the new device @path. */
static void refuse_drive(struct peer *peer, struct peer *motor, const char *path)
{
	must(peer_create_status(peer, path, 0));
	must(peer_open(motor, path, O_RDONLY));
	refuse(peer, "drive", O_RDWR);
}

TEST_F(refusals, pass_to_a_successor_with_the_same_name)
{
	struct peer first, second, third;
	long long id;

	start_module(&first, "nav", ALICE);
	refuse_drive(&first, &self->motor, "route");
	id = list_number(LIST, "drive", "id");
	peer_kill(&first);

	start_module(&second, "nav", ALICE);
	refuse_drive(&second, &self->motor, "route");
	EXPECT_EQ(1, list_length(LIST));
	EXPECT_EQ(id, list_number(LIST, "drive", "id"));
	EXPECT_EQ(2, list_number(LIST, "drive", "count"));
	EXPECT_EQ(second.pid, list_number(LIST, "drive", "pid"));
	EXPECT_STREQ("lacking", list_text(LIST, "drive", "state"));
	peer_kill(&second);

	start_module(&third, "nav", ALICE);
	must(peer_open(&third, "drive", O_RDWR));
	EXPECT_STREQ("resolved", list_text(LIST, "drive", "state"));
}

TEST_F(refusals, pass_to_no_other_name_or_user)
{
	struct peer first, other_name, other_user;

	start_module(&first, "nav", ALICE);
	refuse_drive(&first, &self->motor, "route");
	peer_kill(&first);
	start_module(&other_name, "nav2", ALICE);
	start_module(&other_user, "nav", BOB);

	must(peer_close(&other_name, must(peer_open(&other_name, "drive", O_RDWR))));
	must(peer_close(&other_user, must(peer_open(&other_user, "drive", O_RDWR))));
	refuse_drive(&other_name, &self->motor, "a");
	refuse_drive(&other_user, &self->motor, "b");
	EXPECT_EQ(3, list_rows(LIST, "drive"));
	EXPECT_STREQ("exited", list_text_of(LIST, first.pid, "state"));
}

TEST_F(refusals, stay_with_a_process_that_lives)
{
	struct peer first, twin;

	start_module(&first, "nav", ALICE);
	start_module(&twin, "nav", ALICE);
	refuse_drive(&first, &self->motor, "a");
	must(peer_close(&twin, must(peer_open(&twin, "drive", O_RDWR))));
	refuse_drive(&twin, &self->motor, "b");
	EXPECT_STREQ("lacking", list_text_of(LIST, first.pid, "state"));

	/* The twin's own row is the one that counts its repeat. */
	peer_kill(&first);
	refuse(&twin, "drive", O_RDWR);
	EXPECT_STREQ("1", list_text_of(LIST, first.pid, "count"));
	EXPECT_STREQ("2", list_text_of(LIST, twin.pid, "count"));
}

/* A process that retries would otherwise keep every watcher of the list busy. */
TEST_F(refusals, are_readable_anew_after_all_but_a_repeat)
{
	int list = must(open(LIST, O_RDONLY));

	EXPECT_TRUE(list_changed(list));
	must(open("speed", O_RDONLY));
	EXPECT_FALSE(list_changed(list));

	refuse(&self->planner, "speed", O_RDONLY);
	EXPECT_TRUE(list_changed(list));
	refuse(&self->planner, "speed", O_RDONLY);
	EXPECT_FALSE(list_changed(list));

	must(peer_open(&self->planner, "speed", EMSTAR_O_PASSIVE));
	EXPECT_TRUE(list_changed(list));
	must(peer_open(&self->planner, "speed", EMSTAR_O_PASSIVE));
	EXPECT_FALSE(list_changed(list));
	refuse(&self->planner, "speed", O_RDONLY);
	EXPECT_TRUE(list_changed(list));
}

TEST_F(refusals, wake_a_poller)
{
	int list = must(peer_open(&self->motor, LIST, O_RDONLY));

	while (must(peer_do(&self->motor, do_read, list)))
		;
	peer_begin(&self->motor, do_poll, list, POLLIN);
	ASSERT_TRUE(peer_blocks(&self->motor));
	refuse(&self->planner, "drive", O_RDWR);
	EXPECT_EQ(POLLIN, peer_finish(&self->motor));
}

TEST_F(refusals, escape_what_has_a_meaning_in_a_cycle)
{
	must(peer_do(&self->planner, do_rename, .text = "a\tb\nc"));
	must(peer_take_name(&self->motor, "m[1] x,\\\xc3\xa9"));
	must(peer_create_request(&self->motor, "? a,b"));
	refuse(&self->planner, "? a,b", O_RDWR);

	EXPECT_EQ(1, list_length(LIST));
	EXPECT_STREQ("a?b?c", list_text(LIST, "? a,b", "comm"));
	EXPECT_STREQ(text_of("a\\077b\\077c[%d] needs \\077\\040a\\054b, "
			     "m\\1331]\\040x\\054\\134\xc3\xa9[%d] reads plan",
			     self->planner.pid, self->motor.pid),
		     list_text(LIST, "? a,b", "cycle"));
}

static int join_chain(int index)
{
	must(create_request(text_of("link%d", index)));
	return open(text_of("link%d", index - 1), O_RDWR);
}

TEST_F(refusals, give_the_start_and_the_length_of_a_long_cycle)
{
	pid_t links[LONG_CYCLE + 1];
	char expected[2048];
	int len = 0;

	stay_on_one_cpu();
	must(create_request("link0"));
	for (int i = 1; i < LONG_CYCLE; i++)
		links[i] = start_idler(join_chain, i);
	links[LONG_CYCLE] = getpid();
	EXPECT_EQ(-EDEADLK, sys(open(text_of("link%d", LONG_CYCLE - 1), O_RDWR)));

	for (int i = LONG_CYCLE; i > LONG_CYCLE - EMSTAR_REFUSAL_HOPS; i--)
		len += snprintf(expected + len, sizeof(expected) - len, "%s%s[%d] needs link%d",
				len ? ", " : "", list_text_of(LIST, getpid(), "module"), links[i],
				i - 1);
	EXPECT_STREQ(expected, list_text_of(LIST, getpid(), "cycle"));
	EXPECT_EQ(LONG_CYCLE, list_number(LIST, text_of("link%d", LONG_CYCLE - 1), "hops"));
}

TEST_F(refusals, hide_the_devices_of_other_mounts_and_their_owners)
{
	struct peer outer;

	must(mount_emstar(SECOND_MOUNT, NULL));
	peer_fork(&outer);
	must(peer_create_request(&outer, SECOND_MOUNT "/outer"));
	must(peer_open(&outer, "speed", O_RDONLY));
	refuse(&self->planner, SECOND_MOUNT "/outer", O_RDWR);

	EXPECT_EQ(0, list_length(LIST));
	EXPECT_EQ(3, list_number(SECOND_MOUNT "/" LIST, "outer", "hops"));
	EXPECT_STREQ(text_of("planner[%d] needs outer, peer[%d] needs ?, ?[0] needs ?",
			     self->planner.pid, outer.pid),
		     list_text(SECOND_MOUNT "/" LIST, "outer", "cycle"));
}

static long do_look_up(struct step *step)
{
	return snprintf(step->text, sizeof(step->text), "%s", list_text(LIST, "drive", step->text));
}

static const char *seen_by(struct peer *reader, const char *column)
{
	struct step step = { do_look_up };

	snprintf(step.text, sizeof(step.text), "%s", column);
	peer_send(reader, &step);
	peer_finish(reader);
	return reader->last.text;
}

TEST_F(refusals, hide_processes_outside_the_readers_pid_namespace)
{
	struct peer inner;

	must(peer_take_name(&self->planner, "secret"));
	must(peer_do(&self->planner, do_setsid));
	peer_act_as(&self->planner, ALICE, ALICE);
	refuse(&self->planner, "drive", O_RDWR);
	must(unshare(CLONE_NEWPID));
	peer_fork(&inner);
	peer_unshare_users(&inner, "0 0 1\n7 1001 1");

	EXPECT_STREQ("0", seen_by(&inner, "pid"));
	EXPECT_STREQ("0", seen_by(&inner, "sid"));
	EXPECT_STREQ("-", seen_by(&inner, "comm"));
	EXPECT_STREQ("-", seen_by(&inner, "module"));
	EXPECT_STREQ("7", seen_by(&inner, "uid"));
	EXPECT_STREQ("?[0] needs drive, ?[0] reads plan", seen_by(&inner, "cycle"));
}

TEST_F(refusals, show_each_reader_what_it_may_see_whoever_was_refused)
{
	struct peer inner;

	must(unshare(CLONE_NEWPID));
	peer_fork(&inner);
	refuse_drive(&inner, &self->motor, "inner");

	EXPECT_STREQ("peer[1] needs drive, ?[0] reads inner", seen_by(&inner, "cycle"));
	EXPECT_STREQ(text_of("peer[%d] needs drive, motor[%d] reads inner", inner.pid,
			     self->motor.pid),
		     list_text(LIST, "drive", "cycle"));
}

TEST_F(refusals, include_an_adoption)
{
	int server = peer_take_fd(&self->motor, self->drive), fd;
	struct peer client;

	peer_fork(&client);
	must(do_rename(&(struct step){ .text = "heir" }));
	must(peer_create_status(&client, "client", 0));
	must(peer_open(&client, "drive", O_RDWR));
	fd = must(open("client", O_RDONLY));
	EXPECT_EQ(-EDEADLK, sys(ioctl(server, EMSTAR_IOC_ADOPT, 0)));

	EXPECT_STREQ("adopt", list_text(LIST, "drive", "action"));
	EXPECT_STREQ("lacking", list_text(LIST, "drive", "state"));
	EXPECT_STREQ(text_of("heir[%d] reads client, peer[%d] needs drive", getpid(), client.pid),
		     list_text(LIST, "drive", "cycle"));

	close(fd);
	EXPECT_EQ(0, sys(ioctl(server, EMSTAR_IOC_ADOPT, 0)));
	EXPECT_STREQ("resolved", list_text(LIST, "drive", "state"));
}

TEST_F(refusals, include_a_request_on_a_borrowed_fd)
{
	int fd = must(open("drive", O_RDWR | O_NONBLOCK)), back;
	struct peer borrower;

	peer_fork_heir(&borrower);
	must(peer_create_status(&borrower, "borrower", 0));
	back = must(peer_open(&self->motor, "borrower", O_RDONLY));
	EXPECT_EQ(-EDEADLK, peer_do(&borrower, do_write, fd, .text = "ask"));
	EXPECT_EQ(borrower.pid, list_number(LIST, "drive", "pid"));
	EXPECT_STREQ("write", list_text(LIST, "drive", "action"));

	must(peer_close(&self->motor, back));
	EXPECT_EQ(3, peer_do(&borrower, do_write, fd, .text = "ask"));
	EXPECT_STREQ("resolved", list_text(LIST, "drive", "state"));
}

TEST_F(refusals, name_the_descendant_and_start_the_cycle_at_its_ancestor)
{
	struct peer child;

	peer_fork_child(&self->planner, &child);
	must(peer_create_waiting(&self->planner, "shell"));
	refuse(&child, "drive", O_RDWR);

	EXPECT_EQ(child.pid, list_number(LIST, "drive", "pid"));
	EXPECT_STREQ(text_of("planner[%d] child-needs drive, motor[%d] reads plan",
			     self->planner.pid, self->motor.pid),
		     list_text(LIST, "drive", "cycle"));
}

TEST_F(refusals, of_a_descendant_are_resolved_by_no_successor)
{
	struct peer first, second;

	peer_fork_child(&self->planner, &first);
	peer_fork_child(&self->planner, &second);
	must(peer_create_waiting(&self->planner, "shell"));
	refuse(&first, "drive", O_RDWR);
	refuse(&second, "speed", O_RDWR);
	peer_kill_child(&first);

	must(peer_close(&self->motor, self->motor_to_planner));
	must(peer_open(&second, "drive", O_RDWR));
	must(peer_open(&second, "speed", O_RDWR));
	EXPECT_STREQ("exited", list_text(LIST, "drive", "state"));
	EXPECT_STREQ("resolved", list_text(LIST, "speed", "state"));
}

TEST_HARNESS_MAIN
