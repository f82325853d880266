/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * What `emstar sim`, the simulator's kernel and its init say to each other. They are always built
 * together, so this is no stable interface.
 */
#ifndef SIM_ABI_H
#define SIM_ABI_H

#include <linux/ioctl.h>
#include <linux/tty.h>

#define SIM_DEVICE "emstar-sim"

/* Returns a file that stands for the host's fd in the argument, and closes that when it ends. */
#define SIM_OPEN_HOST_FD _IO('s', 1)

/* Returns a file from which to read a &struct sim_signal for each signal from the host. */
#define SIM_OPEN_SIGNALS _IO('s', 2)

/* Starts the random numbers again from the seed, if there is one. */
#define SIM_RESEED _IO('s', 3)

/* Waits until no process has work to do or output to write. Or fails after so many seconds. */
#define SIM_DRAIN _IO('s', 4)
#define SIM_DRAIN_SECONDS 5

/* The line discipline that makes a terminal stand for the host's, which is sim.terminal_fd */
#define SIM_LINE_DISCIPLINE N_DEVELOPMENT

/* The most files of the host that can be open at once */
#define SIM_FILES_MAX 256

/* The signals that the command gets from the host. `emstar sim` starts the kernel with them blocked. */
#define SIM_FORWARDED_SIGNALS \
	((const int[]){ SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGTSTP, 0 })

/* Those that are not forwarded, but that the kernel also starts with blocked, and catches */
#define SIM_OTHER_SIGNALS ((const int[]){ SIGCONT, SIGWINCH, SIM_FORWARD_SIGNAL, 0 })

/* `emstar sim` queues this for each signal that it gets, with that signal as the value. */
#define SIM_FORWARD_SIGNAL (SIGRTMIN + 1)

enum sim_target {
	SIM_TO_NOBODY,
	SIM_TO_COMMAND,
	SIM_TO_GROUP,
	SIM_TO_FOREGROUND,
};

struct sim_signal {
	int number;
	enum sim_target target;
};

/* How long the virtual clock stands still before that is reported */
#define SIM_STALL_SECONDS 5

enum sim_report_type {
	SIM_COMMAND_ENDED, /* the value is its wait status */
	SIM_COMMAND_STOPPED,
	SIM_SIGNAL_PASSED_ON,
	SIM_SETUP_FAILED,
	SIM_STALLED_BY_SPINNING, /* the value is the pid */
	SIM_STALLED_BY_INPUT, /* likewise */
};

/* What is written to sim.report_fd */
struct sim_report {
	enum sim_report_type type;
	int value;
	char comm[16];
};

#endif
