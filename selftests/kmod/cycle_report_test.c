// SPDX-License-Identifier: MIT
/* The ioctl that spells out a cycle. */
#include <sched.h>

#include "helpers.h"
#include "kselftest_harness.h"

#define MAX_HOPS 4

/* The test is "fusion", and gps -> logger -> fusion. */
FIXTURE(report)
{
	struct peer gps, logger;
	int gps_to_logger;
	struct emstar_ioc_hop hops[MAX_HOPS];
};

FIXTURE_SETUP(report)
{
	enter_sandbox();
	must(mkdir("nav", 0755));
	peer_fork(&self->gps);
	peer_fork(&self->logger);
	must(do_rename(&(struct step){ .text = "fusion" }));
	must(peer_do(&self->gps, do_rename, .text = "gps"));
	must(peer_do(&self->logger, do_rename, .text = "logger"));

	must(create_request("nav/pose"));
	must(peer_create_request(&self->gps, "nav/fix"));
	must(peer_create_request(&self->logger, "log"));
	self->gps_to_logger = must(peer_open(&self->gps, "log", O_RDWR));
	must(peer_open(&self->logger, "nav/pose", O_RDWR));
}

FIXTURE_TEARDOWN(report)
{
}

static int report(const char *directory, const char *name, struct emstar_ioc_hop *hops, int room)
{
	struct emstar_ioc_cycle args = { (uintptr_t)name, (uintptr_t)hops, room };
	int fd = must(open(directory, O_RDONLY));
	int count = sys(ioctl(fd, EMSTAR_IOC_CYCLE, &args));

	close(fd);
	return count;
}

/* The cycle as "device:owner ...", until the next call */
static const char *spell(const char *directory, const char *name)
{
	static char text[MAX_HOPS * sizeof(struct emstar_ioc_hop)];
	struct emstar_ioc_hop hops[MAX_HOPS] = {};
	int count = must(report(directory, name, hops, MAX_HOPS));
	int len = 0;

	text[0] = '\0';
	for (int i = 0; i < count && i < MAX_HOPS; i++)
		len += snprintf(text + len, sizeof(text) - len, "%s%s:%s", i ? " " : "",
				hops[i].device, hops[i].comm);
	return text;
}

TEST_F(report, names_each_device_and_its_owner)
{
	EXPECT_EQ(-EDEADLK, sys(open("nav/fix", O_RDWR)));
	EXPECT_STREQ("nav/fix:gps log:logger nav/pose:fusion", spell("nav", "fix"));
	EXPECT_STREQ("nav/pose:fusion", spell("nav", "pose"));

	ASSERT_EQ(3, report("nav", "fix", self->hops, MAX_HOPS));
	EXPECT_EQ(self->gps.pid, self->hops[0].pid);
	EXPECT_EQ(self->logger.pid, self->hops[1].pid);
	EXPECT_EQ(getpid(), self->hops[2].pid);
}

TEST_F(report, gives_a_shortest_cycle_or_none)
{
	int shortcut = must(peer_open(&self->gps, "nav/pose", O_RDWR));

	EXPECT_STREQ("nav/fix:gps nav/pose:fusion", spell("nav", "fix"));
	must(peer_close(&self->gps, shortcut));
	must(peer_close(&self->gps, self->gps_to_logger));
	EXPECT_EQ(0, report("nav", "fix", self->hops, MAX_HOPS));
	EXPECT_EQ(0, list_rows(".connections", "nav/fix"));
}

TEST_F(report, stores_only_what_there_is_room_for)
{
	EXPECT_EQ(3, report("nav", "fix", NULL, 0));
	EXPECT_EQ(3, report("nav", "fix", self->hops, 1));
	EXPECT_EQ(self->gps.pid, self->hops[0].pid);
	EXPECT_EQ(0, self->hops[1].pid);

	EXPECT_EQ(-EFAULT, report("nav", "fix", NULL, 1));
	EXPECT_EQ(-ENOENT, report("nav", "absent", NULL, 0));
}

TEST_F(report, hides_devices_that_are_not_below_the_mount_point)
{
	must(mkdir("/tmp/nav", 0755));
	must(mount("nav", "/tmp/nav", NULL, MS_BIND, NULL));
	EXPECT_STREQ("fix:gps : pose:fusion", spell("/tmp/nav", "fix"));

	must(mount_emstar(SECOND_MOUNT, NULL));
	must(peer_create_request(&self->gps, SECOND_MOUNT "/fix"));
	EXPECT_STREQ("fix:gps : :fusion", spell(SECOND_MOUNT, "fix"));
}

