// SPDX-License-Identifier: MIT
/* The ways in which shared memory is known to fail when processes stop, die or distrust another. */
#include <stdatomic.h>
#include <sys/resource.h>
#include <sys/utsname.h>

#include "cgroup.h"
#include "frames.h"
#include "kselftest_harness.h"

#define SIZE (64 << 10)
#define KILLS 1000
#define CGROUP "emstar-frames"

/* Each process has its own. */
static struct side server, reader;
static struct emstar_ioc_frame held[2];

static long do_serve(struct step *step)
{
	server = frames_serve("cam", SIZE);
	/* mmap() can sleep for a moment, and a server needs it only once for each number. */
	for (int i = 0; i < MAX_MAPPED; i++)
		frames_buffer(&server, i);
	return 0;
}

static long do_publish_frames(struct step *step)
{
	frames_publish(&server, (int)step->arg);
	return 0;
}

static long do_hold(struct step *step)
{
	if (!reader.fd)
		reader = frames_open("cam", 0, 0);
	return frames_take(reader.fd, 0, 0, &held[step->arg]);
}

static long do_check(struct step *step)
{
	return frame_is_whole(&reader, &held[step->arg]);
}

FIXTURE(failures)
{
	struct peer server, reader;
};

FIXTURE_SETUP(failures)
{
	enter_sandbox();
	cgroup_enter(CGROUP, 0);
	peer_fork(&self->server);
	peer_fork(&self->reader);
}

FIXTURE_TEARDOWN(failures)
{
	peer_kill(&self->server);
	peer_kill(&self->reader);
	cgroup_leave(CGROUP, 0);
}

static void hold_two(struct peer *publisher, struct peer *holder)
{
	for (int i = 0; i < 2; i++) {
		must(peer_do(publisher, do_publish_frames, .arg = 1));
		must(peer_do(holder, do_hold, .arg = i));
	}
}

static long nr_buffers(void)
{
	return list_number(".devices", "cam", "buffers");
}

static long count_sleeps(void)
{
	struct rusage usage;

	must(getrusage(RUSAGE_THREAD, &usage));
	return usage.ru_nvcsw;
}

/* Returns how often the server slept while it filled buffers and exchanged them. */
static long do_publish_and_count_sleeps(struct step *step)
{
	long sleeps = count_sleeps();

	frames_publish(&server, (int)step->arg);
	return count_sleeps() - sleeps;
}

TEST_F(failures, a_reader_that_stops_or_dies_does_not_hold_up_the_server)
{
	struct peer dying;

	peer_fork(&dying);
	must(peer_do(&self->server, do_serve));
	hold_two(&self->server, &self->reader);
	hold_two(&self->server, &dying);
	peer_stop(&self->reader);
	peer_kill(&dying);
	must(peer_do(&self->server, do_publish_frames, .arg = 4));
	EXPECT_EQ(0, peer_do(&self->server, do_publish_and_count_sleeps, .arg = 200));

	must(kill(self->reader.pid, SIGCONT));
	EXPECT_EQ(1, peer_do(&self->reader, do_check, .arg = 0));
	EXPECT_EQ(1, peer_do(&self->reader, do_check, .arg = 1));
}

TEST_F(failures, the_lists_show_who_holds_which_buffers_and_none_leaks)
{
	struct peer dying;

	peer_fork(&dying);
	must(peer_do(&self->server, do_serve));
	hold_two(&self->server, &self->reader);
	must(peer_do(&dying, do_hold));
	EXPECT_STREQ("0:1,1:2", list_text_of(".connections", self->reader.pid, "held"));
	EXPECT_STREQ("1:2", list_text_of(".connections", dying.pid, "held"));
	EXPECT_STREQ("2", list_text_of(".connections", dying.pid, "buffers"));
	EXPECT_EQ(SIZE, list_number(".devices", "cam", "max_size"));
	EXPECT_EQ(6, nr_buffers());

	peer_kill(&dying);
	EXPECT_EQ(4, nr_buffers());
}

TEST_F(failures, a_crash_leaves_nothing_to_clean_up)
{
	struct peer crashing;

	peer_fork(&crashing);
	must(peer_do(&crashing, do_serve));
	hold_two(&crashing, &self->reader);
	peer_kill(&crashing);
	EXPECT_FALSE(exists("cam"));

	must(peer_do(&self->server, do_serve));
	EXPECT_EQ(2, nr_buffers());
	EXPECT_EQ(-EAGAIN, frames_take(frames_open("cam", 0, 0).fd, 0, EMSTAR_IOC_NOWAIT, NULL));
	must(peer_do(&self->server, do_publish_frames, .arg = 20));
	EXPECT_EQ(1, peer_do(&self->reader, do_check, .arg = 0));
	EXPECT_EQ(1, peer_do(&self->reader, do_check, .arg = 1));
}

