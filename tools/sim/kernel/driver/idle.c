// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Waiting for the host, and what the virtual clock does meanwhile.
 *
 * The host's files are polled when the guest is idle, and at each tick while it is busy. Only a
 * signal interrupts it. So nothing that depends on the host's timing enters a seeded run.
 */

#include <linux/file.h>
#include <linux/hrtimer.h>
#include <linux/interrupt.h>
#include <linux/sched/mm.h>
#include <linux/task_work.h>
#include <linux/tick.h>
#include <linux/time-internal.h>
#include <linux/timer.h>
#include <irq_kern.h>
#include <irq_user.h>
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
static struct sim_file *signals;

/* What sim_sample() looks at */
static unsigned long idle_count;
static short paused_for;
static bool is_signalled;

static bool has_virtual_time(void)
{
	return time_travel_mode != TT_MODE_OFF;
}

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

void emstar_sim_idle(int alarm_fd)
{
	poll_files(alarm_fd, SIM_FOREVER);
}

static bool host_is_awaited(void)
{
	struct sim_file *file;

	list_for_each_entry(file, &files, node)
		if (file != signals && file->wanted & (POLLIN | POLLOUT) && is_awaited(file))
			return true;
	return false;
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

	WRITE_ONCE(idle_count, idle_count + 1);
	failures_since_idle = 0;
	if (!nothing_will_happen(now) && !host_is_awaited())
		return next;
	WRITE_ONCE(paused_for, POLLOUT);
	start = os_nsecs();
	poll_files(-1, next - now);
	WRITE_ONCE(paused_for, 0);
	return min(next, now + os_nsecs() - start);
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
 * types. The whole guest then pauses until the host is ready. Returns false if it does not, or if a
 * signal came first.
 */
bool sim_pause_until_ready(struct sim_file *file, short events)
{
	struct sim_pollfd fds[] = { { file->fd, events }, { signals ? signals->fd : -1, POLLIN } };

	if (!has_virtual_time() || file == signals)
		return false;
	if (events == POLLIN && (!sim_is_seeded || file->is_terminal))
		return false;
	WRITE_ONCE(paused_for, events);
	while (sim_host_poll(fds, ARRAY_SIZE(fds), SIM_FOREVER) == -EINTR)
		;
	WRITE_ONCE(paused_for, 0);
	return fds[0].revents;
}

static void poll_while_busy(struct timer_list *timer)
{
	guard(irqsave)();
	if (host_is_awaited())
		poll_files(-1, 0);
	mod_timer(timer, jiffies + 1);
}

static void report_stall(enum sim_report_type type, pid_t pid, const char *comm)
{
	struct sim_report report = { type, pid };

	memcpy(report.comm, comm, sizeof(report.comm) - 1);
	sim_host_write(sim_report_fd, &report, sizeof(report));
}

/* The process that most samples have found running, if most have found one: a majority vote. */
static struct {
	pid_t pid;
	char comm[TASK_COMM_LEN];
	int lead;
} busiest;

static void vote_for_current(void)
{
	if (busiest.lead && busiest.pid != current->tgid) {
		busiest.lead--;
		return;
	}
	busiest.lead++;
	busiest.pid = current->tgid;
	memcpy(busiest.comm, current->group_leader->comm, TASK_COMM_LEN);
}

/* It can come between any two instructions. Until a signal has come, it leaves no trace. */
void sim_sample(void)
{
	static unsigned long last_idle_count;
	static int samples;
	short pause = READ_ONCE(paused_for);

	if (last_idle_count != READ_ONCE(idle_count) || pause == POLLOUT) {
		last_idle_count = READ_ONCE(idle_count);
		samples = 0;
		busiest.lead = 0;
		return;
	}
	vote_for_current();
	if (++samples == SIM_STALL_SECONDS * SIM_SAMPLES_PER_SECOND)
		report_stall(pause ? SIM_STALLED_BY_INPUT : SIM_STALLED_BY_SPINNING, busiest.pid,
			     busiest.comm);
	if (READ_ONCE(is_signalled))
		sim_host_raise_interrupt();
}

static void spend_time(struct callback_head *work)
{
	work->func = NULL;
	time_travel_ndelay(NSEC_PER_SEC / SIM_SAMPLES_PER_SECOND);
}

/*
 * The process that is running is stopped, so that init can pass the signal on. Under virtual time
 * it may be spinning. From the first signal on it is therefore charged for real time, which lets
 * other processes run and timeouts expire.
 */
static irqreturn_t signal_interrupt(int irq, void *data)
{
	static struct callback_head charge;

	wake_up(&signals->wait);
	if (!current->mm || current->flags & (PF_KTHREAD | PF_EXITING))
		return IRQ_HANDLED;
	if (has_virtual_time() && is_signalled && !charge.func) {
		init_task_work(&charge, spend_time);
		if (task_work_add(current, &charge, TWA_RESUME))
			charge.func = NULL;
	}
	if (current->mm->context.id.pid > 0)
		os_alarm_process(current->mm->context.id.pid);
	return IRQ_HANDLED;
}

void sim_note_ending_signal(void)
{
	WRITE_ONCE(is_signalled, true);
}

int sim_open_signals(void)
{
	static struct timer_list tick;
	struct sim_file *file;
	int fd, err;

	if (signals)
		return -EBUSY;
	fd = sim_host_catch_signals();
	file = fd < 0 ? ERR_PTR(fd) : sim_file_new(fd);
	if (IS_ERR(file))
		return PTR_ERR(file);
	signals = file;
	err = um_request_irq(UM_IRQ_ALLOC, fd, IRQ_READ, signal_interrupt, 0, SIM_DEVICE, NULL);
	if (err >= 0 && has_virtual_time())
		err = sim_host_start_sampling();
	if (err < 0)
		return err;
	timer_setup(&tick, poll_while_busy, TIMER_DEFERRABLE);
	mod_timer(&tick, jiffies + 1);

	/* The interrupt needs the file for good. */
	fd = sim_file_install(file);
	if (fd >= 0)
		fget(fd);
	return fd;
}
