// SPDX-License-Identifier: MIT
/* EMSTAR_DEVICE_WAITS_FOR_CHILDREN: the edges that a process gets from its descendants. */
#include <pthread.h>
#include <sched.h>
#include <sys/prctl.h>

#include "flight.h"
#include "kselftest_harness.h"

/* The parent owns "shell", for which it waits, and "plain". A stranger owns "other". */
FIXTURE(family)
{
	struct peer parent, child, grandchild, stranger;
	int shell, other;
};

FIXTURE_SETUP(family)
{
	enter_sandbox();
	peer_fork(&self->parent);
	peer_fork(&self->stranger);
	peer_fork_child(&self->parent, &self->child);
	peer_fork_child(&self->child, &self->grandchild);
	must(peer_do(&self->parent, do_rename, .text = "parent"));
	must(peer_do(&self->child, do_rename, .text = "child"));
	must(peer_do(&self->stranger, do_rename, .text = "stranger"));

	self->shell = must(peer_create_waiting(&self->parent, "shell"));
	must(peer_create_status(&self->parent, "plain", EMSTAR_DEVICE_WRITABLE));
	self->other = must(peer_create_request(&self->stranger, "other"));
}

FIXTURE_TEARDOWN(family)
{
}

/* Gives 0 or the error, and leaves no connection. */
static int try_open(struct peer *peer, const char *path, int flags)
{
	int fd = peer_open(peer, path, flags);

	return fd < 0 ? fd : peer_close(peer, fd);
}

/* The stranger is refused the parent's device exactly if the parent has an edge to "other". */
#define parent_has_edge() (try_open(&self->stranger, "plain", O_RDONLY) == -EDEADLK)

static const char *pids(pid_t first, pid_t second)
{
	static char text[32];

	snprintf(text, sizeof(text), second ? "%d,%d" : "%d", first, second);
	return text;
}

static const char *ancestors_on(const char *device)
{
	return list_text(".connections", device, "ancestors");
}

TEST_F(family, a_descendant_cannot_write_to_any_device_of_a_waiting_ancestor)
{
	EXPECT_EQ(-EDEADLK, try_open(&self->child, "shell", O_RDWR));
	EXPECT_EQ(-EDEADLK, try_open(&self->child, "plain", O_WRONLY));
	EXPECT_EQ(-EDEADLK, try_open(&self->grandchild, "shell", O_WRONLY));
	EXPECT_EQ(0, try_open(&self->stranger, "shell", O_RDWR));
	EXPECT_LE(0, sys(open("shell", O_RDWR)));
}

TEST_F(family, a_descendant_cannot_write_to_one_that_depends_on_the_ancestor)
{
	int back = must(peer_open(&self->stranger, "plain", O_RDONLY));

	EXPECT_EQ(-EDEADLK, try_open(&self->grandchild, "other", O_RDWR));
	EXPECT_EQ(0, list_rows(".connections", "other"));
	must(peer_close(&self->stranger, back));
	EXPECT_FALSE(parent_has_edge());
	EXPECT_EQ(0, try_open(&self->grandchild, "other", O_RDWR));
}

TEST_F(family, the_edge_lasts_until_the_connection_ends)
{
	int fd = must(peer_open(&self->grandchild, "other", O_RDWR));

	EXPECT_TRUE(parent_has_edge());
	EXPECT_STREQ(pids(self->parent.pid, 0), ancestors_on("other"));
	must(peer_close(&self->grandchild, fd));
	EXPECT_FALSE(parent_has_edge());

	fd = must(peer_open(&self->child, "other", O_WRONLY));
	EXPECT_TRUE(parent_has_edge());
	must(peer_do(&self->child, do_ioctl, fd, EMSTAR_IOC_DISCONNECT));
	EXPECT_FALSE(parent_has_edge());

	must(peer_open(&self->child, "other", O_WRONLY));
	EXPECT_TRUE(parent_has_edge());
	must(peer_do(&self->stranger, do_ioctl, self->other, EMSTAR_IOC_DESTROY));
	EXPECT_FALSE(parent_has_edge());
}

