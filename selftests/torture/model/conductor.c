// SPDX-License-Identifier: MIT
/* Starts actors, disturbs them, and now and then calms them to see whether any is left waiting. */
#include <sys/socket.h>
#include <sys/vfs.h>
#include <sys/wait.h>

#include "model.h"

#define MIN_ACTORS 5

struct world *world;

static int nr_actors(void)
{
	int count = 0;

	for_each_slot(slot)
		count += !!slot->pid;
	return count;
}

static void start_actor(void)
{
	struct slot *slot = slot_claim();
	pid_t pid;

	if (!slot)
		return;
	pid = must(fork());
	if (!pid)
		actor_run(slot, NR_THREADS);
	slot->pid = pid;
}

/* All its files have been closed. */
static void free_slot(struct slot *slot)
{
	unsigned int index = slot - world->slots;

	world->changes++;
	for_each_file(file) {
		unsigned int claimant = index + 1;

		atomic_compare_exchange_strong(&file->claimant, &claimant, 0);
		file->keepers &= ~(1U << index);
		file->holders &= ~(1U << index);
	}
	memset(slot->threads, 0, sizeof(slot->threads));
	slot->appending = 0;
	slot->forker = 0;
	slot->parent = 0;
	slot->pid = 0;
	slot->life = 0;
}

static void bury(struct slot *dead)
{
	if (score->failures)
		_exit(1);
	check(dead->doomed, "an actor ended by itself");
	for_each_slot(unborn)
		if (unborn->forker == dead - world->slots + 1 && !unborn->pid)
			free_slot(unborn);
	free_slot(dead);
}

/*
 * The conductor is the first process of its pid namespace, so orphans are its children too. The
 * child of a living actor is not, and its end shows only in that its pid is gone.
 */
static void reap(void)
{
	int status;
	pid_t pid;

	while ((pid = waitpid(-1, &status, WNOHANG)) > 0) {
		for_each_slot(slot)
			check(slot->pid != pid || slot->doomed || score->failures,
			      "an actor ended with wait status %#x", status);
	}
	for_each_slot(slot)
		if (slot->pid && allow(kill(slot->pid, 0), ESRCH))
			bury(slot);
}

static void signal_slot(struct slot *slot, int number)
{
	pid_t pid = slot->pid;

	if (!pid)
		return;
	if (number == SIGKILL) {
		slot->doomed = true;
		world->changes++;
	}
	allow(kill(pid, number), ESRCH);
}

static void disturb(void)
{
	struct slot *slot = &one_of(world->slots);

	if (one_in(150))
		signal_slot(slot, SIGKILL);
	else if (one_in(30))
		signal_slot(slot, SIGSTOP);
	else
		signal_slot(slot, SIGCONT);

	for (int i = 0; i < 4; i++) {
		slot = &one_of(world->slots);
		tgkill(slot->pid, one_of(slot->threads).tid, one_in(3) ? RESTART : INTERRUPT);
	}
}

/* While it looks at a file the conductor holds it, which the model's graph does not show. */
static void calm_down(void)
{
	const struct thread *busy;
	int64_t since = now();

	world->calm = true;
	world->changes++;
	for_each_slot(slot)
		signal_slot(slot, SIGCONT);

	/* Twice, since the last to come to rest may have given news to one that was passed. */
	while ((busy = wait_find_busy() ?: wait_find_busy())) {
		check(now() - since < FOREVER, "a thread is left waiting, in %s",
		      action_name(busy->action));
		usleep(1000);
		reap();
	}
	world->changes++;
	world->calm = false;
}

static void kill_all(void)
{
	int64_t since = now();

	while (nr_actors()) {
		check(now() - since < FOREVER, "an actor cannot be killed");
		for_each_slot(slot)
			signal_slot(slot, SIGKILL);
		usleep(1000);
		reap();
	}
}

/* However short the round or slow the machine, the checks must have had something to judge. */
static bool goes_on(int64_t end)
{
	bool has_requests = world->answers >= 20 && world->refusals >= 5 &&
			    world->refusals_for_ancestors >= 3 && world->tapped_outcomes >= 20;
	bool has_mappings = world->old_frames >= 20 && world->balances >= 5 &&
			    world->mapped_values >= 20;

	if (has_requests && has_mappings)
		return now() < end && world->last_id < NR_IDS / 2;
	check(has_mappings || now() < end + 4 * FOREVER,
	      "only %ld old frames, %ld counts of losses and %ld mapped values could be checked",
	      world->old_frames, world->balances, world->mapped_values);
	check(has_requests || now() < end + 4 * FOREVER,
	      "only %ld answers, %ld tapped outcomes and %ld refusals, %ld of them for ancestors, "
	      "could be checked",
	      world->answers, world->tapped_outcomes, world->refusals,
	      world->refusals_for_ancestors);
	return true;
}

static void check_all_returned(void)
{
	struct statfs usage;

	check(!list_length(".devices"), "a device has outlived all actors");
	must(statfs(".", &usage));
	check(usage.f_bavail == usage.f_blocks, "quota is in use after all actors have gone");
	check_frame_charge(0, 0, "all actors have gone");
}

void model_run(uint64_t seed, int64_t end)
{
	int mail[2];

	world = share(WORLD_FD, sizeof(*world), true);
	world->seed = seed;
	must(socketpair(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK, 0, mail));
	must(dup2(mail[0], MAIL_IN_FD));
	must(dup2(mail[1], MAIL_OUT_FD));
	close(mail[0]);
	close(mail[1]);
	must(mount_emstar(SECOND_MOUNT, NULL));

	while (goes_on(end)) {
		reap();
		if (nr_actors() < MIN_ACTORS)
			start_actor();
		if (one_in(50))
			calm_down();
		if (one_in(20))
			check_write_outlasts_exit();
		disturb();
		usleep(2000);
	}
	calm_down();
	kill_all();
	/* Files may still be in the mail. */
	must(close_range(WORLD_FD + 1, ~0U, 0));
	check_all_returned();
	while (!allow(umount(SECOND_MOUNT), EINVAL))
		continue;
}
