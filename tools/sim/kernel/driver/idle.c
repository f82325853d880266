// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Waiting for the host, and what the virtual clock does meanwhile.
 *
 * The host's files are polled when the guest is idle, and at each tick while it is busy. Only a
 * signal interrupts it. So nothing that depends on the host's timing enters a seeded run.
 */

#include <linux/completion.h>
#include <linux/hrtimer.h>
#include <linux/tick.h>
#include <linux/timer.h>
#include <os.h>

#include "../../../../kernel/time/tick-sched.h"
#include "sim.h"

/* With no program's timer set for this long, only the kernel's own housekeeping is left. */
#define QUIET_TIME (24 * 3600 * NSEC_PER_SEC)
#define NEVER (100 * 365 * QUIET_TIME)

/* More failed system calls than this, with no wait among them, are a loop that polls. */
#define FREE_FAILURES 20000

static unsigned long failures_since_idle;

static LIST_HEAD(files);
static int file_count;

static DECLARE_COMPLETION(drained);
static bool is_draining;

int sim_watch(struct sim_file *file)
{
	guard(irqsave)();
	if (file_count == SIM_FILES_MAX)
		return -ENFILE;
	file_count++;
	list_add_tail(&file->node, &files);
	return 0;
}

void sim_unwatch(struct sim_file *file)
{
	guard(irqsave)();
	file_count--;
	list_del(&file->node);
}

void sim_want(struct sim_file *file, short events)
{
	guard(irqsave)();
	file->wanted |= events;
}

static bool is_awaited(struct sim_file *file)
{
	return file->wanted && wq_has_sleeper(&file->wait);
}

/* Sleeps until @extra_fd or an awaited file is ready, and wakes those who wait for the latter. */
static void poll_files(int extra_fd, long long timeout)
{
	static struct sim_pollfd fds[SIM_FILES_MAX + 1];
	struct sim_file *file;
	int count = 0;

	lockdep_assert_irqs_disabled();
	list_for_each_entry(file, &files, node)
		fds[count++] = (struct sim_pollfd){ is_awaited(file) ? file->fd : -1,
						    file->wanted };
	fds[count++] = (struct sim_pollfd){ extra_fd, POLLIN };
	if (sim_host_poll(fds, count, timeout) <= 0)
		return;

	count = 0;
	list_for_each_entry(file, &files, node) {
		if (!fds[count++].revents)
			continue;
		file->wanted = 0;
		wake_up(&file->wait);
	}
}

static bool host_is_awaited(short events)
{
	struct sim_file *file;

	list_for_each_entry(file, &files, node)
		if (file != sim_signals && file->wanted & events && is_awaited(file))
			return true;
	return false;
}

/* Returns true if that has woken init. */
static bool finish_draining(void)
{
	if (!is_draining || host_is_awaited(POLLOUT))
		return false;
	is_draining = false;
	complete(&drained);
	return true;
}

int sim_drain(void)
{
	sim_note_command_ended();
	WRITE_ONCE(is_draining, true);
	return wait_for_completion_timeout(&drained, SIM_DRAIN_SECONDS * HZ) ? 0 : -ETIMEDOUT;
}

void emstar_sim_idle(int alarm_fd)
{
	if (!finish_draining())
		poll_files(alarm_fd, SIM_FOREVER);
}

/* If the clock went on jumping then, it would burn a CPU and overflow within the hour. */
static bool nothing_will_happen(u64 now)
{
	static u64 last_with_timer;

	if (hrtimer_next_event_without(&tick_get_tick_sched(0)->sched_timer) < NEVER)
		last_with_timer = now;
	return now - last_with_timer > QUIET_TIME;
}

/* While a program waits for a person or another process of the host, time runs at its real speed. */
unsigned long long emstar_sim_idle_until(unsigned long long now, unsigned long long next)
{
	long long start;

	failures_since_idle = 0;
	if (finish_draining())
		return now;
	if (nothing_will_happen(now) || host_is_awaited(POLLIN | POLLOUT)) {
		sim_note_activity(SIM_WAITING);
		start = os_nsecs();
		poll_files(-1, next - now);
		next = min(next, now + os_nsecs() - start);
		sim_note_activity(SIM_RUNNING);
	}
	sim_note_jump(next - now);
	return next;
}

/*
 * How many calls fail depends on such things as PATH, and on whether the output is a pipe. So that
 * these do not shift a seeded run, only failures that are likely to be repeated take time.
 */
int emstar_sim_failure_takes_time(long err)
{
	return err == -EAGAIN || err == -EINTR || err <= -ERESTARTSYS ||
	       ++failures_since_idle > FREE_FAILURES;
}

/*
 * Under virtual time, output takes no time, and with a seed neither does input that no person
 * types. The whole guest then pauses until the host is ready, even for a call that would not block.
 * Returns false if it does not pause, or if a signal came first.
 */
bool sim_pause_until_ready(struct sim_file *file, short events)
{
	struct sim_pollfd fds[] = { { file->fd, events },
				    { sim_signals ? sim_signals->fd : -1, POLLIN } };

	if (!sim_has_virtual_time() || file == sim_signals)
		return false;
	if (events == POLLIN && (!sim_is_seeded || file->is_terminal))
		return false;
	sim_note_activity(events == POLLIN ? SIM_PAUSED_FOR_INPUT : SIM_WAITING);
	while (sim_host_poll(fds, ARRAY_SIZE(fds), SIM_FOREVER) == -EINTR)
		;
	sim_note_activity(SIM_RUNNING);
	return fds[0].revents;
}

static void poll_while_busy(struct timer_list *timer)
{
	guard(irqsave)();
	if (host_is_awaited(POLLIN | POLLOUT))
		poll_files(-1, 0);
	mod_timer(timer, jiffies + 1);
}

static int __init sim_idle_init(void)
{
	static struct timer_list tick;

	timer_setup(&tick, poll_while_busy, TIMER_DEFERRABLE);
	mod_timer(&tick, jiffies + 1);
	return 0;
}
device_initcall(sim_idle_init);