TEST_F(family, the_edge_outlasts_the_opener_and_the_declaration)
{
	int fd = peer_take_fd(&self->child, must(peer_open(&self->child, "other", O_RDWR)));

	peer_kill_child(&self->child);
	must(peer_close(&self->parent, self->shell));
	EXPECT_TRUE(parent_has_edge());
	close(fd);
	EXPECT_FALSE(parent_has_edge());
}

TEST_F(family, a_read_makes_no_edge_from_the_ancestor)
{
	EXPECT_EQ(0, try_open(&self->child, "plain", O_RDONLY));
	EXPECT_EQ(0, try_open(&self->grandchild, "shell", O_RDONLY));

	must(peer_open(&self->child, "other", O_RDONLY));
	EXPECT_EQ(1, list_number(".connections", "other", "edge"));
	EXPECT_STREQ("-", ancestors_on("other"));
	EXPECT_FALSE(parent_has_edge());
}

TEST_F(family, an_ancestor_may_write_to_its_descendants)
{
	must(peer_create_request(&self->child, "worker"));
	must(peer_open(&self->parent, "worker", O_RDWR));
	EXPECT_STREQ("-", ancestors_on("worker"));
	EXPECT_EQ(0, try_open(&self->grandchild, "worker", O_RDWR));
}

TEST_F(family, each_waiting_ancestor_gets_one_edge)
{
	must(peer_create_waiting(&self->parent, "second"));
	must(peer_create_waiting(&self->child, "inner"));
	EXPECT_EQ(-EDEADLK, try_open(&self->grandchild, "inner", O_RDWR));
	EXPECT_EQ(-EDEADLK, try_open(&self->grandchild, "shell", O_RDWR));

	must(peer_open(&self->grandchild, "other", O_RDWR));
	EXPECT_STREQ(pids(self->child.pid, self->parent.pid), ancestors_on("other"));
	EXPECT_EQ(-EDEADLK, try_open(&self->stranger, "inner", O_RDONLY));
	EXPECT_TRUE(parent_has_edge());
}

TEST_F(family, a_refusal_for_one_ancestor_leaves_no_edge_from_another)
{
	must(peer_create_waiting(&self->child, "inner"));
	must(peer_open(&self->stranger, "plain", O_RDONLY));
	EXPECT_EQ(-EDEADLK, try_open(&self->grandchild, "other", O_RDWR));
	EXPECT_EQ(0, try_open(&self->stranger, "inner", O_RDWR));
}

TEST_F(family, the_declaration_ends_with_the_last_device_that_makes_it)
{
	int second = must(peer_create_waiting(&self->parent, "second"));

	for (int i = 0; i < 2; i++)
		must(peer_do(&self->parent, do_ioctl, second, EMSTAR_IOC_DESTROY));
	must(peer_close(&self->parent, second));
	EXPECT_EQ(-EDEADLK, try_open(&self->child, "plain", O_RDWR));

	must(peer_do(&self->parent, do_ioctl, self->shell, EMSTAR_IOC_DESTROY));
	EXPECT_EQ(0, try_open(&self->child, "plain", O_RDWR));
}

TEST_F(family, a_declaration_leaves_older_connections_alone)
{
	must(peer_close(&self->parent, self->shell));
	must(peer_open(&self->child, "other", O_RDWR));
	must(peer_create_waiting(&self->parent, "shell"));
	EXPECT_STREQ("-", ancestors_on("other"));
	EXPECT_FALSE(parent_has_edge());
}

TEST_F(family, a_status_or_a_stream_can_make_the_declaration)
{
	static const int kinds[] = { EMSTAR_KIND_STATUS, EMSTAR_KIND_STREAM };

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		struct emstar_ioc_create args = {
			.kind = kinds[i],
			.flags = EMSTAR_DEVICE_WAITS_FOR_CHILDREN | EMSTAR_DEVICE_WRITABLE,
			.mode = 0666,
		};
		int server = must(create_with("top", args));

		EXPECT_EQ(args.flags, info_of(server).flags);
		EXPECT_EQ(-EDEADLK, try_open(&self->stranger, "top", O_WRONLY));
		close(server);
	}
}

TEST_F(family, the_declaration_holds_on_every_mount)
{
	must(mount_emstar(SECOND_MOUNT, NULL));
	must(peer_create_request(&self->parent, SECOND_MOUNT "/far"));
	EXPECT_EQ(-EDEADLK, try_open(&self->child, SECOND_MOUNT "/far", O_RDWR));
}

