// SPDX-License-Identifier: MIT
/* A flood of refusals takes bounded memory, and does not push those of others out of .refusals. */
#include <sched.h>

#include "cgroup.h"
#include "kselftest_harness.h"

#define LIST ".refusals"
#define CGROUP "emstar-flooder"

/* Each wave alone would replace the whole list. */
#define WAVE (EMSTAR_REFUSALS_MAX * 3 / 2)
#define NR_WAVES 2

/* A refusal takes 16 KiB. If all were kept, they would take twice the most that is allowed here. */
#define LEAST_MEMORY (EMSTAR_REFUSALS_MAX * (8L << 10))
#define MOST_MEMORY (EMSTAR_REFUSALS_MAX * (24L << 10))

/* These are the flooder's. */
static pid_t idlers[NR_WAVES * WAVE];
static int nr_idlers;

static const char *numbered(int index)
{
	static char name[32];

	snprintf(name, sizeof(name), "flood%d", index);
	return name;
}

static int refuse_self(const char *path)
{
	int server = must(create_request(path));
	long result = sys(open(path, O_RDWR));

	close(server);
	return result == -EDEADLK ? 0 : -1;
}

static int refuse_numbered(int index)
{
	return refuse_self(numbered(index));
}

static int refuse_with_a_new_name(int index)
{
	must(take_name(numbered(index)));
	return refuse_numbered(index);
}

static int refuse_in_a_new_session(int index)
{
	must(setsid());
	return refuse_with_a_new_name(index);
}

/* The ways in which the flooder has a refusal made */

static void by_itself(int (*refuse)(int index), int index)
{
	must(refuse(index));
}

static void by_a_process_that_stays(int (*refuse)(int index), int index)
{
	idlers[nr_idlers++] = start_idler(refuse, index);
}

static void by_a_process_that_ends(int (*refuse)(int index), int index)
{
	kill_and_reap(start_idler(refuse, index));
}

/* The flooder has a cgroup of its own. By default it has the test's user and session. */
FIXTURE(flood)
{
	struct peer flooder;
};

FIXTURE_VARIANT(flood)
{
	void (*make)(int (*refuse)(int index), int index);
	int (*refuse)(int index);
	uid_t user;
	bool has_own_session;
};

FIXTURE_VARIANT_ADD(flood, of_one_process_on_many_devices){ by_itself, refuse_numbered };
FIXTURE_VARIANT_ADD(flood, of_one_process_with_many_names){ by_itself, refuse_with_a_new_name };
FIXTURE_VARIANT_ADD(flood, of_brief_processes){ by_a_process_that_ends, refuse_with_a_new_name };
FIXTURE_VARIANT_ADD(flood, of_one_module){ by_a_process_that_stays, refuse_numbered };
FIXTURE_VARIANT_ADD(flood, of_another_session){ by_a_process_that_stays, refuse_with_a_new_name,
						.has_own_session = true };
FIXTURE_VARIANT_ADD(flood, of_another_user){ by_a_process_that_stays, refuse_in_a_new_session,
					     BOB };

static const FIXTURE_VARIANT(flood) * flood;

static long do_prepare(struct step *step)
{
	if (flood->has_own_session)
		must(setsid());
	return take_name("flooder");
}

static long do_wave(struct step *step)
{
	for (int i = 0; i < WAVE; i++)
		flood->make(flood->refuse, step->arg * WAVE + i);
	return 0;
}

static long do_end_idlers(struct step *step)
{
	while (nr_idlers)
		kill_and_reap(idlers[--nr_idlers]);
	return 0;
}

static long do_refuse_self(struct step *step)
{
	return refuse_self(step->text);
}

FIXTURE_SETUP(flood)
{
	flood = variant;
	enter_sandbox();
	stay_on_one_cpu();
	must(chmod(".", 0777));
	peer_fork(&self->flooder);
	cgroup_enter(CGROUP, self->flooder.pid);
	peer_act_as(&self->flooder, flood->user, flood->user);
	must(peer_do(&self->flooder, do_prepare));
}

FIXTURE_TEARDOWN(flood)
{
	cgroup_leave(CGROUP, 0);
}

TEST_F(flood, is_bounded_and_hides_no_other_refusal)
{
	struct peer before, during;

	peer_fork(&before);
	peer_fork(&during);
	must(peer_do(&before, do_refuse_self, .text = "before"));
	must(peer_do(&self->flooder, do_wave, .arg = 0));
	must(peer_do(&during, do_refuse_self, .text = "during"));
	must(peer_do(&self->flooder, do_wave, .arg = 1));

	EXPECT_EQ(EMSTAR_REFUSALS_MAX, list_length(LIST));
	EXPECT_EQ(before.pid, list_number(LIST, "before", "pid"));
	EXPECT_EQ(during.pid, list_number(LIST, "during", "pid"));
	EXPECT_EQ(0, list_rows(LIST, numbered(0)));
	EXPECT_EQ(1, list_rows(LIST, numbered(NR_WAVES * WAVE - 1)));

	/* Once the kernel has freed the processes, all that the cgroup pays for is the refusals. */
	must(peer_do(&self->flooder, do_end_idlers));
	peer_kill(&self->flooder);
	wait_until(cgroup_memory(CGROUP) < MOST_MEMORY);
	EXPECT_GT(cgroup_memory(CGROUP), LEAST_MEMORY);
}

TEST_HARNESS_MAIN