static long do_overwrite(struct step *step)
{
	return sys(mprotect(frames_buffer(&reader, held[0].buffer), SIZE, PROT_READ | PROT_WRITE));
}

TEST_F(failures, two_users_share_frames_that_only_the_server_can_write)
{
	must(chmod(".", 0777));
	peer_act_as(&self->server, ALICE, ALICE);
	peer_act_as(&self->reader, BOB, BOB);
	must(peer_do(&self->server, do_serve));
	must(chmod("cam", 0640));
	EXPECT_EQ(-EACCES, peer_open(&self->reader, "cam", O_RDONLY));
	must(chmod("cam", 0666));
	EXPECT_EQ(-EACCES, peer_open(&self->reader, "cam", O_RDWR));

	hold_two(&self->server, &self->reader);
	EXPECT_EQ(-EACCES, peer_do(&self->reader, do_overwrite));
	EXPECT_EQ(1, peer_do(&self->reader, do_check, .arg = 0));
}

/* Shared with the children of the last test */
static struct {
	atomic_long checked, damaged;
} * counts;

/* Checks each frame when it arrives, and again after the server has published another. */
static long do_check_all(struct step *step)
{
	long index = 0;

	reader = frames_open("cam", 2, 0);
	while (frames_take(reader.fd, held[index].sequence, 0, &held[index]) > 0) {
		index = !index;
		for (int i = 0; i < 2; i++)
			counts->damaged += held[i].sequence && !frame_is_whole(&reader, &held[i]);
		counts->checked++;
	}
	return 0;
}

/*
 * The child dies while it connects, while it takes a frame, or while it holds and maps one. Returns
 * how often the server, which publishes meanwhile, has slept.
 */
static long kill_a_reader(struct peer *publisher, int round)
{
	int ends[2];
	pid_t pid;
	char byte;

	must(pipe(ends));
	pid = must(fork());
	if (!pid) {
		for (int stage = 0; stage < 3; stage++) {
			if (stage == round % 3)
				must(write(ends[1], "", 1));
			if (stage == 0)
				reader = frames_open("cam", 1 + round % 4, round % 2);
			else if (stage == 1)
				must(frames_take(reader.fd, 0, 0, &held[0]));
			else
				counts->damaged += !frame_is_whole(&reader, &held[0]);
		}
		pause();
	}
	close(ends[1]);
	must(read(ends[0], &byte, 1) - 1);
	close(ends[0]);
	peer_begin(publisher, do_publish_and_count_sleeps, .arg = 2);
	kill_and_reap(pid);
	return peer_finish(publisher);
}

/* With PREEMPT_RT, a thread sleeps for each spinlock that another holds, however briefly. */
static bool spinlocks_sleep(void)
{
	struct utsname system;

	must(uname(&system));
	return strstr(system.version, "PREEMPT_RT");
}

TEST_F_TIMEOUT(failures, one_reader_is_stopped_and_another_is_killed_a_thousand_times, 280)
{
	long memory = 0;
	struct peer third;

	counts = mmap(NULL, sizeof(*counts), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
		      0);
	peer_fork(&third);
	must(peer_do(&self->server, do_serve));
	hold_two(&self->server, &self->reader);
	peer_stop(&self->reader);
	peer_begin(&third, do_check_all);
	wait_until(counts->checked);

	for (int round = 0; round < KILLS; round++) {
		if (round == KILLS / 10)
			memory = cgroup_memory(CGROUP);
		ASSERT_TRUE(kill_a_reader(&self->server, round) == 0 || spinlocks_sleep());
		/* The living pay for 6, and can be using 4 more that the dead paid for. */
		ASSERT_LE(nr_buffers(), 6 + 4);
	}
	/* To leak one buffer in ten rounds would take 6 MB. */
	EXPECT_LT(cgroup_memory(CGROUP) - memory, 3 << 20);
	EXPECT_GT(atomic_load(&counts->checked), KILLS / 10);
	EXPECT_EQ(0, atomic_load(&counts->damaged));

	peer_kill(&third);
	must(kill(self->reader.pid, SIGCONT));
	EXPECT_EQ(1, peer_do(&self->reader, do_check, .arg = 0));
	EXPECT_EQ(1, peer_do(&self->reader, do_check, .arg = 1));
	must(peer_do(&self->server, do_publish_frames, .arg = 2));
	EXPECT_EQ(4, nr_buffers());
}

TEST_HARNESS_MAIN