TEST_F(family, the_declaration_moves_with_an_adoption)
{
	struct peer heir, heirs_child;

	peer_fork_child(&self->parent, &heir);
	peer_fork_child(&heir, &heirs_child);
	ASSERT_EQ(0, peer_do(&heir, do_ioctl, self->shell, EMSTAR_IOC_ADOPT));
	ASSERT_EQ(0, peer_do(&heir, do_ioctl, self->shell, EMSTAR_IOC_ADOPT));

	EXPECT_EQ(-EDEADLK, try_open(&heirs_child, "shell", O_RDWR));
	EXPECT_EQ(0, try_open(&self->child, "shell", O_RDWR));
	EXPECT_EQ(0, try_open(&self->child, "plain", O_RDWR));

	must(peer_create_request(&heir, "heir"));
	must(peer_do(&heir, do_ioctl, self->shell, EMSTAR_IOC_DESTROY));
	EXPECT_EQ(0, try_open(&heirs_child, "heir", O_RDWR));
}

TEST_F(family, an_ancestor_cannot_adopt_what_a_descendant_writes_to)
{
	int server = peer_take_fd(&self->stranger, self->other), fd;

	must(create_waiting("top"));
	fd = must(peer_open(&self->grandchild, "other", O_RDWR));
	EXPECT_EQ(-EDEADLK, sys(ioctl(server, EMSTAR_IOC_ADOPT, 0)));
	must(peer_close(&self->grandchild, fd));
	EXPECT_EQ(0, sys(ioctl(server, EMSTAR_IOC_ADOPT, 0)));
}

TEST_F(family, an_orphan_is_no_longer_a_descendant)
{
	EXPECT_EQ(-EDEADLK, try_open(&self->grandchild, "shell", O_RDWR));
	peer_kill_child(&self->child);
	EXPECT_EQ(0, try_open(&self->grandchild, "shell", O_RDWR));
}

static long do_join_group(struct step *step)
{
	return sys(setpgid(0, step->arg));
}

TEST_F(family, an_orphan_counts_while_a_descendant_leads_its_process_group)
{
	struct peer orphan;
	int fd;

	must(peer_do(&self->child, do_join_group, .arg = self->child.pid));
	must(peer_do(&self->grandchild, do_join_group, .arg = self->child.pid));
	peer_fork_child(&self->grandchild, &orphan);

	/* The parent is found in both ways, and gets one edge. */
	fd = must(peer_open(&orphan, "other", O_RDWR));
	EXPECT_STREQ(pids(self->parent.pid, 0), ancestors_on("other"));
	must(peer_close(&orphan, fd));

	peer_kill_child(&self->grandchild);
	EXPECT_EQ(-EDEADLK, try_open(&orphan, "shell", O_RDWR));
	EXPECT_EQ(0, try_open(&orphan, "shell", O_RDONLY));
	must(peer_do(&orphan, do_join_group, .arg = orphan.pid));
	EXPECT_EQ(0, try_open(&orphan, "shell", O_RDWR));
}

static long do_reap(struct step *step)
{
	return sys(waitpid(step->arg, NULL, 0));
}

TEST_F(family, a_process_group_counts_no_longer_once_its_leader_is_reaped)
{
	must(peer_do(&self->child, do_join_group, .arg = self->child.pid));
	must(peer_do(&self->grandchild, do_join_group, .arg = self->child.pid));
	peer_kill_child(&self->child);
	EXPECT_EQ(-EDEADLK, try_open(&self->grandchild, "shell", O_RDWR));
	must(peer_do(&self->parent, do_reap, .arg = self->child.pid));
	EXPECT_EQ(0, try_open(&self->grandchild, "shell", O_RDWR));
}

static long do_become_subreaper(struct step *step)
{
	return sys(prctl(PR_SET_CHILD_SUBREAPER, 1));
}

TEST_F(family, a_subreaper_keeps_its_orphans)
{
	must(peer_do(&self->parent, do_become_subreaper));
	peer_kill_child(&self->child);
	EXPECT_EQ(-EDEADLK, try_open(&self->grandchild, "shell", O_RDWR));
}

static void *open_shell(void *result)
{
	*(long *)result = sys(open("shell", O_RDWR));
	return NULL;
}

