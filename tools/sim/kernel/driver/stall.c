// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Noticing that the virtual clock stands still, and moving it when the simulation is to end. */

#include <linux/sched.h>
#include <linux/string.h>
#include <linux/task_work.h>

#include "sim.h"

#define STALL_SAMPLES (SIM_STALL_SECONDS * SIM_SAMPLES_PER_SECOND)

/* If the clock jumps less than this from one sample to the next, it as good as stands still. */
#define LEAST_PROGRESS NSEC_PER_MSEC

static enum sim_activity activity;
static u64 jumped;
static bool is_signalled, command_has_ended;

/* How many samples in a row have found no progress */
static unsigned int samples;

/* The process that most of them have found running, if most have found one: a majority vote. */
static struct {
	pid_t pid;
	char comm[TASK_COMM_LEN];
	int lead;
} busiest;

void sim_note_activity(enum sim_activity now)
{
	WRITE_ONCE(activity, now);
}

void sim_note_jump(u64 ns)
{
	WRITE_ONCE(jumped, jumped + ns);
}

void sim_note_ending_signal(void)
{
	WRITE_ONCE(is_signalled, true);
}

void sim_note_command_ended(void)
{
	WRITE_ONCE(command_has_ended, true);
}

static void vote_for_current(void)
{
	if (current->flags & PF_KTHREAD)
		return;
	if (busiest.lead && busiest.pid != current->tgid) {
		busiest.lead--;
		return;
	}
	busiest.lead++;
	busiest.pid = current->tgid;
	memcpy(busiest.comm, current->group_leader->comm, TASK_COMM_LEN);
}

static void report_stall(enum sim_report_type type)
{
	struct sim_report report = { type, busiest.pid };

	memcpy(report.comm, busiest.comm, sizeof(report.comm) - 1);
	sim_host_write(sim_report_fd, &report, sizeof(report));
}

/* Real time then counts, so that other processes run and timeouts expire. */
static bool must_end(void)
{
	return READ_ONCE(is_signalled) ||
	       (READ_ONCE(command_has_ended) && READ_ONCE(samples) >= STALL_SAMPLES);
}

/* It can come between any two instructions. Until the simulation must end, it leaves no trace. */
void sim_sample(void)
{
	static u64 jumped_before;
	enum sim_activity now = READ_ONCE(activity);
	u64 progress = READ_ONCE(jumped) - jumped_before;

	jumped_before += progress;
	if (progress >= LEAST_PROGRESS || now == SIM_WAITING) {
		WRITE_ONCE(samples, 0);
		busiest.lead = 0;
		return;
	}
	vote_for_current();
	WRITE_ONCE(samples, samples + 1);
	if (samples == STALL_SAMPLES)
		report_stall(now == SIM_RUNNING ? SIM_STALLED_BY_SPINNING : SIM_STALLED_BY_INPUT);
	if (must_end())
		sim_host_raise_interrupt();
}

static void spend_time(struct callback_head *work)
{
	work->func = NULL;
	time_travel_ndelay(NSEC_PER_SEC / SIM_SAMPLES_PER_SECOND);
}

void sim_charge_current(void)
{
	static struct callback_head charge;

	if (!sim_has_virtual_time() || !must_end() || charge.func)
		return;
	init_task_work(&charge, spend_time);
	if (task_work_add(current, &charge, TWA_RESUME))
		charge.func = NULL;
}
