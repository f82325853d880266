/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What the patched kernel calls. This file goes in arch/um/include/shared/. */
#ifndef EMSTAR_SIM_H
#define EMSTAR_SIM_H

/* Under real time: sleeps until @alarm_fd is readable, or the host has something for a program. */
void emstar_sim_idle(int alarm_fd);

/* Under virtual time: returns the time to jump to, which is at most that of the @next event. */
unsigned long long emstar_sim_idle_until(unsigned long long now, unsigned long long next);

/* Under virtual time: whether a system call that returned @err lets the clock and other tasks run */
int emstar_sim_failure_takes_time(long err);

/* In a new process of the host, which is to run a guest's program */
void emstar_sim_detach_stub(int kernel_pid);

#endif