static long do_open_in_a_thread(struct step *step)
{
	pthread_t thread;
	long result;

	must(-pthread_create(&thread, NULL, open_shell, &result));
	must(-pthread_join(thread, NULL));
	return result;
}

TEST_F(family, a_thread_of_a_descendant_counts)
{
	EXPECT_EQ(-EDEADLK, peer_do(&self->grandchild, do_open_in_a_thread));
	EXPECT_LE(0, peer_do(&self->stranger, do_open_in_a_thread));
}

/* The child's parent is this thread for as long as it runs. */
static void *fork_and_open_top(void *result)
{
	struct peer child;

	peer_fork(&child);
	*(long *)result = try_open(&child, "top", O_RDWR);
	return NULL;
}

TEST_F(family, the_child_of_any_thread_counts)
{
	pthread_t thread;
	long result;

	must(create_waiting("top"));
	must(-pthread_create(&thread, NULL, fork_and_open_top, &result));
	must(-pthread_join(thread, NULL));
	EXPECT_EQ(-EDEADLK, result);
}

static long do_list_ancestors(struct step *step)
{
	return snprintf(step->text, sizeof(step->text), "%s", ancestors_on("other"));
}

TEST_F(family, a_pid_namespace_hides_the_ancestor_but_keeps_its_edge)
{
	struct peer inner;

	must(create_waiting("top"));
	must(unshare(CLONE_NEWPID));
	peer_fork(&inner);
	EXPECT_EQ(-EDEADLK, try_open(&inner, "top", O_RDWR));

	must(peer_open(&inner, "other", O_RDWR));
	EXPECT_STREQ(pids(getpid(), 0), ancestors_on("other"));
	must(peer_do(&inner, do_list_ancestors));
	EXPECT_STREQ("0", inner.last.text);
}

/* The test opens @path. A new @parent, which waits for "lender", passes the fd on to its child. */
static int lend(struct peer *parent, struct peer *borrower, const char *path, int flags)
{
	int fd = must(open(path, flags));

	peer_fork_heir(parent);
	peer_fork_child(parent, borrower);
	must(peer_create_waiting(parent, "lender"));
	return fd;
}

TEST_F(family, a_request_on_a_borrowed_fd_is_an_edge_while_it_is_in_flight)
{
	struct peer parent, borrower;
	int fd = lend(&parent, &borrower, "other", O_RDWR);

	EXPECT_EQ(0, try_open(&self->stranger, "lender", O_RDWR));
	must(peer_do(&borrower, do_flight_send, fd, .text = "ask"));
	EXPECT_EQ(-EDEADLK, try_open(&self->stranger, "lender", O_RDWR));
	must(peer_do(&self->stranger, do_answer, self->other));

	must(peer_open(&self->stranger, "lender", O_RDWR));
	EXPECT_EQ(-EDEADLK, peer_do(&borrower, do_write, fd, .text = "ask"));
	EXPECT_EQ(-EDEADLK, peer_do(&borrower, do_call, fd, .text = "ask"));
	EXPECT_EQ(1, list_number(".devices", "other", "requests"));
}

TEST_F(family, a_wait_on_a_borrowed_fd_is_an_edge_while_it_lasts)
{
	struct peer parent, borrower;
	int fd = lend(&parent, &borrower, "other", O_RDWR);

	flight_send(fd, "ask");
	peer_begin(&borrower, do_flight_collect, fd);
	ASSERT_TRUE(peer_blocks(&borrower));
	EXPECT_EQ(-EDEADLK, try_open(&self->stranger, "lender", O_RDWR));
	must(peer_do(&self->stranger, do_answer, self->other));
	EXPECT_EQ(1, peer_finish(&borrower));

	must(peer_open(&self->stranger, "lender", O_RDWR));
	flight_send(fd, "ask");
	EXPECT_EQ(-EDEADLK, peer_do(&borrower, do_flight_collect, fd));
}