static long do_spell(struct step *step)
{
	struct emstar_ioc_hop hop = {};

	must(report("nav", "fix", &hop, 1));
	snprintf(step->text, sizeof(step->text), "%.63s", spell("nav", "fix"));
	return hop.pid;
}

TEST_F(report, hides_processes_outside_the_pid_namespace)
{
	struct peer inner;

	must(unshare(CLONE_NEWPID));
	peer_fork(&inner);
	must(peer_create_request(&inner, "inner"));
	must(peer_open(&self->logger, "inner", O_RDWR));

	EXPECT_EQ(0, peer_do(&inner, do_spell));
	EXPECT_STREQ("nav/fix: log: inner:peer", inner.last.text);
}

TEST_F(report, details_give_each_owners_module)
{
	struct emstar_ioc_edge edges[3];
	struct emstar_ioc_cycle args = { (uintptr_t) "log", (uintptr_t)edges, 1,
					 EMSTAR_CYCLE_DETAILS };
	const struct emstar_ioc_edge first = { { self->logger.pid, 0, "logger", "log" },
					       "black box" };

	must(peer_take_name(&self->logger, "black box"));
	EXPECT_STREQ("needs log:black box, needs nav/pose:fusion", cycle_text("log", 0));

	memset(edges, 0xff, sizeof(edges));
	ASSERT_EQ(2, sys(ioctl(must(open(".", O_RDONLY)), EMSTAR_IOC_CYCLE, &args)));
	EXPECT_EQ(0, memcmp(&first, &edges[0], sizeof(first)));
	EXPECT_EQ(-1, edges[1].hop.pid);
}

TEST_F(report, details_mark_the_edges_that_only_read)
{
	must(peer_create_status(&self->logger, "level", EMSTAR_DEVICE_WRITABLE));
	EXPECT_STREQ("reads level:logger, needs nav/pose:fusion", cycle_text("level", 0));
	EXPECT_STREQ("needs level:logger, needs nav/pose:fusion",
		     cycle_text("level", EMSTAR_CYCLE_WRITE));

	must(peer_close(&self->gps, self->gps_to_logger));
	must(peer_open(&self->gps, "level", O_RDONLY));
	must(chdir("nav"));
	EXPECT_STREQ("needs nav/fix:gps, reads level:logger, needs nav/pose:fusion",
		     cycle_text("fix", 0));
}

TEST_F(report, details_prefer_a_cycle_without_reads_to_a_shorter_one)
{
	must(create_status("health", 0, ""));
	must(peer_open(&self->gps, "health", O_RDONLY));
	must(chdir("nav"));

	EXPECT_STREQ("nav/fix:gps health:fusion", spell(".", "fix"));
	EXPECT_STREQ("needs nav/fix:gps, needs log:logger, needs nav/pose:fusion",
		     cycle_text("fix", 0));
	must(peer_close(&self->gps, self->gps_to_logger));
	EXPECT_STREQ("needs nav/fix:gps, reads health:fusion", cycle_text("fix", 0));
}

/* The way through "map" has two reads and is the shorter. The other has one. */
TEST_F(report, details_take_as_few_reads_as_possible)
{
	struct peer planner, map;

	peer_fork(&planner);
	peer_fork(&map);
	must(create_status("health", 0, ""));
	must(peer_create_request(&planner, "plan"));
	must(peer_create_status(&map, "map", 0));
	must(peer_create_status(&self->gps, "satellites", 0));
	must(peer_open(&planner, "satellites", O_RDONLY));
	must(peer_open(&planner, "map", O_RDONLY));
	must(peer_open(&map, "health", O_RDONLY));

	EXPECT_STREQ("plan:peer map:peer health:fusion", spell(".", "plan"));
	EXPECT_STREQ(
		"needs plan:peer, reads satellites:gps, needs log:logger, needs nav/pose:fusion",
		cycle_text("plan", 0));
}

TEST_F(report, details_hide_as_much_as_hops_do)
{
	must(peer_take_name(&self->logger, "secret"));
	must(peer_create_status(&self->logger, "level", 0));
	must(peer_close(&self->gps, self->gps_to_logger));
	must(peer_open(&self->gps, "level", O_RDONLY));

	must(mkdir("/tmp/nav", 0755));
	must(mount("nav", "/tmp/nav", NULL, MS_BIND, NULL));
	must(chdir("/tmp/nav"));
	EXPECT_STREQ("needs fix:gps, needs :, needs pose:fusion", cycle_text("fix", 0));
}

TEST_HARNESS_MAIN