TEST_F(family, a_write_that_outlasts_its_writer_is_no_edge)
{
	int fd = must(peer_open(&self->child, "other", O_WRONLY | O_NONBLOCK));

	must(peer_do(&self->child, do_write, fd, .text = "last"));
	EXPECT_TRUE(parent_has_edge());
	peer_kill_child(&self->child);

	EXPECT_EQ(1, list_rows(".requests", "other"));
	EXPECT_EQ(0, list_number(".connections", "other", "edge"));
	EXPECT_STREQ("-", ancestors_on("other"));
	EXPECT_FALSE(parent_has_edge());
	EXPECT_EQ(0, peer_do(&self->stranger, do_answer, self->other));
	EXPECT_STREQ("last", self->stranger.last.message.text);
}

TEST_F(family, too_many_waiting_ancestors_give_eloop)
{
	struct peer line[EMSTAR_ANCESTORS_MAX + 2], *last = &line[EMSTAR_ANCESTORS_MAX + 1];
	int borrowed = must(open("other", O_RDWR | O_NONBLOCK)), first = -1, commas = 0;
	char name[16];

	peer_fork_heir(&line[0]);
	for (struct peer *peer = line; peer < last; peer++)
		peer_fork_child(peer, peer + 1);
	for (int i = EMSTAR_ANCESTORS_MAX; i >= 0; i--) {
		snprintf(name, sizeof(name), "level%d", i);
		first = must(peer_create_waiting(&line[i], name));
	}

	EXPECT_EQ(-ELOOP, try_open(last, "plain", O_RDWR));
	EXPECT_EQ(-ELOOP, peer_do(last, do_write, borrowed, .text = "ask"));
	EXPECT_STREQ("(ELOOP)", peer_cycle_text(last, "plain", EMSTAR_CYCLE_WRITE));
	EXPECT_EQ(0, try_open(last, "plain", O_RDONLY));
	EXPECT_EQ(0, try_open(last - 1, "plain", O_RDWR));
	EXPECT_EQ(0, list_length(".refusals"));

	must(peer_close(&line[0], first));
	ASSERT_LE(0, peer_open(last, "plain", O_RDWR));
	for (const char *at = ancestors_on("plain"); *at; at++)
		commas += *at == ',';
	EXPECT_EQ(EMSTAR_ANCESTORS_MAX - 1, commas);
	EXPECT_EQ(-EDEADLK, try_open(&self->parent, "level1", O_RDONLY));
}

TEST_F(family, the_report_for_a_write_may_end_at_an_ancestor)
{
	must(peer_open(&self->stranger, "plain", O_RDONLY));
	EXPECT_STREQ("", peer_cycle_text(&self->grandchild, "other", 0));
	EXPECT_STREQ("child-needs other:stranger, reads plain:parent",
		     peer_cycle_text(&self->grandchild, "other", EMSTAR_CYCLE_WRITE));
	EXPECT_STREQ("", cycle_text("other", EMSTAR_CYCLE_WRITE));
	EXPECT_EQ(0, list_length(".refusals"));
}

static long do_ask_for_hop(struct step *step)
{
	struct emstar_ioc_hop hop = {};
	struct emstar_ioc_cycle args = { (uintptr_t) "shell", (uintptr_t)&hop, 1, step->arg };

	must(ioctl(must(open(".", O_RDONLY)), EMSTAR_IOC_CYCLE, &args));
	return hop.pid;
}

TEST_F(family, the_report_for_a_write_needs_no_details)
{
	EXPECT_EQ(self->parent.pid,
		  peer_do(&self->child, do_ask_for_hop, .arg = EMSTAR_CYCLE_WRITE));
	EXPECT_EQ(0, peer_do(&self->child, do_ask_for_hop));
}

TEST_F(family, the_report_marks_a_descendants_edge_within_a_cycle)
{
	must(peer_open(&self->grandchild, "other", O_RDWR));
	EXPECT_STREQ("reads plain:parent, child-needs other:stranger",
		     peer_cycle_text(&self->stranger, "plain", 0));
}

/* A passive read would end the child's own cycle, and leave the parent's. */
TEST_F(family, the_report_prefers_an_ancestors_cycle_without_reads)
{
	must(peer_create_status(&self->child, "progress", 0));
	must(peer_open(&self->stranger, "progress", O_RDONLY));
	must(peer_open(&self->stranger, "shell", O_RDWR));
	EXPECT_STREQ("child-needs other:stranger, needs shell:parent",
		     peer_cycle_text(&self->child, "other", EMSTAR_CYCLE_WRITE));
}

TEST_HARNESS_MAIN
